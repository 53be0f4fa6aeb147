"""Mixing channels down to mono without losing the speech."""

from typing import NamedTuple

import numpy as np

FRAME_SECONDS = 0.032
SPEECH_BAND_HZ = (150, 4000)
MAX_MEAN_LOSS = 10 ** (4 / 10)  # a plain mean may be 4 dB below the strongest channel; a dead channel costs 6 dB
MIN_RELATIVE_POWER = 10 ** (-25 / 10)  # a channel further below the strongest one is dead
MIN_ACTIVITY = 0.05
STRONG_CORRELATION = 0.5
MIN_TONE_RATIO = 0.85  # mean magnitude over RMS: 1 for a square wave, 0.9 for a sine, and 0.8 for Gaussian noise


class BandPower(NamedTuple):
    """The power of each channel in the speech band, in arbitrary units."""

    frames: np.ndarray  # shape (channel_count, frame_count)
    covariance: np.ndarray  # shape (channel_count, channel_count)


def scale_samples(values: np.ndarray) -> np.ndarray:
    """Convert integer samples to float32 with full scale at 1. Floating-point samples are returned as they are."""
    if values.dtype.kind == "f":
        return values
    full_scale = 2 ** (8 * values.itemsize - 1)
    samples = values.astype(np.float32)
    if values.dtype.kind == "u":
        samples -= full_scale
    samples /= full_scale
    return samples


def compute_band_power(channels: np.ndarray, sample_rate: int) -> BandPower:
    """Return the speech-band power of `channels` (sample_count, channel_count), of at least `FRAME_SECONDS`."""
    frame_length = max(8, round(FRAME_SECONDS * sample_rate))
    frame_count = len(channels) // frame_length
    low, high = (round(frequency * FRAME_SECONDS) for frequency in SPEECH_BAND_HZ)
    window = np.hanning(frame_length).astype(np.float32)
    spectra = []
    for channel in channels[: frame_count * frame_length].T:
        spectrum = np.fft.rfft(channel.reshape(frame_count, frame_length) * window)[:, low:high]
        spectra.append(np.hstack([spectrum.real, spectrum.imag], dtype=np.float64))
    values = np.stack(spectra)
    return BandPower(np.einsum("cfb,cfb->cf", values, values), np.einsum("cfb,dfb->cd", values, values))


def compute_activity(frame_power: np.ndarray) -> np.ndarray:
    """Return the fraction of `frame_power` above the noise floor: near 1 for speech, and 0 for hiss or hum."""
    noise_ceiling = 3 * np.quantile(frame_power, 0.25, axis=-1, keepdims=True)
    excess = np.maximum(frame_power - noise_ceiling, 0)
    return excess.sum(axis=-1) / np.maximum(frame_power.sum(axis=-1), np.finfo(float).tiny)


def mix_down(channels: np.ndarray, sample_rate: int) -> np.ndarray:
    """Mix finite samples of shape (sample_count, channel_count) to float32 of shape (sample_count,).

    The result is the mean of the channels, unless that would attenuate the speech. Then dead and noise-only channels
    are excluded, inverted ones are negated, and the mix gets the level of the channel with the strongest speech.
    """
    if channels.shape[1] == 1:
        return channels[:, 0].astype(np.float32) + 0  # adding 0 turns -0.0 into 0.0, as the mean does
    weights = _compute_weights(channels, sample_rate)
    if weights is None:
        return channels.mean(axis=1, dtype=np.float32)
    return (channels * weights).sum(axis=1, dtype=np.float32)


def _compute_weights(channels: np.ndarray, sample_rate: int) -> np.ndarray | None:
    """Return the weight of each channel, or None if the plain mean keeps the speech."""
    band_power = compute_band_power(channels, sample_rate)
    covariance = band_power.covariance
    power, activity = np.diag(covariance), compute_activity(band_power.frames)
    # A stationary channel can hold a sustained vowel, so it is the reference if it is far louder than the others.
    stationary_weights = [1e-9 if _is_tone(channel) else 1e-3 for channel in channels.T]
    reference = np.argmax(power * (activity + stationary_weights))
    if not 0 < power[reference] < np.inf:
        return None
    correlation = covariance[reference] / np.maximum(np.sqrt(power * power[reference]), np.finfo(float).tiny)
    is_noise = (activity < min(MIN_ACTIVITY, activity[reference] / 10)) & (np.abs(correlation) < STRONG_CORRELATION)
    is_live = ~is_noise & (power >= MIN_RELATIVE_POWER * power[reference])
    is_in_phase = correlation > -STRONG_CORRELATION
    if is_live.all() and is_in_phase.all() and power[reference] <= MAX_MEAN_LOSS * covariance.mean():
        return None
    signs = np.where(correlation < -0.1, -1.0, 1.0) * is_live
    signs *= signs[np.argmax(is_live)]  # the first live channel keeps its polarity
    mix_power = max(signs @ covariance @ signs, power[reference] / 4)
    return (signs * np.sqrt(power[reference] / mix_power)).astype(np.float32)


def _is_tone(samples: np.ndarray) -> bool:
    """Return whether `samples` have the amplitude distribution of a sine or a square wave, such as timecode."""
    magnitudes = np.abs(samples - samples.mean(), dtype=np.float64)
    return bool(magnitudes.mean() > MIN_TONE_RATIO * np.sqrt(np.mean(magnitudes**2)))
