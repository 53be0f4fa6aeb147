import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run_bench, write_csv

from bench.splitting.protocol import Protocol, SpeakerSplitter
from benchcore.errors import InputError


def make_folds(text, seed=0, allow_overlap=False, **columns):
    table = pd.DataFrame(columns).astype(str)
    table = table.assign(file="a.wav")
    splitter = SpeakerSplitter(seed, np.zeros((len(table), 1)), "classification")
    return Protocol.from_text(text).make_folds(table, splitter, allow_overlap)


@given(st.lists(st.integers(0, 9), min_size=8).filter(lambda ids: len(set(ids)) > 2), st.integers(0, 9))
def test_no_speaker_is_on_both_sides(speakers, seed):
    speakers = np.array(speakers)
    for text in ("loso", "kfold:3", "holdout:0.3"):
        folds = make_folds(text, seed, speaker=speakers)
        for fold in folds:
            assert not set(speakers[fold.train]) & set(speakers[fold.test])
            assert len(fold.train) + len(fold.test) == len(speakers)
        if text != "holdout:0.3":
            assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(speakers)))


def test_holdout_tests_requested_fraction_of_speakers():
    assert len(make_folds("holdout:0.2", speaker=range(10))[0].test) == 2


def test_corpus_split_trains_on_dev_and_on_no_test_set():
    folds = make_folds("split", speaker=range(4), split=["Train", "Validation", "Test1", "Test2"])
    assert [(fold.name, fold.train.tolist()) for fold in folds] == [("Test1", [0, 1]), ("Test2", [0, 1])]
    assert make_folds("split", speaker=range(2), split=["train", "dev"])[0].test.tolist() == [1]


@pytest.mark.parametrize("text", ["split", "group:split"])
def test_speaker_on_both_sides_is_refused_by_name_or_declared(run_cli, clip_table, tmp_path, text):
    clip_table.loc[20, "split"] = "test"
    manifest = write_csv(clip_table, tmp_path)
    arguments = ("run", "--corpus", manifest, "--features", "mfcc", "--protocol", text, "--jobs", 1)
    status, _, errors = run_cli(*arguments)
    assert (status, "speaker 's1' on both sides" in errors) == (2, True)
    assert "speaker-dependent" in run_cli(*arguments, "--allow-speaker-overlap")[1].splitlines()[0]


def test_clips_without_a_speaker_are_skipped_unless_overlap_is_allowed(clip_table, tmp_path):
    clip_table.loc[:2, "speaker"] = ""
    manifest = write_csv(clip_table, tmp_path)
    default, permissive = run_bench(manifest), run_bench(manifest, allow_speaker_overlap=True, protocol="kfold:2")
    assert (len(default.clips), len(default.record.skipped), default.record.speaker_dependent) == (57, 3, False)
    assert (len(permissive.clips), permissive.record.speaker_dependent) == (60, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lsoo", "Did you mean 'loso'"),
        ("kfold", "kfold:K"),
        ("kfold:1", "at least 2"),
        ("kfold:9", "only 3 speakers"),
        ("holdout:20", "between 0 and 1"),
        ("group:sesion", "Did you mean 'session'"),
        ("group:session", "has no session"),
        ("group:room", "no clip to train on"),
        ("split", "Unknown --protocol column 'split'"),
    ],
)
def test_invalid_protocol_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        make_folds(text, speaker=range(3), session=["1", "2", ""], room=["x"] * 3)


def test_cross_corpus_run_uses_and_lists_shared_classes(clip_table, tmp_path):
    first = write_csv(clip_table[:24], tmp_path / "north")
    rest = clip_table[24:].replace({"emotion": {"angry": "Anger", "sad": "calm"}, "speaker": {"s2": "s0"}})
    results = run_bench([first, write_csv(rest, tmp_path / "south")], protocol="cross", shared_ids="different")
    assert results.record.classes == ("angry", "happy", "neutral")
    assert [(fold.name, fold.train, fold.test) for fold in results.record.folds] == [
        ("north", 27, 18),
        ("south", 18, 27),
    ]
    assert "The shared classes are used: angry, happy, neutral. Left out: calm (" in " ".join(results.record.notes)


def test_two_manifests_of_one_directory_share_their_speakers(clip_table, tmp_path):
    manifests = [write_csv(clip_table[half::2], tmp_path, f"{half}.csv") for half in (0, 1)]
    with pytest.raises(InputError, match="on both sides"):
        run_bench(manifests, protocol="cross")
