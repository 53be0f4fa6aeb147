"""Decisions from the probabilities of speech. All waveforms are at `SAMPLE_RATE`."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench.audio.speech.silero import (
    FRAME_LENGTH,
    FRAME_SECONDS,
    SAMPLE_RATE,
    compute_local_probabilities,
    iterate_speech_probabilities,
)
from benchcore.frames import Waveform
from featuresets.base import Featureset

# Speech has this many consecutive frames, 0.26 s, with this mean probability. The onset of a tone scores for less long.
RUN_FRAME_COUNT = 8
RUN_PROBABILITY = 0.8
EDGE_PROBABILITY = 0.35  # a segment extends over the frames above this
MIN_PEAK_LEVEL = 0.1  # RMS of the loudest frame; quieter audio is amplified, since the network misses quiet speech
# The network can take mains hum for a voice. Within half a second of speech, the power of frames varies by over 3 dB.
VARIATION_RADIUS = 16  # frames
MIN_POWER_RATIO = 2

BATCH_SIZE = 16  # frames between the checks for an early exit

MEMORY_FRAME_COUNT = 8
BLOCK_FRAME_COUNT = 960  # about 30 s, which is all that is in memory of a long recording
WARM_UP_FRAME_COUNT = 16  # of the previous block, which are read again as context
MIN_PAUSE_SECONDS = 0.5
MARGIN_SECONDS = 0.1
MAX_SEGMENT_SECONDS = 30


class SpeechPresence(Featureset):
    """1 if a clip contains speech, or else 0. As a featureset, it is computed by the workers and cached."""

    rate = SAMPLE_RATE
    output_type = "vector"

    def extract(self, waveform: Waveform) -> np.ndarray:
        return np.array([contains_speech(waveform)])


def contains_speech(waveform: Waveform) -> bool:
    """Return whether `waveform` has speech anywhere. It is analysed only up to the first speech."""
    amplified, is_varying = _prepare_waveform(waveform)
    run_length, probabilities = min(RUN_FRAME_COUNT, len(is_varying)), np.zeros(len(is_varying))
    for index, batch in enumerate(iterate_speech_probabilities(amplified, BATCH_SIZE)):
        frames = slice(index * BATCH_SIZE, (index + 1) * BATCH_SIZE)
        probabilities[frames] = batch * is_varying[frames]
        if _has_speech_run(probabilities[max(0, frames.start - run_length) : frames.stop], run_length):
            return True
    return False


def find_speech_segments(
    read_waveform: Callable[[float, float], Waveform], start: float, end: float
) -> list[tuple[float, float]]:
    """Return the start and end in seconds of each stretch of speech between `start` and `end` of a recording.

    `read_waveform` returns the samples between two times, and is called for one block at a time. A pause of
    `MIN_PAUSE_SECONDS` separates segments, and one over `MAX_SEGMENT_SECONDS` is split where speech is least likely.
    """
    probabilities = np.concatenate(list(_iterate_block_probabilities(read_waveform, start, end)))
    active_frames = np.flatnonzero(probabilities > EDGE_PROBABILITY)
    pause_indices = np.flatnonzero((np.diff(active_frames) - 1) * FRAME_SECONDS >= MIN_PAUSE_SECONDS)
    segments: list[tuple[float, float]] = []
    for frames in np.split(active_frames, pause_indices + 1):
        if len(frames) and _has_speech_run(probabilities[frames[0] : frames[-1] + 1], RUN_FRAME_COUNT):
            boundaries = start + FRAME_SECONDS * np.array(_split_frames(probabilities, frames[0], frames[-1] + 1))
            boundaries[[0, -1]] += -MARGIN_SECONDS, MARGIN_SECONDS
            segments += pairwise(boundaries.clip(start, end).round(3).tolist())
    return segments


def _prepare_waveform(waveform: Waveform) -> tuple[Waveform, np.ndarray]:
    """Return the network's input, and for each complete frame whether the level varies around it."""
    frame_count = len(waveform) // FRAME_LENGTH
    frames = waveform[: frame_count * FRAME_LENGTH].reshape(frame_count, FRAME_LENGTH) - waveform.mean()
    powers = np.einsum("ij,ij->i", frames, frames) / FRAME_LENGTH
    padded_indices = np.arange(-VARIATION_RADIUS, frame_count + VARIATION_RADIUS)
    surroundings = sliding_window_view(powers.take(padded_indices, mode="clip"), 2 * VARIATION_RADIUS + 1)
    is_varying = surroundings.max(axis=1) > MIN_POWER_RATIO * surroundings.min(axis=1)
    frames *= max(1, MIN_PEAK_LEVEL / max(powers.max() ** 0.5, 1e-10))
    return frames.ravel(), is_varying


def _iterate_block_probabilities(
    read_waveform: Callable[[float, float], Waveform], start: float, end: float
) -> Iterator[np.ndarray]:
    """Yield the probabilities of each block of a recording, one for each complete frame."""
    frame_count = max(1, int((end - start) / FRAME_SECONDS))
    for first in range(0, frame_count, BLOCK_FRAME_COUNT):
        warm_up_count, stop = min(first, WARM_UP_FRAME_COUNT), min(first + BLOCK_FRAME_COUNT, frame_count)
        block_end = end if stop == frame_count else start + stop * FRAME_SECONDS
        waveform = read_waveform(start + (first - warm_up_count) * FRAME_SECONDS, block_end)
        # Resampling can give one sample too few, which would shift all later frames.
        sample_count = (stop - first + warm_up_count) * FRAME_LENGTH
        waveform = np.pad(waveform, (0, max(0, sample_count - len(waveform))))[:sample_count]
        amplified, is_varying = _prepare_waveform(waveform)
        yield (compute_local_probabilities(amplified, MEMORY_FRAME_COUNT) * is_varying)[warm_up_count:]


def _has_speech_run(probabilities: np.ndarray, run_length: int) -> bool:
    if len(probabilities) < run_length:
        return False
    return bool(np.convolve(probabilities, np.ones(run_length), "valid").max() > run_length * RUN_PROBABILITY)


def _split_frames(probabilities: np.ndarray, first: int, stop: int) -> list[int]:
    """Return the frame indices from `first` to `stop` that bound pieces of at most `MAX_SEGMENT_SECONDS`."""
    max_length = int((MAX_SEGMENT_SECONDS - 2 * MARGIN_SECONDS) / FRAME_SECONDS)
    min_length, boundaries = max_length // 4, [first]
    while stop - boundaries[-1] > max_length:
        earliest, latest = boundaries[-1] + min_length, min(boundaries[-1] + max_length, stop - min_length)
        boundaries.append(earliest + int(probabilities[earliest:latest].argmin()))
    return [*boundaries, stop]
