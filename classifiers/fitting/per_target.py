"""One estimator for each target, fitted on the clips that are rated for it."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from benchcore.context import Task
from benchcore.errors import InputError
from benchcore.frames import Inputs
from classifiers.fitting.weighting import (
    RowWeights,
    accepts_weights,
    compute_class_weights,
    has_fit_parameter,
    resample_rows,
    select_weights,
)

PROBABILITY_FLOOR = 1e-4  # keeps the logarithm finite


class PerTarget(BaseEstimator):
    """Fits a clone of `estimator` for each target, on classes numbered from 0 or on standardised values."""

    def __init__(self, estimator: Any, task: Task) -> None:
        self.estimator = estimator
        self.task = task

    def fit(self, x: Inputs, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights = None) -> Self:
        """`y` is (rows, targets), with NaN where unrated. A constant target gets None for an estimator."""
        return self.fit_targets([self._fit_clone] * y.shape[1], x, y, groups, row_weights)

    def refit_selected(self, x: Inputs, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights = None) -> PerTarget:
        """Return a new model for other rows, with the hyperparameters that this one has selected."""
        fit_functions = [getattr(estimator, "refit_selected", self._fit_clone) for estimator in self.estimators_]
        return PerTarget(self.estimator, self.task).fit_targets(fit_functions, x, y, groups, row_weights)

    def predict(self, x: Inputs) -> np.ndarray:
        """Return class codes or values, (rows, targets)."""
        columns = [
            coder.decode_values(np.zeros(len(x), int) if estimator is None else estimator.predict(x))
            for estimator, coder in zip(self.estimators_, self.coders_, strict=True)
        ]
        return np.column_stack(columns)

    def predict_logits(self, x: Inputs) -> list[np.ndarray]:
        """Return for each target (rows, training classes): log-probabilities, up to a scale and a shift."""
        return [
            np.zeros((len(x), 1)) if estimator is None else _compute_logits(estimator, x, len(coder.classes_))
            for estimator, coder in zip(self.estimators_, self.coders_, strict=True)
        ]

    def _fit_clone(self, x: Inputs, y: np.ndarray, **fit_parameters: Any) -> Any:
        return clone(self.estimator).fit(x, y, **fit_parameters)

    def fit_targets(
        self, fit_functions: Sequence[Callable], x: Inputs, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights
    ) -> Self:
        """Fit as `fit` does, with the function in `fit_functions` that returns each target's estimator."""
        extra_info = {}
        if row_weights is not None and not accepts_weights(self.estimator):
            rows = resample_rows(row_weights, groups)
            x, y, groups, row_weights, extra_info = x[rows], y[rows], groups[rows], None, {"resampled": True}
        self.coders_ = [TargetCoder(self.task).fit(column, row_weights) for column in y.T]
        self.estimators_ = []
        for fit_function, column, coder in zip(fit_functions, y.T, self.coders_, strict=True):
            rows = np.flatnonzero(~np.isnan(column))
            x_rated, y_rated = x if len(rows) == len(x) else x[rows], coder.encode_values(column[rows])
            fit_parameters = self._build_fit_parameters(y_rated, groups[rows], select_weights(row_weights, rows))
            self.estimators_.append(None if coder.is_constant_ else fit_function(x_rated, y_rated, **fit_parameters))
        self.fit_info_ = [getattr(estimator, "fit_info_", {}) | extra_info for estimator in self.estimators_]
        return self

    def _build_fit_parameters(self, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights) -> dict[str, Any]:
        balances_classes = accepts_class_weights(self.estimator, self.task)
        sample_weight = compute_class_weights(y, row_weights) if balances_classes else row_weights
        values = {"groups": groups, "row_weights": row_weights, "sample_weight": sample_weight}
        return {
            name: value
            for name, value in values.items()
            if value is not None and has_fit_parameter(self.estimator, name)
        }


def accepts_class_weights(estimator: Any, task: Task) -> bool:
    """Return whether `estimator` is a classifier that takes `sample_weight` and has no `class_weight` set."""
    has_class_weight = getattr(estimator, "class_weight", None) is not None
    return task == "classification" and not has_class_weight and has_fit_parameter(estimator, "sample_weight")


def _compute_logits(estimator: Any, x: Inputs, class_count: int) -> np.ndarray:
    """Return (rows, class_count), from the most informative method that `estimator` has."""
    if hasattr(estimator, "decision_function"):
        margins = estimator.decision_function(x)
        return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
    if hasattr(estimator, "predict_proba"):
        return np.log(estimator.predict_proba(x) + PROBABILITY_FLOOR)
    return np.eye(class_count)[estimator.predict(x)]


class TargetCoder(BaseEstimator):
    """Encodes one target by its training values alone, so a class that only the test speaker has changes nothing."""

    def __init__(self, task: Task) -> None:
        self.task = task

    def fit(self, column: np.ndarray, row_weights: RowWeights = None) -> Self:
        """`column` has a class code or a value for each row, or NaN."""
        is_rated = ~np.isnan(column)
        values, weights = column[is_rated], select_weights(row_weights, is_rated)
        if not len(values):
            raise InputError("No training clip is rated for one of the targets. Remove that column from --target.")
        self.is_constant_ = bool(values.min() == values.max())
        if self.task == "classification":
            self.classes_, self.mean_, self.scale_ = np.unique(values), 0.0, 1.0
        else:
            self.classes_, self.mean_ = np.empty(0), float(np.average(values, weights=weights))
            self.scale_ = float(np.sqrt(np.average((values - self.mean_) ** 2, weights=weights))) or 1.0
        return self

    def encode_values(self, values: np.ndarray) -> np.ndarray:
        """Return the index of each of `values` among the training classes, or its standard score."""
        if self.task == "classification":
            return np.searchsorted(self.classes_, values)
        return (values - self.mean_) / self.scale_

    def decode_values(self, encoded: np.ndarray) -> np.ndarray:
        """Invert `encode_values`."""
        if self.task == "classification":
            return self.classes_[encoded]
        return encoded.astype(float) * self.scale_ + self.mean_
