"""The size of the cache, and the deletion of its least recently used entries."""

import math
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from bench.storage.cache import AUDIO_DIRECTORY, FEATURES_DIRECTORY, Cache, round_to_blocks
from bench.storage.group_locks import ALL_GROUPS, OTHER_GROUP, UNLOCKED_RUN_SECONDS, lock_group, read_clock
from benchcore.errors import InputError

DEFAULT_LIMIT = "20GB"
UNIT_BYTES = {"KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12}
TARGET_FRACTION = 0.9  # of the limit, so that not every later run has to list the entries


class Entry(NamedTuple):
    last_used: float
    byte_count: int
    group: str  # the featureset, or OTHER_GROUP
    path: str


def parse_limit(text: str) -> float:
    """Return the bytes of --cache-limit `text`, which defaults to BENCH_CACHE_LIMIT. Raises InputError."""
    source = "--cache-limit" if text else "BENCH_CACHE_LIMIT"
    text = text or os.environ.get("BENCH_CACHE_LIMIT") or DEFAULT_LIMIT
    if text == "none":
        return math.inf
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT]B)", text.strip().upper())):
        raise InputError(f"{source} {text} is not valid. Write a size with a unit, as in 500MB or 20GB, or none.")
    return float(match[1]) * UNIT_BYTES[match[2]]


def list_entries(cache: Cache) -> Iterator[Entry]:
    """Yield the entries of `cache`. Its few other files, such as manifests that experiment files name, are not any."""
    directories = {path.name: path for path in cache.root.glob(f"{FEATURES_DIRECTORY}/*")} | {OTHER_GROUP: cache.root}
    for group, directory in directories.items():
        for shard in directory.glob("??"):
            with suppress(OSError), os.scandir(shard) as files:
                for file in files:
                    with suppress(OSError):  # a concurrent run may be replacing the file
                        status = file.stat()
                        yield Entry(status.st_mtime, round_to_blocks(status.st_size), group, file.path)
    for directory in cache.root.glob(f"{AUDIO_DIRECTORY}/*"):  # each is one entry
        with suppress(OSError):
            byte_count = sum(round_to_blocks(path.stat().st_size) for path in directory.rglob("*"))
            yield Entry(directory.stat().st_mtime, byte_count, OTHER_GROUP, str(directory))


def enforce_limit(cache: Cache, limit_bytes: float, start_time: float = math.inf) -> list[Entry]:
    """If `cache` exceeds `limit_bytes`, delete the least recently used entries, and return them.

    Those that were used since `start_time` are kept, and so are the groups that a live run has locked.
    """
    cache.size_log.reset_total()  # before listing, so that no concurrent write goes uncounted
    entries = sorted(list_entries(cache))
    total_bytes = sum(entry.byte_count for entry in entries)
    excess_bytes = total_bytes - TARGET_FRACTION * limit_bytes if total_bytes > limit_bytes else 0
    candidates = defaultdict[str, list[Entry]](list)
    for entry in entries:
        if excess_bytes <= 0 or entry.last_used >= start_time:
            break
        candidates[entry.group].append(entry)
        excess_bytes -= entry.byte_count
    deleted = [entry for group, members in candidates.items() for entry in _delete_entries(cache, group, members)]
    cache.size_log.add_bytes(total_bytes - sum(entry.byte_count for entry in deleted))
    return deleted


def _delete_entries(cache: Cache, group: str, entries: list[Entry]) -> Iterator[Entry]:
    """Delete and yield `entries`, unless a live run needs their `group`."""
    with suppress(BlockingIOError), ExitStack() as locks:
        has_locks = all(lock_group(locks, cache, name, exclusive=True) for name in (ALL_GROUPS, group))
        latest_use = math.inf if has_locks else read_clock(cache) - UNLOCKED_RUN_SECONDS
        for entry in entries:
            path = Path(entry.path)
            with suppress(OSError):  # it belongs to another user, or is already deleted
                if path.stat().st_mtime <= min(entry.last_used, latest_use):
                    if path.is_dir():
                        shutil.rmtree(path)
                    else:
                        path.unlink()
                    yield entry
