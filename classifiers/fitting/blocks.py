"""Fitting the folds of a tuning block, whose training sets begin with the rows of the speakers outside the block.

The scaler, the hyperparameters and the temperatures are fitted on those shared rows. The model is fitted on all rows.
An estimator takes part with two methods: `fit_shared` returns a state, which `fit_extended` receives. The first item
of a state is the selected hyperparameters, and `fit_shared` selects none if it is given them.
"""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.base import clone

from benchcore.context import Context
from benchcore.memoization import job_memo
from classifiers.fitting.calibration import Calibration, fit_temperatures
from classifiers.fitting.per_target import PerTarget, TargetCoder
from classifiers.fitting.tuning import split_inner_folds
from classifiers.fitting.weighting import RowWeights, select_weights


class SharedFit:
    """What the unfitted `model` derives from the shared rows. `y` is (rows, targets), and `groups` has the speakers.

    `settings` has the hyperparameters of each target, if they are selected already.
    """

    def __init__(
        self,
        model: PerTarget,
        x: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray,
        row_weights: RowWeights,
        settings: list[dict[str, Any]] | None = None,
    ) -> None:
        self.model, self.x, self.y, self.groups, self.row_weights = model, x, y, groups, row_weights
        self._settings = settings or [{}] * y.shape[1]

    def can_extend(self, y: np.ndarray) -> bool:
        """Return whether the shared rows vary in each target of `y`, and have all its classes."""
        for shared_column, column in zip(self.y.T, y.T, strict=True):
            shared_count, count = (len(np.unique(values[~np.isnan(values)])) for values in (shared_column, column))
            if shared_count < (max(count, 2) if self.model.task == "classification" else 2):
                return False
        return True

    def fit_model(
        self, model: PerTarget, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights
    ) -> PerTarget:
        """Fit and return `model` on rows that begin with the shared ones."""
        fit_functions = [partial(clone(model.estimator).fit_extended, state) for state in self._states]
        model.fit_targets(fit_functions, x, y, groups, row_weights)
        model.fit_info_ = [fit_info | {"block_tuned": True} for fit_info in model.fit_info_]
        return model

    def fit_inner_models(
        self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights
    ) -> Iterator[tuple[PerTarget, np.ndarray]]:
        """Yield a model without each inner fold of the shared rows, and that fold, unless the model would lack a class.

        The arguments begin with the shared rows. Every model is trained on all further rows.
        """
        for inner_fit, train, validation in self._inner_fits:
            if inner_fit.can_extend(y):
                rows = np.concatenate([train, np.arange(len(self.y), len(y))])
                arrays = x[rows], y[rows], groups[rows], select_weights(row_weights, rows)
                yield inner_fit.fit_model(clone(self.model), *arrays), validation

    @cached_property
    def calibrations(self) -> list[Calibration]:
        """The calibration of each target."""
        context: Context = self.model.estimator.context
        return fit_temperatures(self.model, self.x, self.y, self.groups, context, self.row_weights)

    def has_same_input(self, other: SharedFit) -> bool:
        """Return whether `other` has the same kind of estimator, and bit for bit the same rows."""
        pairs = zip(self._list_arrays(), other._list_arrays(), strict=True)
        has_same_type = type(self.model.estimator) is type(other.model.estimator)
        return has_same_type and all(np.array_equal(first, second) for first, second in pairs)

    def _list_arrays(self) -> list[np.ndarray]:
        arrays = (self.x, self.y, self.groups, np.empty(0) if self.row_weights is None else self.row_weights)
        return [array.view(f"u{array.itemsize}") for array in arrays]  # unlike NaN, its bits equal themselves

    @cached_property
    def _inner_fits(self) -> list[tuple[SharedFit, np.ndarray, np.ndarray]]:
        """For each inner split: the fit of its training rows, those rows, and its validation rows."""
        settings, inner_fits = [state[0] for state in self._states], []
        for train, validation in split_inner_folds(self.groups, self.y, self.model.estimator.context, self.row_weights):
            arrays = self.x[train], self.y[train], self.groups[train], select_weights(self.row_weights, train)
            inner_fits.append((SharedFit(self.model, *arrays, settings), train, validation))
        return inner_fits

    @cached_property
    def _states(self) -> list[Any]:
        states = []
        for column, settings in zip(self.y.T, self._settings, strict=True):
            rows = np.flatnonzero(~np.isnan(column))
            y = TargetCoder(self.model.task).fit(column, self.row_weights).encode_values(column[rows])
            x, weights = self.x if len(rows) == len(self.x) else self.x[rows], select_weights(self.row_weights, rows)
            states.append(clone(self.model.estimator).fit_shared(x, y, self.groups[rows], weights, settings))
        return states


def find_shared_fit(
    model: Any, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights
) -> SharedFit | None:
    """Return the fit of these shared rows, which an earlier fold of this job may have begun. None if `model` has none.

    The folds of a job have the same classifier.
    """
    if not isinstance(model, PerTarget) or not hasattr(model.estimator, "fit_shared"):
        return None
    shared_fit, memo = SharedFit(model, x, y, groups, row_weights), job_memo.get()
    if memo is None:
        return shared_fit
    if SharedFit not in memo or not shared_fit.has_same_input(memo[SharedFit]):
        memo[SharedFit] = shared_fit
    return memo[SharedFit]
