"""Features of arrays and open files. They are extracted in the calling process, and never written to the cache."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bench.audio.decoding import DecodedAudio, describe_os_error
from bench.audio.speech.detection import contains_speech
from bench.audio.speech.silero import SAMPLE_RATE
from bench.corpora.corpus import SkippedClip
from bench.extraction.waveforms import ClipWaveforms, WaveformRecipe
from bench.models.inputs.clips import BranchInput, ExtractedClips
from bench.models.inputs.recordings import Recording
from bench.models.inputs.segmentation import NO_SPEECH_MESSAGE, Segmentation
from benchcore.context import Context
from benchcore.errors import InputError, format_error
from benchcore.frames import Frames, Inputs
from featuresets.extraction import extract_features

COLUMN_TYPES = {"id": object, "file": object, "path": object, "speaker": object, "audio_level": float}
TIME_COLUMN_TYPES = {"start": float, "end": float}


def extract_recordings(
    recordings: Sequence[Recording],
    branches: Sequence[BranchInput],
    recipe: WaveformRecipe,
    context: Context,
    segmentation: Segmentation,
) -> ExtractedClips:
    """Return the features of `branches`, after `recipe`, for each usable part of `recordings`."""
    rows: list[tuple[Any, ...]] = []
    features, skipped = [], []
    for index, recording in enumerate(recordings):
        try:
            segments = _list_segments(recording, segmentation)
        except (InputError, OSError) as error:
            skipped.append(SkippedClip(recording.name, _describe_error(error)))
            continue
        for start, end in segments:
            clip_id = f"{recording.name}@{start}" if segmentation.splits_recordings else recording.name
            try:
                audio = recording.read_segment(start, end)
                if segmentation.checks_speech and not contains_speech(audio.resample_to(SAMPLE_RATE)):
                    raise InputError(NO_SPEECH_MESSAGE)
                features.append(extract_branches(audio, branches, recipe, context))
            except Exception as error:  # a plugin's featureset can raise anything
                skipped.append(SkippedClip(clip_id, _describe_error(error)))
                continue
            rows.append((clip_id, recording.name, index, "", audio.info.level, start, end))
    types = COLUMN_TYPES | (TIME_COLUMN_TYPES if segmentation.splits_recordings else {})
    columns = {name: np.array([row[index] for row in rows], types[name]) for index, name in enumerate(types)}
    return ExtractedClips(columns, [_stack_rows(block) for block in zip(*features, strict=True)], skipped)


def extract_branches(
    audio: DecodedAudio, branches: Sequence[BranchInput], recipe: WaveformRecipe, context: Context
) -> list[np.ndarray]:
    """Return the vector or the frames of `audio` for each of `branches`, as the feature store would."""
    waveforms, blocks = ClipWaveforms(audio), []
    for featureset, input_type in branches:
        extractor = featureset.get_extractor(input_type, context)
        waveform = waveforms.prepare_waveform(recipe, extractor.rate)
        values = extract_features(extractor, [waveform], [input_type])[0][input_type]
        columns = featureset.get_selected_columns() if input_type == "vector" else None
        blocks.append(values if columns is None else values[columns])
    return blocks


def _list_segments(recording: Recording, segmentation: Segmentation) -> list[tuple[float, float]]:
    if segmentation.splits_recordings and (duration := recording.measure_duration()):
        return segmentation.list_segments(recording.read_segment, 0.0, duration)
    return [(0.0, math.inf)]


def _describe_error(error: Exception) -> str:
    return describe_os_error(error) if isinstance(error, OSError) and error.strerror else format_error(error)


def _stack_rows(rows: Sequence[np.ndarray]) -> Inputs:
    return np.stack(rows) if rows[0].ndim == 1 else Frames(rows.__getitem__, np.arange(len(rows)))
