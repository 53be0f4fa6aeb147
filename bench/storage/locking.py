"""Exclusive use of an output path for the duration of a command."""

import errno
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from benchcore.errors import InputError

_output_file: ContextVar[Path | None] = ContextVar("output_file", default=None)


@contextmanager
def lock_output_directory(directory: Path) -> Iterator[None]:
    """Raise InputError if `directory` cannot be written, or if another command is writing to it."""
    with _hold_lock(directory.resolve() / ".serbench.lock", directory):
        yield


@contextmanager
def reserve_output_file(path: str | Path, overwrite: bool, input_paths: Iterable[str | Path] = ()) -> Iterator[None]:
    """Lock the file `path`, and refuse it if it is in `input_paths`, or is passed to `check_input_file` meanwhile."""
    path = Path(path).expanduser()
    with _output_file.set(path):
        for input_path in input_paths:
            check_input_file(input_path)
        check_output_file(path, overwrite)
        with _hold_lock(path.parent.resolve() / f".{path.name[:50]}.lock", path):
            yield


def check_input_file(path: str | Path) -> None:
    """Refuse to read the file that the current command will replace."""
    output_file = _output_file.get()
    if output_file and is_same_file(output_file, path):
        raise InputError(f"--out {output_file} is an input of this command, and is never replaced. Change --out.")


def is_same_file(path: Path, other: str | Path) -> bool:
    """Whether `path` and `other` both exist, and are one file or directory."""
    try:
        return path.samefile(Path(other).expanduser())
    except OSError, RuntimeError:  # one of them is missing, or starts with an unknown ~user
        return False


def check_output_file(path: Path, overwrite: bool) -> None:
    """Refuse a file that cannot be written, or that exists and `overwrite` is false."""
    if path.expanduser().is_dir():
        raise InputError(f"--out {path} is a directory. Specify a file.")
    check_writable(path.expanduser().parent)
    if path.expanduser().exists(follow_symlinks=False) and not overwrite:
        raise InputError(f"{path} exists. Change --out, or add --overwrite.")


def check_writable(directory: Path) -> None:
    """Raise InputError unless a file can be created in `directory`, or in its nearest existing parent."""
    try:
        existing = next(path for path in (directory, *directory.resolve().parents) if path.exists())
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(f"{directory} cannot be written: {error.strerror}. Change --out.") from None


@contextmanager
def _hold_lock(lock_file: Path, output: Path) -> Iterator[None]:
    """The operating system releases the lock of a killed process. Directories that stay empty are removed again."""
    from filelock import FileLock, Timeout

    check_writable(lock_file.parent)
    with ExitStack() as cleanup:
        for directory in reversed(lock_file.parents):
            if not directory.exists():
                cleanup.callback(_remove_if_possible, directory)
        try:
            lock_file.parent.mkdir(parents=True, exist_ok=True)
            cleanup.enter_context(FileLock(lock_file, blocking=False))
        except Timeout:
            raise InputError(f"{output} is in use by another run. Wait for it to finish, or change --out.") from None
        except OSError as error:
            if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):  # some network file systems have no locks
                raise InputError(f"{output} cannot be written: {error.strerror}. Change --out.") from None
        # Removed while it is still locked, so that no other run can hold a lock on the removed file.
        cleanup.callback(_remove_if_possible, lock_file)
        yield


def _remove_if_possible(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            path.rmdir()
        else:
            path.unlink()
