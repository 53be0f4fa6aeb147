"""Building a validated experiment from options and an experiment file."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bench.experiment.conflicts import check_conflicts
from bench.experiment.option_values import parse_option
from bench.experiment.schema import OPTIONS, TRANSFORM_OPTIONS, Experiment, format_flag
from bench.experiment.stored_options import parse_stored_options
from bench.experiment.toml_file import read_experiment_file
from benchcore.errors import InputError


def make_experiment(file: str | os.PathLike[str] | None = None, **options: Any) -> Experiment:
    """Return the experiment of `options`, which override those of the experiment `file`.

    A list may be given as comma-separated text. Raises InputError if an option or the file is invalid.
    """
    file_options = _read_file_options(Path(file).expanduser(), options) if file else {}
    parsed_options = {name: parse_option(name, value) for name, value in options.items()}
    experiment = Experiment(**file_options | parsed_options)
    for name in ("corpus", "auxiliary_corpus", "features", "clf", "target", "preprocess", *TRANSFORM_OPTIONS):
        values = getattr(experiment, name)
        if not values and (OPTIONS[name].default or options.get(name) == ""):
            raise InputError(f"{format_flag(name)} is empty. Give it a value, or omit it.")
        if len(set(values)) < len(values):
            raise InputError(
                f"{format_flag(name)} names {max(values, key=values.count)!r} twice. Remove the duplicate."
            )
    if files := [source for source in experiment.corpus if source.endswith(".toml")]:
        raise InputError(
            f"--corpus {files[0]} is an experiment file. Write `bench run {files[0]}`, or in Python pass it as `file`."
        )
    check_conflicts(experiment)
    return experiment


def get_table_name(path: str) -> str:
    """Return the name by which --features refers to the --table at `path`."""
    return re.sub(r"[^\w-]+", "_", Path(path).stem.lower())


def list_input_paths(experiment: Experiment) -> list[str]:
    """Return the corpora, tables, plugins and model of `experiment`, which no output may replace."""
    corpora = [*experiment.corpus, *experiment.auxiliary_corpus]
    return [*corpora, *experiment.table, *experiment.plugin, *filter(None, [experiment.model])]


def _read_file_options(path: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options of the experiment file at `path`, without those that `overrides` invalidate."""
    options = parse_stored_options(read_experiment_file(path), path)
    if overrides.keys() & {"classes", "target", "where"}:
        options.pop("digest", None)  # a different selection of clips is intended
    if "features" in overrides:
        feature_names = re.findall(r"[\w-]+", str(overrides["features"]).lower())
        options["table"] = tuple(table for table in options.get("table", ()) if get_table_name(table) in feature_names)
    if overrides.keys() & {"baseline", "compare"}:  # either replaces the comparisons of the file
        options |= {"baseline": "", "compare": ()}
    if "corpus" in overrides:
        for name in ("audio_root", "speakers"):  # they belong to the file's corpus
            options.pop(name, None)
    return options
