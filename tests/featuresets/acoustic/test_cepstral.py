import numpy as np
import parselmouth
import pytest
from parselmouth.praat import call
from scipy.signal import lfilter
from support import SAMPLE_RATE, apply_formant_filter

from bench.corpora.synthesis import synthesize_speech
from featuresets.acoustic.cepstral import Lpcc, Mfcc, Rmfcc
from featuresets.acoustic.praat import compute_lp_residual

SPEECH = synthesize_speech(0, "happy", 0)


def synthesize_excitation():
    pulses = np.random.default_rng(0).normal(0, 0.03, SAMPLE_RATE)
    pulses[::131] += 1
    return pulses


def synthesize_voiced_signal(formants):
    """The source falls by 6 dB an octave, as speech does, which is what pre-emphasis undoes."""
    source = lfilter([1], [1, -np.exp(-2 * np.pi * 50 / SAMPLE_RATE)], synthesize_excitation())
    return apply_formant_filter(source, formants) / 5000


@pytest.mark.parametrize("featureset", [Mfcc(), Lpcc(), Rmfcc()])
def test_output_has_13_coefficients_per_10_ms_frame(featureset):
    assert featureset.extract(SPEECH[:SAMPLE_RATE]).shape == (1 + (1000 - 25) // 10, 13)


def test_mfcc_matches_praat():
    assert Mfcc().extract(SPEECH) == pytest.approx(
        parselmouth.Sound(SPEECH, SAMPLE_RATE).to_mfcc(12, 0.0125, 0.01).to_array().T
    )


def test_gain_changes_only_first_mfcc():
    difference = Mfcc().extract(SPEECH) - Mfcc().extract(SPEECH / 2)
    assert difference[:, 0] == pytest.approx(27 * 20 * np.log10(2), rel=1e-3)
    assert np.abs(difference[:, 1:]).max() < 1e-3


def test_lpcc_matches_praat_and_differs_from_lpc():
    lpc = call(parselmouth.Sound(SPEECH, SAMPLE_RATE), "To LPC (autocorrelation)", 16, 0.0125, 0.01, 50)
    actual = Lpcc().extract(SPEECH)
    assert actual == pytest.approx(call(call(lpc, "To LFCC", 16), "To Matrix").values.T[:, :13], abs=1e-9)
    assert np.abs(actual + call(lpc, "Down to Matrix (lpc)").values.T[:, :13])[:, 1:].mean() > 0.1


def test_lpcc_beyond_order_matches_filter_cepstrum():
    lpc = call(parselmouth.Sound(SPEECH, SAMPLE_RATE), "To LPC (autocorrelation)", 6, 0.0125, 0.01, 50)
    spectrum = np.fft.rfft([1, *call(lpc, "Down to Matrix (lpc)").values[:, 20]], 1 << 14)
    assert Lpcc(order=6).extract(SPEECH)[20] == pytest.approx(2 * np.fft.irfft(-np.log(abs(spectrum)))[1:14], abs=1e-6)


def test_residual_recovers_known_excitation():
    residual = compute_lp_residual(synthesize_voiced_signal((700, 1200, 2600)), SAMPLE_RATE, 16)
    assert np.corrcoef(residual[400:-400], synthesize_excitation()[400:-400])[0, 1] > 0.9


def test_rmfcc_is_less_sensitive_to_formants_than_mfcc():
    waveforms = synthesize_voiced_signal((700, 1200, 2600)), synthesize_voiced_signal((300, 2300, 3100))

    def compute_distance(featureset):
        first, second = (featureset.extract(waveform)[:, 1:].mean(0) for waveform in waveforms)
        return np.linalg.norm(first - second)

    assert compute_distance(Mfcc()) > 8 * compute_distance(Rmfcc())


@pytest.mark.parametrize("featureset", [Mfcc(), Lpcc(), Rmfcc()])
def test_sine_and_digital_silence_give_finite_values(featureset):
    sine = 0.5 * np.sin(2 * np.pi * 440 * np.arange(SAMPLE_RATE) / SAMPLE_RATE)
    for waveform in (sine, np.pad(sine, SAMPLE_RATE // 2), np.zeros(SAMPLE_RATE)):
        frames = featureset.extract(waveform.astype("f4"))
        assert frames.shape[1] == 13
        assert np.isfinite(frames).all()
