import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr
from sklearn import metrics as sklearn_metrics

from benchcore import metrics


def build_confusion_matrix(y_true, y_pred, class_count):
    return metrics.count_confusions(np.array(y_true), np.array(y_pred), class_count, np.zeros(len(y_true), int), 1)[0]


def generate_label_pairs(class_count):
    return st.lists(st.tuples(*[st.integers(0, class_count - 1)] * 2), min_size=1, max_size=40)


@given(generate_label_pairs(5))
def test_class_scores_match_scikit_learn_over_present_classes(label_pairs):
    y_true, y_pred = zip(*label_pairs, strict=True)
    scores = metrics.compute_class_scores(build_confusion_matrix(y_true, y_pred, 5))
    for weighting, average in (("weighted", "weighted"), ("unweighted", "macro")):
        expected = sklearn_metrics.precision_recall_fscore_support(
            y_true, y_pred, labels=sorted(set(y_true)), average=average, zero_division=0
        )
        assert [scores[f"{weighting}_{name}"] for name in ("precision", "recall", "f1")] == pytest.approx(expected[:3])


@given(generate_label_pairs(2))
def test_binary_scores_match_scikit_learn(label_pairs):
    y_true, y_pred = zip(*label_pairs, strict=True)
    scores = metrics.compute_binary_scores(build_confusion_matrix(y_true, y_pred, 2))
    assert scores["accuracy"] == pytest.approx(sklearn_metrics.accuracy_score(y_true, y_pred))
    assert scores["f1"] == pytest.approx(sklearn_metrics.f1_score(y_true, y_pred, zero_division=np.nan), nan_ok=True)


def test_constant_prediction_has_chance_unweighted_recall():
    scores = metrics.compute_class_scores(build_confusion_matrix([0] * 90 + [1] * 10, [0] * 100, 2))
    assert (scores["weighted_recall"], scores["unweighted_recall"]) == (0.9, 0.5)


@given(st.integers(0, 1000), st.floats(-50, 50), st.floats(0.1, 10))
def test_regression_scores_match_definitions(seed, shift, scale):
    y_true, noise = np.random.default_rng(seed).normal(3, 1, (2, 30))
    y_pred = (y_true + noise) * scale + shift
    scores = metrics.compute_regression_scores(metrics.sum_moments(y_true, y_pred, np.arange(30) % 3, 3).sum(0))
    correlation = pearsonr(y_true, y_pred)[0]
    covariance = correlation * y_true.std() * y_pred.std()
    expected = {
        "ccc": 2 * covariance / (y_true.var() + y_pred.var() + (y_true.mean() - y_pred.mean()) ** 2),
        "pearson": correlation,
        "rmse": sklearn_metrics.root_mean_squared_error(y_true, y_pred),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_constant_prediction_has_zero_ccc_and_undefined_correlation():
    scores = metrics.compute_regression_scores(
        metrics.sum_moments(np.arange(7.0), np.full(7, 3.1), np.zeros(7, int), 1)[0]
    )
    assert scores["ccc"] == 0
    assert np.isnan(scores["pearson"])
