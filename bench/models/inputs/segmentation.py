"""Which parts of a recording get a prediction: all of it, windows, or its speech."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from bench.audio.decoding import MAX_SECONDS, MIN_SECONDS, SILENT_MESSAGE, DecodedAudio
from bench.audio.speech.detection import find_speech_segments
from bench.audio.speech.silero import SAMPLE_RATE
from bench.corpora.manifests.channels import STREAM_COLUMNS
from benchcore.errors import InputError
from benchcore.frames import Waveform
from featuresets.pooling import SILENCE_DB

type SegmentReader = Callable[[float, float], DecodedAudio]  # from a start to an end, in seconds

MIN_HOP_SECONDS = 0.01
NO_SPEECH_MESSAGE = "no speech"


@dataclass(frozen=True)
class Segmentation:
    """The options of `Model.predict` with these names. Raises InputError if they are invalid."""

    window: float | None = None
    hop: float | None = None
    vad: bool = False
    keep_non_speech: bool = False

    def __post_init__(self) -> None:
        if self.vad and self.keep_non_speech:
            raise InputError("--vad scores only speech, and --keep-non-speech everything. Replace --vad by --window.")
        if self.window is None:
            if self.hop is not None:
                raise InputError("--hop is the step between windows. Add --window SECONDS.")
            return
        hop = self.window if self.hop is None else self.hop
        if not MIN_SECONDS <= self.window <= MAX_SECONDS or not MIN_HOP_SECONDS <= hop < math.inf:
            raise InputError(
                f"--window must be from {MIN_SECONDS} to {MAX_SECONDS} seconds, and --hop at least {MIN_HOP_SECONDS}; "
                f"got {self.window:g} and {hop:g}."
            )

    @property
    def splits_recordings(self) -> bool:
        return self.vad or self.window is not None

    @property
    def checks_speech(self) -> bool:
        """Whether each clip or window is tested for speech. The segments of `vad` are known to have it."""
        return not self.keep_non_speech and (self.window is not None or not self.vad)

    def list_segments(self, read_segment: SegmentReader, start: float, end: float) -> list[tuple[float, float]]:
        """Return the start and end of each part to score of the recording from `start` to `end` seconds.

        Raises InputError with the cause if `vad` is set, and the recording is unusable or has no speech.
        """
        segments = [(start, end)]
        if self.vad:
            segments = find_speech_segments(partial(_read_waveform, read_segment), start, end)
        if not segments:
            raise InputError(NO_SPEECH_MESSAGE)
        if self.window is None:
            return segments
        return [bounds for segment in segments for bounds in _list_windows(*segment, self.window, self.hop)]


def find_pauses(columns: dict[str, np.ndarray]) -> dict[int, str]:
    """Return the cause for each window, by row, whose `audio_level` is SILENCE_DB below its recording's loudest."""
    windows = pd.DataFrame(columns)
    recordings = windows.groupby(["path", *windows.columns.intersection(STREAM_COLUMNS)])
    attenuations = recordings["audio_level"].transform("max") - windows["audio_level"]
    pauses = attenuations[attenuations > -SILENCE_DB]
    return {row: f"{SILENT_MESSAGE}, {attenuation:.0f} dB below the loudest" for row, attenuation in pauses.items()}


def _list_windows(start: float, end: float, window: float, hop: float | None) -> list[tuple[float, float]]:
    """The last window ends at `end`, so it may overlap the previous one."""
    last_start = max(start, end - window)
    starts = [*np.arange(start, last_start, hop or window).round(3).tolist(), round(last_start, 3)]
    return [(first, round(min(first + window, end), 3)) for first in dict.fromkeys(starts)]


def _read_waveform(read_segment: SegmentReader, start: float, end: float) -> Waveform:
    try:
        return read_segment(start, end).resample_to(SAMPLE_RATE)
    except InputError as error:
        if str(error) != SILENT_MESSAGE:
            raise
        return np.zeros(round((end - start) * SAMPLE_RATE), np.float32)
