"""The weighted loss of Balakrishnan and Rege, for classification and regression."""

import numpy as np
from torch import Tensor
from torch.nn.functional import cross_entropy

from benchcore.context import Task
from classifiers.fitting.weighting import RowWeights, select_weights


def compute_balancing_weights(codes: np.ndarray, row_weights: RowWeights = None) -> np.ndarray:
    """Return m/n for the class `codes` of shape (clip_count, target_count), and 0 where a code is NaN.

    n counts the clips with that value of that target, and m is the largest such count of any target. A clip counts as
    its entry of `row_weights`, by default 1.
    """
    counts = np.zeros(codes.shape)
    for column, column_counts in zip(codes.T, counts.T, strict=True):
        is_rated = ~np.isnan(column)
        values = column[is_rated].astype(int)
        column_counts[is_rated] = np.bincount(values, select_weights(row_weights, is_rated))[values]
    return np.divide(counts.max(), counts, out=np.zeros(codes.shape), where=counts > 0)


def anneal_weights(weights: np.ndarray, factor: float, epoch: int) -> np.ndarray:
    """Return `weights` with their excess over 1 multiplied by `factor ** epoch`. A weight of 0 stays 0.

    Scaling the whole weights would only scale the loss.
    """
    return np.where(weights > 0, 1 + (weights - 1) * factor**epoch, 0).astype(np.float32)


def compute_weighted_loss(outputs: Tensor, y: Tensor, weights: Tensor, task: Task) -> Tensor:
    """Return the weighted mean of the cross-entropy or, for the regression `task`, of the squared error.

    `outputs` has shape (clip_count, target_count, output_count). `y` and `weights` lack the last axis.
    """
    if task == "classification":
        losses = cross_entropy(outputs.transpose(1, 2), y.long(), reduction="none")
    else:
        losses = (outputs[..., 0] - y).square()
    return (losses * weights).sum() / weights.sum().clamp(min=1)
