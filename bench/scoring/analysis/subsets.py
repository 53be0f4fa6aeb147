"""The overall score of some of a run's rows, or of other predictions for them, with its jackknife over speakers."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bench.scoring.estimates import Estimates
from bench.scoring.jackknife import SpeakerSample, compute_seed_deviations
from benchcore.metrics import average_defined


class SubsetScores(NamedTuple):
    """Each array has an entry for each set of predictions, such as each cell."""

    scores: np.ndarray
    residuals: np.ndarray  # (sets, speakers of the run); 0 for a speaker outside the subset
    seed_deviations: np.ndarray  # (sets, seeds)
    sample: SpeakerSample


class SubsetScorer:
    """Scores any subset of the rows of `estimates`, whose labels it encodes once."""

    def __init__(self, estimates: Estimates) -> None:
        self.estimates = estimates
        self.y_true = estimates.target.encode_labels(estimates.predictions[0]["truth"])

    @cached_property
    def y_pred_by_cell(self) -> list[np.ndarray]:
        return [self.estimates.target.encode_labels(rows["predicted"]) for rows in self.estimates.predictions]

    def score_cells(self, mask: np.ndarray) -> SubsetScores:
        """Return each cell's score on the rows in `mask`."""
        return self.score_predictions(self.y_pred_by_cell, mask)

    def score_predictions(self, y_preds: Iterable[np.ndarray], mask: np.ndarray) -> SubsetScores:
        """Score each of `y_preds` on the rows in `mask`. One of shape (repeats, rows) has its repeats pooled."""
        estimates, scores, scores_by_seed = self.estimates, [], []
        for y_pred in y_preds:
            by_unit = self._accumulate_statistics(y_pred, mask, estimates.units)
            total = by_unit.sum(axis=0, keepdims=True)
            by_stratum = estimates.target.compute_overall_score(np.concatenate([total, total - by_unit]))
            scores.append(average_defined(by_stratum))
            scores_by_seed.append(estimates.average_by_seed(by_stratum[0]))
        totals, without_unit = np.split(np.array(scores), [1], axis=1)
        sample = estimates.make_sample(estimates.compute_weights(mask))
        return SubsetScores(
            totals[:, 0], totals - without_unit, compute_seed_deviations(np.array(scores_by_seed)), sample
        )

    def score_groups(self, group_indices: np.ndarray) -> np.ndarray:
        """Return (cells, groups): the scores alone, for any number of groups. Each row has one of `group_indices`."""
        mask = np.ones(len(group_indices), bool)
        by_cell = (self._accumulate_statistics(y_pred, mask, group_indices) for y_pred in self.y_pred_by_cell)
        return np.array([average_defined(self.estimates.target.compute_overall_score(values)) for values in by_cell])

    def _accumulate_statistics(self, y_pred: np.ndarray, mask: np.ndarray, group_indices: np.ndarray) -> np.ndarray:
        """Return (groups, strata, targets, ...)."""
        estimates = self.estimates
        group_count, stratum_count = group_indices.max() + 1, estimates.strata.max() + 1
        columns = self.y_true, y_pred, estimates.target_indices, group_indices * stratum_count + estimates.strata
        y_true, y_pred, targets, indices = (values[..., mask].ravel() for values in np.broadcast_arrays(*columns))
        statistics = estimates.target.accumulate_encoded(y_true, y_pred, targets, indices, group_count * stratum_count)
        return statistics.reshape(group_count, stratum_count, *statistics.shape[1:])
