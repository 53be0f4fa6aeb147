"""Detection of clips whose features are unlike those of the training audio."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.evaluation.config import Labels
from benchcore.context import Context
from benchcore.frames import Frames, Inputs
from classifiers.fitting.scaling import Scaler
from classifiers.fitting.tuning import split_inner_folds
from featuresets.pooling import compute_mean_and_std

COMPONENT_COUNT = 16
MAX_FIT_ROWS = 2000
THRESHOLD_QUANTILE = 0.99  # of the distances of held-out speakers


@dataclass
class OutlierDetector:
    """Two distances from the training rows, each with a threshold. They use the extracted features, and no label.

    The Mahalanobis distance under probabilistic PCA (Tipping and Bishop, 1999) finds unusual combinations of values.
    It discounts the principal directions, along which the features of pure noise lie if training had noisy copies.
    The mean absolute standard score does not.
    """

    scaler: Scaler
    components: np.ndarray  # (columns, components), orthonormal
    variances: np.ndarray  # along each component
    residual_variance: float  # along each other direction
    threshold: float = np.inf  # on the Mahalanobis distance
    score_threshold: float = np.inf

    def flag_outliers(self, features: Sequence[Inputs]) -> np.ndarray:
        """Return whether each row of `features`, which has a block for each branch, is beyond either threshold."""
        distances = self.compute_distances(_summarize_blocks(features))
        return (distances > (self.threshold, self.score_threshold)).any(axis=1)

    def compute_distances(self, x: np.ndarray) -> np.ndarray:
        """Return (rows, 2): the squared Mahalanobis distance per column of `x`, and the mean absolute score."""
        scaled = self.scaler.transform(x)
        squared_projections = np.square(scaled @ self.components)
        residuals = np.einsum("ij,ij->i", scaled, scaled) - squared_projections.sum(axis=1)
        squared_distances = squared_projections @ (1 / self.variances) + residuals / self.residual_variance
        return np.column_stack([squared_distances, np.abs(scaled).sum(axis=1)]) / x.shape[1]


def fit_outlier_detector(
    features: Sequence[Inputs], labels: Labels, clip_count: int, context: Context
) -> OutlierDetector | None:
    """Return the detector for the training rows, or None if no speaker can be held out to set its threshold.

    The first `clip_count` rows are the clips, and the others their augmented copies.
    """
    rows = np.sort(np.random.default_rng(context.seed).permutation(len(labels.y))[:MAX_FIT_ROWS])
    splits = split_inner_folds(labels.speakers[rows], labels.y[rows], context)
    if not splits:
        return None
    x, distances = _summarize_blocks([block[rows] for block in features]), np.empty((len(rows), 2))
    for train, validation in splits:
        distances[validation] = _fit_gaussian(x[train], context.seed).compute_distances(x[validation])
    detector = _fit_gaussian(x, context.seed)
    # Neither the clips nor their copies may exceed a threshold more often than the quantile allows.
    subsets = [subset for subset in np.split(distances, [rows.searchsorted(clip_count)]) if len(subset)]
    quantiles = [np.quantile(subset, THRESHOLD_QUANTILE, axis=0, method="higher") for subset in subsets]
    detector.threshold, detector.score_threshold = np.max(quantiles, axis=0).tolist()
    return detector


def _fit_gaussian(x: np.ndarray, seed: int) -> OutlierDetector:
    from sklearn.utils.extmath import randomized_svd

    scaler = Scaler().fit(x)
    scaled, (row_count, column_count) = scaler.transform(x), x.shape
    component_count = max(1, min(COMPONENT_COUNT, row_count // 4, column_count // 2))
    _, singular_values, components = randomized_svd(scaled, component_count, n_iter=2, random_state=seed)
    variances = singular_values**2 / row_count
    unexplained = np.square(scaled).sum(dtype=float) / row_count - variances.sum()
    residual_variance = max(float(unexplained) / max(column_count - component_count, 1), 1e-3)
    return OutlierDetector(scaler, components.T, variances.clip(min=residual_variance), residual_variance)


def _summarize_blocks(features: Sequence[Inputs]) -> np.ndarray:
    """Return a vector for each row: the blocks side by side, with frames reduced to their mean and deviation."""
    return np.hstack([_summarize_frames(block) if isinstance(block, Frames) else block for block in features])


def _summarize_frames(clips: Frames) -> np.ndarray:
    return np.array([np.concatenate(compute_mean_and_std(frames)) for frames in clips], np.float32)
