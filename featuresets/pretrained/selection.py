"""Selection of a pretrained model's layers on held-out training speakers."""

from itertools import combinations
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from benchcore.context import Context
from classifiers.estimators.ridge import TunedRidge
from classifiers.fitting.per_target import PerTarget
from classifiers.fitting.tuning import compute_mean_score, split_inner_folds

# With steady tuning, another range must beat the default by this over the root of the row count: 1.6 standard errors
# of an accuracy.
STEADY_MARGIN = 0.8


class LayerSelection(BaseEstimator):
    """Scores each range of whole quarters of `layer_count` layers with ridge regression, and keeps the best."""

    def __init__(self, layer_count: int, context: Context) -> None:
        self.layer_count = layer_count
        self.context = context

    def fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Self:
        """`x` has the columns of each layer in turn, `y` is (rows, targets), and `groups` has the speakers."""
        task, layer_width = self.context.task, x.shape[1] // self.layer_count
        boundaries = sorted({self.layer_count * quarter // 4 for quarter in range(5)})
        default_range = (self.layer_count // 4, self.layer_count)
        # The first range is selected if no speaker can be held out.
        layer_ranges = sorted(combinations(boundaries, 2), key=lambda layer_range: layer_range != default_range)
        splits = split_inner_folds(groups, y, self.context)
        scores = np.zeros(len(layer_ranges))
        alpha = 1.0 if self.context.steady_tuning else 0.1
        for train, validation in splits:
            for index, (start, stop) in enumerate(layer_ranges):
                columns = slice(start * layer_width, stop * layer_width)
                model = PerTarget(TunedRidge((alpha,), Context(task)), task)
                model.fit(x[train, columns], y[train], groups[train])
                scores[index] += compute_mean_score(y[validation], model.predict(x[validation, columns]), task)
        if self.context.steady_tuning:
            scores[0] += len(splits) * STEADY_MARGIN / np.sqrt(len(x))
        start, stop = layer_ranges[scores.argmax()]
        self.columns_ = np.arange(start * layer_width, stop * layer_width)
        self.fit_info_ = [{"layers": f"{start + 1}-{stop}", "tuned": bool(splits)}]
        return self

    def transform(self, x: np.ndarray) -> np.ndarray:
        """Return the columns of the selected layers."""
        return x.take(self.columns_, axis=1)
