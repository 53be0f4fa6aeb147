"""Each cell's mean score over several corpora, with the speakers of all of them as the sample."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from bench.scoring.estimates import Estimates
from bench.scoring.jackknife import SpeakerSample
from bench.scoring.refits import pool_deviations


class StudyEstimates(Estimates):
    """The unweighted mean of `corpora`, which have the same cells in the same order.

    The corpora are fixed, and their speakers are the sample. `people` gives, for each corpus, an index among the
    people of all corpora for each of its units. Arrays have the overall score alone on their last axis.
    """

    def __init__(self, corpora: Sequence[Estimates], people: Sequence[np.ndarray]) -> None:
        super().__init__(corpora[0].target, predictions=[], folds=[], averages_folds=True)
        self.corpora, self.people = corpora, people
        self.person_count = int(max(indices.max() for indices in people)) + 1

    @cached_property
    def scores(self) -> np.ndarray:
        return self._average_overall(lambda corpus: corpus.scores)

    @cached_property
    def seed_scores(self) -> np.ndarray:
        return np.mean([corpus.seed_scores[:, -1:] for corpus in self.corpora], axis=0)

    @cached_property
    def refit_deviations(self) -> np.ndarray | None:
        parts = [corpus.refit_deviations[:, -1:] for corpus in self.corpora if corpus.refit_deviations is not None]
        return pool_deviations(parts) / len(self.corpora) if parts else None

    @cached_property
    def samples(self) -> list[SpeakerSample]:
        samples = [corpus.samples[-1] for corpus in self.corpora]
        weights = self._average_by_person([sample.weights for sample in samples])
        if not all(sample.supports_interval for sample in samples):
            weights = np.zeros_like(weights)  # the variance of a corpus with so few speakers is unknown
        # The errors of one person in several corpora may be identical, so their deviations add up, not their variances.
        deviations = self._average_by_person([np.sqrt(sample.weights / sample.label_count) for sample in samples])
        label_count = 1 / (deviations @ deviations)
        return [SpeakerSample(weights, label_count, overlap_factor=1)]

    @cached_property
    def _residuals(self) -> np.ndarray:
        # Each corpus has its own factor for the overlap of its training sets.
        residuals = [corpus._residuals[..., -1] * np.sqrt(corpus.overlap_factor) for corpus in self.corpora]
        return self._average_by_person(residuals)[..., None]

    @cached_property
    def _bias_limits(self) -> np.ndarray:
        return self._average_overall(lambda corpus: corpus._bias_limits)

    @cached_property
    def _label_bias_limits(self) -> np.ndarray:
        return self._average_overall(lambda corpus: corpus._label_bias_limits)

    @cached_property
    def _chance_floor(self) -> np.ndarray:
        return self._average_overall(lambda corpus: corpus._chance_floor)

    def _average_overall(self, get_values: Callable[[Estimates], np.ndarray]) -> np.ndarray:
        return np.mean([get_values(corpus)[..., -1:] for corpus in self.corpora], axis=0)

    def _average_by_person(self, values_by_corpus: Sequence[np.ndarray]) -> np.ndarray:
        """Return the mean of arrays of shape (..., units) as (..., people). A person who is absent contributes 0."""
        totals = np.zeros((self.person_count, *values_by_corpus[0].shape[:-1]))
        for people, values in zip(self.people, values_by_corpus, strict=True):
            np.add.at(totals, people, values.T)
        return totals.T / len(self.corpora)
