"""The part of a fit that does not depend on the labels, which the refits of a permutation test share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property

import numpy as np

from benchcore.frames import Inputs
from classifiers.constants import INNER_FOLDS
from classifiers.fitting.scaling import Scaler
from classifiers.fitting.weighting import RowWeights, select_weights

MAX_REUSED_SPLITS = 2 * (INNER_FOLDS + 1)  # those of two fits

_reused: ContextVar[tuple[Inputs, dict[tuple, ScaledSplit]] | None] = ContextVar("splits", default=None)


class ScaledSplit:
    """The `train` and `validation` rows of `x`, standardised by the training rows."""

    def __init__(
        self,
        x: np.ndarray,
        train: np.ndarray,
        validation: np.ndarray,
        block_widths: tuple[int, ...],
        row_weights: RowWeights,
    ) -> None:
        x_train = x if len(train) == len(x) else x[train]
        self.scaler = Scaler(block_widths).fit(x_train, row_weights=select_weights(row_weights, train))
        self.x_train, self.x_validation = self.scaler.transform(x_train), self.scaler.transform(x[validation])

    @cached_property
    def gram(self) -> np.ndarray:
        """The inner products of the training rows."""
        return self.x_train @ self.x_train.T

    @cached_property
    def validation_gram(self) -> np.ndarray:
        """The inner products (validation rows, training rows)."""
        return self.x_validation @ self.x_train.T


@contextmanager
def reuse_splits() -> Iterator[Callable[[Inputs], object]]:
    """Yield a function that registers an input. Fits on it then share their splits, so their row weights must agree."""
    with _reused.set(None):
        yield lambda x: _reused.set((x, {}))


def scale_split(
    x: np.ndarray, train: np.ndarray, validation: np.ndarray, block_widths: tuple[int, ...], row_weights: RowWeights
) -> ScaledSplit:
    """Return the split of `x` into the ascending rows `train` and `validation`. A reused one is read-only."""
    reused = _reused.get()
    if reused is None or reused[0] is not x:
        return ScaledSplit(x, train, validation, block_widths, row_weights)
    splits, key = reused[1], (train.tobytes(), validation.tobytes(), block_widths)
    split = splits.pop(key) if key in splits else ScaledSplit(x, train, validation, block_widths, row_weights)
    splits[key] = split
    split.x_train.flags.writeable = split.x_validation.flags.writeable = False
    if len(splits) > MAX_REUSED_SPLITS:
        del splits[next(iter(splits))]  # the least recently used
    return split
