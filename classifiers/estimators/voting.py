"""Classification of single frames, aggregated over each clip."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import has_fit_parameter

from benchcore.context import Task
from benchcore.frames import Frames
from classifiers.fitting.weighting import RowWeights, select_weights


class FrameVote(BaseEstimator):
    """Fits `estimator` on about `frame_count` frames, each with its clip's label.

    `rule` is "majority" or "median". Regression always takes the median.
    """

    def __init__(self, estimator: Any, rule: str, frame_count: int, task: Task) -> None:
        self.estimator = estimator
        self.rule = rule
        self.frame_count = frame_count
        self.task = task

    def fit(
        self, x: Frames, y: np.ndarray, sample_weight: np.ndarray | None = None, row_weights: RowWeights = None
    ) -> Self:
        frames, clip_indices = x.sample_frames(self.frame_count)
        weights = {"sample_weight": select_weights(sample_weight, clip_indices)}
        if has_fit_parameter(self.estimator, "row_weights"):
            weights["row_weights"] = select_weights(row_weights, clip_indices)
        self.estimator_ = clone(self.estimator).fit(frames, y[clip_indices], **weights)
        return self

    def predict(self, x: Frames) -> np.ndarray:
        if self.task == "regression":
            return np.array([np.median(self.estimator_.predict(clip)) for clip in x])
        return self.predict_proba(x).argmax(axis=1)

    def predict_proba(self, x: Frames) -> np.ndarray:
        votes = np.array([self._count_votes(self.estimator_.predict_proba(clip)) for clip in x])
        return votes / votes.sum(axis=1, keepdims=True)

    def _count_votes(self, probabilities: np.ndarray) -> np.ndarray:
        if self.rule == "median":
            return np.median(probabilities, axis=0) + 1e-9
        votes = np.bincount(probabilities.argmax(axis=1), minlength=probabilities.shape[1])
        return votes + probabilities.mean(axis=0)  # the mean is below 1, so it only breaks ties
