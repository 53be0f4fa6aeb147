"""What a checkpoint's card and configuration say about its training. Speaker folds cannot undo a leak in that."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from featuresets.pretrained.files import CARD_FILE, CONFIG_FILE, read_json_object

FRONT_MATTER = re.compile(r"\A\s*---\n(.*?)\n---\n?", re.DOTALL)
EMOTION_TASK = re.compile(r"emotion|(?<![a-z])(?:ser|superb-er)(?![a-z])", re.IGNORECASE)
EMOTION_LABEL = re.compile(r"ang(ry|er)?|hap(py|piness)?|joy|sad(ness)?|neu(tral)?|fear(ful)?|arousal|valence")
TRAINING = re.compile(r"\btrain(ed|ing)\b|\bfine.?tun", re.IGNORECASE)
POSSIBILITY = re.compile(r"\b(be|not|never|should|can|could|may)\b", re.IGNORECASE)  # as in "can be fine-tuned for"
# A directory of this name says nothing about which corpus it holds.
GENERIC_NAMES = re.compile(r"data(set)?s?|corpus|audio|speech|train|test|dev|wavs?|clips|recordings|emotions?|.{0,2}")


def describe_training_overlap(model: str, directory: Path, corpus_names: Iterable[str]) -> str:
    """Return how the checkpoint `model` in `directory` may have seen the tested corpora, or "" if it does not say."""
    config = read_json_object(directory / CONFIG_FILE)
    metadata, statements = _read_card(directory)
    identifiers = [Path(model).name, *(config.get(key) for key in ("_name_or_path", "finetuning_task"))]
    identifiers += [metadata.get(key) for key in ("datasets", "tags", "base_model")]
    declared = " ".join(str(value) for value in identifiers if value)
    evidence = " ".join([declared, *statements])
    if seen_names := [name for name in corpus_names if _mentions_corpus(evidence, name)]:
        return f"it was trained on {' and '.join(seen_names)}"
    labels = [str(label).lower() for label in (config.get("id2label") or {}).values()]
    has_emotion_labels = sum(bool(EMOTION_LABEL.fullmatch(label)) for label in labels) > 1
    if has_emotion_labels or EMOTION_TASK.search(evidence):
        return "it was fine-tuned for emotion, possibly on these speakers"
    return ""


def _read_card(directory: Path) -> tuple[dict[str, Any], list[str]]:
    """Return the metadata of the model card, and its statements about training."""
    import yaml

    path = directory / CARD_FILE
    text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
    metadata = None
    if front_matter := FRONT_MATTER.match(text):
        with suppress(yaml.YAMLError):
            metadata = yaml.safe_load(front_matter[1])
        text = text[front_matter.end() :]
    return metadata if isinstance(metadata, dict) else {}, list(_find_training_statements(text))


def _find_training_statements(text: str) -> Iterator[str]:
    """Yield each sentence that states training, with a list that follows it, and each section on training data."""
    for section in re.split(r"\n(?=#)", re.sub(r"```.*?```", "", text, flags=re.DOTALL)):
        if re.match(r"\s*#+ *(training|fine.?tuning)( and evaluation)? (data|corp)", section, re.IGNORECASE):
            yield section
        for sentence in re.split(r"(?<=[.!?])\s+(?![\s*-])|\n\n+(?![\s*-])", section):
            if (training := TRAINING.search(sentence)) and not POSSIBILITY.search(sentence[: training.start()]):
                yield sentence


def _mentions_corpus(text: str, corpus_name: str) -> bool:
    """Whether `text` has the letters of `corpus_name`, so that "Emo-DB" matches emodb4 and "CREMA_D" crema-d."""
    letters = re.sub(r"[\W\d_]", "", corpus_name.lower())
    if GENERIC_NAMES.fullmatch(letters):
        return False
    return bool(re.search(rf"(?<![a-z]){'[-_ ]?'.join(letters)}(?![a-z])", text.lower()))
