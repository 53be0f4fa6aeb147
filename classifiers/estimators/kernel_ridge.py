"""Kernel ridge regression, whose search over penalties and inner folds takes one factorisation for each kernel."""

from functools import partial
from itertools import product
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from benchcore.context import Context
from classifiers.constants import KERNEL_RIDGE_PRIOR, KERNEL_RIDGE_TUNING_ROWS
from classifiers.fitting.scaled_splits import scale_split
from classifiers.fitting.scaling import Scaler
from classifiers.fitting.tuning import compute_scores, list_speaker_folds, select_default_setting
from classifiers.fitting.weighting import RowWeights, compute_sample_weights, select_weights
from classifiers.solvers.held_out import predict_held_out
from classifiers.solvers.kernels import compute_distances, compute_kernel, compute_rbf_products
from classifiers.solvers.least_squares import decode_outputs, encode_ridge_targets, score_steadily, solve_dual
from classifiers.solvers.shared_rows import SharedKernel

type SharedState = tuple[dict[str, Any], Scaler, SharedKernel]


class TunedKernelRidge(BaseEstimator):
    """Class-balanced least squares with an RBF kernel and an intercept, on ±1 class codes or on values.

    Args:
        alphas: The penalties to try.
        gammas: The kernel coefficients to try, in units of 1 / column count.
        context: The task, and the widths of the fused blocks.
    """

    def __init__(self, alphas: tuple[float, ...], gammas: tuple[float, ...], context: Context) -> None:
        self.alphas = alphas
        self.gammas = gammas
        self.context = context

    def fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights = None) -> Self:
        """Tune by holding out each of `groups`, then fit on all rows."""
        split = scale_split(x, np.arange(len(x)), np.arange(0), self.context.block_widths, row_weights)
        self.scaler_, self.vectors_ = split.scaler, split.x_train
        distances = compute_distances(split.x_train, split.x_train)
        self.fit_info_ = self._select_settings(distances, y, groups, row_weights)
        return self._solve_kernel(compute_kernel(distances, self.fit_info_["gamma"], distances), y, row_weights)

    def fit_shared(
        self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights, settings: dict[str, Any]
    ) -> SharedState:
        """Return the settings, the scaler and the kernel of the rows that a block of folds shares."""
        scaler = Scaler(self.context.block_widths).fit(x, row_weights=row_weights)
        x_scaled = scaler.transform(x)
        distances = compute_distances(x_scaled, x_scaled)
        fit_info = settings or self._select_settings(distances, y, groups, row_weights)
        compute_products = partial(compute_rbf_products, gamma=fit_info["gamma"])
        kernel = compute_kernel(distances, fit_info["gamma"], distances)
        return fit_info, scaler, SharedKernel(x_scaled, compute_products, kernel)

    def fit_extended(
        self, state: SharedState, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights = None
    ) -> Self:
        """Fit on all rows, which begin with those of `state`, with its settings and its scaler."""
        self.fit_info_, self.scaler_, shared = state
        x_added = self.scaler_.transform(x[len(shared.x) :])
        self.vectors_ = np.vstack([shared.x, x_added])
        return self._solve_kernel(shared.extend_kernel(x_added, groups[len(shared.x) :], np.float32), y, row_weights)

    def refit_selected(self, x: np.ndarray, y: np.ndarray, **fit_parameters: Any) -> TunedKernelRidge:
        """Return a new estimator for other rows, with the selected penalty and kernel width."""
        estimator = TunedKernelRidge((self.fit_info_["alpha"],), (self.fit_info_["gamma"],), self.context)
        return estimator.fit(x, y, **fit_parameters)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return decode_outputs(self.decision_function(x), self.context.task)

    def decision_function(self, x: np.ndarray) -> np.ndarray:
        kernel = compute_rbf_products(self.scaler_.transform(x), self.vectors_, self.fit_info_["gamma"])
        return kernel @ self.coef_ + self.intercept_

    def _solve_kernel(self, kernel: np.ndarray, y: np.ndarray, row_weights: RowWeights) -> Self:
        task = self.context.task
        targets, weights = encode_ridge_targets(y, task), compute_sample_weights(y, task, row_weights)
        self.coef_, self.intercept_ = next(solve_dual(kernel, targets, weights, [self.fit_info_["alpha"]]))
        return self

    def _select_settings(
        self, distances: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights
    ) -> dict[str, Any]:
        task, alphas = self.context.task, sorted(self.alphas, reverse=True)  # the strongest penalty wins a tie
        grid = list(product(sorted(self.gammas), alphas))
        sample_size = max(KERNEL_RIDGE_TUNING_ROWS, len(y) // 3)
        if len(grid) > 1 and len(y) > sample_size:
            sample = np.sort(np.random.default_rng(self.context.seed).permutation(len(y))[:sample_size])
            distances, y, groups = distances[np.ix_(sample, sample)], y[sample], groups[sample]
            row_weights = select_weights(row_weights, sample)
        folds = list_speaker_folds(groups, y) if len(grid) > 1 else []
        gamma, alpha = select_default_setting(grid)
        if folds:
            targets, weights = encode_ridge_targets(y, task), compute_sample_weights(y, task, row_weights)
            rows, scores = np.concatenate(folds), []
            for gamma in sorted(self.gammas):
                kernel = compute_kernel(distances, gamma, np.empty_like(distances))
                outputs = predict_held_out(kernel, targets, weights, alphas, folds)
                if self.context.steady_tuning and task == "classification":
                    relative_alphas = np.array(alphas) / KERNEL_RIDGE_PRIOR
                    scores.append(score_steadily(outputs, targets[rows], weights[rows], relative_alphas))
                else:
                    y_pred = np.array([decode_outputs(values, task) for values in outputs])
                    scores.append(compute_scores(y[rows], y_pred, task, select_weights(row_weights, rows)))
            gamma, alpha = grid[int(np.argmax(scores))]
        return {"alpha": alpha, "gamma": gamma, "tuned": bool(folds) or len(grid) == 1}
