"""Source-filter synthesis of speech: glottal pulses and aspiration noise, filtered by the formants of vowels.

Stored test fixtures depend on the exact samples, and so on the order of the random draws.
"""

from typing import NamedTuple

import numpy as np

from benchcore.frames import Waveform

SAMPLE_RATE = 16000
# Rounded first three formants of men's i, e, a, o and u, in Hz.
VOWEL_FORMANTS = np.array([(280, 2250, 2900), (480, 1900, 2550), (730, 1150, 2450), (520, 880, 2450), (320, 850, 2250)])
FOURTH_FORMANT = 3500
FORMANT_BANDWIDTHS = (80, 100, 140, 200)
SENTENCES = ((2, 0, 3, 1, 4, 2), (1, 4, 2, 0, 2, 3), (3, 2, 1, 2, 0, 4))  # indices into VOWEL_FORMANTS


class SpeakingStyle(NamedTuple):
    """Prosody and voice quality, as offsets from neutral speech."""

    pitch: float
    pitch_range: float
    tempo: float
    effort: float  # raises the level and shortens the glottal open phase
    breathiness: float
    roughness: float  # raises jitter and shimmer
    smile: float  # shortens the vocal tract


EMOTIONS = {
    "angry": SpeakingStyle(0.7, 0.5, 0.4, 1.1, -0.3, 0.9, -0.3),
    "happy": SpeakingStyle(1.0, 1.0, 0.4, 0.6, 0.1, 0.0, 0.9),
    "neutral": SpeakingStyle(0, 0, 0, 0, 0, 0, 0),
    "sad": SpeakingStyle(-0.4, -0.7, -0.8, -0.6, 0.8, 0.3, -0.3),
}
# Standard deviations between speakers, and between repetitions. They are large enough for the classes to overlap.
STYLE_DEVIATIONS = SpeakingStyle(0.1, 0.15, 0.08, 0.2, 0.6, 0.6, 0.2)


def synthesize_speech(speaker_index: int, emotion: str, repetition: int) -> Waveform:
    """Return about 1.5 s of speech at SAMPLE_RATE, which depends only on the arguments.

    An odd `speaker_index` is a female speaker, and `emotion` is a key of EMOTIONS.
    """
    speaker_rng = np.random.default_rng(speaker_index)
    rng = np.random.default_rng([speaker_index, list(EMOTIONS).index(emotion), repetition])
    speaker_offsets = speaker_rng.normal(0, STYLE_DEVIATIONS)
    style = SpeakingStyle(*(np.array(EMOTIONS[emotion]) + speaker_offsets + rng.normal(0, STYLE_DEVIATIONS)))
    is_female = speaker_index % 2
    mean_f0 = (205 if is_female else 115) * 1.25**style.pitch
    formant_scale = (1.15 if is_female else 1.0) * speaker_rng.uniform(0.96, 1.04) * 1.05**style.smile
    segments = [np.zeros(SAMPLE_RATE // 10)]
    for vowel_index in SENTENCES[repetition % len(SENTENCES)]:
        sample_count = int(SAMPLE_RATE * rng.uniform(0.14, 0.24) * 0.8**style.tempo)
        start_log_ratio, end_log_ratio = rng.normal(0, 0.07 * 1.8**style.pitch_range, 2)
        f0_contour = mean_f0 * np.exp(np.linspace(start_log_ratio, end_log_ratio, sample_count))
        formants = np.append(VOWEL_FORMANTS[vowel_index], FOURTH_FORMANT) * formant_scale
        vowel = _apply_formants(_synthesize_excitation(f0_contour, style, rng), formants)
        segments.append(vowel / vowel.std() * np.hanning(sample_count) ** 0.4)
        segments.append(np.zeros(int(SAMPLE_RATE * rng.uniform(0.01, 0.06))))
    waveform = np.concatenate(segments) * 0.04 * 1.5**style.effort
    return (waveform + rng.normal(0, 3e-4, len(waveform))).clip(-1, 1).astype(np.float32)


def _synthesize_excitation(f0_contour: np.ndarray, style: SpeakingStyle, rng: np.random.Generator) -> np.ndarray:
    """Return the derivative of the glottal flow, with jitter, shimmer and aspiration noise."""
    perturbation = 2.0**style.roughness
    cycle_indices = np.cumsum(f0_contour / SAMPLE_RATE).astype(int)
    jitter_factors = 1 + rng.normal(0, 0.01 * perturbation, cycle_indices[-1] + 1)
    phase = np.cumsum(f0_contour * jitter_factors[cycle_indices] / SAMPLE_RATE)
    open_quotient = np.clip(0.65 - 0.12 * style.effort, 0.3, 0.95)
    open_phase = np.minimum(phase % 1 / open_quotient, 1)
    shimmer_factors = 1 + rng.normal(0, 0.04 * perturbation, int(phase[-1]) + 1)
    pulses = np.gradient(shimmer_factors[phase.astype(int)] * open_phase**2 * (1 - open_phase))
    return pulses / pulses.std() + rng.normal(0, 0.06 * 2.0**style.breathiness, len(pulses))


def _apply_formants(signal: np.ndarray, formants: np.ndarray) -> np.ndarray:
    """Filter `signal` with a two-pole resonator for each of the `formants`, in Hz."""
    from scipy.signal import lfilter

    for formant, bandwidth in zip(formants, FORMANT_BANDWIDTHS, strict=True):
        radius = np.exp(-np.pi * bandwidth / SAMPLE_RATE)
        signal = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * formant / SAMPLE_RATE), radius**2], signal)
    return signal
