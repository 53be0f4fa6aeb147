"""Intervals and tests of given predictions, against scipy and closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bench.labels.targets import Regression, SingleLabel
from bench.scoring.estimates import Estimates
from bench.scoring.jackknife import SpeakerSample, compute_overlap_factor
from bench.scoring.paired_tests import adjust_p_values, compute_pair_p_values
from bench.scoring.record import FoldRecord

CLASSES = SingleLabel(("y",), tuple("abcd"))


def make_estimates(speakers, y_true, cell_predictions, target=CLASSES):
    """Leave-one-speaker-out estimates, from an array of predictions for each cell."""
    rows = pd.DataFrame({"speaker": speakers, "fold": speakers, "target": "y", "truth": target.decode_labels(y_true)})
    folds = [FoldRecord("", len(rows) - count, count) for count in np.bincount(speakers)]
    return Estimates(target, [rows.assign(predicted=target.decode_labels(y)) for y in cell_predictions], folds, False)


def draw_balanced_study(recalls, speaker_count=10, seed=0):
    """Return estimates for 48 clips per speaker, and each cell's accuracy by speaker."""
    rng = np.random.default_rng(seed)
    speakers, y_true = np.repeat(np.arange(speaker_count), 48), np.arange(48 * speaker_count) % 4
    is_correct = rng.random((len(recalls), len(y_true))) < np.array(recalls)[:, None]
    estimates = make_estimates(speakers, y_true, (y_true + ~is_correct) % 4)
    return estimates, is_correct.reshape(len(recalls), speaker_count, -1).mean(axis=-1)


def test_interval_of_equal_speakers_is_the_corrected_resampled_t_interval():
    estimates, (accuracies,) = draw_balanced_study([0.6], seed=1)
    expected = stats.t.interval(0.95, 9, accuracies.mean(), np.sqrt((1 / 10 + 1 / 9) * accuracies.var(ddof=1)))
    assert [bound[0, -1] for bound in estimates.compute_intervals()] == pytest.approx(expected)


def test_p_value_of_two_cells_is_the_corrected_paired_t_test():
    estimates, accuracies = draw_balanced_study([0.7, 0.6])
    statistic = stats.ttest_rel(*accuracies).statistic / np.sqrt(1 + 10 / 9)
    expected = 2 * stats.t.sf(abs(statistic), 9)
    assert 1 / 512 < expected < 0.5
    assert estimates.compute_p_values(0, is_planned=False)[1] == pytest.approx(expected)


@pytest.mark.parametrize(("test_counts", "train_counts", "expected"), [([20] * 5, [80] * 5, 2.25), ([20], [80], 1.25)])
def test_overlap_factor_follows_the_protocol(test_counts, train_counts, expected):
    assert compute_overlap_factor(np.array(test_counts), np.array(train_counts)) == expected


@pytest.mark.parametrize("families", [np.arange(12), np.arange(12) // 4], ids=["unrelated", "families"])
def test_grid_correction_is_neither_liberal_nor_conservative(families):
    rng, sample, false_positives = np.random.default_rng(0), SpeakerSample(np.full(10, 0.1), 500, 1), []
    for _ in range(300):
        by_speaker = rng.normal(size=(12, 10))[families] + rng.normal(0, 0.2, (12, 10))
        scores = by_speaker.mean(axis=1)
        residuals, best = (by_speaker - scores[:, None]) / 9, scores.argmax()
        p_values = compute_pair_p_values(scores, np.zeros(12), residuals, sample)[best]
        false_positives.append(
            p_values.min() < 0.05 and adjust_p_values(p_values, residuals, sample, best, False).min() < 0.05
        )
    assert 0.005 <= np.mean(false_positives) <= 0.06


def test_far_worse_cell_does_not_change_other_p_values():
    three_cells, _ = draw_balanced_study([0.7, 0.6, 0.68])
    four_cells, _ = draw_balanced_study([0.7, 0.6, 0.68, 0.1])
    expected = three_cells.compute_p_values(0, is_planned=False)
    assert four_cells.compute_p_values(0, is_planned=False)[:3] == pytest.approx(expected)


def test_equal_predictions_have_a_p_value_of_one():
    y_true = np.arange(240) % 4
    estimates = make_estimates(np.arange(240) // 24, y_true, [y_true, y_true])
    assert estimates.compute_p_values(0, is_planned=False).tolist() == [1, 1]


def test_perfect_score_of_four_speakers_has_a_wide_interval():
    speakers = np.repeat(np.arange(4), 40)
    low, high = make_estimates(speakers, speakers % 2, [speakers % 2]).compute_intervals()
    assert (low[0, -1], high[0, -1]) == pytest.approx(stats.binomtest(4, 4).proportion_ci())


def test_speakers_with_equal_scores_get_the_binomial_interval():
    y_true = np.arange(24) % 4
    low, high = make_estimates(np.arange(24) // 8, y_true, [np.where(y_true == 0, 1, y_true)]).compute_intervals()
    assert (low[0, -1], high[0, -1]) == pytest.approx(stats.binomtest(18, 24).proportion_ci())


@pytest.mark.parametrize("clip_counts", [[40, 40], [400, 20, 20, 20, 20, 20, 20]])
def test_too_few_or_dominated_speakers_give_no_interval(clip_counts):
    speakers = np.repeat(np.arange(len(clip_counts)), clip_counts)
    y_true = np.arange(len(speakers)) % 4
    estimates = make_estimates(speakers, y_true, [np.random.default_rng(0).permutation(y_true)])
    assert np.isnan(estimates.compute_intervals()).all()
    assert not estimates.samples[-1].supports_test


def test_chance_level_of_one_class_for_each_speaker():
    speakers = np.repeat(np.arange(8), 30)
    estimates = make_estimates(speakers, speakers % 4, [speakers % 4])
    assert (estimates.chance[-1], estimates.nominal_chance[-1]) == pytest.approx((1 / 7, 1 / 4))


def test_chance_level_of_one_rating_for_each_speaker():
    speakers = np.repeat(np.arange(18), 5)
    ratings = np.random.default_rng(0).normal(size=18)[speakers]
    estimates = make_estimates(speakers, ratings, [ratings], Regression(("y",)))
    assert (estimates.chance[-1], estimates.nominal_chance[-1]) == pytest.approx((-1 / 17, 0))
    assert np.isnan(estimates.fold_scores).all()


def test_anticorrelation_of_an_uninformative_feature_is_not_significant():
    rng, speakers = np.random.default_rng(0), np.repeat(np.arange(10), 50)
    ratings, feature = rng.normal(size=(2, 500))
    feature -= ratings * (feature @ ratings) / (ratings @ ratings)
    products = np.bincount(speakers, feature * ratings)
    y_pred = feature * np.sign(products.sum() - products)[speakers]  # the sign of each fold's slope
    estimates = make_estimates(speakers, ratings, [y_pred], Regression(("y",)))
    low, high = estimates.compute_intervals()
    assert low[0, -1] < estimates.scores[0, -1] < -0.05
    assert high[0, -1] >= -1e-12


def test_majority_class_predictor_does_not_differ_significantly_from_random():
    speakers = np.repeat(np.arange(20), 30)
    y_true, y_random = speakers % 2, np.random.default_rng(0).integers(2, size=600)
    estimates = make_estimates(speakers, y_true, [y_random, 1 - y_true])
    assert estimates.scores[1, -1] == 0
    assert estimates.compute_intervals()[1][1, -1] >= 0.5
    assert estimates.compute_p_values(0, is_planned=False)[1] > 0.05
