"""Filtering, synthetic noise, and mixing at a signal-to-noise ratio."""

import math
from collections.abc import Callable

import numpy as np

from bench.audio.preprocessing import MIN_POWER, measure_speech_power
from benchcore.frames import Waveform

type Response = Callable[[np.ndarray], np.ndarray]  # the gain at each frequency in Hz

NOISE_CORNER_FREQUENCY = 100  # Hz; coloured noise is flat below, or inaudible rumble would hold most of its power


def apply_response(waveform: Waveform, sample_rate: int, response: Response, padding_seconds: float = 0) -> Waveform:
    """Return `waveform` after the zero-phase filter `response`, which is circular beyond `padding_seconds`."""
    from scipy import fft

    size = fft.next_fast_len(len(waveform) + round(padding_seconds * sample_rate), real=True)
    gains = response(fft.rfftfreq(size, 1 / sample_rate).astype(np.float32))
    return fft.irfft(fft.rfft(waveform, size) * gains, size)[: len(waveform)]


def convolve_signals(waveform: Waveform, impulse_response: Waveform) -> Waveform:
    """Return the full convolution. scipy.signal.fftconvolve is equivalent, and takes a second to import."""
    from scipy import fft

    sample_count = len(waveform) + len(impulse_response) - 1
    size = fft.next_fast_len(sample_count, real=True)
    return fft.irfft(fft.rfft(waveform, size) * fft.rfft(impulse_response, size), size)[:sample_count]


def synthesize_noise(sample_count: int, sample_rate: int, exponent: float, rng: np.random.Generator) -> Waveform:
    """Return Gaussian noise whose power density is proportional to 1 / frequency ** `exponent`."""
    noise = rng.standard_normal(sample_count, np.float32)
    if not exponent:
        return noise
    return apply_response(
        noise, sample_rate, lambda frequencies: (1 + (frequencies / NOISE_CORNER_FREQUENCY) ** 2) ** (-exponent / 4)
    )


def loop_signal(signal: Waveform, start: int, sample_count: int) -> Waveform:
    """Return `sample_count` samples of the repeated `signal`, from the index `start`."""
    stop = start + sample_count
    return np.tile(signal, math.ceil(stop / len(signal)))[start:stop]


def scale_to_snr(noise: Waveform, speech: Waveform, sample_rate: int, snr: float) -> Waveform:
    """Return `noise` with its power `snr` dB below that of the active frames of `speech`."""
    power = measure_speech_power(speech, sample_rate) * 10 ** (-snr / 10)
    return noise * (power / max(float(noise.var()), MIN_POWER)) ** 0.5


def limit_peak(waveform: Waveform) -> Waveform:
    """Return `waveform`, attenuated if it exceeds full scale, so that a transform adds no clipping of its own."""
    return waveform / max(1.0, float(np.abs(waveform).max()))
