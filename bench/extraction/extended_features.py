"""The features of a run with auxiliary corpora, whose rows follow those of the tested corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bench.extraction.features import Features
from bench.storage.cache import compute_hash
from benchcore.context import FeatureType
from benchcore.errors import InputError
from benchcore.frames import Inputs, concatenate_rows
from featuresets.fusion import FeatureBranch


@dataclass
class ExtendedFeatures:
    """The Features of the tested corpus, followed by those of each auxiliary corpus."""

    main: Features
    others: Sequence[Features]
    auxiliary_digests: Sequence[str]

    @property
    def key(self) -> str:
        return compute_hash([features.key for features in (self.main, *self.others)], self.auxiliary_digests)

    @property
    def output_type(self) -> FeatureType | None:
        return self.main.output_type

    @cached_property
    def values(self) -> Inputs:
        blocks = [features.values for features in (self.main, *self.others)]
        if len(widths := {block[0].shape[-1] for block in blocks}) > 1:
            raise InputError(f"The tested and auxiliary corpora have {min(widths)} and {max(widths)} feature columns.")
        return concatenate_rows(blocks)

    def list_notes(self, branch: FeatureBranch) -> list[str]:
        return self.main.list_notes(branch)


def get_main_features(features: Features) -> Features:
    """Return `features` without the rows of any auxiliary corpus."""
    return features.main if isinstance(features, ExtendedFeatures) else features
