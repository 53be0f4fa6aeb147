"""The held-out outputs of kernel least squares, for every inner fold and penalty, from one eigendecomposition.

With G the inverse of the penalised kernel and a = G y, a model without the rows S has the residuals inv(G[S, S]) a[S]
on them (An, Liu and Venkatesh, 2007). All penalties share the eigenvectors of G.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh


def predict_held_out(
    kernel: np.ndarray, targets: np.ndarray, weights: np.ndarray, alphas: Sequence[float], folds: Sequence[np.ndarray]
) -> np.ndarray:
    """Return (alphas, rows of all `folds` in turn, outputs): what `solve_dual` predicts if it is fitted without a fold.

    Args:
        kernel: (rows, rows) float32. It is overwritten.
        targets: (rows, outputs).
        weights: The weight of each row.
        alphas: The L2 penalties.
        folds: The row indices of each fold. None may hold all rows.
    """
    root_weights = np.sqrt(weights, dtype=np.float32)[:, None]
    kernel *= root_weights
    kernel *= root_weights.T
    eigenvalues, eigenvectors = eigh(kernel.T, driver="evd", overwrite_a=True, check_finite=False)
    inverse_spectra = 1 / (eigenvalues.clip(0) + np.array(alphas, np.float32)[:, None])
    # The last column is for the intercept. It is not penalised, which removes one direction from G.
    right_side = np.column_stack([targets, np.ones(len(targets))]).astype(np.float32) * root_weights
    solutions = eigenvectors @ (inverse_spectra[:, :, None] * (eigenvectors.T @ right_side))
    sums, directions = root_weights.T @ solutions, solutions[:, :, -1:]
    scaled_directions = directions / sums[:, :, -1:]
    coefficients = solutions[:, :, :-1] - scaled_directions * sums[:, :, :-1]
    outputs = []
    for rows in folds:
        factors = eigenvectors[rows] * np.sqrt(inverse_spectra)[:, None]
        inverse_blocks = factors @ factors.mT - scaled_directions[:, rows] * directions[:, rows].mT
        residuals = np.linalg.solve(inverse_blocks, coefficients[:, rows])
        outputs.append(targets[rows] - residuals / root_weights[rows])
    return np.concatenate(outputs, axis=1)
