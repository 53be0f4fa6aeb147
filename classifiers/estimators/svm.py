"""An RBF support vector machine whose grid search computes one distance matrix per split."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from benchcore.context import Context
from classifiers.estimators.svm_grid import predict_grid, solve_svm, sort_by_class
from classifiers.fitting.scaled_splits import scale_split
from classifiers.fitting.scaling import Scaler
from classifiers.fitting.tuning import search_grid, select_default_setting
from classifiers.fitting.weighting import RowWeights, compute_sample_weights, select_weights
from classifiers.solvers.kernels import compute_distances, compute_kernel, compute_rbf_products
from classifiers.solvers.shared_rows import SharedKernel

type SharedState = tuple[dict[str, Any], Scaler, SharedKernel]


class TunedSvm(BaseEstimator):
    """Equivalent to GridSearchCV over a scaler and a class-balanced SVC, or an SVR.

    Args:
        penalties: The values of C to try.
        gammas: The kernel coefficients to try, in units of 1 / column count.
        context: The task, and the widths of the fused blocks.
    """

    def __init__(self, penalties: tuple[float, ...], gammas: tuple[float, ...], context: Context) -> None:
        self.penalties = penalties
        self.gammas = gammas
        self.context = context

    def fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights = None) -> Self:
        """Tune on held-out `groups`, then fit on all rows."""
        self.fit_info_ = self._select_settings(x, y, groups, row_weights)
        self.scaler_ = Scaler(self.context.block_widths).fit(x, row_weights=row_weights)
        order = sort_by_class(y, self.context.task)
        x_scaled = self.scaler_.transform(x[order])
        kernel = compute_kernel(compute_distances(x_scaled, x_scaled), self.fit_info_["gamma"])
        support = self._solve_kernel(kernel, y, order, row_weights)
        self.is_support_, self.support_vectors_ = np.isin(np.arange(len(y)), support), x_scaled[support]
        return self

    def fit_shared(
        self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights, settings: dict[str, Any]
    ) -> SharedState:
        """Return the settings, the scaler and the kernel of the rows that a block of folds shares."""
        fit_info = settings or self._select_settings(x, y, groups, row_weights)
        scaler = Scaler(self.context.block_widths).fit(x, row_weights=row_weights)
        compute_products = partial(compute_rbf_products, gamma=fit_info["gamma"])
        return (
            fit_info,
            scaler,
            SharedKernel(scaler.transform(x[sort_by_class(y, self.context.task)]), compute_products),
        )

    def fit_extended(
        self, state: SharedState, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights = None
    ) -> Self:
        """Fit on all rows, which begin with those of `state`, with its settings and its scaler."""
        self.fit_info_, self.scaler_, shared = state
        count = len(shared.x)
        added = count + sort_by_class(y[count:], self.context.task)
        order = np.concatenate([sort_by_class(y[:count], self.context.task), added])
        x_added = self.scaler_.transform(x[added])
        support = self._solve_kernel(shared.extend_kernel(x_added, groups[added], float), y, order, row_weights)
        self.is_support_, self.support_vectors_ = np.ones(len(support), bool), np.vstack([shared.x, x_added])[support]
        return self

    def refit_selected(self, x: np.ndarray, y: np.ndarray, **fit_parameters: Any) -> TunedSvm:
        """Return a new estimator for other rows, with the selected penalty and kernel width."""
        estimator = TunedSvm((self.fit_info_["C"],), (self.fit_info_["gamma"],), self.context)
        return estimator.fit(x, y, **fit_parameters)

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Return a class or a value for each row."""
        return self.solution_.predict_rows(self._compute_support_kernel(x))

    def decision_function(self, x: np.ndarray) -> np.ndarray:
        """Return each class's smallest margin over another class. SVC's one-vs-rest scores mostly count votes."""
        pair_margins = self.solution_.compute_margins(self._compute_support_kernel(x))
        class_count = len(self.solution_.classes)
        if class_count < 3:
            return pair_margins[:, 0]
        margins = np.full((len(x), class_count, class_count), np.inf)
        first, second = np.triu_indices(class_count, 1)
        margins[:, first, second], margins[:, second, first] = pair_margins, -pair_margins
        return margins.min(axis=2)

    def _select_settings(
        self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights
    ) -> dict[str, Any]:
        task, gammas, penalties = self.context.task, sorted(self.gammas), sorted(self.penalties)

        def predict_split(train: np.ndarray, validation: np.ndarray) -> Iterator[np.ndarray]:
            split = scale_split(x, train, validation, self.context.block_widths, row_weights)
            weights = compute_sample_weights(y[train], task, select_weights(row_weights, train))
            return predict_grid(split, y[train], weights, gammas, penalties, task)

        grid = [(penalty, gamma) for gamma in gammas for penalty in penalties]
        (penalty, gamma), is_tuned = search_grid(
            grid, predict_split, y, groups, self.context, _select_default, row_weights, break_tie=min, stops_early=True
        )
        return {"C": penalty, "gamma": gamma, "tuned": is_tuned}

    def _solve_kernel(
        self, kernel: np.ndarray, y: np.ndarray, order: np.ndarray, row_weights: RowWeights
    ) -> np.ndarray:
        """Fit on the `kernel` of the rows in `order`, and return the indices in it of the support vectors."""
        weights = compute_sample_weights(y, self.context.task, row_weights)
        solved = solve_svm(kernel, y[order], weights[order], self.fit_info_["C"], self.context.task)
        self.gamma_, self.solution_ = self.fit_info_["gamma"], solved.solution
        return solved.support

    def _compute_support_kernel(self, x: np.ndarray) -> np.ndarray:
        # BLAS rounds a float32 product by its position in the matrix. With each support vector at its training index,
        # the result is bit for bit that of the kernel with all training rows, which is what the grid search scores.
        vectors = np.zeros((len(self.is_support_), x.shape[1]), np.float32)
        vectors[self.is_support_] = self.support_vectors_
        distances = compute_distances(self.scaler_.transform(x), vectors)
        return compute_kernel(distances.T[self.is_support_], self.gamma_)


def _select_default(grid: Sequence[tuple[float, float]]) -> tuple[float, float]:
    return select_default_setting(sorted(grid))  # the lowest penalty wins a tie, as in the search
