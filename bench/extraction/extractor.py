"""The jobs that decode clips and extract their features, and the isolation of a crash in one."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial

from bench.audio.decoding import MAX_SECONDS, AudioInfo, Clip
from bench.execution.jobs import Failure, Job, JobExecutor, JobMode, Outage
from bench.extraction.store import FeatureSpec, FeatureStore
from benchcore.errors import InputError

CLIPS_PER_JOB = 16  # amortises the cost of dispatching a job, and still balances the load across cores
SECONDS_PER_JOB = 160  # of audio, where durations are known
ASSUMED_SECONDS = 30  # a job has the memory for this if a duration is unknown, and defers a longer clip
TYPICAL_SECONDS = 4  # weighs a clip of unknown duration in the progress bar
DECODING_BYTES_PER_SECOND = 1.5e6  # a few copies of 48 kHz stereo


class Extractor:
    """Extracts the features of `clips` into `store`, in jobs that `executor` runs.

    `audio_infos` has None for a clip that is not decoded yet, and `failures` has the causes by spec key.
    """

    def __init__(self, store: FeatureStore, executor: JobExecutor, clips: Sequence[Clip]) -> None:
        self._store, self._executor = store, executor
        self.audio_infos = {clip: store.get_cached_info(clip) for clip in clips}
        self.failures: dict[str, str] = {}

    def extract_specs(self, title: str, specs: Sequence[FeatureSpec], mode: JobMode) -> None:
        """Decode every clip, and store each of `specs` for it or record why that spec failed.

        `title` labels the progress bar, and `mode` selects processes or threads.
        """
        while not self._run_pass(title, [spec for spec in specs if spec.key not in self.failures], mode):
            pass

    def _run_pass(self, title: str, specs: Sequence[FeatureSpec], mode: JobMode) -> bool:
        """Return whether extraction is complete: no job crashed, and no clip was deferred."""
        unprobed_clips: list[Clip] = []
        durations: dict[Clip, float] = {}
        for clip, info in self.audio_infos.items():
            if info and self._store.lacks_features(info, specs):
                durations[clip] = info.seconds
            elif not info and 0 < clip.end - clip.start <= MAX_SECONDS:
                durations[clip] = clip.end - clip.start
            elif not info:
                unprobed_clips.append(clip)
        batches = list(_batch_by_duration(durations))
        jobs = [self._build_job(batch, specs, mode, [durations[clip] for clip in batch]) for batch in batches]
        for start in range(0, len(unprobed_clips), CLIPS_PER_JOB):
            batches.append(unprobed_clips[start : start + CLIPS_PER_JOB])
            jobs.append(self._build_job(batches[-1], specs, mode))
        if crashed_batch := self._run_until_failure(title, jobs, batches):
            self._isolate_crash(crashed_batch, specs)
            return False
        new_infos = [self.audio_infos[clip] for clip in unprobed_clips]
        return not any(info and info.seconds > ASSUMED_SECONDS for info in new_infos)

    def _build_job(
        self, clips: list[Clip], specs: Sequence[FeatureSpec], mode: JobMode, durations: Sequence[float] = ()
    ) -> Job:
        work = partial(self._store.extract_missing, clips, specs, math.inf if durations else ASSUMED_SECONDS)
        extraction_bytes = max((spec.featureset.peak_bytes_per_second for spec in specs), default=0)
        memory_bytes = max(durations, default=ASSUMED_SECONDS) * (DECODING_BYTES_PER_SECOND + extraction_bytes)
        total_seconds = sum(durations) or len(clips) * TYPICAL_SECONDS
        return Job(work, total_seconds, mode, memory_bytes)

    def _run_until_failure(self, title: str, jobs: list[Job], batches: list[list[Clip]]) -> list[Clip] | None:
        """Record the result of each job. Return the batch of the first that fails as a whole."""
        with closing(self._executor.run_jobs(title, jobs)) as results:
            for index, result in results:
                if self._record_result(batches[index], result):
                    return batches[index]
        return None

    def _isolate_crash(self, clips: list[Clip], specs: Sequence[FeatureSpec]) -> None:
        """Decode each clip, then extract each spec, alone. A crash makes its clip unusable, or fails its spec."""
        for clip in clips:
            if cause := self._run_in_isolation(clip, []):
                self.audio_infos[clip] = AudioInfo(f"it cannot be decoded. {cause}")
        for spec in specs:
            for clip in clips:
                info = self.audio_infos[clip]
                is_pending = info and spec.key not in self.failures and self._store.lacks_features(info, [spec])
                if is_pending and (cause := self._run_in_isolation(clip, [spec])):
                    self.failures[spec.key] = f"{clip}: {cause}"

    def _run_in_isolation(self, clip: Clip, specs: Sequence[FeatureSpec]) -> str:
        job = Job(partial(self._store.extract_missing, [clip], specs))
        ((_, result),) = self._executor.run_jobs("After a crash", [job])
        return self._record_result([clip], result)

    def _record_result(self, clips: list[Clip], result: tuple[list[AudioInfo], dict[str, str]] | Failure) -> str:
        """Record the `result` of the job for `clips`. Return the cause if the job failed as a whole, or ""."""
        if isinstance(result, Outage):  # no clip or spec is at fault
            raise InputError(result.cause)
        if isinstance(result, Failure):
            return result.cause
        infos, failures = result
        self.audio_infos.update(zip(clips, infos, strict=True))
        self.failures = failures | self.failures
        return ""


def _batch_by_duration(durations: dict[Clip, float]) -> Iterator[list[Clip]]:
    """Whole files go longest first. The segments of a recording stay adjacent, so that they share its seek index."""

    def get_sort_key(clip: Clip) -> tuple[float, str, float]:
        return 0 if clip.is_segment else -durations[clip], clip.path, clip.start

    batch: list[Clip] = []
    for clip in sorted(durations, key=get_sort_key):
        total_seconds = sum(durations[member] for member in (*batch, clip))
        if batch and (len(batch) == CLIPS_PER_JOB or total_seconds > SECONDS_PER_JOB):
            yield batch
            batch = []
        batch.append(clip)
    if batch:
        yield batch
