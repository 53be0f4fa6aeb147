"""Solvers for several training sets that begin with the same rows. The work on those rows is done once.

A result depends only on its own training set, and not on the sets that were solved before it.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from benchcore.context import Task
from classifiers.fitting.weighting import RowWeights, compute_sample_weights
from classifiers.solvers.least_squares import (
    RidgeSolution,
    encode_ridge_targets,
    is_wide,
    solve_dual,
    solve_penalized,
)

type KernelFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]


class SharedKernel:
    """The kernel of the shared rows.

    Args:
        x: The shared rows.
        compute_products: Given `a` and `b`, returns their float32 kernel (len(a), len(b)).
        kernel: `compute_products(x, x)`, if it is known.
    """

    def __init__(self, x: np.ndarray, compute_products: KernelFunction, kernel: np.ndarray | None = None) -> None:
        self.x, self._compute_products = x, compute_products
        self._kernel = compute_products(x, x) if kernel is None else kernel
        self._products_by_content: dict[bytes, np.ndarray] = {}  # of one speaker's rows with the shared rows

    def extend_kernel(self, x_added: np.ndarray, added_groups: np.ndarray, dtype: DTypeLike) -> np.ndarray:
        """Return the kernel of the shared rows followed by `x_added`, whose speakers are `added_groups`."""
        count = len(self.x)
        products = np.empty((len(x_added), count), np.float32)
        for group in np.unique(added_groups):
            is_member = added_groups == group
            content = x_added[is_member].tobytes()
            if content not in self._products_by_content:
                self._products_by_content[content] = self._compute_products(x_added[is_member], self.x)
            products[is_member] = self._products_by_content[content]
        kernel = np.empty((count + len(x_added),) * 2, dtype)
        kernel[:count, :count], kernel[count:, count:] = self._kernel, self._compute_products(x_added, x_added)
        kernel[count:, :count], kernel[:count, count:] = products, products.T
        return kernel


class SharedRidge:
    """Class-balanced ridge regression on the shared rows `x`, with the targets `y`, and on further rows."""

    def __init__(self, x: np.ndarray, y: np.ndarray, task: Task, row_weights: RowWeights) -> None:
        self.row_count, self._task, self._origin = len(x), task, x.mean(axis=0)
        self._x = x - self._origin
        self._kernel = SharedKernel(self._x, lambda a, b: a @ b.T) if is_wide(x) else None
        if self._kernel is None:
            # Further rows change the weight of each class, so each has its own scatter matrix.
            self._codes = y if task == "classification" else np.zeros(len(y), int)
            self._row_weights = np.ones(len(y)) if row_weights is None else row_weights
            masks = (self._codes == code for code in range(self._codes.max() + 1))
            self._scatters = np.array([_compute_scatter(self._x[mask], self._row_weights[mask]) for mask in masks])

    def solve_extended(
        self, x_added: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights, alpha: float
    ) -> RidgeSolution:
        """Return the solution for the shared rows followed by `x_added`. The other arrays are for all those rows."""
        count, x_added = self.row_count, x_added - self._origin
        targets, weights = encode_ridge_targets(y, self._task), compute_sample_weights(y, self._task, row_weights)
        if self._kernel is None:
            coefficients, intercepts = self._solve_primal(x_added, targets, weights, alpha)
        else:
            gram = self._kernel.extend_kernel(x_added, groups[count:], np.float32)
            dual_coefficients, intercepts = next(solve_dual(gram, targets, weights, [alpha]))
            coefficients = self._sum_rows(x_added, dual_coefficients)
        return coefficients, intercepts - self._origin @ coefficients

    def _solve_primal(
        self, x_added: np.ndarray, targets: np.ndarray, weights: np.ndarray, alpha: float
    ) -> RidgeSolution:
        count = self.row_count
        class_factors = np.bincount(self._codes, weights[:count]) / np.bincount(self._codes, self._row_weights)
        weights = np.concatenate([self._row_weights * class_factors[self._codes], weights[count:]])
        target_mean = weights @ targets / weights.sum()
        row_factors = np.column_stack([targets - target_mean, np.full(len(targets), 1 / weights.sum())])
        sums = self._sum_rows(x_added, row_factors * weights[:, None])
        right_side, x_mean = sums[:, :-1], sums[:, -1]
        scatter = np.tensordot(class_factors.astype(np.float32), self._scatters, 1)
        scatter += _compute_scatter(x_added, weights[count:])
        scatter -= np.outer(x_mean * float(weights.sum()), x_mean)
        coefficients = solve_penalized(scatter, alpha, right_side).astype(np.float32)
        return coefficients, target_mean - x_mean @ coefficients

    def _sum_rows(self, x_added: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """Return `x.T @ factors`, where `x` is the shared rows followed by `x_added`."""
        count, factors = self.row_count, factors.astype(np.float32)
        return self._x.T @ factors[:count] + x_added.T @ factors[count:]


def _compute_scatter(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted = x * np.sqrt(weights, dtype=np.float32)[:, None]
    return weighted.T @ weighted
