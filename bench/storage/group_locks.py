"""The locks by which a run keeps a group of cache entries from being evicted. They end with its process."""

import os
import sys
import tempfile
import time
from contextlib import ExitStack

from bench.storage.cache import Cache

# Every other group is a featureset, whose name cannot start with a plus sign.
ALL_GROUPS = "+all"
OTHER_GROUP = "+other"  # fitted folds, and whatever else is not the features of a clip
UNLOCKED_RUN_SECONDS = 24 * 3600  # without locks, an entry that was used so recently may be a live run's


def lock_group(locks: ExitStack, cache: Cache, group: str, *, exclusive: bool) -> bool:
    """Lock `group` until `locks` is closed. Return False if the system or the file system has no locks.

    A shared lock waits for an eviction. An exclusive lock raises BlockingIOError instead of waiting for a run.
    """
    if sys.platform == "win32":
        return False
    import fcntl

    path = cache.root / "locks" / group
    try:
        path.parent.mkdir(exist_ok=True)
        # NFS requires write access for an exclusive lock, and another user's file may allow only reading.
        descriptor = os.open(path, os.O_CREAT | (os.O_RDWR if exclusive else os.O_RDONLY), 0o666)
        locks.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if exclusive else fcntl.LOCK_SH)
    except BlockingIOError:
        raise
    except OSError:
        return False
    return True


def read_clock(cache: Cache) -> float:
    """Return the time of the file system of `cache`, which sets its entries' times and may differ from this host's."""
    try:
        with tempfile.TemporaryFile(dir=cache.root) as file:
            return os.fstat(file.fileno()).st_mtime
    except OSError:
        return time.time()
