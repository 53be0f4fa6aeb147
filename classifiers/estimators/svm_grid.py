"""The SVMs of one inner split, for every setting of a grid."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC, SVR

from benchcore.context import Task
from benchcore.memoization import job_memo
from classifiers.estimators.dual_solution import DualSolution
from classifiers.fitting.scaled_splits import ScaledSplit
from classifiers.solvers.kernels import compute_distances, compute_kernel

MAX_KEPT_TRAINING_SETS = 64  # those of two folds with ten targets


class SolvedSvm(NamedTuple):
    solution: DualSolution
    support: np.ndarray  # the row indices of the support vectors
    is_bounded: bool  # some support vector is at its bound; if not, a larger C gives the same model


def solve_svm(kernel: np.ndarray, y: np.ndarray, weights: np.ndarray, penalty: float, task: Task) -> SolvedSvm:
    """Fit libsvm on the float64 `kernel` of the training rows."""
    solver = (SVR if task == "regression" else SVC)(kernel="precomputed", C=penalty)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        solver.fit(kernel, y, weights)
    is_bounded = np.abs(solver.dual_coef_) >= penalty * weights[solver.support_] * (1 - 1e-9)
    return SolvedSvm(DualSolution.from_solver(solver), solver.support_, bool(is_bounded.any()))


def sort_by_class(y: np.ndarray, task: Task) -> np.ndarray:
    """libsvm sorts by class anyway. With sorted rows, it reads the kernel of a pair of classes sequentially."""
    return np.argsort(y, kind="stable") if task == "classification" else np.arange(len(y))


def predict_grid(
    split: ScaledSplit,
    y: np.ndarray,
    weights: np.ndarray,
    gammas: Sequence[float],
    penalties: Sequence[float],
    task: Task,
) -> Iterator[np.ndarray]:
    """Yield the validation predictions of `split` for each of `gammas`, and within it for each of `penalties`.

    `y` and `weights` are of the training rows, and `penalties` are ascending.
    """
    order = sort_by_class(y, task)
    x, y, weights = split.x_train[order], y[order], weights[order]
    solved = _find_solved(x, y, weights)
    get_distances = cache(lambda: compute_distances(x, x, split.gram[order].take(order, axis=1)))
    validation_products = split.validation_gram.take(order, axis=1)
    validation_distances = compute_distances(split.x_validation, x, validation_products).T.copy()
    kernel, validation_kernel = np.empty((len(x), len(x))), np.empty(validation_distances.shape)
    for gamma in gammas:
        compute_kernel(validation_distances, gamma, validation_kernel)
        has_kernel, needs_refit = False, True
        for penalty in penalties:
            if needs_refit:
                if (gamma, penalty) not in solved:
                    if not has_kernel:
                        compute_kernel(get_distances(), gamma, kernel)
                    solved[gamma, penalty], has_kernel = solve_svm(kernel, y, weights, penalty, task), True
                solution, support, needs_refit = solved[gamma, penalty]
                y_pred = solution.predict_rows(validation_kernel, support)
            yield y_pred


def _find_solved(*training_arrays: np.ndarray) -> dict[tuple[float, float], SolvedSvm]:
    """Return what this job has solved on the same training set, by gamma and penalty. The caller may add to it.

    Neighbouring folds swap one speaker. If that speaker is on the validation side, the training set recurs.
    """
    memo = job_memo.get()
    if memo is None:
        return {}
    solved_by_digest = memo.setdefault(SolvedSvm, {})
    if len(solved_by_digest) >= MAX_KEPT_TRAINING_SETS:
        del solved_by_digest[next(iter(solved_by_digest))]  # the oldest
    digests = tuple(hashlib.sha256(np.ascontiguousarray(array)).digest() for array in training_arrays)
    return solved_by_digest.setdefault(digests, {})
