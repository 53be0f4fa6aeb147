"""Hugging Face Parquet files."""

import json
from pathlib import Path

import numpy as np
import pyarrow
import pytest
import soundfile
from pyarrow import parquet
from support import list_rows, list_skipped, read_corpus, write_tree

from bench.storage.cache import Cache
from bench.storage.eviction import enforce_limit
from benchcore.errors import InputError

FEATURES = {"audio": {"_type": "Audio"}, "label": {"names": ["sad", "angry"], "_type": "ClassLabel"}}


def write_shard(path, audio, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    metadata = {"huggingface": json.dumps({"info": {"features": FEATURES}})}
    parquet.write_table(pyarrow.table({"audio": audio, **columns}, metadata=metadata), path, row_group_size=2)
    return path


def embed_audio(*names):
    return [{"bytes": f"audio {index}".encode(), "path": name} for index, name in enumerate(names)]


def test_shards_give_audio_class_names_and_splits(tmp_path):
    audio = [*embed_audio("04_a.wav", "05_b.wav", "05_c.wav"), None]
    write_shard(tmp_path / "data/train-00000-of-00002.parquet", audio, label=[1, 0, -1, 0], begin_time=[9, 9, 9, 9])
    write_shard(tmp_path / "data/test-00000-of-00001.parquet", embed_audio("06_d.wav"), label=[0], begin_time=[9])
    corpus = read_corpus(tmp_path, pattern="{speaker}_*")
    assert list_rows(corpus, "id", "speaker", "emotion", "split") == [
        ["04_a.wav", "04", "angry", "train"],
        ["05_b.wav", "05", "sad", "train"],
        ["05_c.wav", "05", "", "train"],
        ["06_d.wav", "06", "sad", "test"],
    ]
    assert [Path(path).read_text()[-1] for path in corpus.table.sort_values("id")["path"]] == ["0", "1", "2", "0"]
    assert list_skipped(corpus) == {"row 4 of data/train-00000-of-00002.parquet": "it names no file"}
    assert "start" not in corpus.table
    assert "Only 1 of the 2 files of train are present." in corpus.notes


def test_equal_or_absent_names_give_distinct_clips_inside_the_cache(tmp_path):
    path = write_shard(tmp_path / "a.parquet", embed_audio("a.wav", "a.wav", None, "../../b.wav", ".."))
    table = read_corpus(path).table
    assert table["id"].is_unique
    assert [Path(path).read_text() for path in table["path"]] == [f"audio {index}" for index in range(5)]
    assert all("serbench-cache" in Path(path).resolve().parts for path in table["path"])


def test_copies_are_reused_until_they_or_the_source_change(tmp_path):
    def read_copy():
        return Path(read_corpus(tmp_path / "a.parquet").table["path"].iloc[0])

    write_shard(tmp_path / "a.parquet", embed_audio("a.wav"))
    inode = read_copy().stat().st_ino
    assert read_copy().stat().st_ino == inode
    read_copy().write_text("damaged copy")
    assert read_copy().read_text() == "audio 0"
    write_shard(tmp_path / "a.parquet", [{"bytes": b"longer new audio", "path": "a.wav"}])
    assert read_copy().read_text() == "longer new audio"


def test_copies_count_towards_the_cache_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    path = write_shard(tmp_path / "a.parquet", [{"bytes": bytes(100_000), "path": "a.wav"}])
    copy_path = Path(read_corpus(path).table["path"].iloc[0])
    enforce_limit(Cache(), 50_000)
    assert not copy_path.exists()
    assert Path(read_corpus(path).table["path"].iloc[0]).stat().st_size == 100_000


def test_rows_of_raters_share_their_clip(tmp_path):
    audio = embed_audio("a.wav", "a.wav")
    path = write_shard(tmp_path / "a.parquet", audio[:1] * 3 + audio[1:], rater=[*"xyzx"], label=[0, 1, 1, 0])
    assert list_rows(read_corpus(path), "emotion") == [["angry"], ["sad"]]


def test_decoded_samples_become_audio(tmp_path):
    samples = np.linspace(-1, 1, 50, dtype=np.float32)
    path = write_shard(tmp_path / "a.parquet", [{"array": samples.tolist(), "sampling_rate": 8000, "path": "a.mp3"}])
    decoded, sample_rate = soundfile.read(read_corpus(path).table["path"].iloc[0], dtype="float32")
    assert (decoded.tolist(), sample_rate) == (samples.tolist(), 8000)


def test_table_without_audio_bytes_keeps_its_paths_and_times(tmp_path):
    path = write_shard(tmp_path / "a.parquet", [{"bytes": None, "path": "a.wav"}], start=[1], end=[2], digest=[b"x"])
    assert list_rows(read_corpus(path), "path", "start", "end") == [[str(tmp_path / "a.wav"), "1.0", "2.0"]]


def test_broken_files_are_named_with_cause(tmp_path):
    path = write_shard(tmp_path / "en/train-00000-of-00001.parquet", embed_audio("a", "b"), label=[0, 2])
    with pytest.raises(InputError, match=r"00001.parquet, row 2: label is 2, but the metadata names 2 classes"):
        read_corpus(tmp_path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"00001.parquet cannot be read as Parquet"):
        read_corpus(tmp_path)
    write_tree(tmp_path, {"de/train-00000-of-00001.parquet": "version https://git-lfs.github.com/spec/v1\n"})
    with pytest.raises(InputError, match="several configurations: de, en"):
        read_corpus(tmp_path)
    with pytest.raises(InputError, match="git lfs pull"):
        read_corpus(tmp_path / "de")
