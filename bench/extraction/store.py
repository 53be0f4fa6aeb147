"""Features by clip, computed once and kept in the cache."""

import math
import os
import re
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bench.audio.decoding import AudioInfo, Clip, describe_os_error, read_clip
from bench.execution.cache_keys import COMMON_LIBRARIES, get_versions, hash_component, hash_project_source
from bench.execution.fingerprints.tracking import Recorder, call_recorded, list_recorders
from bench.extraction.waveforms import UNCHANGED_WAVEFORM, ClipWaveforms, WaveformRecipe
from bench.storage.cache import Cache, CacheError, compute_hash, create_feature_key
from benchcore.context import FeatureType
from benchcore.errors import InputError, format_error
from benchcore.memoization import value_store
from benchcore.registry import format_class_name
from featuresets.base import Featureset
from featuresets.extraction import extract_features
from featuresets.pretrained.layers import LayerExtractor

BATCH_SECONDS = 120  # of audio in memory at once, for a featureset that takes batches


class FeatureSpec(NamedTuple):
    """One cached array per clip: a featureset's frames or vector, of the clip or of a transformed copy."""

    featureset: Featureset
    feature_type: FeatureType
    recipe: WaveformRecipe
    extraction_key: str  # equal for specs that one call of `extract` serves
    recorders: tuple[Recorder, ...]  # of the files that a plugin reads
    cache_group: str  # the featureset's name in `bench cache`

    @property
    def key(self) -> str:
        return self.extraction_key + self.feature_type

    def get_entry_key(self, audio_digest: str) -> str:
        """Return the cache key of the array of the clip whose samples have `audio_digest`."""
        return create_feature_key(self.cache_group, audio_digest + self.key)


def create_feature_spec(
    featureset: Featureset, feature_type: FeatureType, recipe: WaveformRecipe = UNCHANGED_WAVEFORM
) -> FeatureSpec:
    """Return the spec of `featureset` as `feature_type`, for the waveforms of `recipe`."""
    extraction_key = compute_hash(hash_component(featureset), recipe.key)
    name = format_class_name(type(featureset))
    if isinstance(featureset, LayerExtractor):
        name = featureset.settings.checkpoint.name
    cache_group = re.sub(r"[^\w.-]", "_", name)
    return FeatureSpec(featureset, feature_type, recipe, extraction_key, list_recorders(featureset), cache_group)


