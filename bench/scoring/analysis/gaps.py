"""The largest gap between the values of a column such as sex, with an interval that allows for its selection."""

from collections.abc import Iterator
from itertools import permutations
from math import comb

import numpy as np
import pandas as pd

from bench.labels.targets import Regression
from bench.scoring.analysis.breakdown import iterate_small_columns
from bench.scoring.analysis.subsets import SubsetScorer, SubsetScores
from bench.scoring.compared_cells import ComparedCells
from bench.scoring.jackknife import ALPHA, add_seed_variance
from benchcore.metrics import divide_safely

GAP_COLUMNS = [
    *("features", "classifier", "column", "best_value", "worst_value", "best_score", "worst_score"),
    *("gap", "low", "high", "pair_count"),
]


def tabulate_gaps(results: ComparedCells, clips: pd.DataFrame) -> pd.DataFrame:
    """Return `GAP_COLUMNS` for each cell and small column. `pair_count` is the number of pairs in all columns.

    The intervals of those pairs hold simultaneously (Bonferroni). `low` is that of the selected pair, and `high` the
    largest of the column, so they bound both the selected pair's true gap and the column's largest true gap.
    """
    if not results.cells:
        return pd.DataFrame(columns=GAP_COLUMNS)
    scorer = SubsetScorer(results.estimates)
    # Between corpora, each test corpus has other models, whose variance the speakers do not show.
    excluded_columns = ["corpus"] if results.estimates.averages_folds else []
    subsets_by_column = {
        column: subsets
        for column, values in iterate_small_columns(results, clips)
        if column not in excluded_columns and (subsets := _score_comparable_values(scorer, values))
    }
    pair_count = sum(comb(len(subsets), 2) for subsets in subsets_by_column.values())
    rows_by_cell: list[list[list[object]]] = [[] for _ in results.cells]
    for column, subsets in subsets_by_column.items():
        gaps = _select_largest_gaps(subsets, results.target.bounds, ALPHA / pair_count)
        for rows, cell, gap in zip(rows_by_cell, results.cells, gaps, strict=True):
            if gap:
                rows.append([*cell, column, *gap, pair_count])
    return pd.DataFrame([row for rows in rows_by_cell for row in rows], columns=GAP_COLUMNS)


def _score_comparable_values(scorer: SubsetScorer, values: pd.Series) -> dict[str, SubsetScores]:
    """Score at least two of `values` on the labels that all of them have, or else none."""
    estimates = scorer.estimates
    masks = {name: (values == name).to_numpy() for name in sorted(set(values.unique()) - {""})}
    # A value with one or two speakers would often be the extreme, and would leave the column without an interval.
    supported_masks = {
        name: mask
        for name, mask in masks.items()
        if estimates.make_sample(estimates.compute_weights(mask)).supports_interval
    }
    if len(supported_masks) > 1:
        masks = supported_masks
    is_shared = _mark_shared_labels(scorer, list(masks.values()))
    if len(masks) < 2 or not is_shared.any():
        return {}
    return {name: scorer.score_cells(mask & is_shared) for name, mask in masks.items()}


def _mark_shared_labels(scorer: SubsetScorer, masks: list[np.ndarray]) -> np.ndarray:
    """Mark the rows whose target and class occur in all `masks`, so that a harder class does not appear as a gap."""
    estimates = scorer.estimates
    is_rating = isinstance(estimates.target, Regression)
    indices = estimates.target_indices, estimates.label_codes * (not is_rating)
    is_present = np.zeros((len(masks), *(codes.max() + 1 for codes in indices)), bool)
    for table, mask in zip(is_present, masks, strict=True):
        table[indices[0][mask], indices[1][mask]] = True
    is_shared = is_present.all(axis=0)
    if not is_rating:
        is_shared &= is_shared.sum(axis=1, keepdims=True) > 1
    return is_shared[indices]


def _select_largest_gaps(
    subsets: dict[str, SubsetScores], bounds: tuple[float, float], alpha: float
) -> Iterator[list[object]]:
    """Yield for each cell the values from `best_value` to `high`, or [] if no two scores are defined."""
    pairs = list(permutations(subsets, 2))
    lows = np.array([_compute_lower_bound(subsets[first], subsets[second], bounds, alpha) for first, second in pairs])
    gaps = np.array([subsets[first].scores - subsets[second].scores for first, second in pairs])
    for cell_index, (cell_gaps, cell_lows) in enumerate(zip(gaps.T, lows.T, strict=True)):
        is_defined = ~np.isnan(cell_gaps)
        if not is_defined.any():
            yield []
            continue
        index = np.nanargmax(cell_gaps)
        low, high = cell_lows[index], -cell_lows[is_defined].min()  # a pair's upper bound is its reverse's lower one
        scores = [subsets[name].scores[cell_index] for name in pairs[index]]
        yield [*pairs[index], *scores, cell_gaps[index], np.nan if np.isnan(high) else low, high]


def _compute_lower_bound(
    first: SubsetScores, second: SubsetScores, bounds: tuple[float, float], alpha: float
) -> np.ndarray:
    """Return the bound of each cell's `first` minus `second` score: the lower of Student's and the binomial."""
    from scipy.special import stdtrit

    if not (first.sample.supports_interval and second.sample.supports_interval):
        return np.full(len(first.scores), np.nan)
    standard_errors, degrees_of_freedom = add_seed_variance(
        *_compute_standard_errors(first, second), first.seed_deviations - second.seed_deviations
    )
    margins = stdtrit(degrees_of_freedom, 1 - alpha / 2) * standard_errors
    # Newcombe's (1998) combination of two binomial intervals.
    span = bounds[1] - bounds[0]
    first_fractions, second_fractions = ((subset.scores - bounds[0]) / span for subset in (first, second))
    first_low = first.sample.compute_binomial_bounds(first_fractions, alpha)[0]
    second_high = second.sample.compute_binomial_bounds(second_fractions, alpha)[1]
    binomial_margins = span * np.hypot(first_fractions - first_low, second_high - second_fractions)
    return np.maximum(first.scores - second.scores - np.maximum(margins, binomial_margins), -span)


def _compute_standard_errors(first: SubsetScores, second: SubsetScores) -> tuple[np.ndarray, float | np.ndarray]:
    """Return those of the differences, and the degrees of freedom: Welch's, or the fewer if speakers are shared."""
    errors = np.array([subset.sample.compute_standard_error(subset.residuals) for subset in (first, second)])
    degrees = np.array([subset.sample.degrees_of_freedom for subset in (first, second)])
    if not (first.sample.weights * second.sample.weights).any():
        variances = (errors**2).sum(axis=0)
        return np.sqrt(variances), divide_safely(variances**2, (1 / degrees) @ errors**4, degrees.min())
    lengths = np.linalg.norm(first.residuals, axis=1) * np.linalg.norm(second.residuals, axis=1)
    correlations = divide_safely((first.residuals * second.residuals).sum(axis=1), lengths, 0)
    variances = (errors**2).sum(axis=0) - 2 * correlations * errors.prod(axis=0)
    return np.sqrt(variances.clip(min=0)), degrees.min()
