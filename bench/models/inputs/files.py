"""Features of audio that is named by paths. The workers extract them, and the cache keeps them."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from bench.audio.decoding import Clip, describe_os_error, measure_duration, read_segment
from bench.audio.speech.detection import SpeechPresence
from bench.corpora.corpus import SkippedClip, get_clips
from bench.execution.jobs import Failure, Job
from bench.extraction.extracted_features import ExtractedSource
from bench.extraction.extractor import CLIPS_PER_JOB
from bench.extraction.features import ClipSet
from bench.extraction.runner import ExtractionRunner, check_segment_times
from bench.extraction.store import create_feature_spec
from bench.models.inputs.clips import ExtractedClips
from bench.models.inputs.segmentation import NO_SPEECH_MESSAGE, Segmentation
from benchcore.errors import InputError
from benchcore.frames import Inputs


def extract_files(
    table: pd.DataFrame, sources: Sequence[ExtractedSource], segmentation: Segmentation, runner: ExtractionRunner
) -> ExtractedClips:
    """Return the features of `sources` for each usable part of the clips in `table`."""
    skipped: list[SkippedClip] = []
    max_worker_count = runner.executor.max_worker_count

    def limit_workers(row_count: int) -> None:
        # A few clips take less time than starting a worker.
        runner.executor.max_worker_count = 1 if row_count <= CLIPS_PER_JOB else max_worker_count

    if segmentation.splits_recordings:
        limit_workers(len(table) if segmentation.vad else 0)
        table, skipped = split_recordings(table, segmentation, runner)
    limit_workers(len(table))
    if segmentation.checks_speech and len(table):
        speech_source = ExtractedSource(SpeechPresence(), [create_feature_spec(SpeechPresence(), "vector")])
        table, unusable = _extract_source_rows(table, [speech_source], runner)
        blocks = _load_features(table, [speech_source], runner)
        has_speech = np.array([row[0] for block in blocks for row in block], bool)
        skipped += unusable + [SkippedClip(clip_id, NO_SPEECH_MESSAGE) for clip_id in table["id"][~has_speech]]
        table = table[has_speech]
    if len(table):
        table, unusable = _extract_source_rows(table, sources, runner)
        skipped += unusable
    columns = {name: table[name].to_numpy() for name in table}
    return ExtractedClips(columns, _load_features(table, sources, runner), skipped)


def split_recordings(
    table: pd.DataFrame, segmentation: Segmentation, runner: ExtractionRunner
) -> tuple[pd.DataFrame, list[SkippedClip]]:
    """Return a row for each segment of the clips in `table`, and an entry for each clip that has none."""
    jobs = [Job(partial(_list_clip_segments, clip, segmentation)) for clip in get_clips(table)]
    results = dict(runner.executor.run_jobs("Finding segments", jobs))
    rows, skipped = [], []
    for index, row in enumerate(table.to_dict("records")):
        if isinstance(results[index], Failure):
            skipped.append(SkippedClip(row["id"], results[index].cause))
            continue
        for start, end in results[index]:
            rows.append(row | {"id": f"{row['id']}@{start}", "start": str(start), "end": str(end or "")})
    return pd.DataFrame(rows, columns=list(dict.fromkeys([*table, "start", "end"]))), skipped


def _list_clip_segments(clip: Clip, segmentation: Segmentation) -> list[tuple[float, float]]:
    try:
        end = clip.end if clip.end < math.inf else measure_duration(clip.path, clip.track)
        return segmentation.list_segments(partial(read_segment, clip), clip.start, end)
    except OSError as error:
        raise InputError(describe_os_error(error)) from None


def _extract_source_rows(
    table: pd.DataFrame, sources: Sequence[ExtractedSource], runner: ExtractionRunner
) -> tuple[pd.DataFrame, list[SkippedClip]]:
    """Extract `sources`. Return the usable rows, and each clip that is unusable or for which a featureset fails."""
    result = runner.extract_sources(table, sources)
    check_segment_times(table, result.skipped)
    causes = _find_failures(result.clips, sources, runner) if result.failures else {}
    failed = [SkippedClip(table["id"][index], cause) for index, cause in causes.items()]
    return result.clips.drop(index=list(causes)), result.skipped + failed


def _load_features(table: pd.DataFrame, sources: Sequence[ExtractedSource], runner: ExtractionRunner) -> list[Inputs]:
    return [source.open_features(ClipSet(runner.store, table)).values for source in sources] if len(table) else []


def _find_failures(table: pd.DataFrame, sources: Sequence[ExtractedSource], runner: ExtractionRunner) -> dict[int, str]:
    """The runner abandons a featureset at its first failure, so each clip that still lacks features is run alone."""
    runner.executor.max_worker_count = 1
    specs = [spec for source in sources for spec in source.specs]
    causes = {}
    for index, clip in zip(table.index, get_clips(table), strict=True):
        info = runner.store.get_cached_info(clip)
        if not info or runner.store.lacks_features(info, specs):
            causes[index] = runner.extract_sources(table.loc[[index]], sources).get_failure(sources)
            causes[index] = causes[index].removeprefix(f"{clip}: ")
    return {index: cause for index, cause in causes.items() if cause}
