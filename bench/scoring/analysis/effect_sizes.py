"""How far each feature alone separates each class from the others, or follows each rating."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from bench.labels.targets import MultiLabel, Regression, Target
from bench.scoring.weighting import compute_row_weights, make_speaker_sample
from benchcore.metrics import divide_safely

EFFECT_SIZE_COLUMNS = ["features", "feature", "feature_group", "target", "class", "effect_size", "low", "high"]
CHUNK_COLUMNS = 256  # bounds the memory of the sums by speaker
DECIMAL_COUNT = 4
MIN_VARIANCE_FRACTION = 1e-10  # of the sum of squares; less is a constant's rounding error


def tabulate_effect_sizes(
    x: np.ndarray, columns: pd.DataFrame, y: np.ndarray, speakers: np.ndarray, target: Target
) -> pd.DataFrame:
    """Return the rows of `columns`, which describe those of `x`, for each class or rating, with the effect size.

    That is Cohen's d of a class against the other clips, or Pearson's r with a rating. Its interval is from the
    jackknife over `speakers`. A missing value is left out, and a constant feature has no effect size.
    """
    is_rating, tables = isinstance(target, Regression), []
    for target_name, class_name, rows, values in _iterate_contrasts(y, target):
        labels, zeros = np.unique(values, return_inverse=True)[1], np.zeros(len(rows), int)
        row_weights = compute_row_weights(zeros, labels, target)
        sample = make_speaker_sample(row_weights, speakers[rows], zeros, labels, overlap_factor=1)
        compute_effect = _compute_correlation if is_rating else _compute_cohens_d
        chunks = (x[rows, start : start + CHUNK_COLUMNS] for start in range(0, x.shape[1], CHUNK_COLUMNS))
        effects = np.hstack([_jackknife_effects(chunk, values, speakers[rows], compute_effect) for chunk in chunks])
        margins = sample.compute_margin((effects[0] - effects[1:]).T)
        limit = 1 if is_rating else np.inf
        estimates = {"effect_size": effects[0], "low": effects[0] - margins, "high": effects[0] + margins}
        table = columns.assign(target=target_name, **{"class": class_name})
        tables.append(table.join(pd.DataFrame(estimates).clip(-limit, limit).round(DECIMAL_COUNT)))
    return pd.concat(tables)


def _iterate_contrasts(y: np.ndarray, target: Target) -> Iterator[tuple[str, str, np.ndarray, np.ndarray]]:
    """Yield a target, a class or "", the rated rows, and their centred ratings or the indicator of the class."""
    for name, column in zip(target.columns, y.T, strict=True):
        rows = np.flatnonzero(~np.isnan(column))
        if isinstance(target, Regression):
            yield name, "", rows, column[rows] - column[rows].mean()
        for code, class_name in enumerate(target.classes):
            if code or not isinstance(target, MultiLabel):  # the negative value mirrors the positive one
                yield name, class_name, rows, (column[rows] == code).astype(float)


def _jackknife_effects(
    x: np.ndarray, values: np.ndarray, speakers: np.ndarray, compute_effect: Callable[..., np.ndarray]
) -> np.ndarray:
    """Return (1 + speakers, columns): the effect of `values` on `x` over all rows, and then without each speaker."""
    from scipy.sparse import csr_array

    is_present = np.isfinite(x)
    x = np.where(is_present, x, 0).astype(float)
    x = (x - divide_safely(x.sum(axis=0), is_present.sum(axis=0), 0)) * is_present
    indices = speakers, np.arange(len(x))
    plain, weighted, squared = (csr_array((values**power, indices)) for power in range(3))
    sums = np.array(
        [plain @ is_present, plain @ x, plain @ x**2, weighted @ is_present, squared @ is_present, weighted @ x]
    )
    totals = sums.sum(axis=1, keepdims=True)
    count, x_sum, x_squares, value_sum, value_squares, products = np.hstack([totals, totals - sums])
    x_variation, value_variation, covariation = (
        x_squares - divide_safely(x_sum**2, count),
        value_squares - divide_safely(value_sum**2, count),
        products - divide_safely(x_sum * value_sum, count),
    )
    x_variation[x_variation <= MIN_VARIANCE_FRACTION * totals[2]] = np.nan
    return compute_effect(count, x_variation, value_variation, covariation)


def _compute_correlation(
    _count: np.ndarray, x_variation: np.ndarray, value_variation: np.ndarray, covariation: np.ndarray
) -> np.ndarray:
    return divide_safely(covariation, np.sqrt((x_variation * value_variation).clip(min=0)))


def _compute_cohens_d(
    count: np.ndarray, x_variation: np.ndarray, value_variation: np.ndarray, covariation: np.ndarray
) -> np.ndarray:
    """The slope on a class indicator is the difference of the means, and its residual variance the pooled one."""
    differences = divide_safely(covariation, value_variation)
    pooled_variances = divide_safely(x_variation - differences * covariation, count - 2)
    return divide_safely(differences, np.sqrt(pooled_variances.clip(min=0)))
