"""What a command needs of the cache while it runs, and the size limit that it applies when it ends."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path

from bench.storage.cache import Cache
from bench.storage.eviction import enforce_limit
from bench.storage.group_locks import ALL_GROUPS, OTHER_GROUP, lock_group, read_clock

_command_leases: ContextVar[dict[Path, Lease] | None] = ContextVar("command_leases", default=None)


class Lease:
    """Keeps all processes from evicting any entry of `cache`, until `release_other_featuresets` narrows that."""

    def __init__(self, cache: Cache, limit_bytes: float) -> None:
        self._cache, self._limit_bytes = cache, limit_bytes
        self._start_time = read_clock(cache)
        self._global_lock, self._group_locks = ExitStack(), ExitStack()
        self._groups: set[str] = set()
        lock_group(self._global_lock, cache, ALL_GROUPS, exclusive=False)

    def release_other_featuresets(self, needed_names: Iterable[str]) -> None:
        """Allow the eviction of all featuresets but those that this or an earlier call has as `needed_names`."""
        for group in {OTHER_GROUP, *needed_names} - self._groups:
            lock_group(self._group_locks, self._cache, group, exclusive=False)
            self._groups.add(group)
        self._global_lock.close()

    def release_locks(self) -> None:
        self._global_lock.close()
        self._group_locks.close()

    def apply_limit(self) -> None:
        """Evict what exceeds the limit, apart from the entries that were used during this lease."""
        if not self._cache.size_log.is_within(self._limit_bytes):
            enforce_limit(self._cache, self._limit_bytes, self._start_time)


@contextmanager
def hold_cache_leases() -> Iterator[None]:
    """Delimit one command, however many runs it makes. Its leases end with the outermost such context."""
    if _command_leases.get() is not None:
        yield
        return
    leases: dict[Path, Lease] = {}
    try:
        with _command_leases.set(leases):
            yield
    finally:
        for lease in leases.values():
            lease.release_locks()
    # Not after an error: a run that has stopped early has not marked all that it needs to resume.
    for lease in leases.values():
        lease.apply_limit()


def acquire_lease(cache: Cache, limit_bytes: float) -> Lease | None:
    """Return the current command's lease of `cache`, or None outside `hold_cache_leases`."""
    leases = _command_leases.get()
    if leases is None:
        return None
    if cache.root not in leases:
        leases[cache.root] = Lease(cache, limit_bytes)
    return leases[cache.root]
