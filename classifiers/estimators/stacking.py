"""A weighted sum of several classifiers' scores."""

from copy import copy
from typing import Any, Self

import numpy as np
from scipy.optimize import nnls
from sklearn.base import BaseEstimator, clone

from benchcore.context import Context, Task
from classifiers.fitting.calibration import (
    collect_held_out_logits,
    fit_softmax_weights,
    refit_model,
    refit_on_inner_folds,
)
from classifiers.fitting.weighting import RowWeights, fit_weighted
from classifiers.solvers.least_squares import decode_outputs


class ScoreSum(BaseEstimator):
    """Sums the logits or values of `models`, with weights that are fitted on inner speaker folds.

    Args:
        models: Unfitted results of `Classifier.build_model`.
        column_spans: For each model, the start and stop of its input columns.
        task: Classification or regression.
        stratify: Balance the target between the inner folds.
    """

    def __init__(self, models: list[Any], column_spans: list[tuple[int, int]], task: Task, stratify: bool) -> None:
        self.models = models
        self.column_spans = column_spans
        self.task = task
        self.stratify = stratify

    def fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights = None) -> Self:
        y_column = y[:, None].astype(float)
        members = list(zip(self.models, self._split_columns(x), strict=True))
        self.models_ = [fit_weighted(clone(model), block, y_column, groups, row_weights) for model, block in members]
        scores = np.array([self._predict_out_of_fold(*member, y_column, groups, row_weights) for member in members])
        if self.task == "classification":
            weights = fit_softmax_weights(scores, y_column[:, 0], row_weights)
        else:
            root_weights = 1 if row_weights is None else np.sqrt(row_weights)
            weights = _fit_convex_weights(scores * root_weights, y * root_weights)
        self.weights_ = np.full(len(members), 1 / len(members)) if weights is None else weights
        self.fit_info_ = {"weights": self.weights_.round(3).tolist(), "tuned": not np.isnan(scores).all()}
        return self

    def refit_selected(
        self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights = None
    ) -> ScoreSum:
        """Return a new estimator for other rows, with these weights and the models' selected hyperparameters."""
        refitted, y_column = copy(self), y[:, None].astype(float)
        members = zip(self.models_, self._split_columns(x), strict=True)
        refitted.models_ = [
            refit_model(model, block, y_column, groups, row_weights, retune=False) for model, block in members
        ]
        return refitted

    def predict(self, x: np.ndarray) -> np.ndarray:
        return decode_outputs(self.decision_function(x), self.task)

    def decision_function(self, x: np.ndarray) -> np.ndarray:
        scores = [
            model.predict_logits(block)[0] if self.task == "classification" else model.predict(block)
            for model, block in zip(self.models_, self._split_columns(x), strict=True)
        ]
        return np.tensordot(self.weights_, np.array(scores), 1)

    def _split_columns(self, x: np.ndarray) -> list[np.ndarray]:
        return [x[:, start:stop] for start, stop in self.column_spans]

    def _predict_out_of_fold(
        self, model: Any, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights
    ) -> np.ndarray:
        fits = refit_on_inner_folds(model, x, y, groups, Context(self.task, stratify=self.stratify), row_weights)
        if self.task == "classification":
            return collect_held_out_logits(fits, x, y)[0]
        y_pred = np.full(len(y), np.nan)
        for fitted_model, rows in fits:
            y_pred[rows] = fitted_model.predict(x[rows])[:, 0]
        return y_pred


def _fit_convex_weights(predictions: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    """Return weights that sum to 1. Least squares alone would shrink the predictions, which lowers the CCC."""
    is_predicted = ~np.isnan(predictions).any(axis=0)
    if not is_predicted.any():
        return None
    weights, _ = nnls(predictions[:, is_predicted].T, y[is_predicted])
    return weights / weights.sum() if weights.sum() else None
