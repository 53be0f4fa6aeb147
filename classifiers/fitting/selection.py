"""Scoring a setting that lies outside the classifier, such as a featureset's parameter, and recording the choice."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from benchcore.context import Task
from benchcore.frames import Inputs
from classifiers.fitting.calibration import HeldOutFit
from classifiers.fitting.tuning import compute_mean_score
from classifiers.fitting.weighting import RowWeights, select_weights


def score_held_out_fits(
    fits: Iterable[HeldOutFit], x: Inputs, y: np.ndarray, task: Task, row_weights: RowWeights
) -> float:
    """Return the mean UAR or CCC of `fits` on their held-out rows of `x` and `y`, or NaN if there is no fit."""
    scores = [
        compute_mean_score(y[rows], model.predict(x[rows]), task, select_weights(row_weights, rows))
        for model, rows in fits
    ]
    return float(np.mean(scores)) if scores else np.nan


def describe_selection(labels: Sequence[str], scores: Sequence[float], index: int) -> dict[str, Any]:
    """Return the entries of a `fit_info_` for the selection of `labels[index]`. A NaN score becomes None, for JSON."""
    rounded_scores = [None if np.isnan(score) else round(score, 6) for score in scores]
    return {"selected": labels[index], "inner_scores": dict(zip(labels, rounded_scores, strict=True))}
