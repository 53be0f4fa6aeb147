"""Features that a featureset extracts from audio, read back from the store."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from bench.audio.decoding import Clip, read_waveform
from bench.audio.transforms.base import Transform
from bench.corpora.corpus import get_clips
from bench.extraction.features import ClipSet
from bench.extraction.imputation_notes import count_missing, describe_missing
from bench.extraction.store import FeatureSpec, create_feature_spec
from bench.extraction.waveforms import create_recipe
from bench.storage.cache import compute_hash
from benchcore.context import Context, FeatureType
from benchcore.errors import InputError
from benchcore.frames import Frames, Inputs
from featuresets.base import Featureset
from featuresets.fusion import FeatureBranch, get_column_names


@dataclass(frozen=True)
class ExtractedSource:
    """The FeatureSource of a featureset that is extracted from audio."""

    featureset: Featureset
    specs: Sequence[FeatureSpec]  # of the clips, then of each augmentation
    selected_columns: np.ndarray | None = None

    @cached_property
    def key(self) -> str:
        return compute_hash([spec.key for spec in self.specs], self.selected_columns)

    def open_features(self, clips: ClipSet) -> ExtractedFeatures:
        return ExtractedFeatures(self, clips)

    def apply_condition(self, condition: Transform, seed: int) -> ExtractedSource:
        """Return the source of the clips after `condition` and the same preprocessing, without augmented copies."""
        spec = self.specs[0]
        recipe = create_recipe(condition, seed, spec.recipe.preprocessing)
        return replace(self, specs=[create_feature_spec(spec.featureset, spec.feature_type, recipe)])


def create_extracted_source(
    featureset: Featureset,
    input_type: FeatureType,
    context: Context,
    augmentations: Sequence[Transform] = (),
    preprocessing: tuple[str, ...] = (),
) -> ExtractedSource:
    """Return the source of `featureset` for a step that takes `input_type`, with a spec per augmentation too.

    The steps in `preprocessing` follow any augmentation.
    """
    extractor = featureset.get_extractor(input_type, context)
    specs = [
        create_feature_spec(extractor, input_type, create_recipe(augmentation, context.seed, preprocessing))
        for augmentation in (None, *augmentations)
    ]
    selected_columns = featureset.get_selected_columns() if input_type == "vector" else None
    return ExtractedSource(featureset, specs, selected_columns)


@dataclass
class ExtractedFeatures:
    """The Features of an ExtractedSource, loaded on first use."""

    source: ExtractedSource
    clips: ClipSet

    @property
    def key(self) -> str:
        return self.source.key

    @property
    def output_type(self) -> FeatureType | None:
        return self.clips.store.get_output_type(self.source.specs[0])

    @cached_property
    def values(self) -> Inputs:
        """Vectors are read once into one array, which joblib shares between workers. Workers read frames themselves."""
        store, specs, locations = self.clips.store, self.source.specs, self._clip_locations
        column_count = store.load_features(specs[0], *locations[0]).shape[-1]
        load_row = partial(store.load_row, specs, self.source.selected_columns, locations, column_count)
        row_indices = np.arange(len(locations) * len(specs))
        if specs[0].feature_type == "frames":
            return Frames(load_row, row_indices)
        vectors = np.fromiter(map(load_row, row_indices), (np.float32, load_row(0).shape), len(row_indices))
        if self.clips.target and np.isnan(vectors).all():
            name = type(self.source.featureset).__name__
            raise InputError(f"{name} returned only NaN for every clip.")
        return vectors

    def list_notes(self, branch: FeatureBranch) -> list[str]:
        # Cached, so that a run whose fits are all cached reads no features.
        table, cache = self.clips.table, self.clips.store.cache
        key = compute_hash("notes", branch.name, self.key, table["audio_digest"].tolist(), table["speaker"].tolist())
        if (notes := cache.load_entry(key)) is None:
            notes = list(self._describe_missing(branch))
            cache.store_entry(key, notes)
        return notes

    @cached_property
    def _clip_locations(self) -> list[tuple[Clip, str]]:
        table = self.clips.table
        return list(zip(get_clips(table), table["audio_digest"].tolist(), strict=True))

    def _iterate_clips(self) -> Iterator[np.ndarray]:
        """Yield the vector or the frames of each clip, without its augmented copies, one at a time."""
        columns = self.source.selected_columns
        for location in self._clip_locations:
            values = self.clips.store.load_features(self.source.specs[0], *location)
            yield values if columns is None else values[columns]

    def _describe_missing(self, branch: FeatureBranch) -> Iterator[str]:
        if not (missing := count_missing(self._iterate_clips())):
            return
        column_count = len(missing.column_fractions)
        names = [str(index) for index in range(column_count)]
        with suppress(Exception):  # an error in a plugin's `columns` does not invalidate its scores
            if self.source.specs[0].feature_type == "frames":
                names = list(branch.featureset.columns(column_count))
            elif (missing.column_fractions > 0.5).any():  # naming the columns may run the extractor
                example = read_waveform(self._clip_locations[0][0], branch.featureset.rate)
                names = get_column_names(branch, column_count, example)
        yield describe_missing(branch.name, missing, names, self.clips.table["speaker"])
