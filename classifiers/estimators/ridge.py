"""Ridge regression whose grid search computes one Gram matrix per split."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from benchcore.context import Context
from classifiers.fitting.scaled_splits import ScaledSplit, scale_split
from classifiers.fitting.scaling import Scaler
from classifiers.fitting.tuning import search_grid, select_default_setting
from classifiers.fitting.weighting import RowWeights, compute_sample_weights, select_weights
from classifiers.solvers.least_squares import (
    decode_outputs,
    encode_ridge_targets,
    is_wide,
    score_steadily,
    solve_dual,
    solve_ridge_path,
)
from classifiers.solvers.shared_rows import SharedRidge

type SharedState = tuple[dict[str, Any], Scaler, SharedRidge]


class TunedRidge(BaseEstimator):
    """Equivalent to a scaler and a class-balanced RidgeClassifier. `alphas` are in units of the column count."""

    def __init__(self, alphas: tuple[float, ...], context: Context) -> None:
        self.alphas = alphas
        self.context = context

    def fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights = None) -> Self:
        """Tune on held-out `groups`, then fit on all rows."""
        task = self.context.task
        self.fit_info_ = self._select_settings(x, y, groups, row_weights)
        split = scale_split(x, np.arange(len(x)), np.arange(0), self.context.block_widths, row_weights)
        targets, weights = encode_ridge_targets(y, task), compute_sample_weights(y, task, row_weights)
        gram, alpha = split.gram if is_wide(x) else None, self.fit_info_["alpha"] * x.shape[1]
        self.scaler_ = split.scaler
        self.coef_, self.intercept_ = next(solve_ridge_path(split.x_train, targets, weights, [alpha], gram))
        return self

    def fit_shared(
        self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights, settings: dict[str, Any]
    ) -> SharedState:
        """Return the settings, the scaler and the solver of the rows that a block of folds shares."""
        fit_info = settings or self._select_settings(x, y, groups, row_weights)
        scaler = Scaler(self.context.block_widths).fit(x, row_weights=row_weights)
        return fit_info, scaler, SharedRidge(scaler.transform(x), y, self.context.task, row_weights)

    def fit_extended(
        self, state: SharedState, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights = None
    ) -> Self:
        """Fit on all rows, which begin with those of `state`, with its settings and its scaler."""
        self.fit_info_, self.scaler_, shared = state
        x_added, alpha = self.scaler_.transform(x[shared.row_count :]), self.fit_info_["alpha"] * x.shape[1]
        self.coef_, self.intercept_ = shared.solve_extended(x_added, y, groups, row_weights, alpha)
        return self

    def refit_selected(self, x: np.ndarray, y: np.ndarray, **fit_parameters: Any) -> TunedRidge:
        """Return a new estimator for other rows, with the selected penalty."""
        return TunedRidge((self.fit_info_["alpha"],), self.context).fit(x, y, **fit_parameters)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return decode_outputs(self.decision_function(x), self.context.task)

    def decision_function(self, x: np.ndarray) -> np.ndarray:
        return self.scaler_.transform(x) @ self.coef_ + self.intercept_

    def _select_settings(
        self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights
    ) -> dict[str, Any]:
        task, block_widths = self.context.task, self.context.block_widths
        grid = sorted(self.alphas, reverse=True)  # the strongest penalty wins a tie
        targets = encode_ridge_targets(y, task)
        # UAR changes in steps, so among few speakers its maximum is mostly noise. CCC is smooth already.
        is_steady = self.context.steady_tuning and task == "classification"

        def predict_grid(train: np.ndarray, validation: np.ndarray) -> Iterator[np.ndarray]:
            split = scale_split(x, train, validation, block_widths, row_weights)
            weights = compute_sample_weights(y[train], task, select_weights(row_weights, train))
            for outputs in _predict_validation(split, targets[train], weights, np.array(grid) * x.shape[1]):
                yield outputs if is_steady else decode_outputs(outputs, task)

        def score_outputs(rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
            weights = compute_sample_weights(y[rows], task, select_weights(row_weights, rows))
            return score_steadily(outputs, targets[rows], weights, np.array(grid))

        scorer = score_outputs if is_steady else None
        alpha, is_tuned = search_grid(
            grid, predict_grid, y, groups, self.context, select_default_setting, row_weights, scorer
        )
        return {"alpha": alpha, "tuned": is_tuned}


def _predict_validation(
    split: ScaledSplit, targets: np.ndarray, weights: np.ndarray, alphas: Iterable[float]
) -> Iterator[np.ndarray]:
    """Yield the outputs for the validation rows of `split`, for each of `alphas`."""
    if is_wide(split.x_train):
        inputs, solutions = split.validation_gram, solve_dual(split.gram, targets, weights, alphas)
    else:
        inputs, solutions = split.x_validation, solve_ridge_path(split.x_train, targets, weights, alphas)
    for coefficients, intercepts in solutions:
        yield inputs @ coefficients + intercepts
