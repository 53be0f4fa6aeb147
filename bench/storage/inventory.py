"""The files in a directory that a run wrote. run.json lists them, with the hash that each had when it was written."""

import hashlib
from pathlib import Path, PurePath

import msgspec

from bench.storage.recognition import recognize_run_files

RECORD_NAME = "run.json"
EXPERIMENT_NAME = "experiment.toml"
DATAFRAME_NAME = "table/manifest.csv"  # a corpus that was passed as a DataFrame
TABLE_NAMES = {"clips": "clips.csv", "predictions": "predictions.csv", "maps": "maps.csv"}  # by attribute of Results


class Inventory(msgspec.Struct):
    format: int
    files: dict[str, str]


def hash_content(content: bytes) -> str:
    """Return a hash that is invariant to line endings, which git converts on checkout."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:32]


def list_run_files(directory: Path) -> dict[str, str]:
    """Return the original hash of each file that a run wrote in `directory`, by relative path. run.json is one."""
    try:
        content = (directory / RECORD_NAME).read_bytes()
        hashes = msgspec.json.decode(content, type=Inventory).files | {RECORD_NAME: hash_content(content)}
    except OSError, msgspec.DecodeError:
        return {name: hash_content(content) for name, content in recognize_run_files(directory).items()}
    # These names are later deleted, and run.json may come from another person.
    return {name: value for name, value in hashes.items() if not PurePath(name).anchor and ".." not in name}


def find_owned_files(directory: Path) -> set[str]:
    """Return the files that a run wrote in `directory`, and that have not been edited or replaced since."""
    return {name for name, expected in list_run_files(directory).items() if _has_hash(directory / name, expected)}


def _has_hash(path: Path, expected: str) -> bool:
    try:
        return hash_content(path.read_bytes()) == expected
    except FileNotFoundError:
        return path.is_symlink()  # git-annex leaves a dangling link for content that it has not fetched
    except OSError:
        return False
