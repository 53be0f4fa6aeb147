"""The files of a checkpoint directory, as transformers saves them."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchcore.errors import InputError

CONFIG_FILE = "config.json"
CARD_FILE = "README.md"
PREPROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json")
# In the order in which transformers looks for them. Many repositories hold the same weights in several formats.
WEIGHT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)


def read_json_object(path: Path) -> dict[str, Any]:
    """Return the JSON object in the file `path`. Raises InputError for any other content."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as JSON ({error}). Restore the file.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} is not a JSON object. Restore the file.")
    return content


def read_preprocessor_config(directory: Path) -> dict[str, Any] | None:
    """Return the settings of the feature extractor, or None if `directory` has none."""
    preprocessor_path, processor_path = (directory / name for name in PREPROCESSOR_FILES)
    if processor_path.is_file():  # since version 5, transformers nests them here, and prefers these
        processor = read_json_object(processor_path)
        if nested := processor.get("feature_extractor") or processor.get("audio_processor"):
            return nested
    return read_json_object(preprocessor_path) if preprocessor_path.is_file() else None


def list_weight_files(directory: Path) -> list[str]:
    """Return the names of the weight files that transformers would load, including any shard that is missing."""
    name = next((name for name in WEIGHT_FILES if (directory / name).is_file()), None)
    if name is None:
        return []
    if not name.endswith(".index.json"):
        return [name]
    weight_map = read_json_object(directory / name).get("weight_map")
    if not isinstance(weight_map, dict):
        raise InputError(f"{directory / name} has no weight_map. Restore the file.")
    return [*sorted(set(weight_map.values())), name]


def find_missing_files(directory: Path, names: Iterable[str]) -> list[str]:
    """Return those of `names` that are not files in `directory`."""
    return [name for name in names if not (directory / name).is_file()]