class FeatureStore:
    """Features in `cache`, keyed by a clip's samples, so that a copied or renamed corpus is not extracted again."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        cache.mark_in_use()
        self._decoder_key = compute_hash(hash_project_source(), get_versions(*COMMON_LIBRARIES))

    def get_cached_info(self, clip: Clip) -> AudioInfo | None:
        """Return the AudioInfo of `clip`, or None if that requires decoding it."""
        try:
            return self.cache.load_entry(self._compute_info_key(clip))
        except OSError as error:
            return AudioInfo(describe_os_error(error))
        except ValueError:
            return AudioInfo("not a valid file name")

    def lacks_features(self, info: AudioInfo, specs: Iterable[FeatureSpec]) -> bool:
        """Whether the clip that `info` describes is usable, and one of `specs` is not cached for it."""
        return not info.problem and not all(spec.get_entry_key(info.digest) in self.cache for spec in specs)

    def extract_missing(
        self, clips: Sequence[Clip], specs: Sequence[FeatureSpec], max_seconds: float = math.inf
    ) -> tuple[list[AudioInfo], dict[str, str]]:
        """Decode each of `clips` once, and extract the `specs` that it lacks unless it is longer than `max_seconds`.

        Returns the AudioInfo of each clip, and the cause of each failed extraction by spec key.
        """
        spec_groups: dict[str, list[FeatureSpec]] = {}
        for spec in sorted(specs, key=lambda spec: (spec.recipe.key, spec.featureset.rate)):
            spec_groups.setdefault(spec.extraction_key, []).append(spec)
        is_batched = any(type(spec.featureset).extract_batch is not Featureset.extract_batch for spec in specs)
        infos: list[AudioInfo] = []
        failures: dict[str, str] = {}
        batch: dict[Clip, ClipWaveforms] = {}
        for clip in clips:
            info, audio = self._decode_clip(clip)
            infos.append(info)
            if audio and info.seconds <= max_seconds:
                batch[clip] = audio
            batch_seconds = sum(audio.info.seconds for audio in batch.values())
            if not is_batched or len(infos) == len(clips) or batch_seconds > BATCH_SECONDS:
                for group in spec_groups.values():
                    failures |= self._extract_group(batch, [spec for spec in group if spec.key not in failures])
                batch = {}
        return infos, failures

    def load_features(self, spec: FeatureSpec, clip: Clip, audio_digest: str) -> np.ndarray:
        """Return `spec` for `clip`, whose samples have `audio_digest`. A missing cache entry is extracted again."""
        values = self.cache.load_entry(spec.get_entry_key(audio_digest))
        if values is None:
            return self._extract_and_store([ClipWaveforms(read_clip(clip))], [spec])[0][spec.feature_type]
        return values

    def get_output_type(self, spec: FeatureSpec) -> FeatureType | None:
        """Return whether `extract` gives frames or a vector for `spec`; None if that is neither declared nor cached."""
        return spec.featureset.output_type or self.cache.load_entry(spec.extraction_key + "output_type")

    def load_row(
        self,
        specs: Sequence[FeatureSpec],
        selected_columns: np.ndarray | None,
        clips: Sequence[tuple[Clip, str]],
        column_count: int,
        row_index: int,
    ) -> np.ndarray:
        """Return the `selected_columns` (None for all) of row `row_index`.

        There is a row for each of `clips`, which are paired with their audio digests, for each of `specs` in turn.
        Raises InputError unless the row has `column_count` columns before the selection.
        """
        spec_index, clip_index = divmod(row_index, len(clips))
        clip, audio_digest = clips[clip_index]
        values = self.load_features(specs[spec_index], clip, audio_digest)
        if values.shape[-1] != column_count:
            raise InputError(
                f"extract returned {values.shape[-1]} columns for {clip} and {column_count} for {clips[0][0]}. It must "
                "return (frames, dims) or (dims,), with the same dims for every clip. Are the frames transposed?"
            )
        return values if selected_columns is None else values[selected_columns]

    def load_value(self, key: str) -> Any:
        """Implement `ValueStore`, for what a featureset derives from its model."""
        return self.cache.load_entry(compute_hash(self._decoder_key, key))

    def store_value(self, key: str, value: object) -> None:
        self.cache.store_entry(compute_hash(self._decoder_key, key), value)

    def _decode_clip(self, clip: Clip) -> tuple[AudioInfo, ClipWaveforms | None]:
        try:
            key = self._compute_info_key(clip)
            audio = read_clip(clip)
        except OSError as error:  # may be transient, so it is not cached
            return AudioInfo(describe_os_error(error)), None
        except InputError as error:
            self.cache.store_entry(key, AudioInfo(str(error)))
            return AudioInfo(str(error)), None
        self.cache.store_entry(key, audio.info)
        return audio.info, ClipWaveforms(audio)

    def _extract_group(self, batch: dict[Clip, ClipWaveforms], specs: Sequence[FeatureSpec]) -> dict[str, str]:
        """Extract `specs`, which share an extraction key. Return the failures by spec key, each found in isolation."""
        if not (failure := self._try_extraction(batch, specs)):
            return {}
        if len(specs) == 1:
            return {specs[0].key: failure}
        return {spec.key: failure for spec in specs if (failure := self._try_extraction(batch, [spec]))}

    def _try_extraction(self, batch: dict[Clip, ClipWaveforms], specs: Sequence[FeatureSpec]) -> str:
        """Extract the `specs` that `batch` lacks. Return the first clip that fails with the cause, or ""."""
        pending = {clip: audio for clip, audio in batch.items() if self.lacks_features(audio.info, specs)}
        try:
            if pending:
                self._extract_and_store(list(pending.values()), specs)
        except CacheError:
            raise
        except Exception as error:
            if len(pending) == 1:
                return f"{next(iter(pending))}: {format_error(error)}"
            for clip, audio in pending.items():
                if failure := self._try_extraction({clip: audio}, specs):
                    return failure
        return ""

    def _extract_and_store(
        self, batch: Sequence[ClipWaveforms], specs: Sequence[FeatureSpec]
    ) -> list[dict[FeatureType, np.ndarray]]:
        first_spec = specs[0]
        waveforms = [audio.prepare_waveform(first_spec.recipe, first_spec.featureset.rate) for audio in batch]
        feature_types = [spec.feature_type for spec in specs]
        extraction = partial(extract_features, first_spec.featureset, waveforms, feature_types)
        with value_store.set(self):
            results = call_recorded(first_spec.recorders, extraction)
        if not self.get_output_type(first_spec):
            output_type = "frames" if "frames" in results[0] else "vector"
            self.cache.store_entry(first_spec.extraction_key + "output_type", output_type)
        for audio, values_by_type in zip(batch, results, strict=True):
            for spec in specs:
                self.cache.store_entry(spec.get_entry_key(audio.info.digest), values_by_type[spec.feature_type])
        return results

    def _compute_info_key(self, clip: Clip) -> str:
        """Return the cache key of the clip's AudioInfo. Any write to the file changes its ctime, and so the key."""
        status = os.stat(clip.path)  # noqa: PTH116
        file_signature = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return compute_hash([self._decoder_key, *clip, *file_signature])
