"""Training weights: `row_weights` make the groups of --aggregate count equally, and class weights the classes.

`row_weights` is None without --aggregate. scikit-learn's `sample_weight` is the product of both kinds.
"""

from annotationlib import Format
from collections.abc import Callable
from functools import lru_cache
from inspect import signature
from typing import Any

import numpy as np

from benchcore.context import Task
from benchcore.frames import Inputs

type RowWeights = np.ndarray | None


def compute_group_weights(groups: np.ndarray) -> np.ndarray:
    """Return a weight for each row, such that the weights of each of `groups` sum to the median row count.

    Groups of equal size thus get a weight of 1, and one very large group does not change the regularisation.
    """
    _, codes, counts = np.unique(groups, return_inverse=True, return_counts=True)
    return (np.quantile(counts, 0.5, method="lower") / counts)[codes]


def select_weights(row_weights: RowWeights, rows: np.ndarray | slice) -> RowWeights:
    return None if row_weights is None else row_weights[rows]


def compute_class_weights(y: np.ndarray, row_weights: RowWeights = None) -> np.ndarray:
    """Return scikit-learn's "balanced" weight of each row, without its checks, which cost as much as a small fit."""
    codes = np.unique(y, return_inverse=True)[1]
    weights = np.ones(len(y)) if row_weights is None else row_weights
    class_totals = np.bincount(codes, weights)
    return weights * (weights.sum() / (len(class_totals) * class_totals))[codes]


def compute_sample_weights(y: np.ndarray, task: Task, row_weights: RowWeights) -> np.ndarray:
    """Return `row_weights`, by default 1, and for classification rescaled so that the classes of `y` count equally."""
    if task == "classification":
        return compute_class_weights(y, row_weights)
    return np.ones(len(y)) if row_weights is None else row_weights


def has_fit_parameter(estimator: Any, name: str) -> bool:
    """Like scikit-learn's function, which takes as long as a small fit to inspect the signature again."""
    return name in _list_parameters(getattr(estimator.fit, "__func__", estimator.fit))


@lru_cache
def _list_parameters(function: Callable) -> tuple[str, ...]:
    return tuple(signature(function, annotation_format=Format.FORWARDREF).parameters)


def accepts_weights(estimator: Any) -> bool:
    """Return whether `fit` of the `estimator` of one target takes either kind of weights."""
    return has_fit_parameter(estimator, "row_weights") or has_fit_parameter(estimator, "sample_weight")


def resample_rows(row_weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return row indices in which each row occurs in proportion to its weight, by systematic resampling.

    The rows of each speaker in `groups` are adjacent in the cumulative sum, so rounding favours no speaker.
    """
    order = np.lexsort((row_weights, groups))
    cumulative_counts = np.floor(row_weights[order].cumsum() + 0.5).astype(int)
    return np.sort(np.repeat(order, np.diff(cumulative_counts, prepend=0)))


def fit_weighted(
    model: Any, x: Inputs, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights, **options: Any
) -> Any:
    """Fit and return a `model` of all targets, or an encoder. One whose `fit` lacks `row_weights` gets resampled rows.

    `options` are further arrays with an entry for each row.
    """
    if row_weights is None:
        model.fit(x, y, groups, **options)
    elif has_fit_parameter(model, "row_weights"):
        model.fit(x, y, groups, row_weights=row_weights, **options)
    else:
        rows = resample_rows(row_weights, groups)
        model.fit(x[rows], y[rows], groups[rows], **{name: values[rows] for name, values in options.items()})
        model.fit_info_ = [fit_info | {"resampled": True} for fit_info in model.fit_info_]
    return model
