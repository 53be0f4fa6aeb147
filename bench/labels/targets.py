"""The prediction target: the encoding of its labels for an estimator, and the scoring of its predictions.

Scores are computed from additive statistics: confusion matrices for classes, and sums of moments for ratings.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from benchcore import metrics
from benchcore.metrics import Scores

type TargetKind = Literal["single-label", "multi-label", "regression"]


@dataclass(frozen=True)
class Target:
    """The label `columns` of a corpus, and the sorted `classes` that each can have (none for ratings)."""

    columns: tuple[str, ...]
    classes: tuple[str, ...] = ()

    kind: ClassVar[TargetKind]
    primary_metric: ClassVar[str]  # the score by which cells are compared
    bounds: ClassVar[tuple[float, float]] = (0, 1)  # of that score
    has_fixed_chance: ClassVar[bool] = True  # every uninformative model has the same expected score

    def encode_labels(self, labels: pd.Series) -> np.ndarray:
        """Return `labels` as floats: indices into `classes`, or ratings. An empty label is NaN."""
        codes = pd.Index(self.classes).get_indexer(pd.Index(labels))
        return np.where(codes < 0, np.nan, codes)

    def encode_table(self, table: pd.DataFrame) -> np.ndarray:
        """Return the encoded `columns` of `table`, of shape (row_count, target_count)."""
        return np.column_stack([self.encode_labels(table[column]) for column in self.columns])

    def decode_labels(self, values: np.ndarray) -> np.ndarray:
        """Return the class names or ratings for the encoded `values`."""
        return np.array(self.classes, dtype=object)[values.astype(int)]

    def accumulate_statistics(self, predictions: pd.DataFrame, unit_indices: np.ndarray, unit_count: int) -> np.ndarray:
        """Return the statistics of one cell's `predictions`, of shape (unit_count, target_count, ...).

        `unit_indices` gives the speaker or fold of each row, from 0 to `unit_count` - 1.
        """
        target_indices = pd.Index(self.columns).get_indexer(pd.Index(predictions["target"]))
        y_true, y_pred = self.encode_labels(predictions["truth"]), self.encode_labels(predictions["predicted"])
        return self.accumulate_encoded(y_true, y_pred, target_indices, unit_indices, unit_count)

    def accumulate_encoded(
        self,
        y_true: np.ndarray,
        y_pred: np.ndarray,
        target_indices: np.ndarray,
        unit_indices: np.ndarray,
        unit_count: int,
    ) -> np.ndarray:
        """Like `accumulate_statistics`, for encoded labels. `target_indices` has the column of each."""
        target_count = len(self.columns)
        group_indices = unit_indices * target_count + target_indices
        statistics = self._sum_by_group(y_true, y_pred, group_indices, unit_count * target_count)
        return statistics.reshape(unit_count, target_count, *statistics.shape[1:])

    def compute_scores(self, statistics: np.ndarray) -> Scores:
        """Return each metric of `statistics`, as an array of shape (..., target_count)."""
        raise NotImplementedError

    def compute_overall_score(self, statistics: np.ndarray) -> np.ndarray:
        """Return the primary metric of `statistics`, averaged over targets."""
        return metrics.average_defined(self.compute_scores(statistics)[self.primary_metric])

    def compute_chance_statistics(self, statistics: np.ndarray, source_statistics: np.ndarray) -> np.ndarray:
        """Return the expected `statistics` if predictions are drawn from the true labels of `source_statistics`."""
        label_counts = source_statistics.sum(axis=-1)
        frequencies = metrics.divide_safely(label_counts, label_counts.sum(axis=-1, keepdims=True), 0)
        return statistics.sum(axis=-1, keepdims=True) * frequencies[..., None, :]

    def _sum_by_group(
        self, y_true: np.ndarray, y_pred: np.ndarray, group_indices: np.ndarray, group_count: int
    ) -> np.ndarray:
        class_count = len(self.classes)
        return metrics.count_confusions(y_true.astype(int), y_pred.astype(int), class_count, group_indices, group_count)


class SingleLabel(Target):
    """One column of classes."""

    kind = "single-label"
    primary_metric = "unweighted_recall"

    def compute_scores(self, statistics: np.ndarray) -> Scores:
        return metrics.compute_class_scores(statistics)


class MultiLabel(Target):
    """Several columns of binary labels."""

    kind = "multi-label"
    primary_metric = "f1"
    has_fixed_chance = False  # F1 depends on how often a model predicts the positive value

    def compute_scores(self, statistics: np.ndarray) -> Scores:
        return metrics.compute_binary_scores(statistics)


class Regression(Target):
    """One or more columns of ratings."""

    kind = "regression"
    primary_metric = "ccc"
    bounds = (-1, 1)

    def encode_labels(self, labels: pd.Series) -> np.ndarray:
        return labels.where(labels != "").to_numpy(float)

    def decode_labels(self, values: np.ndarray) -> np.ndarray:
        return values

    def compute_scores(self, statistics: np.ndarray) -> Scores:
        return metrics.compute_regression_scores(statistics)

    def compute_chance_statistics(self, statistics: np.ndarray, source_statistics: np.ndarray) -> np.ndarray:
        count, true_sum, _, true_square_sum, *_ = np.moveaxis(statistics, -1, 0)
        source_means = metrics.divide_safely(source_statistics, source_statistics[..., :1], 0)
        _, mean, _, mean_square, *_ = np.moveaxis(source_means, -1, 0)
        moments = [count, true_sum, count * mean, true_square_sum, count * mean_square, true_sum * mean]
        absolute_error_sum = np.full_like(count, np.nan)  # moments do not determine it
        return np.stack([*moments, absolute_error_sum], axis=-1)

    def _sum_by_group(
        self, y_true: np.ndarray, y_pred: np.ndarray, group_indices: np.ndarray, group_count: int
    ) -> np.ndarray:
        return metrics.sum_moments(y_true, y_pred, group_indices, group_count)


TARGETS = {cls.kind: cls for cls in (SingleLabel, MultiLabel, Regression)}
