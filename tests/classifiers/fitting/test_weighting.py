"""With group weights, repeating one group's rows changes no fit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from support import make_blobs, make_noisy_frames, needs_torch

from benchcore.context import Context
from classifiers.base import Classifier
from classifiers.catalog import CLASSIFIERS, parse_classifier
from classifiers.fitting.centring import fit_centred_model
from classifiers.fitting.scaled_splits import reuse_splits, scale_split
from classifiers.fitting.scaling import Scaler
from classifiers.fitting.weighting import compute_group_weights, fit_weighted, resample_rows

X, Y, GROUPS = make_blobs((30, 30), column_count=6, separation=0.5)
REPEATED_ROWS = np.concatenate([np.arange(len(Y)), np.tile(np.flatnonzero(GROUPS == 0), 9)])


class Logistic(Classifier):
    grid = {"fit_intercept": [False, True]}

    def estimator(self, context):
        return LogisticRegression(tol=1e-8)


class Neighbors(Classifier):
    def estimator(self, context):
        return KNeighborsClassifier(3)


def fit_rows(classifier, rows, task="classification", x=X, y=Y):
    classifier = parse_classifier(classifier, CLASSIFIERS) if isinstance(classifier, str) else classifier
    context = Context(task, row_count=len(rows), block_widths=(X.shape[1],))
    arguments = (x[rows], y[rows, None].astype(float), GROUPS[rows])
    return fit_weighted(classifier.build_model(context), *arguments, compute_group_weights(GROUPS[rows]))


@given(st.lists(st.integers(1, 40), min_size=1, max_size=8), st.integers(0, 9))
def test_groups_have_equal_weights_and_equal_resampled_counts(counts, seed):
    groups = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(counts)), counts))
    weights, median_count = compute_group_weights(groups), sorted(counts)[(len(counts) - 1) // 2]
    assert np.bincount(groups, weights) == pytest.approx(median_count)
    assert set(np.bincount(groups[resample_rows(weights, groups)])) == {median_count}


def test_weighted_scaler_matches_scikit_learn():
    x, weights = np.tile(X, (3, 1)), np.random.default_rng(0).random(3 * len(X))
    x[::7, 0] = np.nan
    expected = StandardScaler().fit(x, sample_weight=weights).transform(X)
    assert Scaler().fit(x, row_weights=weights).transform(X) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("column_count", [6, 200])
@pytest.mark.parametrize("spec", ["ridge:alpha=1", "svm:C=1:gamma=1"])
def test_weighted_fit_matches_scikit_learn(spec, column_count):
    x = make_blobs((30, 30), column_count, separation=0.2)[0]
    rows, weights = REPEATED_ROWS, compute_group_weights(GROUPS[REPEATED_ROWS])
    scaler = StandardScaler().fit(x[rows], sample_weight=weights)
    reference = RidgeClassifier(column_count) if "ridge" in spec else SVC(gamma=1 / column_count)
    reference.fit(scaler.transform(x[rows]), Y[rows], weights * compute_sample_weight("balanced", Y)[rows])
    logits = fit_rows(spec, rows, x=x).predict_logits(x)[0]
    assert logits[:, 1] == pytest.approx(reference.decision_function(scaler.transform(x)), abs=5e-3)


def test_weighted_regression_matches_scikit_learn():
    rows, weights, y = REPEATED_ROWS, compute_group_weights(GROUPS[REPEATED_ROWS]), X[:, 0] + GROUPS
    scaler = StandardScaler().fit(X[rows], sample_weight=weights)
    expected = Ridge(X.shape[1]).fit(scaler.transform(X[rows]), y[rows], weights).predict(scaler.transform(X))
    assert fit_rows("ridge:alpha=1", rows, "regression", y=y).predict(X)[:, 0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("classifier", ["ridge", "svm", "svm+ridge", Logistic()], ids=str)
def test_tuning_and_calibration_are_invariant_to_repeated_rows(classifier):
    outputs = []
    for rows in (np.arange(len(Y)), REPEATED_ROWS):
        model, y, groups = fit_rows(classifier, rows), Y[rows, None].astype(float), GROUPS[rows]
        model, (calibration,) = fit_centred_model(model, X[rows], y, groups, Context(), compute_group_weights(groups))
        outputs.append((model.predict_logits(X)[0] - calibration.offsets) * calibration.inverse_temperature)
    assert outputs[1] == pytest.approx(outputs[0], abs=0.02)


@pytest.mark.parametrize(
    "classifier",
    [
        "svm:exact=1:C=1:gamma=1",
        "xgboost:trees=10:depth=1",
        "mlp:sizes=256:epochs=100",
        "vote:by=xgboost:frames=600",
        pytest.param("dense:epochs=10:head=8:rate=0.01", marks=needs_torch),
        Neighbors(),
    ],
    ids=str,
)
def test_large_group_with_opposite_labels_is_outvoted(classifier):
    y = np.where(GROUPS == 0, 1 - Y, Y)
    x = (np.eye(2)[Y].repeat(3, axis=1) + 0.05 * X).astype(np.float32)
    if isinstance(classifier, str) and parse_classifier(classifier, CLASSIFIERS).input_type == "frames":
        x = make_noisy_frames(3 * x)
    model = fit_rows(classifier, REPEATED_ROWS, x=x, y=y)
    assert np.mean(model.predict(x)[GROUPS > 0, 0] == Y[GROUPS > 0]) > 0.85
    assert model.fit_info_[0].get("resampled", False) == isinstance(classifier, Neighbors)


def test_splits_are_reused_only_for_the_registered_input():
    arguments = (np.arange(40), np.arange(40, 60), (), None)
    with reuse_splits() as register_input:
        register_input(X)
        assert scale_split(X, *arguments) is scale_split(X, *arguments)
        assert scale_split(X + 1, *arguments).scaler.mean_ == pytest.approx(X[:40].mean(axis=0) + 1, abs=1e-5)
    assert scale_split(X, *arguments) is not scale_split(X, *arguments)
