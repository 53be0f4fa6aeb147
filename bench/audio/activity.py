"""Silence at a clip's ends, and detection of noise-only clips. All waveforms are at `SAMPLE_RATE`."""

import numpy as np

from benchcore.frames import Waveform

SAMPLE_RATE = 4000
HOP_LENGTH = 16  # samples between the values of an envelope
HOP_SECONDS = HOP_LENGTH / SAMPLE_RATE
SILENCE_RATIO = 10 ** (-25 / 10)  # of the envelope's maximum
MIN_SPEECH_SECONDS = 0.1
MIN_SPEECH_FRACTION = 0.1  # of the audible samples; in a short clip, this is less than MIN_SPEECH_SECONDS
SYLLABLE_RATIO = 2.5  # over the envelope's median, which stationary noise does not reach
MIN_NOISE_SECONDS = 0.4  # less could be one whispered vowel
MAINS_FREQUENCIES = (50, 60)
MAINS_TOLERANCE = 0.001  # relative
MAX_HUM_VARIATION = 2.5  # the ratio of the envelope's 90th percentile to its 10th
FRAME_LENGTH = 256
MIN_NOISE_FLATNESS = 0.33  # the expected value for Gaussian noise is 0.56

_TAPS = np.arange(-10, 11)
# 300 to 1,400 Hz, which telephones and lossy codecs keep.
_BAND_PASS = ((0.7 * np.sinc(0.7 * _TAPS) - 0.15 * np.sinc(0.15 * _TAPS)) * np.hamming(21)).astype(np.float32)
_BAND_PASS -= _BAND_PASS.mean()
_SMOOTHING_WINDOW = np.hanning(23)[1:-1].astype(np.float32)


def compute_envelope(waveform: Waveform) -> np.ndarray:
    """Return the smoothed power of `waveform` in the band of the first formant, once for every `HOP_LENGTH` samples."""
    filtered = np.convolve(waveform, _BAND_PASS, "same")
    blocks = filtered[: len(filtered) // HOP_LENGTH * HOP_LENGTH].reshape(-1, HOP_LENGTH)
    return np.convolve(np.einsum("ij,ij->i", blocks, blocks), _SMOOTHING_WINDOW, "same")


def measure_silence(envelope: np.ndarray) -> tuple[float, float]:
    """Return the seconds of leading and of trailing silence in `envelope`."""
    is_audible = envelope >= SILENCE_RATIO * envelope.max()
    return is_audible.argmax() * HOP_SECONDS, is_audible[::-1].argmax() * HOP_SECONDS


def is_noise(waveform: Waveform, envelope: np.ndarray) -> bool:
    """Return whether `waveform`, which has `envelope`, has no syllables, no harmonics and no moving formants."""
    is_audible = envelope >= SILENCE_RATIO * envelope.max()
    powers = np.sort(envelope[is_audible])
    is_syllable = powers > SYLLABLE_RATIO * powers[len(powers) // 2]
    if is_syllable.sum() * HOP_SECONDS >= MIN_SPEECH_SECONDS or is_syllable.mean() >= MIN_SPEECH_FRACTION:
        return False
    samples = waveform[: len(envelope) * HOP_LENGTH][np.repeat(is_audible, HOP_LENGTH)]
    if len(samples) < MIN_NOISE_SECONDS * SAMPLE_RATE:
        return False
    if _is_spectrally_flat(samples):
        return True
    # In a short clip, the notches for hum are wide enough to remove the harmonics of a voice too.
    is_steady = powers[len(powers) * 9 // 10] < MAX_HUM_VARIATION * powers[len(powers) // 10]
    return bool(is_steady) and _is_spectrally_flat(_remove_mains_hum(samples))


def _is_spectrally_flat(waveform: Waveform) -> bool:
    frames = waveform[: len(waveform) // FRAME_LENGTH * FRAME_LENGTH].reshape(-1, FRAME_LENGTH)
    structured_count = np.count_nonzero(_compute_flatness(frames) < MIN_NOISE_FLATNESS)
    return bool(structured_count < max(2, 0.05 * len(frames)))


def _remove_mains_hum(waveform: Waveform) -> Waveform:
    """Return `waveform`, tapered, without the harmonics of `MAINS_FREQUENCIES`."""
    spectrum = np.fft.rfft(waveform * np.hanning(len(waveform)))
    frequencies = np.fft.rfftfreq(len(waveform), 1 / SAMPLE_RATE)
    half_widths = 4 * frequencies[1] + MAINS_TOLERANCE * frequencies
    for mains in MAINS_FREQUENCIES:
        spectrum[np.abs(frequencies - mains * np.round(frequencies / mains)) < half_widths] = 0
    return np.fft.irfft(spectrum, len(waveform))


def _compute_flatness(frames: np.ndarray) -> np.ndarray:
    """Return each frame's spectral flatness, after dividing out the long-term spectrum of the clip."""
    spectra = np.abs(np.fft.rfft(frames * np.hanning(FRAME_LENGTH)))[:, 8:-10] ** 2 + 1e-20
    # Smoothed over 230 Hz, so that the harmonics of a sustained vowel remain.
    long_term_spectrum = np.exp(np.convolve(np.log(spectra.mean(axis=0)), np.ones(15) / 15, "valid"))
    whitened = spectra[:, 7:-7] / long_term_spectrum
    return np.exp(np.log(whitened).mean(axis=1)) / whitened.mean(axis=1)
