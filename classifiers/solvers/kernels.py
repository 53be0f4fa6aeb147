"""The RBF kernel of standardised float32 rows. `gamma` is in units of 1 / column count."""

import numpy as np

KERNEL_CHUNK_ROWS = 64  # few enough to stay in the CPU cache between the steps of `compute_kernel`


def compute_distances(a: np.ndarray, b: np.ndarray, products: np.ndarray | None = None) -> np.ndarray:
    """Return the mean squared difference per column, (len(a), len(b)). scikit-learn would upcast to float64.

    `products` is `a @ b.T`, if it is known, and is overwritten.
    """
    distances = a @ b.T if products is None else products
    distances *= -2
    distances += np.einsum("ij,ij->i", a, a)[:, None]
    distances += np.einsum("ij,ij->i", b, b)
    distances /= a.shape[1]
    return distances


def compute_kernel(distances: np.ndarray, gamma: float, out: np.ndarray | None = None) -> np.ndarray:
    """Return exp(-gamma * distances) as float64, which libsvm requires."""
    out = np.empty(distances.shape) if out is None else out
    for start in range(0, len(out), KERNEL_CHUNK_ROWS):
        rows = slice(start, start + KERNEL_CHUNK_ROWS)
        out[rows] = np.exp(distances[rows] * -gamma)
    return out


def compute_rbf_products(a: np.ndarray, b: np.ndarray, gamma: float) -> np.ndarray:
    """Return the kernel (len(a), len(b)) as float32."""
    distances = compute_distances(a, b)
    return compute_kernel(distances, gamma, out=distances)
