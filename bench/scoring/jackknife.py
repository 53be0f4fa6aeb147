"""Standard errors and intervals in which the speaker is the unit, corrected for the overlap of the training sets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

ALPHA = 0.05
MIN_INTERVAL_SPEAKERS = 3
MIN_TEST_SPEAKERS = 6  # five speakers all favour one of two equal cells in 1 of 16 runs
MAX_SPEAKER_WEIGHT = 2 / 3  # a score that one speaker dominates further does not generalise to others


@dataclass(frozen=True)
class SpeakerSample:
    """The weights of the tested speakers in one score.

    A residual is the score minus the score without one speaker. Residuals are arrays of shape (..., speakers).
    If the score is a mean over seeds, `seed_deviations` (..., seeds) has each seed's score minus that mean.
    """

    weights: np.ndarray  # each speaker's fraction of the score; 0 for one who is not rated
    label_count: float  # effective count of independent labels; a label that belongs to a speaker counts once
    overlap_factor: float  # on the variance

    @cached_property
    def speaker_count(self) -> int:
        return int(np.count_nonzero(self.weights))

    @property
    def supports_interval(self) -> bool:
        return self.speaker_count >= MIN_INTERVAL_SPEAKERS and bool(self.weights.max() < MAX_SPEAKER_WEIGHT)

    @property
    def supports_test(self) -> bool:
        return self.supports_interval and self.speaker_count >= MIN_TEST_SPEAKERS

    @cached_property
    def degrees_of_freedom(self) -> float:
        """Satterthwaite's approximation, which for equal speakers is their count minus 1."""
        return float(1 / (self._pooling_weights**2).sum() - 1)

    def standardize_residuals(self, residuals: np.ndarray, seed_deviations: np.ndarray | None = None) -> np.ndarray:
        """Scale `residuals` so that the sum of their squares estimates the variance between speakers' own scores.

        Any `seed_deviations` are appended, in proportion to their part of the standard error.
        """
        vectors = self._compute_deviations(residuals) * np.sqrt(self._pooling_weights)
        if seed_deviations is None or not seed_deviations.any():
            return vectors
        seed_count = seed_deviations.shape[-1]
        scale = np.sqrt(seed_count * (seed_count - 1) * self.overlap_factor * (self.weights @ self.weights))
        return np.concatenate([vectors, seed_deviations / scale], axis=-1)

    def compute_standard_error(self, residuals: np.ndarray) -> np.ndarray:
        """Return the standard error of each score. For equal speakers it is the jackknife's, times √overlap_factor."""
        squares, squared_weights = self._compute_deviations(residuals) ** 2, self._rated_weights**2
        pooled_variance = squares @ self._pooling_weights * squared_weights.sum()
        # Pooling must not hide a larger variance among the speakers with the largest weights.
        own_variance = squares @ squared_weights
        return np.sqrt(self.overlap_factor * np.maximum(pooled_variance, own_variance))

    def compute_margin(self, residuals: np.ndarray, seed_deviations: np.ndarray | None = None) -> np.ndarray:
        """Return half the width of each 95% interval, by Student's t, or NaN if the speakers cannot support one."""
        from scipy.special import stdtrit

        if not self.supports_interval:
            return np.full(residuals.shape[:-1], np.nan)
        standard_errors, degrees_of_freedom = add_seed_variance(
            self.compute_standard_error(residuals), self.degrees_of_freedom, seed_deviations
        )
        return stdtrit(degrees_of_freedom, 1 - ALPHA / 2) * standard_errors

    def compute_interval(
        self,
        scores: np.ndarray,
        residuals: np.ndarray,
        bounds: tuple[float, float] = (0, 1),
        seed_deviations: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the 95% bounds of `scores` on the scale `bounds`: the wider of Student's and the binomial."""
        (lowest, highest), margins = bounds, self.compute_margin(residuals, seed_deviations)
        fractions = np.array(self.compute_binomial_bounds((scores - lowest) / (highest - lowest)))
        binomial_low, binomial_high = lowest + fractions * (highest - lowest)
        return np.minimum(scores - margins, binomial_low), np.maximum(scores + margins, binomial_high)

    def compute_binomial_bounds(self, fractions: np.ndarray, alpha: float = ALPHA) -> tuple[np.ndarray, np.ndarray]:
        """Return Clopper and Pearson's bounds, with each of `fractions` as a success rate of independent labels.

        No interval may be narrower, however closely a few speakers happen to agree.
        """
        from scipy.special import betaincinv

        success_counts = fractions.clip(0, 1) * self.label_count
        failure_counts = self.label_count - success_counts
        low = np.where(success_counts > 0, betaincinv(success_counts, failure_counts + 1, alpha / 2), 0)
        high = np.where(failure_counts > 0, betaincinv(success_counts + 1, failure_counts, 1 - alpha / 2), 1)
        return low, high

    @cached_property
    def _rated_weights(self) -> np.ndarray:
        return self.weights[self.weights > 0]

    @cached_property
    def _pooling_weights(self) -> np.ndarray:
        """Each speaker's fraction of the variance estimate.

        Two speakers who dominate a score would leave one degree of freedom, so the six largest weights are made equal.
        """
        limit = np.sort(self._rated_weights)[-MIN_TEST_SPEAKERS:][0]
        squares = np.minimum(self._rated_weights, limit) ** 2
        return squares / squares.sum()

    def _compute_deviations(self, residuals: np.ndarray) -> np.ndarray:
        """Return the deviation of each rated speaker's own score from the mean, corrected for their leverage."""
        weights = self._rated_weights
        own_residuals = residuals[..., self.weights > 0] * (1 - weights) / weights
        return own_residuals / np.sqrt(1 - 2 * weights + weights @ weights)


def compute_seed_deviations(scores: np.ndarray) -> np.ndarray:
    """Return `scores` (..., seeds) minus their mean. Equal scores give exact zeros."""
    offsets = scores - scores[..., :1]
    return np.nan_to_num(offsets - offsets.mean(axis=-1, keepdims=True))


def add_seed_variance(
    standard_errors: np.ndarray, degrees_of_freedom: float | np.ndarray, seed_deviations: np.ndarray | None
) -> tuple[np.ndarray, float | np.ndarray]:
    """Add the variance of a mean over seeds to `standard_errors`, and return Satterthwaite's degrees of freedom.

    Those never increase, so that no interval becomes narrower.
    """
    if seed_deviations is None or not seed_deviations.any():
        return standard_errors, degrees_of_freedom
    seed_count = seed_deviations.shape[-1]
    speaker_variances = standard_errors**2
    seed_variances = (seed_deviations**2).sum(axis=-1) / (seed_count * (seed_count - 1))
    variances = speaker_variances + seed_variances
    with np.errstate(invalid="ignore"):
        combined = variances**2 / (speaker_variances**2 / degrees_of_freedom + seed_variances**2 / (seed_count - 1))
    return np.sqrt(variances), np.fmin(combined, degrees_of_freedom)


def compute_overlap_factor(test_counts: np.ndarray, train_counts: np.ndarray) -> float:
    """Return Nadeau and Bengio's (2003) factor on the variance, from the clip counts of each fold.

    Folds that share training speakers have correlated errors. For K folds the factor is 1 + K / (K - 1). It is 1
    without training clips, as for a saved model, whose training set is not a source of variance.
    """
    if not train_counts.any():
        return 1.0
    return float(1 + test_counts.sum() / train_counts.mean())
