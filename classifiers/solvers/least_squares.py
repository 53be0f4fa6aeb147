"""Weighted least squares with an L2 penalty and an intercept, on ±1 class codes or on values."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.linalg.lapack import dposv

from benchcore.context import Task

type RidgeSolution = tuple[np.ndarray, np.ndarray]  # coefficients (columns, outputs) and intercepts
PRIOR_WEIGHT = 0.02  # a factor of 10 from the prior's alpha must lower 1 - r by this fraction


def encode_ridge_targets(y: np.ndarray, task: Task) -> np.ndarray:
    """Return (rows, outputs): ±1 for each class of `y`, or its values as one column."""
    return np.where(y[:, None] == np.unique(y), 1.0, -1.0) if task == "classification" else y[:, None]


def decode_outputs(outputs: np.ndarray, task: Task) -> np.ndarray:
    """Return the class index or the value for each row of `outputs`."""
    return outputs.argmax(axis=1) if task == "classification" else outputs[:, 0]


def solve_ridge_path(
    x: np.ndarray, targets: np.ndarray, weights: np.ndarray, alphas: Iterable[float], gram: np.ndarray | None = None
) -> Iterator[RidgeSolution]:
    """Yield the solution for each of `alphas`, from the smaller of the primal and the dual system.

    Args:
        x: (rows, columns) float32. It may be overwritten, unless it is read-only.
        targets: (rows, outputs), from `encode_ridge_targets`.
        weights: The weight of each row.
        alphas: The L2 penalties.
        gram: `x @ x.T`, if it is known.
    """
    if is_wide(x):
        for dual_coefficients, intercepts in solve_dual(x @ x.T if gram is None else gram, targets, weights, alphas):
            yield x.T @ dual_coefficients, intercepts
        return
    weight_fractions = (weights / weights.sum()).astype(np.float32)
    root_weights = np.sqrt(weights, dtype=np.float32)[:, None]
    x_mean, target_mean = weight_fractions @ x, weight_fractions @ targets
    x = np.require(x, requirements=["WRITEABLE"])
    x -= x_mean
    x *= root_weights
    scatter, right_side = x.T @ x, x.T @ ((targets - target_mean) * root_weights).astype(np.float32)
    for alpha in alphas:
        coefficients = solve_penalized(scatter, alpha, right_side).astype(np.float32)
        yield coefficients, target_mean - x_mean @ coefficients


def score_steadily(outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """Score the `outputs` (alphas, rows, classes) by their weighted correlation r with `targets`, and a prior.

    `alphas` are relative to the one that the prior favours.
    Like the predicted class, r ignores their scale. A squared error would reward shrinking weak features to zero.
    """
    samples = np.concatenate([targets[None], outputs]).reshape(len(outputs) + 1, -1)
    covariance = np.cov(samples, aweights=np.repeat(weights, targets.shape[1]), bias=True)
    deviations = np.sqrt(covariance.diagonal()).clip(1e-12)
    correlations = covariance[0, 1:] / deviations[0] / deviations[1:]
    return -np.log((1 - correlations).clip(1e-12)) - PRIOR_WEIGHT * np.log10(alphas) ** 2


def is_wide(x: np.ndarray) -> bool:
    return x.shape[1] > len(x)


def solve_dual(
    gram: np.ndarray, targets: np.ndarray, weights: np.ndarray, alphas: Iterable[float]
) -> Iterator[RidgeSolution]:
    """Yield coefficients for the rows of `gram`. Only the diagonal of the system depends on `weights`."""
    right_side = np.column_stack([targets, np.ones(len(targets))])
    for alpha in alphas:
        solution = solve_penalized(gram, alpha / weights, right_side)
        # The intercept is not penalised, which is the constraint that the coefficients sum to 0.
        sums = solution.sum(axis=0)
        intercepts = sums[:-1] / sums[-1]
        yield (solution[:, :-1] - solution[:, -1:] * intercepts).astype(np.float32), intercepts


def solve_penalized(matrix: np.ndarray, diagonal: float | np.ndarray, right_side: np.ndarray) -> np.ndarray:
    """Solve the symmetric `matrix` plus `diagonal`, by Cholesky factorisation in float64."""
    system = matrix.astype(np.float64)
    system.flat[:: len(system) + 1] += diagonal
    _, solution, status = dposv(system.T, right_side, lower=True, overwrite_a=True)
    if status:
        raise np.linalg.LinAlgError("The ridge system is not positive definite. Use a larger alpha.")
    return solution
