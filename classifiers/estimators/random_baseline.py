"""The chance baseline."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from benchcore.context import Context


class RandomBaseline(BaseEstimator):
    """Draws uniformly from the training classes, or from the training values, with the seed of `context`."""

    def __init__(self, context: Context) -> None:
        self.context = context

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        self.population_ = np.unique(y) if self.context.task == "classification" else y
        # Without the labels in the seed, every target of a clip would get the same draw.
        self.seed_ = [self.context.seed, *np.flatnonzero(y > y.min())[:64].tolist()]
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return np.random.default_rng(self.seed_).choice(self.population_, len(x))
