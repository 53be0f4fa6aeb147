"""The interfaces through which a fit reads features: a source of features, and its features for one table of clips."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import pandas as pd

from bench.extraction.store import FeatureSpec, FeatureStore
from bench.labels.targets import Target
from benchcore.context import FeatureType
from benchcore.frames import Inputs
from featuresets.fusion import FeatureBranch


class ClipSet(NamedTuple):
    """Usable clips, with the store that holds their extracted features."""

    store: FeatureStore
    table: pd.DataFrame
    target: Target | None = None  # if the features will be trained on
    corpus_table: pd.DataFrame | None = None  # with `target`: the labels before --classes merged any


class Features(Protocol):
    """Rows for the clips of a ClipSet, then rows for each of their augmented copies."""

    @property
    def key(self) -> str:
        """A digest of everything that determines the values, apart from the clips."""

    @property
    def values(self) -> Inputs:
        """A matrix with a vector in each row, or the frames of each row."""

    @property
    def output_type(self) -> FeatureType | None:
        """The featureset's output type before any pooling, if it is known."""

    def list_notes(self, branch: FeatureBranch) -> list[str]:
        """Return the notes on these features of `branch` for the results, such as the fraction of missing values."""


class FeatureSource(Protocol):
    """The provider of the features of one branch of a cell."""

    @property
    def key(self) -> str:
        """Equal for sources that give the same features."""

    @property
    def specs(self) -> Sequence[FeatureSpec]:
        """The specs that must be extracted before `open_features`."""

    def open_features(self, clips: ClipSet) -> Features:
        """Return the features of `clips`."""
