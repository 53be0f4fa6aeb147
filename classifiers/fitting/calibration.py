"""Calibration of scores into probabilities, on held-out training speakers."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import clone

from benchcore.context import Context
from benchcore.frames import Inputs
from classifiers.fitting.devices import DeviceEstimator
from classifiers.fitting.tuning import select_validation_speakers, split_inner_folds
from classifiers.fitting.weighting import RowWeights, compute_class_weights, fit_weighted, select_weights

type HeldOutFit = tuple[Any, np.ndarray]  # a fitted model, and the rows that it was not trained on

MIN_WEIGHT = 1e-3  # on standardised logits
TIE_DECIMALS = 10  # probabilities that agree in these are tied, and the first class is predicted


class Calibration(NamedTuple):
    """One target's probabilities are the softmax of `(logits - offsets) * inverse_temperature`."""

    inverse_temperature: float | None = None  # None if no speaker can be held out
    offsets: np.ndarray | None = None  # for each training class; all targets of a centred model have them


def fit_temperatures(
    model: Any, x: Inputs, y: np.ndarray, groups: np.ndarray, context: Context, row_weights: RowWeights = None
) -> list[Calibration]:
    """Return for each target the factor on the logits that minimises the log loss on held-out speakers.

    `model` is fitted on `x` and `y`, whose speakers are `groups`.
    """
    fits, calibrations = list_held_out_fits(model, x, y, groups, context, row_weights), []
    for logits, column in zip(collect_held_out_logits(fits, x, y), y.T, strict=True):
        weights = fit_softmax_weights(logits[None], column)
        calibrations.append(Calibration(None if weights is None else float(weights[0])))
    return calibrations


def list_held_out_fits(
    model: Any,
    x: Inputs,
    y: np.ndarray,
    groups: np.ndarray,
    context: Context,
    row_weights: RowWeights = None,
    retune: bool = True,
) -> Iterable[HeldOutFit]:
    """Return the result of `refit_on_inner_folds`. A network has validation speakers already, and is slow to refit."""
    if not isinstance(model, DeviceEstimator):
        return refit_on_inner_folds(model, x, y, groups, context, row_weights, retune)
    rows = np.flatnonzero(select_validation_speakers(groups, y, context))
    return [(model, rows)] if len(rows) else []


def predict_calibrated(
    model: Any, x: Inputs, calibrations: Sequence[Calibration], class_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return class codes (rows, targets) and probabilities (rows, targets, class_count).

    The predicted class has the largest probability. It is `model`'s own, unless the calibrations have offsets.
    """
    has_offsets = calibrations[0].offsets is not None
    y_pred = np.zeros((len(x), len(calibrations))) if has_offsets else model.predict(x)
    probabilities, rows = np.zeros((*y_pred.shape, class_count)), np.arange(len(y_pred))
    for index, logits in enumerate(model.predict_logits(x)):
        inverse_temperature, offsets = calibrations[index]
        values, trained_classes = probabilities[:, index], model.coders_[index].classes_.astype(int)
        centred = logits.astype(float) - (0 if offsets is None else offsets)
        values[:, trained_classes] = softmax(centred * (inverse_temperature or 1), axis=1)
        if has_offsets:
            y_pred[:, index] = values.round(TIE_DECIMALS).argmax(axis=1)
        # When an SVM's pairwise votes form a cycle, its prediction can rank second. Swap the two probabilities.
        predicted, largest = y_pred[:, index].astype(int), values.argmax(axis=1)
        values[rows, predicted], values[rows, largest] = values[rows, largest], values[rows, predicted]
    return y_pred, probabilities


def refit_model(model: Any, x: Inputs, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights, retune: bool) -> Any:
    """Return a copy of `model` for other rows. Unless `retune` is set, it keeps the selected hyperparameters."""
    if not retune and hasattr(model, "refit_selected"):
        return model.refit_selected(x, y, groups, row_weights)
    return fit_weighted(clone(model), x, y, groups, row_weights)


def refit_on_inner_folds(
    model: Any,
    x: Inputs,
    y: np.ndarray,
    groups: np.ndarray,
    context: Context,
    row_weights: RowWeights = None,
    retune: bool = True,
) -> Iterator[HeldOutFit]:
    """Yield the result of `refit_model` for each inner split of `groups`, with the split's validation rows."""
    for train, validation in split_inner_folds(groups, y, context, row_weights):
        has_unrated_target = np.isnan(y[train]).all(axis=0).any()
        if not has_unrated_target:
            weights = select_weights(row_weights, train)
            yield refit_model(model, x[train], y[train], groups[train], weights, retune), validation


def collect_held_out_logits(fits: Iterable[HeldOutFit], x: Inputs, y: np.ndarray) -> list[np.ndarray]:
    """Return for each target of `y` the logits (rows, classes) that `fits` give their held-out rows of `x`.

    A row is NaN if no fit held it out, or if that fit was not trained on its class.
    """
    classes_by_target = [np.unique(column[~np.isnan(column)]) for column in y.T]
    logits_by_target = [np.full((len(y), len(classes)), np.nan) for classes in classes_by_target]
    for model, rows in fits:
        for index, logits in enumerate(model.predict_logits(x[rows])):
            classes, trained_classes = classes_by_target[index], model.coders_[index].classes_
            padded_logits = np.repeat(logits.min(axis=1, keepdims=True), len(classes), axis=1)
            padded_logits[:, classes.searchsorted(trained_classes)] = logits
            has_trained_class = np.isin(y[rows, index], trained_classes)
            logits_by_target[index][rows[has_trained_class]] = padded_logits[has_trained_class]
    return logits_by_target


def fit_softmax_weights(logits: np.ndarray, y: np.ndarray, row_weights: RowWeights = None) -> np.ndarray | None:
    """Return a weight for each model that minimises the class-balanced log loss of the weighted sum of `logits`.

    `logits` is (models, rows, classes), and `y` has each row's class. With one model, this is temperature scaling
    (Guo and others, 2017). The result is None if every row has a NaN.
    """
    from scipy.optimize import minimize  # slow to import, and most fits are not calibrated

    has_logits = ~np.isnan(logits).any(axis=(0, 2))
    if not has_logits.any():
        return None
    model_count, _, class_count = logits.shape
    y_true = np.unique(y[~np.isnan(y)]).searchsorted(y[has_logits])
    logits = logits[:, has_logits]
    logits = logits - logits.mean(axis=2, keepdims=True)
    deviations = logits.std(axis=(1, 2)) + 1e-12
    logits = logits / deviations[:, None, None]
    row_weights = select_weights(row_weights, has_logits)
    loss_weights = compute_class_weights(y_true, row_weights)
    # Label smoothing, as in Platt scaling, keeps the weights finite when every row is classified correctly.
    smoothing = 1 / (loss_weights.sum() + 2)
    loss_weights /= loss_weights.sum()
    targets = np.eye(class_count)[y_true] * (1 - smoothing) + smoothing / class_count

    def compute_loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_probabilities = log_softmax(np.tensordot(weights, logits, 1), axis=1)
        loss = -loss_weights @ (targets * log_probabilities).sum(1)
        residuals = (np.exp(log_probabilities) - targets) * loss_weights[:, None]
        return loss, np.tensordot(logits, residuals, 2)

    initial_weights = np.full(model_count, 1 / model_count)
    result = minimize(compute_loss_and_gradient, initial_weights, jac=True, bounds=[(MIN_WEIGHT, None)] * model_count)
    return result.x / deviations
