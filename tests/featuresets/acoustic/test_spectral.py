import librosa
import numpy as np
from support import SAMPLE_RATE

from bench.corpora.synthesis import synthesize_speech
from featuresets.acoustic.spectral import Logmel, Spectral

SPEECH = synthesize_speech(1, "angry", 0)


def test_logmel_peak_matches_tone_frequency():
    tone = np.sin(2 * np.pi * 2000 * np.arange(SAMPLE_RATE) / SAMPLE_RATE).astype("f4")
    frames = Logmel().extract(tone)
    assert frames.shape == (98, 40)
    assert frames.mean(0).argmax() == np.abs(librosa.mel_frequencies(42, fmax=8000)[1:-1] - 2000).argmin()


def test_spectral_matches_librosa():
    waveform, sample_rate = np.resize(SPEECH, 44100), 11025
    blocks = (
        librosa.feature.mfcc(y=waveform, sr=sample_rate),
        *librosa.piptrack(y=waveform, sr=sample_rate),
        librosa.feature.spectral_rolloff(y=waveform, sr=sample_rate),
    )
    frames = Spectral().extract(waveform)
    assert (frames.T.shape, frames.dtype) == ((2071, 87), np.float32)
    np.testing.assert_allclose(frames.T, np.vstack(blocks), rtol=1e-5, atol=1e-3)
