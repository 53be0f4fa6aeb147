"""The scores of a run's cells with other training data: fewer speakers, or no auxiliary corpus."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bench.scoring.conditions import CONDITION_SCORE_COLUMNS, score_condition
from bench.scoring.estimates import Estimates

DIFFERENCE_COLUMNS = ["difference", "difference_low", "difference_high"]
CURVE_SCORE_COLUMNS = ["score", "low", "high", *DIFFERENCE_COLUMNS]
CURVE_COLUMNS = ["features", "classifier", "speaker_count", *CURVE_SCORE_COLUMNS, "draw_count"]
EFFECT_SCORE_COLUMNS = ["score", "score_without", *DIFFERENCE_COLUMNS]
EFFECT_COLUMNS = ["features", "classifier", *EFFECT_SCORE_COLUMNS]
NORMAL_QUANTILE = 1.96


def score_draws(estimates: Estimates, cell_index: int, draws: Sequence[pd.DataFrame]) -> list[float]:
    """Return `CURVE_SCORE_COLUMNS` from the predictions of each of `draws`, in the order of the cell's own.

    The score and its difference from the cell's are means over the draws, and their intervals add the standard error
    of that mean to the margin over the test speakers.
    """
    by_draw = pd.DataFrame([score_condition(estimates, cell_index, rows) for rows in draws])
    by_draw = by_draw.set_axis(CONDITION_SCORE_COLUMNS, axis=1)
    means, draw_margin = by_draw.mean(), NORMAL_QUANTILE * np.nan_to_num(by_draw["score"].sem())
    span, values = np.ptp(estimates.target.bounds), []
    for names, bounds in ((CURVE_SCORE_COLUMNS[:3], estimates.target.bounds), (DIFFERENCE_COLUMNS, (-span, span))):
        value, low, high = means[names]
        interval = value - np.hypot(value - low, draw_margin), value + np.hypot(high - value, draw_margin)
        values += [value, *np.clip(interval, *bounds)]
    return values


def score_full_training_set(estimates: Estimates, cell_index: int) -> list[float]:
    """Return `CURVE_SCORE_COLUMNS` for the cell's own predictions, which the differences refer to."""
    low, high = estimates.compute_intervals()
    return [estimates.scores[cell_index, -1], low[cell_index, -1], high[cell_index, -1], 0.0, np.nan, np.nan]


def score_auxiliary_effect(estimates: Estimates, cell_index: int, rows_without: pd.DataFrame) -> list[float]:
    """Return `EFFECT_SCORE_COLUMNS` from the cell's predictions without the auxiliary corpora."""
    score_without, loss, loss_low, loss_high, *_ = score_condition(estimates, cell_index, rows_without)
    return [estimates.scores[cell_index, -1], score_without, 0.0 - loss, 0.0 - loss_high, 0.0 - loss_low]
