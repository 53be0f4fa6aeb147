"""`--preprocess`: stateless steps that every waveform passes before any featureset, in training and in prediction.

A saved model stores only their names, so a change to a constant here changes its predictions.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchcore.errors import create_unknown_name_error
from benchcore.frames import Waveform

FRAMES_PER_SECOND = 100
MIN_POWER = 1e-20
MAX_SAMPLE = 32767 / 32768

SPEECH_BAND = (250, 3500)  # Hz; excludes hum, rumble and most hiss
FILTER_SECONDS = 0.008
FILTER_BLOCK_LENGTH = 32
FILTER_CHUNK_ROWS = 256  # blocks that are copied at once, few enough to stay in the CPU cache
SMOOTHING_FRAME_COUNT = 5
NOISE_PERCENTILES = (3, 10, 20)  # of the frame levels: the noise floor, between the bounds of its spread
MARGIN_PER_SPREAD = 3  # stationary noise needs a small margin, and babble a large one
MARGIN_RANGE_DB = (2, 8)  # of the threshold over the noise floor
MAX_MARGIN_FRACTION = 0.4  # of the range from floor to loudest frame, so that loud noise cuts less speech
THRESHOLD_RANGE_DB = (-30, -3)  # relative to the loudest frame
WINDOW_FRAME_COUNT = 10
MIN_ACTIVE_FRAME_COUNT = 8  # in a window of speech; a smoothed click is shorter
PADDING_FRAME_COUNT = 3

ACTIVE_RANGE_DB = -25  # frames within this of the loudest count towards the speech level
TARGET_LEVEL_DB = -26  # of full scale, the convention of ITU-T speech tests


def compute_frame_powers(waveform: Waveform, sample_rate: int) -> np.ndarray:
    """Return the variance of each complete 10 ms frame of `waveform`, with shape (frame_count,)."""
    frame_length = sample_rate // FRAMES_PER_SECOND
    frame_count = len(waveform) // frame_length
    return waveform[: frame_count * frame_length].reshape(frame_count, frame_length).var(axis=1)


def measure_speech_power(waveform: Waveform, sample_rate: int) -> float:
    """Return the mean power of the frames within `ACTIVE_RANGE_DB` of the loudest, which pauses do not lower."""
    powers = compute_frame_powers(waveform, sample_rate)
    is_active = powers >= powers.max() * 10 ** (ACTIVE_RANGE_DB / 10)
    return max(float(powers[is_active].mean()), MIN_POWER)


def design_speech_filter(sample_rate: int) -> np.ndarray:
    """Return the taps of a symmetric band-pass filter for `SPEECH_BAND`."""
    half_length = round(FILTER_SECONDS * sample_rate / 2)
    offsets = np.arange(-half_length, half_length + 1)
    low, high = (min(2 * frequency / sample_rate, 1) for frequency in SPEECH_BAND)
    taps = (high * np.sinc(high * offsets) - low * np.sinc(low * offsets)) * np.hamming(len(offsets))
    return (taps - taps.mean()).astype(np.float32)


def _filter_speech_band(waveform: Waveform, sample_rate: int) -> Waveform:
    """Apply `design_speech_filter` as a matrix product for each block of outputs, in half the time of np.convolve."""
    matrix = _build_filter_matrix(sample_rate)
    half_length = (len(matrix) - FILTER_BLOCK_LENGTH) // 2
    padded = np.pad(waveform, (half_length, half_length + FILTER_BLOCK_LENGTH))
    blocks = sliding_window_view(padded, len(matrix))[::FILTER_BLOCK_LENGTH]
    starts = range(0, len(blocks), FILTER_CHUNK_ROWS)
    chunks = [blocks[start : start + FILTER_CHUNK_ROWS].copy() @ matrix for start in starts]
    return np.concatenate(chunks).ravel()[: len(waveform)]


@cache
def _build_filter_matrix(sample_rate: int) -> np.ndarray:
    """Return the Toeplitz matrix whose column i has the taps from row i on."""
    padded_taps = np.pad(design_speech_filter(sample_rate), FILTER_BLOCK_LENGTH - 1)
    return sliding_window_view(padded_taps, FILTER_BLOCK_LENGTH)[:, ::-1].copy()


def find_speech_bounds(waveform: Waveform, sample_rate: int) -> tuple[int, int]:
    """Return the start and stop index of the samples from the first speech in `waveform` to the last."""
    powers = compute_frame_powers(_filter_speech_band(waveform, sample_rate), sample_rate)
    if len(powers) <= WINDOW_FRAME_COUNT:
        return 0, len(waveform)
    powers = np.convolve(powers, np.ones(SMOOTHING_FRAME_COUNT, np.float32), "same")
    levels = 10 * np.log10(powers + MIN_POWER)
    levels -= levels.max()
    active_counts = np.convolve(levels >= _select_threshold(levels), np.ones(WINDOW_FRAME_COUNT), "valid")
    is_speech = active_counts >= min(MIN_ACTIVE_FRAME_COUNT, active_counts.max())
    first_window, last_window = np.flatnonzero(is_speech)[[0, -1]]
    frame_length = sample_rate // FRAMES_PER_SECOND
    start = (first_window - PADDING_FRAME_COUNT) * frame_length
    stop = (last_window + WINDOW_FRAME_COUNT + PADDING_FRAME_COUNT) * frame_length
    return max(int(start), 0), min(int(stop), len(waveform))


def _select_threshold(levels: np.ndarray) -> float:
    """Return the level that separates speech from pauses. `levels` are in dB relative to the loudest frame."""
    lower, noise_floor, upper = np.sort(levels)[[len(levels) * percent // 100 for percent in NOISE_PERCENTILES]]
    margin = np.clip(MARGIN_PER_SPREAD * (upper - lower), *MARGIN_RANGE_DB)
    margin = min(margin, -noise_floor * MAX_MARGIN_FRACTION)
    return np.clip(noise_floor + margin, *THRESHOLD_RANGE_DB)


def trim_pauses(waveform: Waveform, sample_rate: int) -> Waveform:
    """Return `waveform` without the silence or stationary noise before and after its speech."""
    start, stop = find_speech_bounds(waveform, sample_rate)
    return waveform[start:stop]


def normalize_loudness(waveform: Waveform, sample_rate: int) -> Waveform:
    """Return `waveform` with its speech level at `TARGET_LEVEL_DB`, clipped to [-1, 1)."""
    gain = (10 ** (TARGET_LEVEL_DB / 10) / measure_speech_power(waveform, sample_rate)) ** 0.5
    return (waveform * gain).clip(-1, MAX_SAMPLE)


# In the order in which they are applied.
PREPROCESSING_STEPS = {"trim": trim_pauses, "loudness": normalize_loudness}
STEP_DESCRIPTIONS = {
    "trim": "trimmed of leading and trailing pauses by an energy threshold that adapts to its noise floor",
    "loudness": f"scaled to a speech level of {TARGET_LEVEL_DB} dBFS",
}


def parse_preprocessing(names: Sequence[str]) -> tuple[str, ...]:
    """Return the step `names` in the order in which they are applied. Raises InputError for an unknown one."""
    for name in names:
        if name not in PREPROCESSING_STEPS:
            raise create_unknown_name_error("--preprocess step", name, [*PREPROCESSING_STEPS, "none"])
    return tuple(name for name in PREPROCESSING_STEPS if name in names)


def preprocess_waveform(waveform: Waveform, sample_rate: int, steps: Sequence[str]) -> Waveform:
    """Return `waveform` after each of `steps`, which `parse_preprocessing` returned."""
    for name in steps:
        waveform = PREPROCESSING_STEPS[name](waveform, sample_rate)
    return waveform
