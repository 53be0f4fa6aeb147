"""The features of a branch with tuned parameters: the columns of each candidate's featureset, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, pairwise

import numpy as np

from bench.audio.transforms.base import Transform
from bench.extraction.extracted_features import ExtractedSource
from bench.extraction.features import ClipSet
from bench.extraction.store import FeatureSpec
from bench.storage.cache import compute_hash
from benchcore.context import FeatureType
from benchcore.errors import InputError
from benchcore.frames import Frames, Inputs
from featuresets.fusion import FeatureBranch


@dataclass(frozen=True)
class CandidateSource:
    """The FeatureSource of a branch with candidates. Those that differ only in their encoders share columns."""

    sources: Sequence[ExtractedSource]  # of each candidate

    @cached_property
    def distinct_sources(self) -> dict[str, ExtractedSource]:
        return {source.key: source for source in self.sources}

    @cached_property
    def key(self) -> str:
        return compute_hash([source.key for source in self.sources])

    @property
    def specs(self) -> list[FeatureSpec]:
        return [spec for source in self.distinct_sources.values() for spec in source.specs]

    def open_features(self, clips: ClipSet) -> CandidateFeatures:
        return CandidateFeatures(self, clips)

    def apply_condition(self, condition: Transform, seed: int) -> CandidateSource:
        return CandidateSource([source.apply_condition(condition, seed) for source in self.sources])

    def find_column_spans(self, clips: ClipSet) -> tuple[tuple[int, int], ...]:
        """Return the start and the stop of each candidate's columns, from the first of `clips`."""
        first_clip = ClipSet(clips.store, clips.table[:1])
        widths = [source.open_features(first_clip).values[0].shape[-1] for source in self.distinct_sources.values()]
        spans = dict(zip(self.distinct_sources, pairwise([0, *accumulate(widths)]), strict=True))
        return tuple(spans[source.key] for source in self.sources)


@dataclass
class CandidateFeatures:
    """The Features of a CandidateSource, loaded on first use."""

    source: CandidateSource
    clips: ClipSet

    @property
    def key(self) -> str:
        return self.source.key

    @property
    def output_type(self) -> FeatureType | None:
        return self.source.sources[0].open_features(self.clips).output_type

    @cached_property
    def values(self) -> Inputs:
        blocks = [source.open_features(self.clips).values for source in self.source.distinct_sources.values()]
        if isinstance(blocks[0], Frames):
            return Frames(partial(_load_joined_frames, blocks), np.arange(len(blocks[0])))
        return np.hstack([np.asarray(block) for block in blocks])

    def list_notes(self, branch: FeatureBranch) -> list[str]:
        return [
            note
            for source, candidate in zip(self.source.sources, branch.candidates, strict=True)
            for note in source.open_features(self.clips).list_notes(candidate)
        ]


def _load_joined_frames(blocks: Sequence[Inputs], row: int) -> np.ndarray:
    clips = [block[row] for block in blocks]
    if len({len(frames) for frames in clips}) > 1:
        raise InputError("The tuned values give different frame counts. Compare them with --sweep, or name one.")
    return np.hstack(clips)
