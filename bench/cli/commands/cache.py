"""bench cache"""

from collections import Counter
from contextlib import suppress

from bench.storage.cache import Cache, round_to_blocks
from bench.storage.eviction import enforce_limit, list_entries, parse_limit
from bench.storage.group_locks import OTHER_GROUP

OTHER_LABEL = "fitted folds and other files"


def manage_cache(cache: str = "", cache_limit: str = "", clear: bool = False) -> int:
    """Print the size of the cache in the directory `cache`, after applying any `cache_limit`, or else `clear` it."""
    opened_cache, limit_bytes = Cache(cache), parse_limit(cache_limit)
    if clear:
        summary = _format_summary(opened_cache, _list_file_sizes(opened_cache))
        opened_cache.clear_entries()
        print(f"Cleared {summary}")
        return 0
    if cache_limit:
        evicted = enforce_limit(opened_cache, limit_bytes)
        print(f"Evicted {len(evicted):,} entries, {_format_size(sum(entry.byte_count for entry in evicted))}.")
    file_sizes, group_bytes = _list_file_sizes(opened_cache), Counter[str]()
    for entry in list_entries(opened_cache):
        group_bytes[entry.group] += entry.byte_count
    is_over_limit = group_bytes.total() > limit_bytes
    del group_bytes[OTHER_GROUP]
    limit = _format_size(limit_bytes) if limit_bytes < float("inf") else "none"
    print(f"{_format_summary(opened_cache, file_sizes)} (limit: {limit})")
    rows = [*group_bytes.most_common(), (OTHER_LABEL, max(0, sum(file_sizes) - group_bytes.total()))]
    label_width = max(len(label) for label, _ in rows)
    for label, byte_count in rows if file_sizes else ():
        print(f"  {label:{label_width}} {_format_size(byte_count):>12}")
    if is_over_limit:
        print("It is over the limit. Entries stay while a run needs them, and a later command evicts them.")
    return 0


def _list_file_sizes(cache: Cache) -> list[int]:
    sizes = []
    for directory, _, names in cache.root.walk():
        for name in names:
            with suppress(OSError):  # a concurrent run may be replacing the file
                sizes.append(round_to_blocks((directory / name).stat().st_size))
    return sizes


def _format_summary(cache: Cache, file_sizes: list[int]) -> str:
    return f"{cache.root}: {len(file_sizes):,} files, {_format_size(sum(file_sizes))}"


def _format_size(byte_count: float) -> str:
    return f"{byte_count / 1e6:,.1f} MB"
