"""Calibration where labels belong to speakers, so that the probabilities of different folds can be pooled.

Holding out a speaker makes their class rarer in training, which shifts all logits of the fold against that class,
whatever the class weights. A model's shift can be measured only on speakers that this very model has not seen: that of
a refit on fewer speakers differs slightly, in the direction of the test label. So the inner models themselves predict.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchcore.context import Context
from benchcore.frames import Inputs
from classifiers.fitting.calibration import (
    Calibration,
    HeldOutFit,
    collect_held_out_logits,
    fit_softmax_weights,
    list_held_out_fits,
)
from classifiers.fitting.weighting import RowWeights, compute_class_weights, select_weights

# A fitted temperature is lower when the test speaker would contradict the others, so that errors get the most extreme
# probabilities. Hence the factor on the logits is at least this many of its standard errors, within which it is noise.
MIN_STANDARD_ERRORS = 1.5
MIN_LOGIT_DEVIATION = 1e-3  # a smaller spread is the solvers' rounding error


@dataclass
class ModelAverage:
    """The mean logits of fitted `models` with the same classes. `fit_info` has the settings that they share."""

    models: list[Any]
    fit_info: list[dict[str, Any]]

    @property
    def coders_(self) -> list[Any]:
        return self.models[0].coders_

    @property
    def fit_info_(self) -> list[dict[str, Any]]:
        return self.fit_info

    def predict_logits(self, x: Inputs) -> list[np.ndarray]:
        by_model = [model.predict_logits(x) for model in self.models]
        return [np.mean(logits, axis=0, dtype=float) for logits in zip(*by_model, strict=True)]


def belongs_to_speakers(column: np.ndarray, groups: np.ndarray) -> bool:
    """Return whether in each class of `column`, most rows are of speakers who have no other class."""
    is_rated = ~np.isnan(column)
    classes, codes = np.unique(column[is_rated], return_inverse=True)
    speakers, speaker_indices = np.unique(groups[is_rated], return_inverse=True)
    counts = np.zeros((len(speakers), len(classes)))
    np.add.at(counts, (speaker_indices, codes), 1)
    has_one_class = np.count_nonzero(counts, axis=1) == 1
    return len(classes) > 1 and bool((2 * counts[has_one_class].sum(axis=0) > counts.sum(axis=0)).all())


def fit_centred_model(
    model: Any, x: Inputs, y: np.ndarray, groups: np.ndarray, context: Context, row_weights: RowWeights
) -> tuple[Any, list[Calibration]]:
    """Return the average of inner models with the hyperparameters of the fitted `model`, and its calibrations.

    If no speaker can be held out without losing a class, the result is `model` itself, uncalibrated.
    """
    fits = list_held_out_fits(model, x, y, groups, context, row_weights, retune=False)
    fits = [(inner_model, rows) for inner_model, rows in fits if _list_classes(inner_model) == _list_classes(model)]
    if not fits:
        return model, [Calibration()] * y.shape[1]
    average, calibrations = average_inner_models(fits, model.fit_info_, x, y, groups, row_weights)
    is_own_validation = fits[0][0] is model  # a network
    return model if is_own_validation else average, calibrations


def average_inner_models(
    fits: Sequence[HeldOutFit],
    fit_info: list[dict[str, Any]],
    x: Inputs,
    y: np.ndarray,
    groups: np.ndarray,
    row_weights: RowWeights,
) -> tuple[ModelAverage, list[Calibration]]:
    """Return the average of `fits`, which have the settings `fit_info`, and the calibrations that centre it."""
    calibrations = [
        _fit_calibration(logits, fits, column, groups, row_weights)
        for logits, column in zip(collect_held_out_logits(fits, x, y), y.T, strict=True)
    ]
    return ModelAverage([inner_model for inner_model, _ in fits], fit_info), calibrations


def _list_classes(model: Any) -> list[list[float]]:
    return [coder.classes_.tolist() for coder in model.coders_]


def _fit_calibration(
    logits: np.ndarray, fits: Sequence[HeldOutFit], y: np.ndarray, groups: np.ndarray, row_weights: RowWeights
) -> Calibration:
    """Centre the held-out `logits` of each of `fits`, then fit one temperature to all of them."""
    fit_indices = np.zeros(len(y), int)
    for index, (_, validation) in enumerate(fits):
        fit_indices[validation] = index
    rows = np.flatnonzero(~np.isnan(logits).any(axis=1))
    if not len(rows):
        return Calibration(None, np.zeros(logits.shape[1]))
    logits = logits - logits.mean(axis=1, keepdims=True)
    weights = compute_class_weights(y[rows], select_weights(row_weights, rows))
    offsets = np.zeros((len(fits), logits.shape[1]))
    if len(np.unique(y[rows])) == logits.shape[1]:  # otherwise centring would favour the class with no held-out row
        offsets = _fit_offsets(logits[rows], np.eye(len(fits))[fit_indices[rows]], y[rows], weights)
    logits = logits - offsets[fit_indices]
    deviation = np.sqrt(np.average((logits[rows] ** 2).mean(axis=1), weights=weights))
    standard_error = 1 / np.sqrt(len(np.unique(groups[rows]))) / max(deviation, MIN_LOGIT_DEVIATION)
    fitted = fit_softmax_weights(logits[None], y, row_weights) if deviation > MIN_LOGIT_DEVIATION else None
    inverse_temperature = max(0 if fitted is None else fitted[0], MIN_STANDARD_ERRORS * standard_error)
    return Calibration(float(inverse_temperature), offsets.mean(axis=0))


def _fit_offsets(logits: np.ndarray, fit_indicators: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return (fits, classes): each fit's mean logits for equally frequent classes, even if its rows lack a class.

    The least-squares model is a fit's offset plus an effect of the true class, where those effects sum to 0.
    """
    class_indicators = (y[:, None] == np.unique(y)).astype(float)
    design = np.hstack([fit_indicators, class_indicators[:, 1:] - class_indicators[:, :1]])
    root_weights = np.sqrt(weights)[:, None]
    return np.linalg.lstsq(design * root_weights, logits * root_weights)[0][: fit_indicators.shape[1]]
