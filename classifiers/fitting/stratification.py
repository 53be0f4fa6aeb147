"""Assigning whole speakers to folds so that the folds have similar labels."""

import numpy as np

from benchcore.context import Task

RATING_BIN_COUNT = 3
MAX_EXCHANGES = 300
# In squared speakers. Exchanging two speakers of different classes gains at least this; smaller gains keep the folds.
MIN_IMBALANCE_GAIN = 1.0


def stratify_folds(
    fold_indices: np.ndarray, speaker_indices: np.ndarray, y: np.ndarray, task: Task, fold_sizes: np.ndarray
) -> np.ndarray:
    """Return a fold index for each speaker: `fold_indices` if they are balanced already, or else a stratified one.

    `speaker_indices` has an index into `fold_indices` for each row of `y`, which is (rows, targets) with NaN where
    unrated. `fold_sizes` is the speaker count of each fold of a new assignment. scikit-learn's StratifiedGroupKFold
    takes neither several targets nor folds of unequal size.
    """
    fractions = _compute_class_fractions(speaker_indices, y, task)
    min_gain = MIN_IMBALANCE_GAIN * y.shape[1]
    gaps, imbalance = _compute_assignment_cost(fold_indices, fractions, len(fold_sizes))
    if not any(gaps) and imbalance < min_gain:
        return fold_indices
    candidate = _close_gaps(_assign_greedily(fractions, fold_sizes), fractions, len(fold_sizes))
    candidate_gaps, candidate_imbalance = _compute_assignment_cost(candidate, fractions, len(fold_sizes))
    return candidate if (candidate_gaps, candidate_imbalance + min_gain) <= (gaps, imbalance) else fold_indices


def _compute_class_fractions(speaker_indices: np.ndarray, y: np.ndarray, task: Task) -> np.ndarray:
    """Return (speakers, classes of all targets): the fraction of a speaker's rows in each class, or bin of ratings."""
    row_counts = np.bincount(speaker_indices)
    blocks = []
    for column in y.T:
        is_rated = ~np.isnan(column)
        values = column[is_rated]
        if task == "regression" and len(values):
            values = _bin_ratings(values)
        classes, codes = np.unique(values, return_inverse=True)
        counts = np.bincount(speaker_indices[is_rated] * len(classes) + codes, minlength=len(row_counts) * len(classes))
        blocks.append(counts.reshape(len(row_counts), len(classes)))
    return np.hstack(blocks) / row_counts[:, None]


def _bin_ratings(ratings: np.ndarray) -> np.ndarray:
    """Bin by midrank, which unlike quantile edges also separates the rest from a value that most rows have."""
    _, codes, counts = np.unique(ratings, return_inverse=True, return_counts=True)
    midranks = (counts.cumsum() - counts / 2) / len(ratings)
    return (midranks * RATING_BIN_COUNT).astype(int)[codes]


def _close_gaps(fold_indices: np.ndarray, fractions: np.ndarray, fold_count: int) -> np.ndarray:
    """Return the best of `fold_indices` and, while a side lacks a class, of random exchanges of their speakers."""
    rng, cost = np.random.default_rng(0), _compute_assignment_cost(fold_indices, fractions, fold_count)
    for _ in range(MAX_EXCHANGES):
        if not any(cost[0]):
            break
        exchanged = fold_indices.copy()
        speakers = rng.permutation(len(exchanged))[:4]
        exchanged[speakers] = rng.permutation(exchanged[speakers])
        if (exchanged_cost := _compute_assignment_cost(exchanged, fractions, fold_count)) < cost:
            fold_indices, cost = exchanged, exchanged_cost
    return fold_indices


def _compute_assignment_cost(
    fold_indices: np.ndarray, fractions: np.ndarray, fold_count: int
) -> tuple[tuple[int, int], float]:
    """Return how often a training side and a test side lack a class that they could have, and the imbalance."""
    membership = np.eye(fold_count)[fold_indices].T
    speaker_counts = membership @ (fractions > 0)
    total_speaker_counts = speaker_counts.sum(axis=0)
    training_gaps = (speaker_counts == total_speaker_counts) & (total_speaker_counts > 1)
    test_gaps = (speaker_counts == 0) & (total_speaker_counts >= fold_count)
    deviations = membership @ (fractions - fractions.mean(axis=0))
    return (int(training_gaps.sum()), int(test_gaps.sum())), float((deviations**2).sum())


def _assign_greedily(fractions: np.ndarray, fold_sizes: np.ndarray) -> np.ndarray:
    """Give each speaker, those of the rarest classes first, to the fold that most lacks the speaker's classes."""
    speaker_counts = (fractions > 0).sum(axis=0)
    rarity = np.where(fractions > 0, speaker_counts, np.inf).min(axis=1)
    profiles = np.hstack([fractions, fractions > 0])
    profiles /= profiles.sum(axis=0)
    fold_fractions = fold_sizes / fold_sizes.sum()
    filled, remaining_sizes = np.zeros((len(fold_sizes), profiles.shape[1])), fold_sizes.copy()
    fold_indices = np.empty(len(fractions), int)
    for speaker in np.argsort(rarity, kind="stable"):
        saturation = np.where(remaining_sizes > 0, filled @ profiles[speaker] / fold_fractions, np.inf)
        # A tie selects the largest remaining size, so the only speaker of a class is trained on in a holdout.
        fold = np.lexsort((-remaining_sizes, saturation))[0]
        fold_indices[speaker] = fold
        filled[fold] += profiles[speaker]
        remaining_sizes[fold] -= 1
    return fold_indices
