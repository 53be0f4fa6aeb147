import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import recall_score, roc_auc_score

from bench.labels.targets import SingleLabel
from bench.scoring.estimates import Estimates
from bench.scoring.permutation_tests import summarize_permutations
from bench.scoring.record import FoldRecord
from bench.scoring.screening import BinaryRows, _count_ordered_pairs, compute_screening_scores


def score_rows(truth, probabilities, speakers):
    predicted = np.where(probabilities > 0.5, "a", "b")
    rows = pd.DataFrame({"speaker": speakers, "fold": speakers, "target": "y", "truth": truth, "predicted": predicted})
    folds = [FoldRecord(str(speaker), len(rows) - count, count) for speaker, count in enumerate(np.bincount(speakers))]
    estimates = Estimates(SingleLabel(("y",), ("a", "b", "c")), [rows.assign(p_a=probabilities)], folds, False)
    return {name: values[0, 0] for name, values in compute_screening_scores(estimates, "a").items()}


@settings(max_examples=15)
@given(st.integers(0, 999))
def test_metrics_match_scikit_learn_with_ties_and_three_classes(seed):
    rng = np.random.default_rng(seed)
    truth, probabilities = rng.permutation(np.resize(["a", "b", "c"], 30)), rng.random(30).round(1)
    scores = score_rows(truth, probabilities, np.arange(30) % 6)
    assert scores["roc_auc"] == pytest.approx(roc_auc_score(truth == "a", probabilities))
    assert scores["sensitivity"] == pytest.approx(recall_score(truth == "a", probabilities > 0.5))
    assert scores["specificity"] == pytest.approx(recall_score(truth != "a", probabilities <= 0.5))


def test_auc_without_each_speaker_matches_scikit_learn():
    rng = np.random.default_rng(0)
    is_positive, probabilities, speakers = rng.random(40) < 0.4, rng.random(40).round(1), np.arange(40) % 5
    ordered_counts, pair_counts = _count_ordered_pairs(BinaryRows(is_positive, is_positive, probabilities, speakers, 5))
    expected = [
        roc_auc_score(is_positive[speakers != index], probabilities[speakers != index]) for index in range(-1, 5)
    ]
    assert ordered_counts / pair_counts == pytest.approx(expected)


def test_perfect_sensitivity_has_clopper_pearson_bound_over_speakers():
    speakers = np.repeat(np.arange(20), 5)
    scores = score_rows(np.where(speakers < 8, "a", "b"), np.where(speakers < 8, 0.9, 0.1), speakers)
    assert scores["sensitivity_low"] == pytest.approx(0.025 ** (1 / 8))
    assert scores["specificity_low"] == pytest.approx(0.025 ** (1 / 12))
    assert 0.5 < scores["roc_auc_low"] < scores["roc_auc_high"] == 1


def test_auc_interval_below_chance_reaches_chance():
    speakers = np.arange(20)
    scores = score_rows(np.where(speakers < 8, "a", "b"), np.where(speakers < 8, 0.1, 0.9), speakers)
    assert (scores["roc_auc"], scores["roc_auc_high"]) == (0, 0.5)


def test_p_value_counts_ties_and_the_true_labels():
    null_scores = {"a": [0.1, 0.7 - 1e-12, 0.8, 0.2], "b": [0.9, 0.1, 0.1, 0.1]}
    rows = [(name, "svm", "y", *item) for name, scores in null_scores.items() for item in enumerate(scores)]
    table = pd.DataFrame(rows, columns=["features", "classifier", "target", "permutation", "score"])
    columns = summarize_permutations(table, [("a", "svm"), ("b", "svm")], ["y"], np.array([[0.7, 0.7], [0.95, 0.95]]))
    assert columns["permutation_p"][:, -1] == pytest.approx([3 / 5, 1 / 5])
    assert columns["permutation_p_corrected"].ravel() == pytest.approx([4 / 5, 4 / 5, 1 / 5, 1 / 5])
    assert columns["permutation_mean"][:, -1] == pytest.approx([0.45, 0.3])
