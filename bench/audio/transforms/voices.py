"""Synthetic voices for babble, which can share no speaker with a corpus."""

from functools import lru_cache

import numpy as np

from bench.audio.transforms.signals import apply_response, loop_signal
from benchcore.frames import Waveform

VOICE_COUNT = 16
VOICE_SECONDS = 8
FORMANT_RANGES = np.array([(280, 800), (850, 2300), (2350, 3000), (3300, 3800)])  # Hz, of a male voice
FORMANT_BANDWIDTHS = np.array([90, 110, 170, 250])
FRICATIVE_PROBABILITY = 0.4
PAUSE_PROBABILITY = 0.12


def draw_voice(sample_count: int, sample_rate: int, rng: np.random.Generator) -> Waveform:
    """Return `sample_count` samples of a random voice, from a random offset."""
    voice = synthesize_voice(int(rng.integers(VOICE_COUNT)), sample_rate)
    return loop_signal(voice, int(rng.integers(len(voice))), sample_count)


@lru_cache(2 * VOICE_COUNT)
def synthesize_voice(voice_index: int, sample_rate: int) -> Waveform:
    """Return about `VOICE_SECONDS` of random syllables. An odd `voice_index` is a female voice."""
    rng = np.random.default_rng(voice_index)
    mean_f0, formant_scale = (205.0, 1.15) if voice_index % 2 else (115.0, 1.0)
    mean_f0 *= rng.uniform(0.85, 1.2)
    segments: list[Waveform] = []
    while sum(map(len, segments)) < VOICE_SECONDS * sample_rate:
        if rng.random() < FRICATIVE_PROBABILITY:
            segments.append(0.2 * _synthesize_fricative(sample_rate, rng))
        segments.append(rng.uniform(0.5, 1) * _synthesize_vowel(mean_f0, formant_scale, sample_rate, rng))
        if rng.random() < PAUSE_PROBABILITY:
            segments.append(np.zeros(round(rng.uniform(0.1, 0.4) * sample_rate)))
    return np.concatenate(segments, dtype=np.float32)


def _synthesize_vowel(mean_f0: float, formant_scale: float, sample_rate: int, rng: np.random.Generator) -> Waveform:
    sample_count = round(rng.uniform(0.1, 0.28) * sample_rate)
    start_log_ratio, end_log_ratio = rng.normal(0, 0.13, 2)
    f0_contour = mean_f0 * np.exp(np.linspace(start_log_ratio, end_log_ratio, sample_count))
    pulses = np.diff(np.floor(np.cumsum(f0_contour) / sample_rate), prepend=0)
    formants = formant_scale * rng.uniform(*FORMANT_RANGES.T)

    def compute_gains(frequencies: np.ndarray) -> np.ndarray:
        """Two-pole resonators in series, after a source that falls by 6 dB per octave."""
        column = frequencies[:, None]
        resonances = formants**2 / np.hypot(formants**2 - column**2, FORMANT_BANDWIDTHS * column)
        return resonances.prod(axis=1) * frequencies / (frequencies**2 + mean_f0**2)

    return _apply_envelope(apply_response(pulses, sample_rate, compute_gains))


def _synthesize_fricative(sample_rate: int, rng: np.random.Generator) -> Waveform:
    noise, centre = rng.standard_normal(round(rng.uniform(0.05, 0.12) * sample_rate)), rng.uniform(2500, 6500)
    return _apply_envelope(apply_response(noise, sample_rate, lambda hertz: 1 / np.hypot(1, (hertz - centre) / 1000)))


def _apply_envelope(segment: Waveform) -> Waveform:
    return segment / segment.std() * np.hanning(len(segment)) ** 0.5
