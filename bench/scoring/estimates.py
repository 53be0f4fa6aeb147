"""The cells' pooled scores, with their intervals and their paired comparisons."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bench.labels.targets import Target
from bench.scoring.jackknife import SpeakerSample, compute_overlap_factor, compute_seed_deviations
from bench.scoring.paired_tests import adjust_p_values, adjust_pair_p_values, compute_pair_p_values
from bench.scoring.record import FoldRecord
from bench.scoring.refits import RefitScores, compute_refit_deviations, pool_deviations
from bench.scoring.weighting import compute_row_weights, make_speaker_sample
from benchcore.metrics import append_mean, average_defined

MAX_UNIT_COUNT = 1000  # further speakers are pooled into this many blocks, which are just as independent
MIN_BIAS = 0.005  # a smaller drop of the chance level is sampling noise in the speakers' labels


@dataclass
class Estimates:
    """Arrays of the primary metric have a last axis with an entry for each target, then one for their mean.

    If the rows have a `seed` column, a score is the mean of the seeds' scores.
    """

    target: Target
    predictions: Sequence[pd.DataFrame]  # of each cell, for the same rows in the same order
    folds: Sequence[FoldRecord]
    averages_folds: bool  # each fold is scored on its own, not pooled with the others
    refit_scores: Sequence[RefitScores] = ()  # of each cell, if its folds test other corpora than they train on

    def accumulate_statistics(self, units: np.ndarray) -> np.ndarray:
        """Return (cells, units, targets, ...): each cell's predictions summed by `units`, a code for each row."""
        return np.array([self.target.accumulate_statistics(rows, units, units.max() + 1) for rows in self.predictions])

    @cached_property
    def metrics(self) -> dict[str, np.ndarray]:
        """Every score by name, as (cells, targets + 1)."""
        by_stratum = self.target.compute_scores(self._speaker_statistics.sum(axis=1))
        return {name: append_mean(average_defined(values, axis=1)) for name, values in by_stratum.items()}

    @property
    def scores(self) -> np.ndarray:
        return self.metrics[self.target.primary_metric]

    @cached_property
    def seed_scores(self) -> np.ndarray:
        """(cells, targets + 1, seeds), in the order of the seeds' values."""
        if self.seed_count == 1:
            return self.scores[..., None]
        by_stratum = self._compute_primary_scores(self._speaker_statistics.sum(axis=1))
        return self.average_by_seed(np.moveaxis(by_stratum, 1, -1))

    @cached_property
    def seed_deviations(self) -> np.ndarray:
        """`seed_scores` minus their mean."""
        return compute_seed_deviations(self.seed_scores)

    @cached_property
    def refit_deviations(self) -> np.ndarray | None:
        return compute_refit_deviations(self.refit_scores, self.predictions[0]["fold"].unique())

    @cached_property
    def model_deviations(self) -> np.ndarray:
        """`seed_deviations`, pooled with those of any refits. Intervals and tests add this variance."""
        if self.refit_deviations is None:
            return self.seed_deviations
        return pool_deviations([self.seed_deviations, self.refit_deviations])

    def average_by_seed(self, scores: np.ndarray) -> np.ndarray:
        """Return the means (..., seeds) of `scores`, which are (..., strata)."""
        return average_defined(scores.reshape(*scores.shape[:-1], self.seed_count, -1))

    @cached_property
    def fold_scores(self) -> np.ndarray:
        """(cells, folds of all seeds, targets + 1). The mean is undefined if some target is undefined in every fold."""
        scores = self._compute_primary_scores(self._fold_statistics)
        scores[np.isnan(scores).all(axis=1).any(axis=-1), :, -1] = np.nan
        return scores

    @cached_property
    def nominal_chance(self) -> np.ndarray:
        """The expected score of guessing each label as often as it occurs."""
        totals = self._speaker_statistics[0].sum(axis=0)
        by_stratum = self._compute_primary_scores(self.target.compute_chance_statistics(totals, totals))
        return average_defined(by_stratum, axis=0)

    @cached_property
    def chance(self) -> np.ndarray:
        """The expected score of guessing each label as often as it occurs in the other folds.

        Holding out a speaker makes their labels rarer in training, which lowers a pooled score.
        """
        if not self._pools_folds:
            return self.nominal_chance
        tested = np.array(np.split(self._fold_statistics[0], self.seed_count))
        by_fold = self.target.compute_chance_statistics(tested, tested.sum(axis=1, keepdims=True) - tested)
        return self._compute_primary_scores(by_fold.sum(axis=(0, 1)))

    @property
    def is_biased(self) -> np.ndarray:
        return self.nominal_chance - self.chance >= MIN_BIAS

    @cached_property
    def samples(self) -> list[SpeakerSample]:
        """The speakers' weights in each target's score, and then in the overall one."""
        weights, targets = self.compute_weights(np.ones(len(self.units), bool)), self.target_indices
        weights_by_target = [weights * (targets == index) for index in range(len(self.target.columns))]
        return [self.make_sample(row_weights) for row_weights in (*weights_by_target, weights)]

    def compute_weights(self, mask: np.ndarray) -> np.ndarray:
        """Return each row's weight in the overall score of the rows in `mask`."""
        groups, weights = self.strata * len(self.target.columns) + self.target_indices, np.zeros(len(mask))
        weights[mask] = compute_row_weights(groups[mask], self.label_codes[mask], self.target)
        return weights

    def make_sample(self, row_weights: np.ndarray) -> SpeakerSample:
        """Return the speakers' weights in a score. A label counts once, however many seeds have predicted it."""
        first_rows, label_indices = self._distinct_rows
        units, targets, labels = (codes[first_rows] for codes in (self.units, self.target_indices, self.label_codes))
        return make_speaker_sample(np.bincount(label_indices, row_weights), units, targets, labels, self.overlap_factor)

    @cached_property
    def overlap_factor(self) -> float:
        test_counts = np.array([fold.test_groups or fold.test for fold in self.folds])
        train_counts = np.array([fold.train_groups or fold.train for fold in self.folds])
        # `folds` are those of one seed. Under a holdout, further seeds test further clips.
        tested_ratio = len(self._distinct_rows[0]) / np.bincount(self.seed_indices).min()
        return compute_overlap_factor(test_counts * tested_ratio, train_counts)

    def compute_intervals(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and the upper 95% bound of each score, or NaN where the speakers cannot support them."""
        lowest, highest = self.target.bounds
        low, high = np.empty((2, *self.scores.shape))
        for index, sample in enumerate(self.samples):
            scores, residuals = self.scores[:, index], self._residuals[..., index]
            low[:, index], high[:, index] = sample.compute_interval(
                scores, residuals, self.target.bounds, self.model_deviations[:, index]
            )
        return low.clip(lowest, highest), (high + self._label_bias_limits).clip(self._chance_floor, highest)

    def compute_difference_intervals(self, reference: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the 95% bounds of each cell's overall score minus that of the cell `reference`."""
        scores, bias_limits, residuals = self.scores[:, -1], self._bias_limits[:, -1], self._residuals[..., -1]
        differences = scores - scores[reference]
        seed_differences = self.model_deviations[:, -1] - self.model_deviations[reference, -1]
        margins = self.samples[-1].compute_margin(residuals - residuals[reference], seed_differences)
        span = np.ptp(self.target.bounds)
        low, high = differences - bias_limits[reference] - margins, differences + bias_limits + margins
        return low.clip(-span, span), high.clip(-span, span)

    def compute_p_values(self, reference: int, is_planned: bool) -> np.ndarray:
        """Return each cell's corrected p-value against `reference`, which `is_planned` or else is the best cell."""
        p_values, residuals = self._pair_p_values[reference], self._residuals[..., -1]
        return adjust_p_values(
            p_values, residuals, self.samples[-1], reference, is_planned, self.model_deviations[:, -1]
        )

    def compute_planned_p_values(self, pairs: Sequence[tuple[int, int]]) -> np.ndarray:
        """Return the p-value of each of `pairs` of cells, corrected for those pairs alone."""
        sample, p_values = self.samples[-1], np.array([self._pair_p_values[pair] for pair in pairs])
        vectors = sample.standardize_residuals(self._residuals[..., -1], self.model_deviations[:, -1])
        return adjust_pair_p_values(p_values, pairs, vectors, sample.speaker_count)

    @cached_property
    def _pair_p_values(self) -> np.ndarray:
        scores, bias_limits, residuals = self.scores[:, -1], self._bias_limits[:, -1], self._residuals[..., -1]
        return compute_pair_p_values(scores, bias_limits, residuals, self.samples[-1], self.model_deviations[:, -1])

    @cached_property
    def _bias_limits(self) -> np.ndarray:
        """The largest downward bias of each score that holding out speakers can cause."""
        return np.maximum(self._label_bias_limits, self._chance_floor - self.scores)

    @cached_property
    def _label_bias_limits(self) -> np.ndarray:
        """A model that predicts the training mean has twice the bias of random guessing."""
        return np.where(self.is_biased, 2 * (self.nominal_chance - self.chance), 0)

    @cached_property
    def _chance_floor(self) -> np.ndarray:
        """The level below which a pooled score is no evidence, or the lowest score where there is none.

        A pattern that cancels over the corpus has the opposite sign in each fold's training and test side. That can
        put an uninformative model below chance in every fold, with hardly any variance.
        """
        has_floor = self.is_biased | (self._pools_folds and self.target.has_fixed_chance)
        return np.where(has_floor, self.nominal_chance, self.target.bounds[0])

    @property
    def _pools_folds(self) -> bool:
        return len(self.folds) > 1 and not self.averages_folds

    @cached_property
    def _residuals(self) -> np.ndarray:
        """(cells, speakers, targets + 1): each score minus the score without one speaker."""
        without_speaker = []
        for statistics in self._speaker_statistics:
            by_stratum = self.target.compute_scores(statistics.sum(axis=0) - statistics)[self.target.primary_metric]
            without_speaker.append(append_mean(average_defined(by_stratum, axis=1)))
        return self.scores[:, None] - np.array(without_speaker)

    @cached_property
    def _speaker_statistics(self) -> np.ndarray:
        """(cells, speakers, strata, targets, ...). A score is the mean over the strata, of which most runs have one."""
        unit_count, stratum_count = self.units.max() + 1, self.strata.max() + 1
        groups, group_count = self.units * stratum_count + self.strata, unit_count * stratum_count
        by_cell = [self.target.accumulate_statistics(rows, groups, group_count) for rows in self.predictions]
        statistics = np.array(by_cell)
        return statistics.reshape(len(statistics), unit_count, stratum_count, *statistics.shape[2:])

    @cached_property
    def _fold_statistics(self) -> np.ndarray:
        return self.accumulate_statistics(self._nest_in_seeds(self.predictions[0]["fold"].factorize()[0]))

    @cached_property
    def units(self) -> np.ndarray:
        """The index of each row's speaker."""
        return self.predictions[0]["speaker"].factorize(sort=True)[0] % MAX_UNIT_COUNT

    @cached_property
    def target_indices(self) -> np.ndarray:
        return pd.Index(self.target.columns).get_indexer(pd.Index(self.predictions[0]["target"]))

    @cached_property
    def label_codes(self) -> np.ndarray:
        """The rank of each row's true label among the distinct ones."""
        return np.unique(self.target.encode_labels(self.predictions[0]["truth"]), return_inverse=True)[1]

    @cached_property
    def seed_indices(self) -> np.ndarray:
        rows = self.predictions[0]
        return rows["seed"].factorize(sort=True)[0] if "seed" in rows else np.zeros(len(rows), int)

    @cached_property
    def seed_count(self) -> int:
        return int(self.seed_indices.max()) + 1

    @cached_property
    def strata(self) -> np.ndarray:
        """The index of each row's seed, or with `averages_folds` of its seed and fold."""
        if not self.averages_folds:
            return self.seed_indices
        return self._nest_in_seeds(self.predictions[0]["fold"].factorize()[0])

    @cached_property
    def _distinct_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """The first of each set of rows that differ only in their seed, and each row's index among those sets."""
        keys = np.arange(len(self.units))
        if self.seed_count > 1:
            names = ["id", "target", "fold"] if self.averages_folds else ["id", "target"]
            keys = self.predictions[0].groupby(names).ngroup().to_numpy()
        return np.unique(keys, return_index=True, return_inverse=True)[1:]

    def _nest_in_seeds(self, fold_indices: np.ndarray) -> np.ndarray:
        return self.seed_indices * (fold_indices.max() + 1) + fold_indices

    def _compute_primary_scores(self, statistics: np.ndarray) -> np.ndarray:
        return append_mean(self.target.compute_scores(statistics)[self.target.primary_metric])
