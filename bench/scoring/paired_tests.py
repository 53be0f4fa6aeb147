"""Paired t-tests between cells, corrected for the size of the grid or for the planned comparisons."""

from collections.abc import Callable, Sequence

import numpy as np

from bench.scoring.jackknife import SpeakerSample, add_seed_variance

ROTATION_COUNT = 9999


def compute_pair_p_values(
    scores: np.ndarray,
    bias_limits: np.ndarray,
    residuals: np.ndarray,
    sample: SpeakerSample,
    seed_deviations: np.ndarray | None = None,
) -> np.ndarray:
    """Return the (cells, cells) two-sided p-values that two cells are equally good.

    A cell's score may be too low by up to its entry of `bias_limits`, so a difference counts only beyond that.
    """
    from scipy.special import stdtr

    signed_differences = scores[:, None] - (scores + bias_limits)
    differences = np.maximum(np.maximum(signed_differences, signed_differences.T), 0)
    standard_errors = np.array([sample.compute_standard_error(row - residuals) for row in residuals])
    pair_deviations = None if seed_deviations is None else seed_deviations[:, None] - seed_deviations
    standard_errors, degrees_of_freedom = add_seed_variance(standard_errors, sample.degrees_of_freedom, pair_deviations)
    with np.errstate(divide="ignore", invalid="ignore"):
        p_values = 2 * stdtr(degrees_of_freedom, -differences / standard_errors)
    return np.nan_to_num(p_values, nan=1.0)  # equal predictions give 0 / 0


def adjust_p_values(
    p_values: np.ndarray,
    residuals: np.ndarray,
    sample: SpeakerSample,
    reference: int,
    is_planned: bool,
    seed_deviations: np.ndarray | None = None,
) -> np.ndarray:
    """Return each cell's p-value against the cell `reference`, corrected for the family of comparisons.

    `p_values` are those against `reference`, uncorrected. Unless the reference `is_planned`, any cell might have been
    the best, so the family is every pair.
    """
    order = sorted(range(len(p_values)), key=lambda cell: (cell != reference, -p_values[cell]))
    steps = [(order[rank], order[: 1 if is_planned else rank]) for rank in range(1, len(order))]
    vectors, adjusted = sample.standardize_residuals(residuals, seed_deviations), np.ones(len(order))
    adjusted[order[1:]] = _adjust_step_down(p_values[order[1:]], steps, vectors, sample.speaker_count)
    return adjusted


def adjust_pair_p_values(
    p_values: np.ndarray, pairs: Sequence[tuple[int, int]], vectors: np.ndarray, speaker_count: int
) -> np.ndarray:
    """Correct the `p_values` of `pairs` of cells for those pairs alone. `vectors` are the standardised residuals."""
    order, adjusted = np.argsort(-p_values, kind="stable"), np.ones(len(pairs))
    steps = [(pairs[index][0], [pairs[index][1]]) for index in order]
    adjusted[order] = _adjust_step_down(p_values[order], steps, vectors, speaker_count)
    return adjusted


def _adjust_step_down(
    p_values: np.ndarray, steps: Sequence[tuple[int, list[int]]], vectors: np.ndarray, speaker_count: int
) -> np.ndarray:
    """Correct the descending `p_values`. Each of `steps` adds the pairs of a cell with other cells to the family.

    The smallest p-value in a family is simulated by a rotation test (Langsrud, 2005), which keeps the correlations
    between cells. As in a step-down procedure, a p-value's family excludes the steps with smaller p-values, so a far
    worse cell does not reduce the power of the other tests.
    """
    vectors = np.nan_to_num(vectors)
    directions = np.random.default_rng(0).normal(size=(vectors.shape[1], ROTATION_COUNT))
    projections = vectors @ (directions / np.linalg.norm(directions, axis=0))
    cosine_quantile = _make_cosine_quantile(vectors.shape[1])
    largest_cosines, pair_count, adjusted = np.zeros(ROTATION_COUNT), 0, []
    for p_value, (cell, compared_cells) in zip(p_values, steps, strict=True):
        lengths = np.linalg.norm(vectors[compared_cells] - vectors[cell], axis=1)
        is_distinct = lengths > 1e-12
        cosines = np.abs(projections[compared_cells][is_distinct] - projections[cell]) / lengths[is_distinct, None]
        largest_cosines = np.maximum(largest_cosines, cosines.max(axis=0, initial=0))
        pair_count += len(lengths)
        simulated = (1 + np.count_nonzero(largest_cosines >= cosine_quantile(p_value))) / (1 + ROTATION_COUNT)
        adjusted.append(np.clip(simulated, p_value, min(1, pair_count * p_value)))  # Bonferroni's bound is exact
    # Speakers who happen to agree closely are no stronger evidence than all of them favouring one cell.
    return np.maximum(np.maximum.accumulate(adjusted[::-1])[::-1], 0.5 ** (speaker_count - 1))


def _make_cosine_quantile(dimension_count: int) -> Callable[[float], float]:
    """Return a function from a two-sided p-value to the cosine that a random direction exceeds that often."""
    from scipy.special import betaincinv

    return lambda p_value: np.sqrt(1 - betaincinv((dimension_count - 1) / 2, 0.5, p_value))
