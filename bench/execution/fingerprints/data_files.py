"""The data files of a plugin: those that its strings name, and the log of those that its jobs have opened."""

import glob
import json
import os
import tempfile
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bench.storage.cache import Cache, CacheError
from benchcore.file_access import FileState, is_unchanged

WEIGHT_SUFFIXES = {".safetensors", ".onnx", ".bin", ".pt", ".pth", ".ckpt", ".h5", ".pb", ".tflite", ".gguf"}
MAX_NAME_LENGTH = 1000
LOG_HEADER = "inputs"

type Entries = Mapping[str, FileState | None]  # by path; None for a file that the plugin writes

_logged_lines: dict[Path, set[str]] = {}  # as far as this process knows


def find_named_files(strings: Iterable[str], plugin_path: Path | None) -> list[str]:
    """Return the files that `strings` name, alone or joined. Native code opens files without an audit event.

    A string may also name an environment variable that holds a path, or the directory of a checkpoint.
    """
    names = set(filter(_is_possible_path, strings))
    names |= {os.environ[name] for name in names if name in os.environ}
    roots = [Path()]
    if plugin_path:
        roots.insert(0, plugin_path.parent)
        names |= {plugin_path.stem + name for name in names if name.startswith(".")}  # as by `with_suffix`
    descending_names = {name for name in names if not name.startswith(("/", "~", ".."))}
    files: dict[Path, str] = {}
    directories, visited = list(roots), set()
    while directories:
        directory = directories.pop(0)
        if directory.resolve() in visited:
            continue
        visited.add(directory.resolve())
        candidates = sorted(names if directory in roots else descending_names)
        paths = [path for name in candidates for path in _match_name(directory, name)]
        if not paths and not _is_general_directory(directory, roots):
            paths = [path for path in _match_name(directory, "*") if path.suffix in WEIGHT_SUFFIXES]
        directories += [path for path in paths if path.is_dir()]
        # A word that equals the name of a file without a suffix is a coincidence.
        for path in paths:
            if path.suffix not in {"", ".py"} and path.is_file() and path.stat().st_size:
                files.setdefault(path.resolve(), str(path))
    return list(files.values())


def _is_possible_path(string: str) -> bool:
    return bool(string.strip("./")) and len(string) < MAX_NAME_LENGTH and string.isprintable()


def _match_name(directory: Path, name: str) -> list[Path]:
    pattern = glob.escape(os.path.expanduser(name)).replace("[*]", "*")  # noqa: PTH111
    return [directory / match for match in sorted(glob.glob(pattern, root_dir=directory))]  # noqa: PTH207


def _is_general_directory(directory: Path, roots: list[Path]) -> bool:
    general_directories = [*roots, Path(tempfile.gettempdir()), Path(os.path.expanduser("~"))]  # noqa: PTH111
    return any(other.resolve().is_relative_to(directory.resolve()) for other in general_directories)


class InputLog(NamedTuple):
    """The files that some cache entries were computed from, as lines of JSON.

    A job learns which files it reads only after its key is fixed. So the key holds the log's unique name, the job
    appends to the log before it stores its result, and a log is not used again once one of its files has changed.
    """

    path: Path

    def append_entries(self, entries: Entries) -> None:
        """Append those of `entries` that the log lacks. Raises CacheError."""
        if self.path not in _logged_lines:
            with suppress(OSError, ValueError):
                _logged_lines[self.path] = set(self.path.read_text(encoding="ascii").splitlines(keepends=True))
        logged_lines = _logged_lines.setdefault(self.path, set())
        if not (lines := set(map(_format_entry, entries.items())) - logged_lines):
            return
        try:
            with self.path.open("ab", buffering=0) as file:
                file.write("".join(sorted(lines)).encode())
        except OSError as error:
            raise CacheError(self.path.parents[2], error.strerror) from None
        logged_lines |= lines

    def _read_entries(self) -> tuple[list[tuple[str, FileState]], set[str]]:
        """Return the inputs and the outputs. Raises OSError, ValueError or TypeError if the log is lost or damaged."""
        header, *lines = self.path.read_text(encoding="ascii").splitlines()
        if header != LOG_HEADER:
            raise ValueError(f"{self.path} has no header")
        entries = [json.loads(line) for line in dict.fromkeys(lines)]
        outputs = {os.path.realpath(path) for path, state in entries if state is None}
        inputs = [(path, FileState(*state)) for path, state in entries if os.path.realpath(path) not in outputs]
        return inputs, outputs

    def list_inputs(self) -> dict[str, FileState]:
        """Return the state of each input, the current one if it has several, or nothing if the log is lost."""
        with suppress(OSError, ValueError, TypeError):
            return dict(sorted(self._read_entries()[0], key=lambda entry: is_unchanged(*entry)))
        return {}

    def list_outputs(self) -> set[str]:
        """Return the real path of each file that the plugin writes, or nothing if the log is lost."""
        with suppress(OSError, ValueError, TypeError):
            return self._read_entries()[1]
        return set()

    def is_current(self, named_files: Iterable[str]) -> bool:
        try:
            inputs, outputs = self._read_entries()
        except OSError, ValueError, TypeError:
            return False
        logged_files = outputs | {os.path.realpath(path) for path, _ in inputs}
        has_named_files = all(os.path.realpath(path) in logged_files for path in named_files)
        return has_named_files and all(is_unchanged(path, state) for path, state in inputs)


def open_input_log(cache: Cache, code_key: str, named_files: Entries) -> InputLog:
    """Return the current log of the plugin whose code has `code_key`, or a new one of `named_files`."""
    directory = cache.root / "inputs" / code_key
    for log in map(InputLog, sorted(directory.glob("*.log"))):
        if log.is_current(named_files):
            return log
    log = InputLog(directory / f"{uuid.uuid4().hex}.log")
    lines = [f"{LOG_HEADER}\n", *map(_format_entry, named_files.items())]
    cache.write_file(log.path, "".join(lines).encode())
    return log


def _format_entry(entry: tuple[str, FileState | None]) -> str:
    return json.dumps(entry) + "\n"
