"""Migrations of run.json, so that a results directory of an earlier format can be read."""

import re
from pathlib import Path
from typing import Any

from bench.experiment.toml_file import read_experiment_file
from bench.storage.inventory import EXPERIMENT_NAME


def migrate_format_1(stored: dict[str, Any], directory: Path) -> dict[str, Any]:
    """Return the `stored` record of `directory` in format 2, which adds the options that ran.

    Format 1 kept them in the experiment file, which the user may have edited since. Where results.md states one, it
    takes precedence.
    """
    options = read_experiment_file(directory / EXPERIMENT_NAME)
    summary_path = directory / "results.md"
    if summary_path.is_file():
        summary = summary_path.read_text("utf-8", errors="replace")
        options |= _parse_title_options(summary, stored, str(options.get("protocol", "")))
        options |= _parse_protocol_section(summary)
    return stored | {"format": 2, "options": options}


def _parse_title_options(summary: str, stored: dict[str, Any], file_protocol: str) -> dict[str, Any]:
    """Return `protocol` and `where` from a title such as "# emodb (sex=male), 4 classes: 3 speaker folds"."""
    title = re.sub(r"\\(.)", r"\1", summary.partition("\n")[0])
    class_set = f", {stored['class_set']}" if stored["class_set"] else ""
    match = re.fullmatch(
        rf"# {re.escape(stored['corpus'])}( \((?P<qualifiers>.*)\))?{re.escape(class_set)}: (?P<folds>.*?)"
        r"(, speaker-dependent)?(, normalised by speaker)?",
        title,
    )
    if not match:
        return {}
    options = {"where": (match["qualifiers"] or "").removeprefix("synthetic speech")}
    if protocol := _parse_fold_description(match["folds"], stored["unit"], file_protocol):
        options["protocol"] = protocol
    return options


def _parse_fold_description(description: str, unit: str, file_protocol: str) -> str | None:
    """Return the protocol that `description` states. Where several protocols fit it, `file_protocol` is preferred."""
    if description == "the corpus's own split":
        return "split"
    if match := re.fullmatch(r"(\d+) .+ folds", description):
        return f"kfold:{match[1]}"
    if match := re.fullmatch(r"leave one (.+) out", description):
        by_group = f"group:{match[1]}"
        return by_group if file_protocol == by_group else {unit: "loso", "corpus": "cross"}.get(match[1], by_group)
    if match := re.fullmatch(r"(\d+) of (\d+) .+ held out", description.replace(",", "")):
        test_count, speaker_count = int(match[1]), int(match[2])
        if file_match := re.fullmatch(r"holdout:(0?\.\d+)", file_protocol):
            file_test_count = min(max(round(float(file_match[1]) * speaker_count), 1), speaker_count - 1)
            if file_test_count == test_count:
                return file_protocol
        return f"holdout:{round(test_count / speaker_count, 4)}"
    return None


def _parse_protocol_section(summary: str) -> dict[str, Any]:
    """Return `seed`, `normalize` and `augment` from the lines below the tables."""
    match = re.search(
        r"^- \*\*Folds:\*\* .*; seed (?P<seed>\d+)\.\n"
        r"- \*\*Normalisation:\*\* by (?P<normalization>each speaker|the training speakers)'.*\n"
        r"(- \*\*Augmentation:\*\* (?P<augment>.*); the copies)?",
        summary,
        re.MULTILINE,
    )
    if not match:
        return {}
    return {
        "seed": int(match["seed"]),
        "normalize": "speaker" if match["normalization"] == "each speaker" else "train",
        "augment": (match["augment"] or "").replace("\\", ""),
    }
