"""The cache's size limit."""

import errno
import os
import subprocess
import sys
import time

import numpy as np
import pytest

import bench as api
from bench.storage.cache import BLOCK_SIZE, Cache, create_feature_key
from bench.storage.eviction import enforce_limit, list_entries
from bench.storage.leases import acquire_lease, hold_cache_leases
from benchcore.errors import InputError

HOLD_LEASE_SCRIPT = """
import sys
from bench.storage.cache import Cache
from bench.storage.leases import acquire_lease, hold_cache_leases

with hold_cache_leases():
    lease = acquire_lease(Cache("c"), float("inf"))
    input("planning\\n")
    lease.release_other_featuresets(["mfcc"])
    input("extracting\\n")
"""


def store_old_entry(cache, key, age_seconds):
    """Store one block under `key`, which was last used `age_seconds` ago."""
    cache.store_entry(key, 0)
    os.utime(cache._get_entry_path(key), (time.time() - age_seconds,) * 2)


def list_groups(cache):
    return {entry.group for entry in list_entries(cache)}


@pytest.mark.parametrize("seed", range(3))
def test_least_recently_used_entries_are_evicted(seed):
    cache, rng = Cache("c"), np.random.default_rng(seed)
    keys = [create_feature_key(rng.choice(["mfcc", "is10"]), f"key{index}") for index in range(15)]
    keys = rng.permutation([*keys, *(f"fold{index}" for index in range(5))]).tolist()
    for age, key in enumerate(keys, start=1):
        store_old_entry(cache, key, age)
    assert (cache.load_entry(keys[-1]), keys[-2] in cache) == (0, True)
    assert not enforce_limit(cache, 20 * BLOCK_SIZE)
    enforce_limit(cache, 10 * BLOCK_SIZE)
    assert [key for key in keys if key in cache] == keys[:7] + keys[-2:]


@pytest.mark.skipif(sys.platform == "win32", reason="needs flock")
def test_entries_of_live_run_in_another_process_are_kept():
    cache = Cache("c")
    for key in (create_feature_key("mfcc", "key"), create_feature_key("is10", "key"), "fold"):
        store_old_entry(cache, key, 10**6)
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-c", HOLD_LEASE_SCRIPT], **options) as process:
        assert process.stdout.readline() == "planning\n"
        assert not enforce_limit(cache, 0)
        process.stdin.write("\n")
        assert process.stdout.readline() == "extracting\n"
        assert [entry.group for entry in enforce_limit(cache, 0)] == ["is10"]
        process.kill()
    assert len(enforce_limit(cache, 0)) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs flock")
def test_recent_entries_are_kept_without_locks(monkeypatch):
    def refuse_lock(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse_lock)
    cache = Cache("c")
    store_old_entry(cache, "recent", 3600)
    store_old_entry(cache, "stale", 2 * 24 * 3600)
    enforce_limit(cache, 0)
    assert ("recent" in cache, "stale" in cache) == (True, False)


def test_run_keeps_its_own_entries_and_evicts_those_of_earlier_commands(clip_table, monkeypatch):
    api.extract(clip_table[:2], features="lpcc", cache="c", jobs=1)
    options = {"features": "mfcc", "clf": "random", "cache": "c", "jobs": 1}
    monkeypatch.setenv("BENCH_CACHE_LIMIT", "1KB")
    api.run(clip_table[::4], cache_limit="none", **options)
    assert {"lpcc", "mfcc"} < list_groups(Cache("c"))
    monkeypatch.setattr(Cache, "store_entry", None)  # so a cache miss fails
    for _ in range(2):
        assert not api.run(clip_table[::4], **options).failures
        assert {"lpcc", "mfcc"} & list_groups(Cache("c")) == {"mfcc"}


def test_limit_applies_after_the_last_run_of_a_command():
    cache = Cache("c")
    store_old_entry(cache, "second", 10)
    store_old_entry(cache, "unused", 5)
    with hold_cache_leases():
        with hold_cache_leases():
            acquire_lease(cache, 0)
        assert "second" in cache
    assert ("second" in cache, "unused" in cache) == (True, False)


def test_interrupted_command_evicts_nothing():
    cache = Cache("c")
    store_old_entry(cache, "fold", 10)

    @hold_cache_leases()
    def interrupt_command():
        acquire_lease(cache, 0)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupt_command()
    assert len(enforce_limit(cache, 0)) == 1


def test_size_log_follows_writes_and_evictions():
    cache = Cache("c")
    cache.store_entry("first", 0)
    assert not cache.size_log.is_within(10**9)  # it has not counted the existing entries
    enforce_limit(cache, 10**9)
    cache.store_entry("second", bytes(BLOCK_SIZE))
    assert (cache.size_log.is_within(3 * BLOCK_SIZE), cache.size_log.is_within(3 * BLOCK_SIZE - 1)) == (True, False)
    enforce_limit(cache, 0)
    assert cache.size_log.is_within(0)


def test_cache_command_shows_featuresets_and_applies_limit(run_cli):
    cache = Cache("c")
    cache.store_entry(create_feature_key("is10", "key"), bytes(2_000_000))
    store_old_entry(cache, create_feature_key("mfcc", "key"), 10)
    cache.write_file(cache.root / "tables" / "manifest.csv", bytes(300_000))
    rows = [" ".join(line.split()) for line in run_cli("cache", "--cache", "c")[1].splitlines()]
    assert rows[0].endswith("3 files, 2.3 MB (limit: 20,000.0 MB)")
    assert rows[1:] == ["is10 2.0 MB", "mfcc 0.0 MB", "fitted folds and other files 0.3 MB"]
    assert run_cli("cache", "--cache", "c", "--cache-limit", "1MB")[1].startswith("Evicted 2 entries, 2.0 MB.")
    assert (cache.root / "tables" / "manifest.csv").exists()


@pytest.mark.parametrize("limit", ["20", "-1GB", "large"])
def test_invalid_limit_is_refused(limit):
    with pytest.raises(InputError, match=f"--cache-limit {limit} is not valid. Write a size with a unit"):
        api.run(cache_limit=limit)
