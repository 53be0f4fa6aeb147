"""Predictors of a target from one variable, fitted in every fold at once.

A fold's training statistic is the total minus the rows that the fold excludes, so the cost does not grow with the
fold count.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from bench.splitting.fold import Fold
from benchcore.metrics import divide_safely

RANK_VARIANCE = 1 / 12  # of ranks that are uniform on [0, 1]


class Exclusions(NamedTuple):
    """An entry for each fold and each row that it does not train on."""

    folds: np.ndarray
    rows: np.ndarray
    is_test: np.ndarray

    @classmethod
    def from_folds(cls, folds: Sequence[Fold], row_count: int) -> Self:
        """Return the exclusions of `folds`, which index a table of `row_count` rows."""
        entries = []
        for index, fold in enumerate(folds):
            is_excluded, is_test = np.ones(row_count, bool), np.zeros(row_count, bool)
            is_excluded[fold.train], is_test[fold.test] = False, True
            rows = np.flatnonzero(is_excluded)
            entries.append((np.full(len(rows), index), rows, is_test[rows]))
        return cls(*map(np.concatenate, zip(*entries, strict=True)))

    @classmethod
    def from_groups(cls, groups: np.ndarray) -> Self:
        """Leave one group out. `groups` holds an integer code for each row."""
        return cls(groups, np.arange(len(groups)), np.ones(len(groups), bool))

    @property
    def test_rows(self) -> np.ndarray:
        return self.rows[self.is_test]


class Predictor:
    """Predicts `y`, which is NaN where unrated, for the test rows of `exclusions`.

    A variable is an array of integer category codes, or of float ranks in [0, 1].
    """

    def __init__(self, exclusions: Exclusions, y: np.ndarray, class_count: int) -> None:
        """`class_count` is 0 for ratings."""
        self._exclusions, self._is_rated, self._y = exclusions, ~np.isnan(y), np.nan_to_num(y)
        self._classes = self._y.astype(int) if class_count else np.zeros(len(y), int)
        self._column_count = max(class_count, 1)
        self._counts = self._sum_training_rows(1)

    def predict_probabilities(self, variable: np.ndarray) -> np.ndarray:
        """Return (test rows, classes): 1 for the maximum-likelihood class given `variable`, divided among ties."""
        if variable.dtype.kind == "i":
            likelihoods = divide_safely(self._sum_training_rows(1, variable), self._counts, -np.inf)
        else:  # a Gaussian for each class, with one pseudo-observation so that no variance is 0
            means = self._average_training_rows(variable)
            sample_variances = self._average_training_rows(variable**2) - means**2
            variances = (self._counts * sample_variances + RANK_VARIANCE) / (self._counts + 1)
            deviations = variable[self._exclusions.test_rows, None] - means
            likelihoods = np.where(self._counts > 0, -(deviations**2) / variances - np.log(variances), -np.inf)
        is_best = likelihoods >= likelihoods.max(axis=1, keepdims=True) - 1e-9
        return is_best / is_best.sum(axis=1, keepdims=True)

    def predict_ratings(self, variable: np.ndarray) -> np.ndarray:
        """Return (test rows,): the mean of the row's category, or the least-squares line at its rank."""
        y_mean = self._average_training_rows(self._y)
        if variable.dtype.kind == "i":
            counts = self._sum_training_rows(1, variable)
            category_means = divide_safely(self._sum_training_rows(self._y, variable), counts)
            return np.where(counts > 0, category_means, y_mean)[:, 0]
        x_mean = self._average_training_rows(variable)
        covariance = self._average_training_rows(variable * self._y) - x_mean * y_mean
        slope = covariance / np.maximum(self._average_training_rows(variable**2) - x_mean**2, 1e-9)
        return (y_mean + slope * (variable[self._exclusions.test_rows, None] - x_mean))[:, 0]

    def _average_training_rows(self, values: np.ndarray) -> np.ndarray:
        return divide_safely(self._sum_training_rows(values), self._counts, 0)

    def _sum_training_rows(self, values: np.ndarray | int, categories: np.ndarray | None = None) -> np.ndarray:
        """Return (test rows, classes): `values` summed over the fold's rated training rows of the row's category."""
        folds, rows, is_test = self._exclusions
        weights = values * self._is_rated
        if categories is None:
            categories, groups = np.zeros(len(weights), int), folds
        else:
            groups = pd.factorize(folds * len(weights) + categories[rows])[0]
        totals = self._sum_by_group(categories, self._classes, weights)
        excluded = self._sum_by_group(groups, self._classes[rows], weights[rows])
        return totals[categories[rows[is_test]]] - excluded[groups[is_test]]

    def _sum_by_group(self, groups: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        size = (groups.max() + 1) * self._column_count
        return np.bincount(groups * self._column_count + classes, weights, size).reshape(-1, self._column_count)
