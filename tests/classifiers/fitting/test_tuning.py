import numpy as np
import pytest

from benchcore.context import Context
from classifiers.fitting.tuning import compute_score, search_grid, select_default_setting


@pytest.mark.parametrize("classes", [[4], [0, 1], [0, 1, 2, 4, 5, 6, 7], range(12)], ids=str)
def test_uar_equals_mean_recall_of_present_classes_exactly(classes):
    rng = np.random.default_rng(0)
    for _ in range(50):
        y_true, y_pred = rng.choice(classes, 90), rng.integers(13, size=90)
        recalls = [np.mean(y_pred[y_true == code] == code) for code in np.unique(y_true)]
        assert compute_score(y_true, y_pred, "classification") == np.mean(recalls)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_ccc_matches_definition_at_any_offset(offset):
    y_true = np.array([1.0, 2, 3, 4])
    assert compute_score(y_true + offset, y_true + offset + 1, "regression") == pytest.approx(2.5 / 3.5)


def test_undefined_ccc_counts_as_zero():
    assert compute_score(np.ones(4), np.ones(4), "regression") == 0


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_first_setting_wins_tie(task):
    y, groups = np.arange(60) % 4, np.arange(60) // 10

    def predict_grid(train, validation):
        return [np.zeros(len(validation)), y[validation], y[validation]]

    assert search_grid([1, 2, 3], predict_grid, y, groups, Context(task), select_default_setting) == (2, True)


@pytest.mark.parametrize("seed", range(10))
def test_early_stop_skips_only_settings_that_cannot_win(seed):
    y, groups = np.arange(60) % 2, np.arange(60) // 10
    error_rates = [*np.random.default_rng(seed).permutation([0, 0.05, 0.1, 0.8, 0.9]), 1]
    requested_rates = []

    def predict_grid(train, validation):
        for error_rate in error_rates:
            requested_rates.append(error_rate)
            yield y[validation] ^ (np.random.default_rng(validation).random(len(validation)) < error_rate)

    arguments = (error_rates, predict_grid, y, groups, Context(), select_default_setting)
    result = search_grid(*arguments, stops_early=True)
    assert requested_rates.count(1) == 2
    assert result == search_grid(*arguments)
