"""P-values from the scores of refits on permuted labels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from benchcore.metrics import average_defined

PERMUTATION_COLUMNS = ["features", "classifier", "target", "permutation", "score"]
TIE_TOLERANCE = 1e-9  # equal scores may differ in their order of summation


def summarize_permutations(
    permutations: pd.DataFrame, cells: Sequence[tuple[str, str]], targets: Sequence[str], scores: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the permutation test's columns for `scores`, which is (cells, targets + 1) and ends with the mean.

    `permutation_p_corrected` compares an overall score with the largest of all cells in each permutation (Westfall and
    Young, 1993), so it also holds for a cell that was picked as the best.
    """
    index = pd.MultiIndex.from_tuples([(*cell, target) for cell in cells for target in targets])
    table = permutations.pivot(index=["features", "classifier", "target"], columns="permutation", values="score")
    by_target = table.reindex(index).to_numpy(float).reshape(len(cells), len(targets), -1)
    null_scores = np.concatenate([by_target, average_defined(by_target, axis=1)[:, None]], axis=1)
    corrected = np.full(scores.shape, np.nan)
    corrected[:, -1] = _compute_p_values(scores[:, -1], null_scores[:, -1].max(axis=0))
    if len(targets) == 1:  # its score is the overall one
        corrected[:, 0] = corrected[:, -1]
    return {
        "permutation_p": _compute_p_values(scores, null_scores),
        "permutation_mean": average_defined(null_scores),
        "permutation_p_corrected": corrected,
    }


def _compute_p_values(scores: np.ndarray, null_scores: np.ndarray) -> np.ndarray:
    """The true labels count as one permutation (Phipson and Smyth, 2010). An undefined null score does not count."""
    defined_counts = (~np.isnan(null_scores)).sum(axis=-1)
    exceeding_counts = (null_scores >= scores[..., None] - TIE_TOLERANCE).sum(axis=-1)
    return np.where(np.isnan(scores) | (defined_counts == 0), np.nan, (1 + exceeding_counts) / (1 + defined_counts))
