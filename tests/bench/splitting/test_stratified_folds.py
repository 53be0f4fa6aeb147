import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run_bench, write_csv

from bench.labels.targets import MultiLabel, Regression, SingleLabel
from bench.splitting.coverage import check_coverage
from bench.splitting.protocol import Protocol, SpeakerSplitter
from benchcore.context import Context
from benchcore.errors import InputError
from classifiers.fitting.tuning import select_validation_speakers, split_inner_folds

SEX = SingleLabel(("sex",), ("female", "male"))
SPEAKERS = np.repeat(np.arange(15), 4)
IS_MALE = (SPEAKERS < 3).astype(float)


def make_checked_folds(text, y, seed=0, target=SEX, is_stratified=True, speakers=SPEAKERS, **columns):
    """Return the folds and the notes on them."""
    table = pd.DataFrame({"speaker": speakers, "file": "a.wav"} | columns).astype(str)
    y, protocol = np.reshape(y, (len(table), -1)), Protocol.from_text(text, is_stratified)
    task = "regression" if isinstance(target, Regression) else "classification"
    folds = protocol.make_folds(table, SpeakerSplitter(seed, y, task), False)
    return folds, check_coverage(folds, protocol, target, y, speakers)


@given(st.lists(st.integers(2, 12), min_size=2, max_size=5), st.integers(2, 4), st.integers(0, 99))
def test_speakers_of_each_class_are_distributed_evenly_over_folds(class_sizes, fold_count, seed):
    labels = np.repeat(np.arange(len(class_sizes)), class_sizes)
    target, speakers = SingleLabel(("y",), tuple("abcde")), np.arange(len(labels))
    folds, notes = make_checked_folds(f"kfold:{fold_count}", labels * 1.0, seed, target, speakers=speakers)
    counts = np.array([np.bincount(labels[fold.test], minlength=len(class_sizes)) for fold in folds])
    expected = np.outer(counts.sum(axis=1), class_sizes) / len(labels)
    assert np.abs(counts - expected).max() < 1.5
    assert np.ptp(counts.sum(axis=1)) <= 1
    assert not notes


@pytest.mark.parametrize("seed", range(15))
def test_every_split_has_both_classes_for_any_seed(seed):
    context = Context(seed=seed)
    folds = [fold for text in ("kfold:3", "holdout:0.2") for fold in make_checked_folds(text, IS_MALE, seed)[0]]
    sides = [rows for fold in folds for rows in (fold.train, fold.test)]
    shuffled = np.random.default_rng(seed).permutation(15)[SPEAKERS]
    sides += [rows for split in split_inner_folds(shuffled, IS_MALE, context) for rows in split]
    is_validation = select_validation_speakers(SPEAKERS, IS_MALE, context)
    assert all(0 < IS_MALE[rows].mean() < 1 for rows in [*sides, is_validation, ~is_validation])


@pytest.mark.parametrize("seed", range(5))
def test_rare_label_and_speaker_ratings_are_stratified(seed):
    flags = np.column_stack([np.arange(60) % 2, SPEAKERS < 2, np.where(SPEAKERS > 12, np.arange(60) % 2, np.nan)])
    assert not make_checked_folds("kfold:2", flags, seed, MultiLabel(tuple("abc"), ("0", "1")))[1]
    folds, _ = make_checked_folds("kfold:5", SPEAKERS * 1.0, seed, Regression(("age",)))
    assert [sorted(set(SPEAKERS[fold.test] // 5)) for fold in folds] == [[0, 1, 2]] * 5


@pytest.mark.parametrize("seed", range(8))
def test_ratings_below_scale_maximum_are_stratified(seed):
    ratings = np.array([18, 22, 25, *[30] * 12], float)[SPEAKERS]
    folds, _ = make_checked_folds("kfold:2", ratings, seed, Regression(("mmse",)))
    assert all(ratings[fold.test].min() < 30 for fold in folds)


@pytest.mark.parametrize("seed", range(8))
def test_valid_holdout_is_found_for_speakers_with_several_classes(seed):
    speakers, y = np.array([0, 0, 1, 2, 2, 3, 4]), np.array([1, 2, 0, 0, 2, 1, 0], float)
    (fold,), _ = make_checked_folds("holdout:0.3", y, seed, SingleLabel(("y",), tuple("abc")), speakers=speakers)
    assert set(y[fold.test]) == set(y[fold.train]) == {0, 1, 2}


def test_stratification_does_not_change_balanced_folds():
    y = np.arange(60) % 2 * 1.0
    stratified, shuffled = (make_checked_folds("kfold:3", y, 7, is_stratified=flag)[0] for flag in (True, False))
    assert [fold.test.tolist() for fold in stratified] == [fold.test.tolist() for fold in shuffled]


@pytest.mark.parametrize(
    ("text", "message"), [("kfold:3", "lacks the class 'male'"), ("holdout:0.2", "lack the class 'male'")]
)
def test_unstratified_side_without_a_class_is_refused(text, message):
    errors = []
    for seed in range(40):
        try:
            make_checked_folds(text, IS_MALE, seed, is_stratified=False)
        except InputError as error:
            errors.append(str(error))
    assert any(message in error and "--stratify auto" in error for error in errors)


@pytest.mark.parametrize(
    ("text", "y", "target", "message"),
    [
        ("group:room", IS_MALE, SEX, "lacks the class 'female', which 12 speakers have"),
        ("holdout:0.05", IS_MALE, SEX, "tested clips lack the class"),
        ("loso", SPEAKERS == 0, SEX, "only one speaker has the class 'male'"),
        ("holdout:0.05", SPEAKERS, Regression(("age",)), "CCC is undefined"),
        ("loso", np.where(SPEAKERS == 0, np.arange(60), np.nan), Regression(("age",)), "no clip that is rated for age"),
    ],
)
def test_fold_with_undefined_score_is_refused(text, y, target, message):
    with pytest.raises(InputError, match=message):
        make_checked_folds(text, y * 1.0, target=target, room=IS_MALE)


def test_class_of_one_speaker_runs_with_a_note(clip_table, tmp_path):
    clip_table.loc[:2, "emotion"] = "bored"
    results = run_bench(write_csv(clip_table, tmp_path), clf="ridge")
    assert "Training lacks the class 'bored' in fold s0" in repr(results)


def test_coded_splits_are_read_once_their_roles_are_named():
    y, split = np.arange(60) % 2 * 1.0, SPEAKERS // 5
    with pytest.raises(InputError, match=r"Its values are 0, 1, 2.*split:train=0:dev=1:test=2"):
        make_checked_folds("split", y, split=split)
    (fold,), _ = make_checked_folds("split:train=1:dev=2:test=0", y, split=split)
    assert (fold.test.tolist(), fold.train.tolist()) == (list(range(20)), list(range(20, 60)))
    with pytest.raises(InputError, match="no clip has test=3"):
        make_checked_folds("split:train=0/1:dev=2:test=3", y, split=split)
