import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import balanced_accuracy_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler, label_binarize
from sklearn.utils.class_weight import compute_sample_weight
from support import make_blobs

from benchcore.context import Context
from classifiers.estimators import kernel_ridge
from classifiers.estimators.kernel_ridge import TunedKernelRidge
from classifiers.fitting.tuning import AUXILIARY_GROUP, ENCODER_TRAINING_GROUP, list_speaker_folds
from classifiers.solvers.held_out import predict_held_out

ALPHAS = (10, 0.3, 0.01)


def predict_reference(kernel, targets, weights, alpha, train, test):
    """scikit-learn's KernelRidge has no intercept. A large constant in the kernel is one without a penalty."""
    shifted = kernel.astype(float) + 1e7
    model = KernelRidge(alpha, kernel="precomputed").fit(shifted[np.ix_(train, train)], targets[train], weights[train])
    return model.predict(shifted[np.ix_(test, train)])


def make_problem(seed=0, gamma=0.5, speaker_count=6):
    x, y, groups = make_blobs((40, 20, 10), 6, speaker_count, separation=0.7, seed=seed)
    kernel = rbf_kernel(StandardScaler().fit_transform(x), gamma=gamma / 6)
    return (
        x,
        y,
        groups,
        kernel,
        label_binarize(y, classes=[0, 1, 2], neg_label=-1),
        compute_sample_weight("balanced", y),
    )


@settings(max_examples=10)
@given(st.integers(0, 100), st.integers(2, 7))
def test_held_out_outputs_match_separate_fits(seed, speaker_count):
    _, y, groups, kernel, targets, weights = make_problem(seed, speaker_count=speaker_count)
    folds = list_speaker_folds(groups, y)
    for alpha, outputs in zip(ALPHAS, predict_held_out(kernel.copy(), targets, weights, ALPHAS, folds), strict=True):
        training_sets = [np.setdiff1d(np.arange(len(y)), rows) for rows in folds]
        expected = [
            predict_reference(kernel, targets, weights, alpha, train, rows)
            for train, rows in zip(training_sets, folds, strict=True)
        ]
        np.testing.assert_allclose(outputs, np.vstack(expected), atol=2e-3)


def test_outputs_match_scikit_learn():
    x, y, groups, kernel, targets, weights = make_problem()
    outputs = TunedKernelRidge((0.3,), (0.5,), Context()).fit(x, y, groups).decision_function(x)
    rows = np.arange(len(y))
    np.testing.assert_allclose(outputs, predict_reference(kernel, targets, weights, 0.3, rows, rows), atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_best_tuning_selects_highest_held_out_recall(seed):
    scores = {}
    for gamma in (0.1, 8):
        x, y, groups, kernel, targets, weights = make_problem(seed, gamma)
        for alpha in ALPHAS:
            y_pred = np.empty_like(y)
            for speaker in range(6):
                train, test = np.flatnonzero(groups != speaker), np.flatnonzero(groups == speaker)
                y_pred[test] = predict_reference(kernel, targets, weights, alpha, train, test).argmax(axis=1)
            scores[alpha, gamma] = balanced_accuracy_score(y, y_pred)
    fit_info = TunedKernelRidge(ALPHAS, (0.1, 8), Context(steady_tuning=False)).fit(x, y, groups).fit_info_
    assert scores[fit_info["alpha"], fit_info["gamma"]] == pytest.approx(max(scores.values()))


def test_tuning_takes_one_factorization_of_a_bounded_sample(monkeypatch):
    sizes = []
    monkeypatch.setattr(kernel_ridge, "KERNEL_RIDGE_TUNING_ROWS", 50)
    monkeypatch.setattr(
        kernel_ridge,
        "predict_held_out",
        lambda kernel, *rest: sizes.append(len(kernel)) or predict_held_out(kernel, *rest),
    )
    x, y, groups, *_ = make_problem()
    assert len(TunedKernelRidge(ALPHAS, (0.5,), Context()).fit(x, y, groups).vectors_) == 70
    assert sizes == [50]


def test_one_training_speaker_gets_default_penalty():
    x, y, *_ = make_problem()
    fit_info = TunedKernelRidge(ALPHAS, (0.5,), Context()).fit(x, y, np.zeros(len(y), int)).fit_info_
    assert fit_info == {"alpha": 0.3, "gamma": 0.5, "tuned": False}


def test_marked_rows_and_only_speaker_of_second_class_are_not_validated_on():
    groups = np.array([ENCODER_TRAINING_GROUP, AUXILIARY_GROUP, 0, 1, 1, 2])
    folds = list_speaker_folds(groups, np.array([0, 0, 0, 0, 0, 1]))
    assert [rows.tolist() for rows in folds] == [[2], [3, 4]]
