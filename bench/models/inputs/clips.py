"""What prediction extracts from each clip, and the result, wherever the audio is."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bench.corpora.corpus import SkippedClip
from benchcore.context import FeatureType
from benchcore.frames import Inputs
from featuresets.base import Featureset


class BranchInput(NamedTuple):
    """One fused featureset of a model, and the type of features that the step after it takes."""

    featureset: Featureset
    input_type: FeatureType


class ExtractedClips(NamedTuple):
    """The usable clips, and the others. The columns are arrays, since a DataFrame takes a millisecond to build."""

    columns: dict[str, np.ndarray]  # id, file, path, speaker and audio_level; start and end of segments; a corpus's
    features: list[Inputs]  # for each branch; empty if no clip is usable
    skipped: list[SkippedClip]

    @property
    def row_count(self) -> int:
        return len(self.columns["id"])

    def skip_rows(self, causes: Mapping[int, str]) -> ExtractedClips:
        """Return these clips with the rows that are keys of `causes` moved to `skipped`."""
        kept_rows = np.delete(np.arange(self.row_count), list(causes))
        return ExtractedClips(
            {name: values[kept_rows] for name, values in self.columns.items()},
            [block[kept_rows] for block in self.features],
            self.skipped + [SkippedClip(self.columns["id"][row], cause) for row, cause in causes.items()],
        )
