"""Finished work, stored under a digest of everything that it depends on."""

import gc
import hashlib
import json
import math
import os
import pickle
import shutil
import sys
import uuid
import weakref
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import platformdirs

from bench.storage.size_log import SizeLog
from benchcore.errors import InputError

CACHE_DIRECTORY_NAME = "serbench-cache"
FEATURES_DIRECTORY = "features"  # has a directory of entries for each featureset
AUDIO_DIRECTORY = "audio"  # has a directory of clips for each Parquet file that embeds them
CHECKSUM_SIZE = 4  # bytes at the start of an entry
BLOCK_SIZE = 4096  # the unit in which most file systems allocate


class Cache:
    """One file per entry, so that processes and hosts can share it without locks.

    It lies below `directory`, which defaults to BENCH_CACHE, and then to the user's cache directory. An entry's
    modification time is that of its last use.
    """

    def __init__(self, directory: str | Path | None = None) -> None:
        parent = directory or os.environ.get("BENCH_CACHE") or platformdirs.user_cache_dir("serbench")
        # A subdirectory, so that clearing the cache never deletes the user's files in `directory`.
        self.root = Path(parent).expanduser().resolve() / CACHE_DIRECTORY_NAME
        try:
            self.root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"The cache {self.root} cannot be created: {error.strerror}. Set --cache.") from None
        self.size_log = SizeLog(self.root / "size.log")

    def __contains__(self, key: str) -> bool:
        """Whether there is an entry for `key`. That counts as a use: a run reads no features if its fits are cached."""
        path = self._get_entry_path(key)
        return _mark_as_used(path) or os.access(path, os.F_OK)

    def load_entry(self, key: str) -> Any:
        """Return the entry, or None if it is absent or damaged."""
        path = self._get_entry_path(key)
        _mark_as_used(path)
        try:
            with open(path, "rb") as file:  # noqa: PTH123
                checksum, content = file.read(CHECKSUM_SIZE), file.read()
            return pickle.loads(content) if checksum == _compute_checksum(key, content) else None
        except Exception:  # unpickling can raise nearly anything
            return None

    def store_entry(self, key: str, value: object) -> None:
        """Store the pickle of `value` under `key`. Raises CacheError."""
        content = pickle.dumps(value, protocol=5)
        self.write_file(Path(self._get_entry_path(key)), _compute_checksum(key, content) + content)
        self.size_log.add_bytes(round_to_blocks(CHECKSUM_SIZE + len(content)))

    def ensure_file(self, name: str, create_content: Callable[[], bytes]) -> Path:
        """Return the path of the file `name` below `root`, after writing it if it is absent or damaged."""
        path, key = self.root / name, compute_hash("file", name)
        with suppress(OSError):
            if _compute_checksum(key, path.read_bytes()) == self.load_entry(key):
                return path
        content = create_content()
        self.write_file(path, content)
        self.store_entry(key, _compute_checksum(key, content))
        return path

    def mark_in_use(self) -> None:
        """Make `clear` refuse, in any process, for as long as this object exists."""
        weakref.finalize(self, _lock_directory(self.root, exclusive=False).close)

    def clear_entries(self) -> None:
        """Delete all that is below `root`. Raises InputError if a run uses the cache, or if it is read-only."""
        gc.collect()  # releases the lock of a finished run in this process
        try:
            with _lock_directory(self.root, exclusive=True):
                for path in self.root.iterdir():
                    if path.is_dir(follow_symlinks=False):
                        shutil.rmtree(path)
                    else:
                        path.unlink(missing_ok=True)
        except BlockingIOError:
            raise InputError(f"The cache {self.root} is in use by a run. Clear it after that run has ended.") from None
        except OSError as error:
            raise InputError(
                f"The cache {self.root} cannot be cleared: {error.strerror} ({error.filename}). "
                "Check its permissions, or use another directory with --cache."
            ) from None

    def write_file(self, path: Path, content: bytes) -> None:
        """Write `content` to `path`, which is below `root`. Raises CacheError."""
        try:
            write_atomically(path, content)
        except OSError as error:
            if not (isinstance(error, PermissionError) and path.exists()):  # on Windows, another run is reading it
                raise CacheError(self.root, error.strerror) from None

    def _get_entry_path(self, key: str) -> str:
        directory, separator, name = key.rpartition("/")
        return f"{self.root}/{directory}{separator}{name[:2]}/{name[2:]}"  # pathlib would cost as much as the read


class CacheError(InputError):
    """Ends the run, since every later job would fail too. Its arguments are the directory and the cause."""

    def __str__(self) -> str:
        return "The cache {} cannot be written: {}. Free disk space there, or set --cache.".format(*self.args)


def create_feature_key(featureset_name: str, digest: str) -> str:
    """Return the key of an entry that `bench cache` counts under `featureset_name`, which is a valid file name."""
    return f"{FEATURES_DIRECTORY}/{featureset_name}/{digest}"


def round_to_blocks(byte_count: int) -> int:
    """Return the disk space of a file of `byte_count` bytes."""
    return math.ceil(byte_count / BLOCK_SIZE) * BLOCK_SIZE


def _mark_as_used(path: str) -> bool:
    try:
        os.utime(path)
    except OSError:  # it is absent, read-only or another user's
        return False
    return True


def _compute_checksum(key: str, content: bytes) -> bytes:
    """Return the CRC-32 of `key` and `content`, so that an entry under another key is invalid too."""
    return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(CHECKSUM_SIZE)


def _lock_directory(directory: Path, *, exclusive: bool) -> ExitStack:
    """Lock `directory` until the result is closed. An exclusive lock raises BlockingIOError instead of waiting."""
    stack = ExitStack()
    if sys.platform != "win32":
        import fcntl

        try:
            descriptor = os.open(directory, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if exclusive else fcntl.LOCK_SH)
        except BlockingIOError:
            stack.close()
            raise
        except OSError:  # a file system without locks, where a run computes deleted entries again
            pass
    return stack


def write_atomically(path: Path, content: bytes) -> None:
    """Write `content` to `path`, so that a reader sees either the old file or the complete new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        temporary_path.write_bytes(content)
        temporary_path.replace(path)
    except BaseException:
        temporary_path.unlink(missing_ok=True)
        raise


def compute_hash(*values: object) -> str:
    """Return 32 hexadecimal digits for `values`, each of which is an array or is serializable as JSON."""
    hasher = hashlib.sha256()
    for value in values:
        if hasattr(value, "tobytes"):
            array: Any = value
            hasher.update(f"{array.dtype}{array.shape}".encode())
            hasher.update(array.tobytes())
        else:
            hasher.update(json.dumps(value, sort_keys=True).encode())
        hasher.update(b"\0")
    return hasher.hexdigest()[:32]
