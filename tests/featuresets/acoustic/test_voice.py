import numpy as np
import parselmouth
import pytest
from support import SAMPLE_RATE, synthesize_vowel

from bench.corpora.synthesis import synthesize_speech
from featuresets.acoustic.harmonicity import compute_harmonicity
from featuresets.acoustic.voice import Voice


def extract_voice_features(waveform):
    voice = Voice()
    values = voice.extract(waveform)
    return dict(zip(voice.columns(len(values)), values, strict=True))


@pytest.mark.parametrize("jitter", [0.005, 0.02])
def test_jitter_matches_synthetic_reference(jitter):
    features = extract_voice_features(synthesize_vowel(jitter=jitter))
    assert features["jitter_local"] == pytest.approx(jitter, rel=0.15)
    assert features["jitter_absolute"] == pytest.approx(jitter / 120, rel=0.15)
    assert features["jitter_ddp"] == pytest.approx(3 * features["jitter_rap"])


@pytest.mark.parametrize("shimmer", [0.03, 0.1])
def test_shimmer_matches_synthetic_reference(shimmer):
    features = extract_voice_features(synthesize_vowel(shimmer=shimmer))
    assert features["shimmer_local"] == pytest.approx(shimmer, rel=0.15)
    assert features["shimmer_db"] == pytest.approx(20 * np.log10(1 + shimmer), rel=0.2)
    assert features["jitter_local"] < 0.001


@pytest.mark.parametrize("hnr", [5, 20])
def test_hnr_matches_added_noise_and_ignores_pauses(hnr):
    features = extract_voice_features(np.pad(synthesize_vowel(hnr=hnr), SAMPLE_RATE))
    assert features["hnr_mean"] == pytest.approx(hnr, abs=1.5)
    assert features["voicing_mean"] == pytest.approx(1 / (1 + 10 ** (-hnr / 10)), abs=0.05)


@pytest.mark.parametrize("floor", [50, 60, 110.5])
@pytest.mark.parametrize("emotion", ["angry", "sad"])
def test_hnr_matches_praat(emotion, floor):
    waveform = np.hstack([synthesize_speech(speaker, emotion, 0) for speaker in range(3)])
    waveform = np.insert(
        waveform, np.repeat(np.arange(4, 40, 5) * 1237, 2000), 0
    )  # digital silence, as in edited audio
    expected = parselmouth.Sound(waveform, SAMPLE_RATE).to_harmonicity_cc(0.01, floor).values
    expected, actual = expected[expected != -200], compute_harmonicity(waveform, SAMPLE_RATE, floor, 0.01)
    assert len(actual) == pytest.approx(len(expected), rel=0.02)
    assert (actual.mean(), actual.std()) == pytest.approx((expected.mean(), expected.std()), abs=0.1)


@pytest.mark.parametrize("pitch", [90, 450, 700])
def test_pitch_is_tracked_across_range(pitch):
    waveform = synthesize_vowel(pitch, seconds=0.6)
    assert extract_voice_features(waveform)["voiced_share"] > 0.9
    track = Voice().track_pitch(parselmouth.Sound(waveform, SAMPLE_RATE)).selected_array["frequency"]
    assert np.median(track) == pytest.approx(pitch, rel=0.01)


def test_jitter_of_noise_is_nan():
    features = extract_voice_features(np.random.default_rng(0).normal(0, 0.1, SAMPLE_RATE).astype("f4"))
    assert np.isnan(features["jitter_local"])
    assert features["voiced_share"] == 0
