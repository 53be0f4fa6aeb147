"""The variance that the training speakers add to a score on another corpus."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

# By direction, then for each group of training speakers that was left out: the score of each target, and their mean.
type RefitScores = Mapping[str, Sequence[Sequence[float | None]]]


def compute_refit_deviations(by_cell: Sequence[RefitScores], directions: Iterable[str]) -> np.ndarray | None:
    """Return (cells, targets + 1, groups): the jackknife's pseudo-values of the mean over `directions`, centred.

    Returns None unless every cell has refits for every direction. A refit that failed gives NaN.
    """
    names = list(directions)
    if not by_cell or any(name not in refit_scores for refit_scores in by_cell for name in names):
        return None
    scores = np.array([[refit_scores[name] for name in names] for refit_scores in by_cell], float)
    means = scores.mean(axis=1).swapaxes(1, 2)
    return (means.shape[-1] - 1) * (means.mean(axis=-1, keepdims=True) - means)


def pool_deviations(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Concatenate independent deviations (..., replicates), so that the variance of their mean is the parts' sum."""
    parts = [part for part in parts if part.shape[-1] > 1] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    counts = [part.shape[-1] for part in parts]
    factors = [np.sqrt(sum(counts) * (sum(counts) - 1) / (count * (count - 1))) for count in counts]
    return np.concatenate([part * factor for part, factor in zip(parts, factors, strict=True)], axis=-1)
