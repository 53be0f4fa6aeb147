"""Damaged, full and read-only caches, and clearing one."""

import errno
import sys
from itertools import product
from pathlib import Path

import pytest
from support import get_predictions, read_corpus, run_bench

import bench as api
from bench.extraction import store
from bench.storage.cache import Cache


def test_damaged_entries_are_computed_again(corpus_manifest):
    expected = get_predictions(run_bench(corpus_manifest, cache="c"))
    for entry in Cache("c").root.glob("**/??/*"):
        entry.write_bytes(entry.read_bytes()[:40])
    assert get_predictions(run_bench(corpus_manifest, cache="c")) == expected


def corrupt_file(path):
    content = bytearray(path.read_bytes())
    start = len(content) // 2
    content[start : start + 512] = bytes(len(content[start : start + 512]))
    path.write_bytes(content)


def test_damaged_entry_with_valid_pickle_is_computed_again(clip_table):
    options = {"features": "mfcc:coefficients=27", "cache": "c", "jobs": 1}
    expected = api.extract(clip_table[:2], **options)
    for path in Cache("c").root.rglob("*"):
        if path.is_file():
            corrupt_file(path)
    assert api.extract(clip_table[:2], **options).equals(expected)


def test_damaged_demo_clip_is_synthesized_again(monkeypatch):
    monkeypatch.setenv("BENCH_CACHE", "c")
    monkeypatch.setattr("bench.corpora.readers.demo.product", lambda *values: [next(product(*values))])  # one clip
    path = Path(read_corpus("demo").table["path"].iloc[0])
    expected = path.read_bytes()
    corrupt_file(path)
    read_corpus("demo")
    assert path.read_bytes() == expected


@pytest.mark.skipif(sys.platform == "win32", reason="needs flock")
def test_clear_is_refused_during_run(run_cli):
    feature_store = store.FeatureStore(Cache("c"))
    feature_store.cache.store_entry("key", 1)
    status, _, errors = run_cli("cache", "--clear", "--cache", "c")
    assert (status, "in use by a run" in errors, Cache("c").load_entry("key")) == (2, True, 1)
    del feature_store
    assert (run_cli("cache", "--clear", "--cache", "c")[0], Cache("c").load_entry("key")) == (0, None)


def test_clear_reports_read_only_cache(run_cli, monkeypatch):
    def refuse_removal(path):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    Cache("c").store_entry("key", 1)
    monkeypatch.setattr("bench.storage.cache.shutil.rmtree", refuse_removal)
    status, _, errors = run_cli("cache", "--clear", "--cache", "c")
    assert (status, "cannot be cleared: Read-only file system" in errors) == (2, True)


def test_uncreatable_cache_is_reported(run_cli, corpus_manifest):
    Path("file").touch()
    status, _, errors = run_cli("run", "--corpus", corpus_manifest, "--cache", "file")
    assert (status, "Set --cache" in errors) == (2, True)


def test_full_cache_ends_run_with_cause(run_cli, corpus_manifest, monkeypatch):
    def raise_disk_full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", raise_disk_full)
    status, _, errors = run_cli("run", "--corpus", corpus_manifest, "--cache", "c", "--jobs", 1)
    assert (status, "No space left on device. Free disk space there" in errors) == (2, True)


def test_cache_command_shows_size_and_clears_only_cache(run_cli, corpus_manifest):
    run_bench(corpus_manifest, cache=".")
    file_count = sum(path.is_file() for path in Cache(".").root.rglob("*"))
    assert f"{file_count} files" in run_cli("cache", "--cache", ".")[1]
    run_cli("cache", "--clear", "--cache", ".")
    assert "0 files, 0.0 MB" in run_cli("cache", "--cache", ".")[1]
    assert corpus_manifest.exists()
