"""Audio files that belong to no corpus, as a table of clips."""

import os
from collections.abc import Sequence
from glob import glob
from pathlib import Path

import pandas as pd

from bench.corpora.file_index import FileIndex, make_location
from benchcore.errors import InputError

type AudioPaths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def list_audio_files(paths: AudioPaths) -> pd.DataFrame:
    """Return a table of clips with a row for each audio file that `paths` names, and an empty speaker column.

    A path is a file, a directory to search recursively, or a glob pattern.
    """
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    files: list[str] = []
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"Audio is named by paths, got {type(path).__name__}. For arrays, use bench.Features.")
        # Windows shells do not expand wildcards.
        matches = [] if Path(path).exists() else sorted(glob(str(path)))  # noqa: PTH207
        for name in matches or [str(path)]:
            files += _expand_path(name)
    if not files:
        raise InputError("No audio was given. Name audio files or directories, or a --corpus.")
    table = pd.DataFrame([make_location(file, str(Path(file).resolve())) for file in dict.fromkeys(files)])
    return table.assign(id=table["file"], speaker="")


def _expand_path(name: str) -> list[str]:
    """Return the audio files below the directory `name`, or else `name` itself."""
    path = Path(name).expanduser()
    if not path.is_dir():
        return [path.as_posix()]
    files = sorted(FileIndex(path).audio_files)
    if not files:
        raise InputError(f"{name} contains no audio file.")
    return [(path / file).as_posix() for file in files]
