"""A fit that extends shared rows equals scikit-learn's on all rows, after the shared rows' scaler."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler, label_binarize
from sklearn.svm import SVC, SVR
from sklearn.utils.class_weight import compute_sample_weight
from support import make_blobs

from benchcore.context import Context
from classifiers.catalog import parse_classifier

SHARED_COUNT = 90


def fit_extended(spec, task, column_count, row_weights=None):
    """Return the estimator, its input, that input as scikit-learn scales it, and the targets."""
    x, y, groups = make_blobs((70, 35, 15), column_count, separation=0.4)
    y = y if task == "classification" else y + x[:, 0].astype(float)
    shared, estimator = slice(SHARED_COUNT), parse_classifier(spec).estimator(Context(task, row_count=len(x)))
    shared_weights = None if row_weights is None else row_weights[shared]
    state = estimator.fit_shared(x[shared], y[shared], groups[shared], shared_weights, {})
    x_scaled = StandardScaler().fit(x[shared], sample_weight=shared_weights).transform(x)
    return estimator.fit_extended(state, x, y, groups, row_weights), x, x_scaled, y


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("column_count", [12, 200], ids=["primal", "dual"])
def test_extended_ridge_matches_scikit_learn(column_count, task, is_weighted):
    row_weights = np.random.default_rng(0).uniform(0.2, 3, 120) if is_weighted else None
    estimator, x, x_scaled, y = fit_extended("ridge:alpha=0.1", task, column_count, row_weights)
    weights = np.ones(len(y)) if row_weights is None else row_weights
    if task == "classification":
        weights = weights * (weights.sum() / 3 / np.bincount(y, weights))[y]
        y = label_binarize(y, classes=[0, 1, 2], neg_label=-1)
    expected = Ridge(0.1 * column_count).fit(x_scaled, y, weights).predict(x_scaled)
    np.testing.assert_allclose(estimator.decision_function(x).squeeze(), expected, atol=1e-4)


def test_extended_svm_matches_scikit_learn():
    estimator, x, x_scaled, y = fit_extended("svm:C=0.5:gamma=1", "classification", 12)
    reference = SVC(C=0.5, gamma=1 / 12).fit(x_scaled, y, compute_sample_weight("balanced", y))
    assert estimator.predict(x).tolist() == reference.predict(x_scaled).tolist()
    estimator, x, x_scaled, y = fit_extended("svm:C=0.5:gamma=1", "regression", 12)
    expected = SVR(C=0.5, gamma=1 / 12).fit(x_scaled, y).predict(x_scaled)
    np.testing.assert_allclose(estimator.predict(x), expected, atol=0.01)


@pytest.mark.parametrize("spec", ["kernel-ridge:alpha=1", "kernel-ridge:alpha=1:exact=1"])
def test_extended_kernel_ridge_is_near_ordinary_fit(spec):
    estimator, x, _, y = fit_extended(spec, "regression", 4)
    expected = estimator.refit_selected(x, y, groups=np.zeros(len(y))).predict(x)
    np.testing.assert_allclose(estimator.predict(x), expected, atol=0.1)
