"""GMM supervectors (Campbell, Sturim and Reynolds, 2006)."""

import math
import warnings
from typing import Self

import numpy as np
from scipy.special import logsumexp
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from benchcore.frames import Frames
from classifiers.constants import GMM_TRAINING_FRAMES
from classifiers.fitting.scaling import Scaler


class Supervectors(BaseEstimator):
    """MAP adaptation, with the factor `relevance`, of a background model of `component_count` diagonal Gaussians."""

    def __init__(self, component_count: int, relevance: float, seed: int) -> None:
        self.component_count = component_count
        self.relevance = relevance
        self.seed = seed

    def fit(self, x: Frames, y: object = None, groups: object = None) -> Self:
        """Fit the background model on a sample of the frames of `x`."""
        frames, _ = x.sample_frames(GMM_TRAINING_FRAMES)
        self.scaler_ = Scaler().fit(frames)
        mixture = GaussianMixture(self.component_count, covariance_type="diag", reg_covar=1e-3, random_state=self.seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture.fit(self.scaler_.transform(frames))
        self.weights_, self.means_, self.variances_ = mixture.weights_, mixture.means_, mixture.covariances_
        self.fit_info_ = [{"iterations": mixture.n_iter_}]
        return self

    def transform(self, x: Frames) -> np.ndarray:
        """Return (clips, components * frame width): the shift of each adapted mean, in standard deviations."""
        return np.array([self._compute_shifts(self.scaler_.transform(clip)) for clip in x], dtype=np.float32)

    def _compute_shifts(self, frames: np.ndarray) -> np.ndarray:
        posteriors = self._compute_posteriors(frames)
        frame_counts = posteriors.sum(axis=0)[:, None]
        shifts = (posteriors.T @ frames - frame_counts * self.means_) / (frame_counts + self.relevance)
        return (shifts / np.sqrt(self.variances_)).ravel()

    def _compute_posteriors(self, frames: np.ndarray) -> np.ndarray:
        """Return (frames, components), as `GaussianMixture.predict_proba` does."""
        inverse_deviations = 1 / np.sqrt(self.variances_)
        precisions = inverse_deviations**2
        squared_distances = (
            (self.means_**2 * precisions).sum(axis=1)
            - 2 * (frames @ (self.means_ * precisions).T)
            + frames**2 @ precisions.T
        )
        log_determinants = np.log(inverse_deviations).sum(axis=1)
        log_densities = -0.5 * (frames.shape[1] * math.log(2 * math.pi) + squared_distances) + log_determinants
        log_joint = log_densities + np.log(self.weights_)
        return np.exp(log_joint - logsumexp(log_joint, axis=1, keepdims=True))
