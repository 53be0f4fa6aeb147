"""No fit depends on the held-out speaker, and predictions are deterministic for a seed."""

import joblib
import numpy as np
import pytest
from support import (
    DATA_DIRECTORY,
    TINY_AUTOENCODER,
    TINY_EMBEDDING,
    get_predictions,
    needs_torch,
    run_bench,
    synthesize_vowel,
    write_audio,
    write_csv,
)

from bench.evaluation import fold_jobs
from benchcore.context import Context
from classifiers.estimators import svm
from classifiers.fitting.tuning import ENCODER_TRAINING_GROUP, select_validation_speakers, split_inner_folds

NETWORKS = (
    "dense:epochs=2:head=4,cnn:epochs=2:filters=2,gru:epochs=2:sizes=8:steps=20,attention:epochs=2:sizes=8:steps=20"
)
GRIDS = [
    pytest.param({"features": "mfcc+voice", "clf": "svm,xgboost:trees=5,mlp:epochs=5,ridge,random"}, id="classical"),
    pytest.param({"normalize": "speaker", "clf": "svm,vote:frames=500"}, id="by speaker"),
    pytest.param({"features": "mfcc-gmm:components=2"}, id="gmm"),
    pytest.param({"target": "loud,smiling", "clf": "svm,ridge"}, id="multi-label"),
    pytest.param({"target": "valence,arousal", "task": "regression", "clf": "svm,ridge"}, id="regression"),
    pytest.param({"features": f"{TINY_EMBEDDING}:dimensions=true,{TINY_AUTOENCODER}"}, id="learned", marks=needs_torch),
    pytest.param({"clf": NETWORKS}, id="networks", marks=needs_torch),
]


def relabel_test_speaker(table):
    """Give every clip of s0 other labels, some of them values that no training speaker has."""
    rows = table.index[table["speaker"] == "s0"]
    replacements = {
        "emotion": ["unseen class", "sad"],
        "loud": ["1", "0"],
        "smiling": ["1", "0"],
        "valence": ["5.5", "0.5"],
        "arousal": ["0.5", "5.5"],
    }
    relabelled = table.copy()
    for column, values in replacements.items():
        relabelled.loc[rows, column] = np.where(table.loc[rows, column] == "", "", np.resize(values, len(rows)))
    return relabelled


def record_results(function, results):
    def call_and_record(*arguments, **options):
        results.append(function(*arguments, **options))
        return results[-1]

    return call_and_record


@pytest.fixture
def fitted_steps(monkeypatch):
    """Every fitted encoder and pipeline. They are hashed after the run, so a refit on test clips is detected too."""
    steps = []
    for name in ("fit_pipeline", "fit_encoder"):
        monkeypatch.setattr(fold_jobs, name, record_results(getattr(fold_jobs, name), steps))
    return steps


def hash_steps(steps):
    return sorted(map(joblib.hash, steps))


@pytest.mark.parametrize("grid", GRIDS)
def test_predictions_are_invariant_to_test_labels(clip_table, corpus_manifest, tmp_path, grid):
    relabelled_manifest = write_csv(relabel_test_speaker(clip_table), tmp_path / "other")
    before = run_bench(corpus_manifest, protocol="split", cache=tmp_path / "a", **grid)
    after = run_bench(relabelled_manifest, protocol="split", cache=tmp_path / "b", **grid)
    assert not before.failures
    assert get_predictions(after, "s0") == get_predictions(before, "s0")


@pytest.mark.parametrize("grid", GRIDS)
def test_fit_is_invariant_to_test_audio(clip_table, corpus_manifest, tmp_path, fitted_steps, grid):
    run_bench(corpus_manifest, protocol="split", cache=tmp_path / "a", **grid)
    before = hash_steps(fitted_steps)
    fitted_steps.clear()
    test_rows = clip_table.index[clip_table["speaker"] == "s0"]
    clip_table.loc[test_rows, "file"] = [
        str(write_audio(tmp_path / f"{row}.wav", synthesize_vowel(90 + 9 * row, seconds=2.5))) for row in test_rows
    ]
    clip_table[["valence", "arousal"]] = relabel_test_speaker(clip_table)[["valence", "arousal"]]
    run_bench(write_csv(clip_table, tmp_path / "other"), protocol="split", cache=tmp_path / "b", **grid)
    assert before
    assert hash_steps(fitted_steps) == before


def test_prediction_is_independent_of_other_test_clips(clip_table, corpus_manifest, tmp_path):
    options = {"protocol": "split", "target": "arousal", "task": "regression", "clf": "svm,ridge,mlp:epochs=5"}
    subset = get_predictions(run_bench(write_csv(clip_table[8:], tmp_path), **options))
    complete = get_predictions(run_bench(corpus_manifest, **options))
    assert subset == pytest.approx({key: complete[key] for key in subset}, abs=1e-4)


