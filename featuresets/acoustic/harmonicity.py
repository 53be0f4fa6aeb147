"""The harmonics-to-noise ratio by forward cross-correlation (Boersma, 1993).

Praat sums each lag apart and refines every peak, and so takes over ten times as long.
"""

from functools import cache
from math import ceil

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchcore.frames import Waveform

SILENCE_THRESHOLD = 0.1  # of the clip's peak, as in Praat
OVERSAMPLING = 4
CHUNK_FRAME_COUNT = 256


def compute_harmonicity(waveform: Waveform, sample_rate: int, pitch_floor: float, hop: float) -> np.ndarray:
    """Return the harmonics-to-noise ratio in dB of each frame of `waveform` that is not silent.

    A frame spans two periods of `pitch_floor`, the lowest pitch in Hz. Frames are `hop` seconds apart.
    """
    period = int(sample_rate / pitch_floor)
    frame_count = int((len(waveform) / sample_rate - 2 / pitch_floor) / hop) + 1
    centers = (len(waveform) - 1) / 2 + (np.arange(frame_count) - (frame_count - 1) / 2) * hop * sample_rate
    starts = (centers - sample_rate / pitch_floor).astype(int).clip(0, len(waveform) - 2 * period)
    samples = waveform - waveform.mean(dtype=float)
    windows = sliding_window_view(samples, 2 * period)
    peak = np.abs(samples).max()
    strengths = []
    for offset in range(0, frame_count, CHUNK_FRAME_COUNT):
        frames = windows[starts[offset : offset + CHUNK_FRAME_COUNT]]
        frames -= frames.mean(axis=1, keepdims=True)
        # The quieter the middle of a frame, the more periodic it must be to count.
        local_peaks = np.abs(frames[:, period // 2 : -period // 2]).max(axis=1)
        thresholds = 2 - local_peaks / (SILENCE_THRESHOLD * peak + 1e-30)
        is_candidate = thresholds < 1
        peak_heights = _find_highest_peaks(_compute_correlations(frames[is_candidate], period // 2 * 2 - 2))
        strengths.append(peak_heights[peak_heights > thresholds[is_candidate].clip(min=0)])
    periodicity = np.concatenate(strengths).clip(1e-15, 1 - 1e-15)
    return 10 * np.log10(periodicity / (1 - periodicity))


def _compute_correlations(frames: np.ndarray, width: int) -> np.ndarray:
    """Return the normalised correlation of each frame's first `width` samples with the `width` that start a lag later.

    The result has shape (frame_count, width + 1), for lags from 0 to `width`.
    """
    fft_size = ceil(2 * width / 64) * 64
    head_spectrum = np.fft.rfft(frames[:, :width], fft_size)
    full_spectrum = np.fft.rfft(frames[:, : 2 * width], fft_size)
    products = np.fft.irfft(head_spectrum.conj() * full_spectrum, fft_size)[:, : width + 1]
    sums = np.pad(np.cumsum(frames[:, : 2 * width] ** 2, axis=1), [(0, 0), (1, 0)])
    energies = sums[:, width:] - sums[:, : width + 1]
    return products / np.sqrt(energies[:, :1] * energies + 1e-60)


def _find_highest_peaks(correlations: np.ndarray) -> np.ndarray:
    """Return the interpolated height of each row's highest peak after lag 0, or 0 if it has none."""
    oversampled = correlations @ _build_interpolation_matrix(correlations.shape[1])
    left, middle, right = correlations[:, 1:-2], correlations[:, 2:-1], correlations[:, 3:]
    # In digital silence the correlation is flat, and only rounding makes peaks.
    rows, lags = np.nonzero((middle > left + 1e-9) & (middle >= right) & (middle > 0))
    neighborhoods = oversampled[rows[:, None], (lags[:, None] + 1) * OVERSAMPLING + np.arange(2 * OVERSAMPLING + 1)]
    peak_offsets = neighborhoods[:, 1:-1].argmax(axis=1)
    before, top, after = np.take_along_axis(neighborhoods, peak_offsets[:, None] + np.arange(3), axis=1).T
    heights = top + (after - before) ** 2 / (8 * (2 * top - before - after) + 1e-30)
    highest_peaks = np.zeros(len(correlations))
    # Interpolation can overshoot 1, and Praat reflects that.
    np.maximum.at(highest_peaks, rows, np.minimum(heights, 1 / heights))
    return highest_peaks


@cache
def _build_interpolation_matrix(lag_count: int) -> np.ndarray:
    """Return the matrix of windowed sinc interpolation for a function that is symmetric about lag 0."""
    output_lags = np.arange((lag_count - 1) * OVERSAMPLING + 1) / OVERSAMPLING
    distances = np.arange(1 - lag_count, lag_count)[:, None] - output_lags
    half_widths = lag_count - output_lags  # to just past the last lag
    weights = np.sinc(distances) * np.cos(np.pi / 2 * (distances / half_widths).clip(-1, 1)) ** 2
    weights[lag_count:] += weights[: lag_count - 1][::-1]
    return weights[lag_count - 1 :]
