"""The features of a fold's test clips under each condition. A job reads one condition at a time from the cache."""

from collections.abc import Iterable, Sequence
from functools import partial

from bench.audio.transforms.base import Transform
from bench.extraction.candidate_features import CandidateSource
from bench.extraction.extracted_features import ExtractedSource
from bench.extraction.features import ClipSet, FeatureSource
from benchcore.frames import FeatureLoader, Inputs


def list_condition_sources(source: FeatureSource, conditions: Iterable[Transform], seed: int) -> list[FeatureSource]:
    """Return `source` under each of `conditions`, or no source if its features do not come from the audio."""
    if not isinstance(source, ExtractedSource | CandidateSource):
        return []
    return [source.apply_condition(condition, seed) for condition in conditions]


def create_loaders(sources: Sequence[FeatureSource], test_clips: ClipSet) -> list[FeatureLoader]:
    """Return a picklable function for each of `sources`, which reads its features of `test_clips`."""
    return [partial(_load_features, source, test_clips) for source in sources]


def wrap_features(blocks: Sequence[Inputs]) -> list[FeatureLoader]:
    """Return a picklable function for each of `blocks`, which are in memory already."""
    return [partial(_get_block, blocks, index) for index in range(len(blocks))]


def _get_block(blocks: Sequence[Inputs], index: int) -> Inputs:
    return blocks[index]


def _load_features(source: FeatureSource, clips: ClipSet) -> Inputs:
    return source.open_features(clips).values
