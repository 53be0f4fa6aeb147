"""The inputs of a fit other than its features: the labels of its rows, and the settings of the run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from benchcore.component import Component
from benchcore.context import Context


class Labels(NamedTuple):
    """The targets, speaker and normalisation group of each row."""

    y: np.ndarray  # (rows, targets): class codes or values, NaN where unrated
    speakers: np.ndarray  # integer codes
    normalization_groups: np.ndarray  # a code for each speaker and augmentation
    ratings: np.ndarray  # (rows, columns) for an encoder's second loss; most runs have no such column
    aggregation_groups: np.ndarray | None = None  # a code for each group of --aggregate
    corpus_indices: np.ndarray | None = None  # if there are auxiliary rows: 0 for the tested corpus, then ascending

    def select_rows(self, rows: np.ndarray) -> Labels:
        """Return the labels of `rows`, with codes renumbered to be independent of the other rows."""

        def renumber(codes: np.ndarray) -> np.ndarray:
            return np.unique(codes[rows], return_inverse=True)[1]

        groups = None if self.aggregation_groups is None else renumber(self.aggregation_groups)
        speakers, normalization_groups = renumber(self.speakers), renumber(self.normalization_groups)
        has_auxiliary_rows = self.corpus_indices is not None and self.corpus_indices[rows].any()
        corpus_indices = self.corpus_indices[rows] if self.corpus_indices is not None and has_auxiliary_rows else None
        return Labels(self.y[rows], speakers, normalization_groups, self.ratings[rows], groups, corpus_indices)

    @property
    def is_auxiliary(self) -> np.ndarray:
        """Whether each row is of --auxiliary-corpus."""
        return np.zeros(len(self.y), bool) if self.corpus_indices is None else self.corpus_indices > 0

    def compute_row_weights(self) -> np.ndarray | None:
        """Return the training weights under which the groups of --aggregate count equally, or None without it."""
        from classifiers.fitting.weighting import compute_group_weights

        if self.aggregation_groups is None:
            return None
        boundaries = np.flatnonzero(np.diff([0] if self.corpus_indices is None else self.corpus_indices)) + 1
        return np.concatenate([*map(compute_group_weights, np.split(self.aggregation_groups, boundaries))])

    def append_copies(self, copy_count: int) -> Labels:
        """Return the labels of the clips, followed by those of `copy_count` augmented copies of all clips."""
        clip_count = len(self.y)
        copy_indices, clip_indices = np.divmod(np.arange(clip_count * (1 + copy_count)), clip_count)
        groups = self.normalization_groups[clip_indices] + copy_indices * clip_count
        return self.select_rows(clip_indices)._replace(normalization_groups=groups)

    def append_corpora(self, others: Sequence[Labels]) -> Labels:
        """Return these labels, followed by those of the auxiliary corpora `others`, with codes of their own."""
        if not others:
            return self
        parts = [self, *others]
        corpus_indices = np.repeat(np.arange(len(parts)), [len(part.y) for part in parts])

        def join_codes(name: str) -> np.ndarray:
            codes = np.concatenate([getattr(part, name) for part in parts])
            return codes + corpus_indices * (codes.max() + 1)

        y, ratings = np.concatenate([part.y for part in parts]), np.concatenate([part.ratings for part in parts])
        groups = None if self.aggregation_groups is None else join_codes("aggregation_groups")
        return Labels(y, join_codes("speakers"), join_codes("normalization_groups"), ratings, groups, corpus_indices)

    def add_auxiliary_rows(self, train: np.ndarray, is_single_label: bool) -> np.ndarray:
        """Return the rows `train` and the auxiliary ones, without any class that only a test speaker has."""
        rows = np.flatnonzero(self.is_auxiliary)
        return np.append(train, rows[np.isin(self.y[rows, 0], self.y[train, 0])] if is_single_label else rows)


@dataclass(frozen=True)
class FitConfig:
    context: Context
    normalizes_speakers: bool  # standardise each speaker by their own clips first
    auxiliary_weights: tuple[float, ...] = ()  # to try for the rows of --auxiliary-corpus

    def restrict_to(self, component: Component) -> FitConfig:
        """Return the settings that apply to `component`, so that a network in the grid changes no other cell."""
        if component.needs_torch and self.context.precision != "int8":  # only frozen encoders are quantised
            return self
        return replace(self, context=replace(self.context, device="cpu", precision="float32"))
