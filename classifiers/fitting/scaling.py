"""Standardisation that is robust to missing values and nearly constant columns."""

from collections.abc import Iterable
from itertools import repeat
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from classifiers.constants import SCALING_LIMIT

CHUNK_ROWS = 128


class Scaler(TransformerMixin, BaseEstimator):
    """Zero mean and unit deviation, limited to ±`SCALING_LIMIT`. A missing value becomes the training mean.

    With several `block_widths`, the blocks of columns are then weighted to count equally. This replaces SimpleImputer
    and StandardScaler, whose input checks take longer than fitting a small SVM.
    """

    def __init__(self, block_widths: tuple[int, ...] = ()) -> None:
        self.block_widths = block_widths

    def fit(self, x: np.ndarray, y: object = None, row_weights: np.ndarray | None = None) -> Self:
        slices = [slice(start, start + CHUNK_ROWS) for start in range(0, len(x), CHUNK_ROWS)]
        chunk_weights = None if row_weights is None else (row_weights[rows] for rows in slices)
        return self.fit_chunks((x[rows] for rows in slices), chunk_weights)

    def fit_chunks(self, chunks: Iterable[np.ndarray], chunk_weights: Iterable[np.ndarray] | None = None) -> Self:
        """Fit on `chunks` of shape (rows, columns), which need not be in memory together.

        `chunk_weights` has for each chunk the weight of each of its rows.
        """
        origin, sums = None, np.zeros((3, 1))
        weights_by_chunk: Iterable[np.ndarray | None] = repeat(None) if chunk_weights is None else chunk_weights
        for chunk, weights in zip(chunks, weights_by_chunk, strict=False):
            if origin is None:
                # Sums around a typical value keep their precision when the mean is much larger than the deviation.
                origin = np.nan_to_num(chunk[0].astype(float))
            offsets = chunk - origin
            is_missing = np.isnan(offsets)
            offsets[is_missing] = 0
            sums = sums + _sum_powers(offsets, is_missing, weights)
        first_moment, second_moment = sums[1:] / np.where(sums[0] > 0, sums[0], 1)
        mean = origin + first_moment
        deviation = np.sqrt(np.maximum(second_moment - first_moment**2, 0))
        has_variance = deviation > 1e-6 * np.abs(mean) + 1e-30
        self.mean_ = mean.astype(np.float32)
        self.inverse_scale_ = np.divide(1, deviation, out=np.zeros_like(mean), where=has_variance).astype(np.float32)
        return self

    def transform(self, x: np.ndarray) -> np.ndarray:
        """Return a standardised float32 copy of `x`."""
        scaled = np.subtract(x, self.mean_, dtype=np.float32)
        with np.errstate(over="ignore"):
            scaled *= self.inverse_scale_
        scaled[np.isnan(scaled)] = 0
        scaled.clip(-SCALING_LIMIT, SCALING_LIMIT, out=scaled)
        if len(self.block_widths) > 1:
            scaled *= np.sqrt(compute_block_weights(self.block_widths))
        return scaled


def _sum_powers(values: np.ndarray, is_missing: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return (3, columns): the weighted sums of the powers 0 to 2 of `values`, which are 0 where `is_missing`."""
    if weights is None:
        return np.stack([len(values) - is_missing.sum(0), values.sum(0), np.einsum("ij,ij->j", values, values)])
    return np.stack([weights @ ~is_missing, weights @ values, weights @ values**2])


def compute_block_weights(block_widths: tuple[int, ...]) -> np.ndarray:
    """Return a weight for each column, 1 on average, such that the blocks of `block_widths` have equal sums."""
    widths = np.array(block_widths)
    return np.repeat(widths.mean() / widths, widths).astype(np.float32)
