"""Scores from sufficient statistics: confusion matrices and sums of moments.

Those are additive over clips, so the score of a fold or a resample needs no second pass over the predictions. The
scoring functions work on the last axes, and broadcast over the others. An undefined score is NaN.
"""

import numpy as np

type Scores = dict[str, np.ndarray]


def count_confusions(
    y_true: np.ndarray,
    y_pred: np.ndarray,
    class_count: int,
    groups: np.ndarray,
    group_count: int,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Return confusion matrices of shape (group_count, true class, predicted class).

    `y_true` and `y_pred` hold each clip's class code, and `groups` the index of its group, such as its speaker. A clip
    counts as its entry of `weights`, by default 1.
    """
    flat_indices = (groups * class_count + y_true) * class_count + y_pred
    counts = np.bincount(flat_indices, weights, minlength=group_count * class_count**2)
    return counts.reshape(group_count, class_count, class_count).astype(float)


def compute_class_scores(confusions: np.ndarray) -> Scores:
    """Return recall, precision and F1 of `confusions`, weighted and unweighted, over the classes that occur."""
    true_positives = np.diagonal(confusions, axis1=-2, axis2=-1)
    true_counts, predicted_counts = confusions.sum(-1), confusions.sum(-2)
    by_class = {
        "recall": divide_safely(true_positives, true_counts, 0),
        "precision": divide_safely(true_positives, predicted_counts, 0),
        "f1": divide_safely(2 * true_positives, true_counts + predicted_counts, 0),
    }
    return {
        f"{weighting}_{name}": divide_safely((values * weights).sum(-1), weights.sum(-1))
        for weighting, weights in (("weighted", true_counts), ("unweighted", true_counts > 0))
        for name, values in by_class.items()
    }


def compute_binary_scores(confusions: np.ndarray) -> Scores:
    """Return accuracy, unweighted recall, and F1 of the positive class, for 2×2 `confusions`."""
    class_scores, true_positives = compute_class_scores(confusions), confusions[..., 1, 1]
    return {
        "accuracy": class_scores["weighted_recall"],
        "unweighted_recall": class_scores["unweighted_recall"],
        "f1": divide_safely(2 * true_positives, 2 * true_positives + confusions[..., 0, 1] + confusions[..., 1, 0]),
    }


def sum_moments(
    y_true: np.ndarray, y_pred: np.ndarray, groups: np.ndarray, group_count: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return the sums of 1, x, y, x², y², xy and |x − y| in each group, with shape (group_count, 7).

    x is `y_true` and y is `y_pred`. `groups` holds the index of each clip's group, and `weights` a factor on its terms.
    """
    terms = [np.ones_like(y_true), y_true, y_pred, y_true**2, y_pred**2, y_true * y_pred, np.abs(y_true - y_pred)]
    if weights is not None:
        terms = [term * weights for term in terms]
    return np.column_stack([np.bincount(groups, term, minlength=group_count) for term in terms])


def compute_regression_scores(moments: np.ndarray) -> Scores:
    """Return Lin's concordance correlation, Pearson's correlation, RMSE and MAE, from the output of `sum_moments`."""
    x, y, xx, yy, xy, absolute_error = np.moveaxis(divide_safely(moments[..., 1:], moments[..., :1]), -1, 0)
    x_variance, y_variance = _compute_variance(x, xx), _compute_variance(y, yy)
    covariance = np.where(x_variance * y_variance > 0, xy - x * y, 0)
    return {
        "ccc": np.where(x_variance > 0, divide_safely(2 * covariance, x_variance + y_variance + (x - y) ** 2), np.nan),
        "pearson": divide_safely(covariance, np.sqrt(x_variance * y_variance)),
        "rmse": np.sqrt(np.maximum(xx + yy - 2 * xy, 0)),
        "mae": absolute_error,
    }


def average_defined(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """Return the mean along `axis` of the `values` that are not NaN, or NaN if there are none."""
    return divide_safely(np.nansum(values, axis), (~np.isnan(values)).sum(axis))


def append_mean(values: np.ndarray) -> np.ndarray:
    """Append to the last axis the mean of its defined values."""
    return np.concatenate([values, average_defined(values)[..., None]], axis=-1)


def divide_safely(numerator: np.ndarray, denominator: np.ndarray, default: float = np.nan) -> np.ndarray:
    """Return `numerator / denominator`, or `default` where `denominator` is not positive."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(denominator > 0, numerator / denominator, default)


def _compute_variance(mean: np.ndarray, mean_square: np.ndarray) -> np.ndarray:
    """Return the variance, or 0 where it is only the rounding error of a constant."""
    variance = mean_square - mean**2
    return np.where(variance > 1e-13 * mean_square, variance, 0)
