"""Scores under test conditions, and their paired differences from the clean scores."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bench.labels.targets import Regression, Target
from bench.scoring.estimates import Estimates

CONDITION_KEY_COLUMNS = ["features", "classifier", "condition"]
CONDITION_PREDICTION_COLUMNS = [*CONDITION_KEY_COLUMNS, "id", "speaker", "fold", "target", "truth", "predicted"]
CONDITION_SCORE_COLUMNS = ["score", "difference", "difference_low", "difference_high", "agreement", "low", "high"]
RATING_TOLERANCE = 0.05  # of the range of the true ratings; a rating that moves less is unchanged


def score_condition(estimates: Estimates, cell_index: int, rows: pd.DataFrame) -> list[float]:
    """Return `CONDITION_SCORE_COLUMNS` for one cell of the clean `estimates`, from its `rows` under one condition.

    `rows` are in the order of the cell's clean predictions. The scores are the overall primary metric.
    """
    clean_rows = estimates.predictions[cell_index]
    pair = replace(estimates, predictions=[clean_rows, rows], refit_scores=())
    clean_score, score = pair.scores[:, -1]
    difference_bounds = [bounds[1] for bounds in pair.compute_difference_intervals(reference=0)]
    score_bounds = [bounds[1, -1] for bounds in pair.compute_intervals()]
    agreement = compute_agreement(clean_rows, rows, estimates.target)
    return [score, score - clean_score, *difference_bounds, agreement, *score_bounds]


def compute_agreement(clean_rows: pd.DataFrame, rows: pd.DataFrame, target: Target) -> float:
    """Return the fraction of the predictions in `rows` that equal those in `clean_rows`."""
    clean_values, values = clean_rows["predicted"].to_numpy(), rows["predicted"].to_numpy()
    if not isinstance(target, Regression):
        return float(np.mean(clean_values == values))
    truth_by_target = clean_rows.groupby("target")["truth"]
    ranges = truth_by_target.transform("max") - truth_by_target.transform("min")
    return float(np.mean(np.abs(values - clean_values) <= RATING_TOLERANCE * ranges.to_numpy()))
