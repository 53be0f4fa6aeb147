"""Sensitivity, specificity and ROC AUC of one class against the others, with their intervals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bench.scoring.estimates import Estimates
from bench.scoring.jackknife import compute_seed_deviations
from bench.scoring.weighting import compute_row_weights
from benchcore.metrics import append_mean, average_defined, divide_safely

SCREENING_METRICS = ("sensitivity", "specificity", "roc_auc")
CHANCE_AUC = 0.5


class BinaryRows(NamedTuple):
    """One cell's predictions for one target."""

    is_positive: np.ndarray
    is_predicted_positive: np.ndarray
    probabilities: np.ndarray  # of the positive class
    units: np.ndarray  # the index of each row's speaker
    unit_count: int


# The numerator and the denominator of a metric: over all rows, and then without each unit.
type Counts = tuple[np.ndarray, np.ndarray]


def compute_screening_scores(estimates: Estimates, positive_class: str) -> dict[str, np.ndarray]:
    """Return each of `SCREENING_METRICS`, and its bounds as NAME_low and NAME_high. Each is (cells, targets + 1)."""
    rows, target = estimates.predictions[0], estimates.target
    is_positive = (rows["truth"] == positive_class).to_numpy()
    targets = estimates.target_indices
    row_weights = compute_row_weights(targets, is_positive.astype(int), target)
    definitions = zip(
        SCREENING_METRICS,
        (_count_true_positives, _count_true_negatives, _count_ordered_pairs),
        (row_weights * is_positive, row_weights * ~is_positive, row_weights),
        strict=True,
    )
    scores: dict[str, np.ndarray] = {}
    bounds: dict[str, np.ndarray] = {}
    for name, count_function, weights in definitions:
        seed_masks = [estimates.seed_indices == index for index in range(estimates.seed_count)]
        by_seed = np.stack(
            [_compute_ratios(estimates, mask, positive_class, count_function) for mask in seed_masks], -1
        )
        values, seed_deviations = average_defined(by_seed), compute_seed_deviations(by_seed[:, 0])
        scores[name], residuals = values[:, 0], values[:, :1] - values[:, 1:]
        low, high = np.full((2, *scores[name].shape), np.nan)
        weights_by_target = [weights * (targets == index) for index in range(len(target.columns))]
        for index, target_weights in enumerate([*weights_by_target, weights]):
            if target_weights.any():
                low[:, index], high[:, index] = estimates.make_sample(target_weights).compute_interval(
                    scores[name][:, index], residuals[..., index], seed_deviations=seed_deviations[:, index]
                )
        if name == "roc_auc" and len(estimates.folds) > 1:
            high = np.maximum(high, CHANCE_AUC)  # as for the UAR, a pooled score below chance is no evidence
        bounds |= {f"{name}_low": low.clip(0, 1), f"{name}_high": high.clip(0, 1)}
    return scores | bounds


def _compute_ratios(
    estimates: Estimates, mask: np.ndarray, positive_class: str, count_function: Callable[[BinaryRows], Counts]
) -> np.ndarray:
    """Return (cells, 1 + units, targets + 1): the metric over the rows in `mask`, and then without each unit."""
    unit_count = estimates.units.max() + 1
    ratios = np.empty((len(estimates.predictions), 1 + unit_count, len(estimates.target.columns)))
    for cell_index, table in enumerate(estimates.predictions):
        columns = [table["truth"] == positive_class, table["predicted"] == positive_class, table[f"p_{positive_class}"]]
        for target_index, name in enumerate(estimates.target.columns):
            is_target = mask & (table["target"] == name).to_numpy()
            truth, predicted, probabilities = (column.to_numpy()[is_target] for column in columns)
            rows = BinaryRows(truth, predicted, probabilities, estimates.units[is_target], unit_count)
            ratios[cell_index, :, target_index] = divide_safely(*count_function(rows))
    return append_mean(ratios)


def _sum_without_each_unit(values: np.ndarray, rows: BinaryRows) -> np.ndarray:
    unit_sums = np.bincount(rows.units, values, minlength=rows.unit_count)
    return unit_sums.sum() - np.append(0, unit_sums)


def _count_true_positives(rows: BinaryRows) -> Counts:
    is_true_positive = rows.is_positive & rows.is_predicted_positive
    return _sum_without_each_unit(is_true_positive, rows), _sum_without_each_unit(rows.is_positive, rows)


def _count_true_negatives(rows: BinaryRows) -> Counts:
    is_true_negative = ~rows.is_positive & ~rows.is_predicted_positive
    return _sum_without_each_unit(is_true_negative, rows), _sum_without_each_unit(~rows.is_positive, rows)


def _count_ordered_pairs(rows: BinaryRows) -> Counts:
    """Count the pairs of a positive and a negative row, and those in which the positive has the higher probability."""
    row_counts = _count_pairs_by_row(rows.probabilities, rows.is_positive)
    # Each pair is in the counts of both its rows, so a pair within a unit is subtracted twice.
    ordered_counts = _sum_without_each_unit(row_counts, rows) - row_counts.sum() / 2
    for unit in np.intersect1d(rows.units[rows.is_positive], rows.units[~rows.is_positive]):
        is_unit = rows.units == unit
        ordered_counts[1 + unit] += (
            _count_pairs_by_row(rows.probabilities[is_unit], rows.is_positive[is_unit]).sum() / 2
        )
    pair_counts = _sum_without_each_unit(rows.is_positive, rows) * _sum_without_each_unit(~rows.is_positive, rows)
    return ordered_counts, pair_counts


def _count_pairs_by_row(probabilities: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """Return for each row the number of rows of the other class with which it is ordered correctly. A tie counts ½."""
    counts = np.empty(len(probabilities))
    for is_own_class, values in ((is_positive, probabilities), (~is_positive, -probabilities)):
        own, others = values[is_own_class], np.sort(values[~is_own_class])
        counts[is_own_class] = (others.searchsorted(own, "left") + others.searchsorted(own, "right")) / 2
    return counts
