"""Databases in audformat, from a directory and through audb."""

import os
import pickle
from pathlib import Path

import audformat
import pytest
from support import read_corpus, write_audio, write_tree

from bench.corpora.corpus import get_clips
from bench.corpora.readers.audformat_databases import is_database_cached
from benchcore.errors import InputError

DATABASE_HEADER = """name: study
source: synthetic
usage: research
schemes:
  emotion: {dtype: str, labels: [anger, neutral]}
  speaker: {dtype: int, labels: speaker}
splits:
  test: {type: test}
tables:
  files: {type: filewise, columns: {speaker: {scheme_id: speaker}}}
  emotion.test.gold_standard: {type: segmented, split_id: test, columns: {mood: {scheme_id: emotion}}}
misc_tables:
  speaker: {levels: {speaker: int}, columns: {gender: {}}}
"""


def get_sorted_rows(corpus, *columns):
    return sorted(corpus.table[list(columns)].to_numpy().tolist())


def build_database(**tables):
    """Return a database of two files by two speakers. Each keyword names a table, and maps files to emotions."""
    database = audformat.Database("study", source="synthetic", usage="research")
    database.schemes["emotion"] = audformat.Scheme(labels=["anger", "sadness"])
    database.schemes["speaker"] = audformat.Scheme(labels={3: {"gender": "male"}, 8: {"gender": "female"}})
    columns = {"files": ("speaker", {"a.wav": 3, "b.wav": 8})} | {
        name.replace("__", "."): ("emotion", rows) for name, rows in tables.items()
    }
    for name, (scheme, rows) in columns.items():
        database[name] = audformat.Table(audformat.filewise_index(list(rows)))
        database[name][scheme] = audformat.Column(scheme_id=scheme)
        database[name][scheme].set(list(rows.values()))
    return database


@pytest.mark.parametrize(("zero", "time"), [("0 days", "0 days 00:00:01.500000"), ("0", "1.5")])
def test_audformat_joins_segments_speakers_and_sex(tmp_path, zero, time):
    labels = f"file,start,end,mood\nwav/a.wav,{zero},{time},anger\nwav/a.wav,{time},,neutral\n"
    tables = {"db.files.csv": "file,speaker\nwav/a.wav,7\n", "db.speaker.csv": "speaker,gender\n7,female\n"}
    write_tree(
        tmp_path / "wrapper",
        tables | {"db.yaml": DATABASE_HEADER, "db.emotion.test.gold_standard.csv": labels, "wav/a.wav": ""},
    )
    corpus = read_corpus(tmp_path)
    assert get_sorted_rows(corpus, "speaker", "sex", "split", "emotion") == [
        ["7", "female", "test", name] for name in ("angry", "neutral")
    ]
    assert sorted((clip.path, clip.start, clip.end) for clip in get_clips(corpus.table)) == [
        (str(tmp_path / "wrapper/wav/a.wav"), *span) for span in ((0, 1.5), (1.5, float("inf")))
    ]


def test_audformat_prefers_gold_standard_and_omits_ambiguous_clips(tmp_path):
    gold_labels, other_labels = {"a.wav": "anger"}, {"a.wav": "sadness", "b.wav": "sadness"}
    build_database(
        emotion__gold_standard=gold_labels, emotion__ambiguous__gold_standard=other_labels, rater=other_labels
    ).save(tmp_path)
    assert get_sorted_rows(read_corpus(tmp_path), "file", "speaker", "sex", "emotion") == [
        ["a.wav", "3", "male", "angry"]
    ]
    assert get_sorted_rows(read_corpus(tmp_path, reader="audformat:tables=rater"), "emotion") == [["sad"], ["sad"]]


@pytest.mark.parametrize(
    ("speech_table", "other_table", "other_file"),
    [
        ("emotion.categories.test.gold_standard", "laryngo.emotion.categories.test.gold_standard", "b.wav"),
        ("emotion.speech.test", "emotion.song.test", "b.wav"),
        ("emotion.categories.test.gold_standard", "emotion.categories.face.test.gold_standard", "a.wav"),
        ("emotion.categories.test.gold_standard", "emotion.categories.multimodal.test.gold_standard", "a.wav"),
    ],
)
def test_audformat_reads_only_speech_tables_by_default(tmp_path, speech_table, other_table, other_file):
    build_database(**{speech_table: {"a.wav": "anger"}, other_table: {other_file: "sadness"}}).save(tmp_path)
    assert get_sorted_rows(read_corpus(tmp_path), "file", "emotion") == [["a.wav", "angry"]]
    assert get_sorted_rows(read_corpus(tmp_path, reader=f"audformat:tables={other_table}"), "file", "emotion") == [
        [other_file, "sad"]
    ]


def test_audformat_omits_song_for_any_target(tmp_path):
    build_database(emotion__speech={"a.wav": "anger"}, emotion__song={"b.wav": "sadness"}).save(tmp_path)
    assert get_sorted_rows(read_corpus(tmp_path, target="sex"), "file") == [["a.wav"]]


def test_audformat_reads_database_with_only_song(tmp_path):
    build_database(emotion__song={"b.wav": "sadness"}).save(tmp_path)
    assert get_sorted_rows(read_corpus(tmp_path), "file", "emotion") == [["b.wav", "sad"]]


def test_conflicting_tables_require_tables_parameter(tmp_path):
    build_database(first={"a.wav": "anger"}, second={"a.wav": "sadness"}).save(tmp_path)
    with pytest.raises(InputError, match="audformat:tables=NAME"):
        read_corpus(tmp_path)


def test_pickled_table_is_not_loaded(tmp_path):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "loaded"),)

    build_database(emotion={"a.wav": "anger"}).save(tmp_path)
    (tmp_path / "db.emotion.pkl").write_bytes(pickle.dumps(Marker()))
    assert len(read_corpus(tmp_path).table) == 1
    assert not (tmp_path / "loaded").exists()


def test_damaged_database_raises_input_error(tmp_path):
    with pytest.raises(InputError, match="cannot be read as audformat"):
        read_corpus(write_tree(tmp_path, {"db.yaml": DATABASE_HEADER}))


def test_audb_loads_from_local_repository(tmp_path, monkeypatch):
    audb = pytest.importorskip("audb", reason="audb is not installed")
    repository = audb.Repository("local", str(tmp_path / "host"), "file-system")
    (tmp_path / "host" / "local").mkdir(parents=True)
    monkeypatch.setattr(audb.config, "REPOSITORIES", [repository])
    for name in ("AUDB_CACHE_ROOT", "AUDB_SHARED_CACHE_ROOT"):
        monkeypatch.setenv(name, str(tmp_path / name))
    build_database(emotion={"a.wav": "anger", "b.wav": "sadness"}).save(tmp_path / "build")
    for name in ("a.wav", "b.wav"):
        write_audio(tmp_path / "build" / name)
    audb.publish(str(tmp_path / "build"), "1.0.0", repository, verbose=False)
    assert not is_database_cached("study")
    corpus = read_corpus("audb:study")
    assert [is_database_cached(spec) for spec in ("study", "study@1.0.0", "study@2.0.0")] == [True, True, False]
    assert (corpus.name, get_sorted_rows(corpus, "speaker", "emotion")) == (
        "study 1.0.0",
        [["3", "angry"], ["8", "sad"]],
    )
    assert all(Path(path).is_file() for path in read_corpus("audb:study@1.0.0").table["path"])
    with pytest.raises(InputError, match="audb cannot load 'other'"):
        read_corpus("audb:other")
