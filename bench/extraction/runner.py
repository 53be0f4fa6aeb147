"""The extraction stage of any command: decoding clips and extracting their features into the store."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from bench.audio.decoding import AudioInfo, Clip
from bench.corpora.corpus import SkippedClip, get_clips
from bench.corpora.manifests.segments import IGNORE_TIMES_HINT
from bench.execution.jobs import JobExecutor
from bench.experiment.schema import Experiment
from bench.extraction.extractor import Extractor
from bench.extraction.features import FeatureSource
from bench.extraction.store import FeatureSpec, FeatureStore
from bench.storage.cache import Cache
from bench.storage.eviction import parse_limit
from bench.storage.leases import acquire_lease
from bench.storage.library_caches import redirect_library_caches
from benchcore.component import Component
from benchcore.errors import InputError


class ExtractionResult(NamedTuple):
    """The outcome of extraction for a table of clips."""

    clips: pd.DataFrame  # the usable rows, with the fields of each AudioInfo as audio_digest and so on
    skipped: list[SkippedClip]
    failures: dict[str, str]  # causes by spec key

    def get_failure(self, sources: Iterable[FeatureSource]) -> str:
        """Return the cause of the first failure among `sources`, or ""."""
        keys = [spec.key for source in sources for spec in source.specs]
        return next((self.failures[key] for key in keys if key in self.failures), "")


class ExtractionRunner:
    """Owns the feature store and the job executor of `experiment`.

    `components` are those that will be fitted; a cluster's workers need the same versions of their libraries.
    """

    def __init__(self, experiment: Experiment, components: Sequence[Component] = ()) -> None:
        redirect_library_caches(experiment.cache)
        self.store = FeatureStore(Cache(experiment.cache))
        self._limit_bytes = parse_limit(experiment.cache_limit)
        acquire_lease(self.store.cache, self._limit_bytes)
        self.executor = JobExecutor(experiment.jobs, self.store.cache.root)
        self._experiment, self._components = experiment, components

    def extract_sources(self, table: pd.DataFrame, sources: Iterable[FeatureSource]) -> ExtractionResult:
        """Extract `sources` for the clips of the corpus `table`. Unusable clips and failures are in the result."""
        specs = list({spec.key: spec for source in sources for spec in source.specs}.values())
        lease = acquire_lease(self.store.cache, self._limit_bytes)
        if lease and self._components:  # the first call of a run has the sources of all its cells
            lease.release_other_featuresets(spec.cache_group for spec in specs)
        clips = get_clips(table)
        if self._experiment.cluster and not self.executor.cluster:
            self._connect_cluster(self._experiment.cluster, clips, specs)
        extractor = Extractor(self.store, self.executor, clips)
        extractor.extract_specs("Extracting", [spec for spec in specs if not spec.featureset.needs_torch], "process")
        # One model at a time, in threads that share it: a copy for each core would not fit in memory.
        models = [spec.featureset for spec in specs if spec.featureset.needs_torch]
        distinct_models = [model for index, model in enumerate(models) if model not in models[:index]]
        for model in distinct_models:
            extractor.extract_specs("Running a model", [spec for spec in specs if spec.featureset == model], "thread")

        infos = pd.DataFrame([extractor.audio_infos[clip] for clip in clips], table.index, list(AudioInfo._fields))
        is_usable = infos["problem"] == ""
        problems = sorted(zip(table["id"][~is_usable], infos["problem"][~is_usable], strict=True))
        skipped = [SkippedClip(clip_id, problem) for clip_id, problem in problems]
        table = table.assign(**infos.drop(columns="problem").add_prefix("audio_"))
        return ExtractionResult(table[is_usable], skipped, extractor.failures)

    def extract_usable(self, table: pd.DataFrame, sources: Iterable[FeatureSource]) -> ExtractionResult:
        """Extract `sources` for `table`. Raises InputError if no clip is usable, or the segment times are wrong."""
        result = self.extract_sources(table, sources)
        check_segment_times(table, result.skipped)
        if result.clips.empty:
            raise create_no_clip_error(result.skipped[0], table)
        return result

    def extract_all(
        self, table: pd.DataFrame, sources: Sequence[FeatureSource]
    ) -> tuple[pd.DataFrame, list[SkippedClip]]:
        """Return the usable and the skipped clips of `extract_usable`. Raises InputError if any of `sources` fails."""
        result = self.extract_usable(table, sources)
        if failure := result.get_failure(sources):
            raise InputError(failure)
        return result.clips, result.skipped

    def _connect_cluster(self, address: str, clips: Sequence[Clip], specs: Sequence[FeatureSpec]) -> None:
        from bench.execution.cluster import Cluster
        from bench.execution.worker_checks import collect_requirements

        sampled_paths = [clip.path for clip in clips[:: max(1, len(clips) // 20)] if Path(clip.path).is_file()]
        plugin_paths = [str(Path(file).expanduser().resolve()) for file in self._experiment.plugin]
        components = [*self._components, *(spec.featureset for spec in specs)]
        requirements = collect_requirements(components, self.store.cache.root, [*sampled_paths, *plugin_paths])
        self.executor.cluster = Cluster(address, requirements)


def check_segment_times(table: pd.DataFrame, skipped: Sequence[SkippedClip]) -> None:
    """Raise InputError if so many clips of `table` are `skipped` for their times that the unit must be wrong."""
    out_of_range_clips = [entry for entry in skipped if "past the end" in entry.cause]
    if len(out_of_range_clips) > len(table) / 10 and table["path"].is_unique:
        raise InputError(
            f"{len(out_of_range_clips):,} segments lie past the end of their files, such as "
            f"{out_of_range_clips[0].file}. Times are read as seconds; for milliseconds, name the columns start_ms "
            f"and end_ms. {IGNORE_TIMES_HINT}"
        )


def create_no_clip_error(example: SkippedClip, table: pd.DataFrame | None = None) -> InputError:
    """Return the error that no clip is usable, with the cause of one `example`. `table` has the clips' paths."""
    location, hint = example.file, ""
    if table is not None:
        location = next(iter(table["path"][table["id"] == example.file]), location)
        if example.cause == "no such file" and len(table) > 1:
            hint = " If a manifest's audio is elsewhere, add --audio-root."
    return InputError(f"No clip can be used. {location}: {example.cause.rstrip('.')}.{hint}")