def test_fit_depends_on_training_audio(clip_table, corpus_manifest, tmp_path, fitted_steps):
    run_bench(corpus_manifest, protocol="split", cache=tmp_path / "a")
    clip_table.loc[20, "file"] = str(write_audio(tmp_path / "new.wav", synthesize_vowel()))
    run_bench(write_csv(clip_table, tmp_path / "other"), protocol="split", cache=tmp_path / "b")
    assert len(set(hash_steps(fitted_steps))) == 2


def test_every_speaker_is_tested_once_in_separate_fold(clip_table, corpus_manifest):
    results = run_bench(corpus_manifest)
    assert (results.predictions["fold"] == results.predictions["speaker"]).all()
    assert sorted(results.predictions["id"]) == sorted(clip_table["file"])
    assert [(fold.train, fold.test) for fold in results.record.folds] == [(48, 12)] * 5


@pytest.fixture
def tuning_groups(monkeypatch):
    calls, search_grid = [], svm.search_grid

    def record_groups(grid, predict_all, y, groups, *arguments, **options):
        calls.append(groups)
        return search_grid(grid, predict_all, y, groups, *arguments, **options)

    monkeypatch.setattr(svm, "search_grid", record_groups)
    return calls


def test_tuning_holds_out_whole_training_speakers(corpus_manifest, tmp_path, tuning_groups):
    run_bench(corpus_manifest, protocol="split", cache=tmp_path)
    (groups,) = tuning_groups
    assert np.bincount(groups).tolist() == [12] * 4
    splits = split_inner_folds(groups, np.zeros(len(groups)), Context())
    assert [set(groups[train]) & set(groups[validation]) for train, validation in splits] == [set()] * 3


@needs_torch
def test_tuning_after_embedding_uses_its_validation_speakers(corpus_manifest, tmp_path, tuning_groups):
    run_bench(corpus_manifest, protocol="split", cache=tmp_path, features=TINY_EMBEDDING, seed=3)
    (groups,) = tuning_groups
    ((_, validation),) = split_inner_folds(groups, np.zeros(len(groups)), Context())
    is_held_out = select_validation_speakers(np.repeat(range(4), 12), None, Context(seed=3))
    assert validation.tolist() == np.flatnonzero(is_held_out).tolist()
    assert (groups == ENCODER_TRAINING_GROUP).sum() == 36


@pytest.mark.parametrize("grid", [GRIDS[0], GRIDS[5]])
def test_predictions_do_not_depend_on_row_order_jobs_or_the_cache(clip_table, corpus_manifest, tmp_path, grid):
    shuffled = write_csv(clip_table.sample(frac=1, random_state=0), tmp_path / "shuffled")
    expected = get_predictions(run_bench(corpus_manifest, cache=tmp_path / "a", **grid))
    assert get_predictions(run_bench(shuffled, cache=tmp_path / "a", **grid)) == expected
    assert get_predictions(run_bench(shuffled, cache=tmp_path / "b", jobs=2, **grid)) == expected


def test_cell_is_independent_of_other_cells(corpus_manifest, tmp_path):
    single_cell = run_bench(corpus_manifest, features="rmfcc", clf="mlp:epochs=5", cache=tmp_path / "a")
    grid = run_bench(corpus_manifest, features="lpcc,rmfcc", clf="random,mlp:epochs=5", cache=tmp_path / "b")
    assert get_predictions(single_cell).items() < get_predictions(grid).items()


def test_predictions_depend_on_seed(corpus_manifest):
    first, second = (get_predictions(run_bench(corpus_manifest, clf="random", seed=seed)) for seed in (1, 2))
    assert first != second


def test_shuffled_labels_score_at_chance(clip_table, tmp_path):
    def compute_uar(labels):
        results = run_bench(write_csv(clip_table.assign(emotion=labels), tmp_path), clf="svm,ridge")
        return results.scores["unweighted_recall"]

    shuffled_scores = [compute_uar(np.random.default_rng(seed).permutation(clip_table["emotion"])) for seed in range(6)]
    assert compute_uar(clip_table["emotion"]).mean() > 0.45
    assert np.mean(shuffled_scores, axis=0) == pytest.approx([0.25, 0.25], abs=0.08)


def test_speaker_identity_labels_score_zero(clip_table, tmp_path):
    results = run_bench(write_csv(clip_table.assign(emotion=clip_table["speaker"]), tmp_path))
    assert results.scores["unweighted_recall"][0] == 0


@pytest.mark.corpus
def test_rmfcc_and_is10_match_baseline_script_on_real_speech():
    scores = run_bench(DATA_DIRECTORY / "emodb4", features="rmfcc,is10", jobs=2).scores["unweighted_recall"]
    assert (scores > [0.729 - 0.02, 0.845 - 0.02]).all()
