"""Prediction from the dual coefficients of a support vector machine."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csc_array
from sklearn.svm import SVC, SVR


@dataclass
class DualSolution:
    """What libsvm has fitted, with scikit-learn's layout and signs. A kernel has the shape (support vectors, rows)."""

    classes: np.ndarray  # empty for regression
    support_counts: np.ndarray  # for each class; the support vectors are sorted by class
    coefficients: np.ndarray  # (classes - 1, support vectors); one row for regression
    intercepts: np.ndarray  # for each pair of classes; one for regression

    @classmethod
    def from_solver(cls, solver: SVC | SVR) -> Self:
        """Copy the public attributes of the fitted `solver`."""
        if isinstance(solver, SVC):
            return cls(solver.classes_, solver.n_support_, solver.dual_coef_, solver.intercept_)
        return cls(np.empty(0, int), np.empty(0, int), solver.dual_coef_, solver.intercept_)

    def predict_rows(self, kernel: np.ndarray, support: np.ndarray | None = None) -> np.ndarray:
        """Return a class or a value for each column of `kernel`. `support` is as in `compute_margins`.

        As in libsvm, a margin of 0 is a vote for a pair's second class, and the first class wins a tie in votes.
        """
        margins, class_count = self.compute_margins(kernel, support), len(self.classes)
        if not class_count:
            return margins[:, 0]
        first_wins = margins < 0 if class_count == 2 else margins > 0  # scikit-learn negates a binary problem
        first, second = np.triu_indices(class_count, 1)
        one_hot = np.eye(class_count)
        votes = first_wins @ one_hot[first] + ~first_wins @ one_hot[second]
        return self.classes[votes.argmax(axis=1)]

    def compute_margins(self, kernel: np.ndarray, support: np.ndarray | None = None) -> np.ndarray:
        """Return the one-vs-one decision values (rows, pairs of classes), or the regression values (rows, 1).

        If `kernel` has further rows, `support` has the ascending indices of the support vectors among them.
        """
        entry_counts = np.zeros(len(kernel), int)
        entry_counts[slice(None) if support is None else support] = len(self.coefficients)
        offsets, shape = np.append(0, entry_counts.cumsum()), (len(self.intercepts), len(kernel))
        # Unlike BLAS, a sparse product adds in libsvm's order, so a margin near 0 is rounded to the same sign.
        pair_weights = csc_array((self.coefficients.T.ravel(), self._pair_indices, offsets), shape)
        return (pair_weights @ kernel).T + self.intercepts

    @cached_property
    def _pair_indices(self) -> np.ndarray:
        """The pair of classes of each coefficient. A support vector has one for each pair with its class."""
        class_count = len(self.classes)
        if not class_count:
            return np.zeros(self.coefficients.size, int)
        first, second = np.triu_indices(class_count, 1)
        pairs_by_class = [np.flatnonzero((first == index) | (second == index)) for index in range(class_count)]
        return np.repeat(pairs_by_class, self.support_counts, axis=0).ravel()
