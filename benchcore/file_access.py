"""Which files a plugin reads and writes, observed through Python's audit events."""

import hashlib
import os
import shlex
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

PROJECT_PACKAGES = ("bench", "featuresets", "classifiers", "benchcore")
SYSTEM_DIRECTORIES = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/zoneinfo/")
PROGRAM_DIRECTORIES = ("/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/local/bin/", "/opt/homebrew/")
SCRIPT_SUFFIXES = {"", ".py", ".sh", ".praat", ".R", ".m", ".pl", ".jl", ".jar", ".exe"}
IMPORT_MACHINERY = "<frozen importlib"
WRITE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_TRUNC


class FileState(NamedTuple):
    signature: str  # changes with any write, so an equal signature saves hashing the content
    digest: str


class FileAccesses:
    """The files that the code of one module has used in this process, which may still hold their content."""

    def __init__(self) -> None:
        self.inputs: dict[str, FileState] = {}  # by the path as it was opened, which may be relative
        self.write_counts: dict[str, int] = {}
        self.created_paths: set[str] = set()  # those of `write_counts` that did not exist before

    def add_read(self, path: str) -> None:
        # A file that was written once and then read is a download. A log or a scratch file is no input.
        if self.write_counts.get(path, 0) < 2 and (state := read_file_state(path)):
            self.inputs[path] = state

    def add_write(self, path: str, *, is_append: bool) -> None:
        self.write_counts[path] = self.write_counts.get(path, 0) + (2 if is_append else 1)
        self.inputs.pop(path, None)
        if not os.access(path, os.F_OK):
            self.created_paths.add(path)

    def list_overwritten_paths(self) -> set[str]:
        """Return the real path of each file that existed before it was written, and was not read afterwards."""
        return set(map(os.path.realpath, self.write_counts.keys() - self.created_paths - self.inputs.keys()))

    def list_entries(self) -> dict[str, FileState | None]:
        """Return the state of each input and None for each output, without the files that no longer exist."""
        for files in (self.inputs, self.write_counts):
            for path in [path for path in list(files) if not Path(path).exists()]:
                files.pop(path, None)
        return dict.fromkeys(self.write_counts.copy()) | self.inputs.copy()


_recipients: ContextVar[tuple[FileAccesses, ...]] = ContextVar("recipients", default=())


def get_accesses(module_name: str) -> FileAccesses:
    """Return the accesses of a module. They last as long as it does, like any content that it has kept."""
    namespace = getattr(sys.modules.get(module_name), "__dict__", {})
    return namespace.setdefault("__serbench_accesses__", FileAccesses())


@contextmanager
def record_accesses(*recipients: FileAccesses) -> Iterator[None]:
    """Add the files that this thread opens to each of `recipients`, and to no other."""
    _install_hook()
    token = _recipients.set(recipients)
    try:
        yield
    finally:
        _recipients.reset(token)


def read_file_state(path: str) -> FileState | None:
    """Return the state of a file's content or of a directory's names, or None if `path` is neither."""
    with suppress(OSError, ValueError):
        signature = _read_signature(path)
        if Path(path).is_file() or Path(path).is_dir():
            return FileState(signature, _hash_content(path, signature))
    return None


def is_unchanged(path: str, state: FileState) -> bool:
    """Whether `path` exists, and has the content that it had at `state`."""
    try:
        signature = _read_signature(path)
        return signature == state.signature or _hash_content(path, signature) == state.digest
    except OSError:
        return False


def is_library_file(path: str) -> bool:
    """Whether `path` belongs to Python or to an installed distribution."""
    return path.startswith(_list_library_prefixes()) or "site-packages" in path or "dist-packages" in path


@cache
def _list_library_prefixes() -> tuple[str, ...]:
    return ("<frozen ", sysconfig.get_path("stdlib") + os.sep, str(Path(sys.base_prefix, "DLLs")))


def _read_signature(path: str) -> str:
    status = Path(path).stat()
    return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"


@lru_cache(maxsize=4096)
def _hash_content(path: str, signature: str) -> str:
    with record_accesses():
        if Path(path).is_dir():
            names = sorted(os.fsencode(entry.name) for entry in Path(path).iterdir())
            return hashlib.sha256(b"\0".join(names)).hexdigest()
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _install_hook() -> None:
    sys.addaudithook(_handle_audit_event)


def _handle_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event in {"subprocess.Popen", "os.system"} and _recipients.get():
        _record_programs(event, arguments)
    if event not in {"open", "os.listdir", "os.scandir"} or not _recipients.get():
        return
    if isinstance(arguments[0], int):  # a file descriptor
        return
    path, caller = os.fsdecode(arguments[0] or "."), sys._getframe(1)
    flags = arguments[2] if event == "open" else os.O_RDONLY
    if caller.f_globals.get("__name__") == "tokenize":  # source that is read for a warning or by `inspect`
        return
    if caller.f_code.co_filename.startswith(IMPORT_MACHINERY):
        if event != "open" or flags & WRITE_FLAGS:
            return
        with suppress(ValueError):
            path = source_from_cache(path)
    if not _is_user_file(path):
        return
    for accesses in _recipients.get():
        if flags & WRITE_FLAGS:
            accesses.add_write(path, is_append=bool(flags & os.O_APPEND))
        elif not _is_importing_library(caller):
            accesses.add_read(path)


def _record_programs(event: str, arguments: tuple[Any, ...]) -> None:
    """Count the user's programs and scripts in a command as read. A child process raises no audit events."""
    command, working_directory = arguments[1:3] if event == "subprocess.Popen" else (arguments[0], None)
    words = [os.fsdecode(word) for word in (command if isinstance(command, list | tuple) else [command])]
    for word in words.copy():
        with suppress(ValueError):  # it may be a shell's command line
            words += [token.strip("\"'") for token in shlex.split(word, posix=False)]
    installed_prefixes = (*PROGRAM_DIRECTORIES, f"{Path(sys.executable).parent}{os.sep}")
    for word in words:
        path = str(Path(os.fsdecode(working_directory or ""), word))
        # Another argument may be a temporary clip or an output.
        is_program = word == words[0] or Path(path).suffix in SCRIPT_SUFFIXES
        if is_program and Path(path).is_file() and _is_user_file(path) and not path.startswith(installed_prefixes):
            for accesses in _recipients.get():
                accesses.add_read(path)


def _is_user_file(path: str) -> bool:
    """Whether `path` belongs to neither the system, a library, this project nor its cache."""
    if is_library_file(path) or path.startswith(SYSTEM_DIRECTORIES):
        return False
    if "__pycache__" in path or "serbench-cache" in path:
        return False
    root = Path(__file__).parents[1]
    return not any(Path(path).is_relative_to(root / name) for name in PROJECT_PACKAGES)


def _is_importing_library(frame: FrameType | None) -> bool:
    """Whether the access comes from the import of a library, which may read its settings or its own caches."""
    while frame and is_library_file(frame.f_code.co_filename):
        is_module_body = frame.f_code.co_name == "<module>"
        frame = frame.f_back
        if is_module_body and frame and frame.f_code.co_filename.startswith(IMPORT_MACHINERY):
            return True
    return False
