"""An index of the files below a directory, and the form of their paths in a corpus's table."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote_to_bytes

from bench.audio.formats import SUFFIXES, has_media_signature
from bench.storage.inventory import RECORD_NAME, find_owned_files
from benchcore.errors import InputError

MAX_FILE_COUNT = 5_000_000


class FileIndex:
    """The files below `root`, as relative POSIX paths, without hidden files, macOS metadata and a run's results."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.errors: list[OSError] = []  # one for each directory that could not be listed

    @cached_property
    def files(self) -> list[str]:
        """All files, sorted by depth, so that a corpus precedes a copy nested in it."""
        files: list[str] = []
        result_files: set[str] = set()
        visited_directories = set()
        for directory, subdirectories, names in os.walk(self.root, onerror=self.errors.append, followlinks=True):
            real_path = os.path.realpath(directory)
            if real_path in visited_directories:  # a symbolic link can form a cycle
                subdirectories.clear()
                continue
            visited_directories.add(real_path)
            subdirectories[:] = sorted(
                name for name in subdirectories if not name.startswith(".") and name != "__MACOSX"
            )
            prefix = "".join(f"{name}/" for name in Path(directory).relative_to(self.root).parts)
            if RECORD_NAME in names:
                result_files.update(prefix + name for name in find_owned_files(Path(directory)))
            visible_files = [prefix + name for name in names if not name.startswith(".")]
            files += [file for file in visible_files if file not in result_files]
            if len(files) > MAX_FILE_COUNT:
                raise InputError(f"{self.root} contains more than {MAX_FILE_COUNT:,} files. Name the corpus directory.")
        return sorted(files, key=lambda file: (file.count("/"), file))

    @cached_property
    def audio_files(self) -> list[str]:
        """The media files, in the order of SUFFIXES. Those that only their content identifies come last."""
        suffix_ranks = {suffix: rank for rank, suffix in enumerate(SUFFIXES)}
        file_ranks = {}
        for file in self.files:
            suffix = "." + file.rpartition(".")[2].lower()
            if suffix in suffix_ranks or has_media_signature(self.root / file):
                file_ranks[file] = suffix_ranks.get(suffix, len(suffix_ranks))
        return sorted(file_ranks, key=lambda file: file_ranks[file])

    def index_audio_by_stem(self) -> dict[str, str]:
        """Return the first media file for each stem."""
        return {get_stem(file): file for file in reversed(self.audio_files)}

    def find_matching(self, pattern: str) -> Iterator[str]:
        """Yield the files whose last path components match the regular expression `pattern` in full."""
        expression = re.compile(f"/(?:{pattern})$")
        root = self.root.as_posix()
        return (file for file in self.files if expression.search(f"{root}/{file}"))

    def get_location(self, file: str) -> dict[str, str]:
        """Return the `file` and `path` values of a corpus's table for the relative path `file`."""
        return make_location(file, os.path.join(self.root, file))  # noqa: PTH118


def make_location(file: str, path: str) -> dict[str, str]:
    """Return the `file` and `path` values of a corpus's table.

    Unzipping can create names that are not valid Unicode. Such a `path` is stored as a URI; see `decode_path`.
    """
    is_unicode = escape_undecodable(path) == path
    return {"file": escape_undecodable(file), "path": path if is_unicode else Path(path).as_uri()}


def decode_path(value: str) -> str:
    """Return the file system path for a `value` of the `path` column."""
    return os.fsdecode(unquote_to_bytes(value.removeprefix("file://"))) if value.startswith("file://") else value


def escape_undecodable(name: str) -> str:
    """Return `name` with a backslash escape for each surrogate."""
    return name.encode(errors="backslashreplace").decode()


def get_stem(file: str) -> str:
    """Return the name of the POSIX path `file`, without its suffix."""
    return file.rpartition("/")[2].rpartition(".")[0]
