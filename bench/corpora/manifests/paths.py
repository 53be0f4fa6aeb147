"""Resolving the paths that a manifest lists to local files."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from bench.corpora.file_index import FileIndex
from bench.corpora.vocabulary import fold_text

MAX_PATH_DEPTH = 100  # bounds the recursion over a path's components


def resolve_source(source: str) -> Path:
    """Return the absolute path of the --corpus value `source`.

    A symbolic link to a file is not followed, since the paths in a manifest are relative to the link.
    """
    path = Path(os.path.expanduser(source))  # noqa: PTH111  (Path.expanduser raises for an unknown user)
    return path.parent.resolve() / path.name if path.is_file() else path.resolve()


def locate_files(files: Sequence[str], base_directories: Sequence[Path]) -> list[str]:
    """Return a path for each of `files`, which have forward slashes.

    All are resolved against the first of `base_directories` that holds any of them, so a missing file is never
    replaced by a file of the same name elsewhere. If there is none, they are matched by their trailing components.
    A file that is not found gets a path that does not exist.
    """
    for directory in base_directories:
        paths = _resolve_paths(str(directory), files)
        if any(map(os.path.isfile, paths)):
            return paths
    path_by_file = _match_path_endings(FileIndex(base_directories[0]), files)
    return [path_by_file.get(file) or os.path.join(base_directories[0], file) for file in files]  # noqa: PTH118


def _resolve_paths(base_directory: str, files: Sequence[str]) -> list[str]:
    """Join `files` to `base_directory`, ignoring case and Unicode form as Windows and macOS do."""

    @cache
    def list_directory(directory: str) -> tuple[set[str], dict[str, str]]:
        with suppress(OSError, ValueError):
            names = os.listdir(directory)  # noqa: PTH208
            return set(names), {fold_text(name): name for name in names}
        return set(), {}

    def resolve_path(file: str) -> str:
        parent, slash, name = file.rpartition("/")
        if not slash:
            directory = base_directory
        elif not parent or parent.endswith(":"):  # the root, or a drive
            directory = parent + slash
        else:
            directory = resolve_directory(parent)
        names, name_by_folded_name = list_directory(directory)
        if name not in names:
            name = name_by_folded_name.get(fold_text(name), name)
        return os.path.join(directory, name)  # noqa: PTH118

    def is_resolvable(file: str) -> bool:
        return file.count("/") < MAX_PATH_DEPTH and not file.startswith("//")

    resolve_directory = cache(resolve_path)
    return [resolve_path(os.path.expanduser(file)) if is_resolvable(file) else file for file in files]  # noqa: PTH111


def _match_path_endings(file_index: FileIndex, files: Sequence[str]) -> dict[str, str]:
    """Return the path of each of `files` that matches exactly one audio file of `file_index`.

    A base name, with or without its suffix, is the ending of an audio file's path. A path from another computer ends
    with an audio file's path.
    """
    audio_by_ending: dict[str, list[str]] = {}
    for audio_file in file_index.audio_files:
        for ending in _list_endings(audio_file):
            audio_by_ending.setdefault(ending, []).append(audio_file)
            audio_by_ending.setdefault(ending.rpartition(".")[0], []).append(audio_file)
    audio_by_folded_path = {fold_text(audio_file): audio_file for audio_file in file_index.audio_files}
    path_by_file = {}
    for file in files:
        folded_path, *endings = _list_endings(file)
        relocated_files = [audio_by_folded_path[ending] for ending in endings if ending in audio_by_folded_path]
        candidates = audio_by_ending.get(folded_path) or relocated_files[:1]
        if len(candidates) == 1:
            path_by_file[file] = file_index.get_location(candidates[0])["path"]
    return path_by_file


def _list_endings(file: str) -> list[str]:
    """Return each trailing subpath of `file`, case-folded, from the whole path to the base name."""
    components = fold_text(file).split("/")
    return ["/".join(components[start:]) for start in range(len(components))]
