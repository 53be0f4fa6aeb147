import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from support import SAMPLE_RATE, run_bench, synthesize_vowel, write_audio

import bench
from bench.audio.preprocessing import find_speech_bounds, normalize_loudness, preprocess_waveform, trim_pauses
from bench.report.methods import describe_methods
from benchcore.errors import InputError

VOWEL = synthesize_vowel(seconds=1)


def add_pauses(waveform, snr, pole=0.0):
    """Return `waveform` with 1 s before it and 2 s after it, and noise throughout."""
    padded = np.pad(waveform, (SAMPLE_RATE, 2 * SAMPLE_RATE))
    noise = lfilter([1], [1, -pole], np.random.default_rng(0).normal(size=len(padded)))
    return (padded + noise / noise.std() * waveform.std() * 10 ** (-snr / 20)).astype(np.float32)


@pytest.mark.parametrize(("snr", "pole"), [(300, 0), (45, 0), (20, 0), (5, 0), (10, 0.95), (0, 0.995)])
@pytest.mark.parametrize("sample_rate", [8000, 22050])
def test_trim_finds_speech_between_noisy_pauses(snr, pole, sample_rate):
    waveform = soxr.resample(add_pauses(VOWEL, snr, pole), SAMPLE_RATE, sample_rate)
    start, stop = np.divide(find_speech_bounds(waveform, sample_rate), sample_rate)
    assert 0.9 < start <= 1
    assert 2 <= stop < 2.1


def test_trim_keeps_inner_pause_and_ignores_click_hum_and_offset():
    waveform = add_pauses(np.concatenate([VOWEL, np.zeros(SAMPLE_RATE), VOWEL]), 40)
    waveform += 0.2 + 0.1 * np.sin(2 * np.pi * 50 * np.arange(len(waveform)) / SAMPLE_RATE)
    waveform[3000:3040] += 0.5
    assert np.divide(find_speech_bounds(waveform, SAMPLE_RATE), SAMPLE_RATE) == pytest.approx([1, 4], abs=0.1)


def test_trim_keeps_clip_without_pauses():
    assert np.array_equal(trim_pauses(VOWEL, SAMPLE_RATE), VOWEL)


@pytest.mark.parametrize("gain", [0.001, 0.1, 1.9])
def test_loudness_sets_speech_level_regardless_of_gain_and_pauses(gain):
    speech = normalize_loudness(gain * add_pauses(VOWEL, 50), SAMPLE_RATE)[SAMPLE_RATE : 2 * SAMPLE_RATE]
    assert 20 * np.log10(speech.std()) == pytest.approx(-26, abs=0.2)


@given(st.integers(1599, 8000), st.floats(0, 1), st.integers(0, 2000), st.floats(0, 1))
def test_preprocessing_returns_usable_waveform(sample_count, burst_fraction, burst_length, amplitude):
    waveform = np.zeros(sample_count, np.float32)
    burst = waveform[int(burst_fraction * sample_count) :][:burst_length]
    burst += amplitude * VOWEL[: len(burst)]
    result = preprocess_waveform(waveform, SAMPLE_RATE, ("trim", "loudness"))
    assert (result.dtype, 1599 <= len(result) <= sample_count, np.abs(result).max() <= 1) == (np.float32, True, True)


def test_saved_model_preprocesses_new_audio(corpus_manifest, clip_table, tmp_path):
    waveform = soundfile.read(clip_table["file"][0])[0]
    paths = [
        write_audio(tmp_path / f"{gain}.wav", gain * np.pad(waveform, seconds * SAMPLE_RATE), subtype="FLOAT")
        for gain, seconds in ((1, 1), (0.1, 2))
    ]
    differences = {}
    for preprocess in ("none", "loudness,trim"):
        options = {"features": "mfcc", "clf": "ridge", "task": "regression", "target": "arousal", "jobs": 1}
        bench.train(corpus_manifest, preprocess=preprocess, augment="none", out=f"{preprocess}.bench", **options)
        ratings = bench.load_model(f"{preprocess}.bench").predict(paths)["arousal"]
        differences[preprocess] = np.ptp(ratings)
    assert differences["loudness,trim"] < 0.001 < 0.1 < differences["none"]


def test_transformer_preprocesses_paths_and_arrays_alike(clip_table):
    path, transformer = clip_table["file"][0], bench.Features("mfcc", preprocess="trim,loudness", jobs=1)
    vector = transformer.transform([path])
    assert np.array_equal(vector, transformer.transform([soundfile.read(path, dtype="float32")[0]]))
    assert not np.allclose(vector, bench.Features("mfcc", jobs=1).transform([path]))


def test_methods_paragraph_describes_preprocessing(corpus_manifest):
    results = run_bench(corpus_manifest, clf="random", protocol="split", preprocess="loudness")
    assert "every waveform was scaled to a speech level of -26 dBFS." in describe_methods(results)


@pytest.mark.parametrize(("value", "message"), [("trimm", "Did you mean 'trim'"), ("none,trim", "cannot be combined")])
def test_invalid_step_is_refused_before_corpus_is_read(value, message):
    with pytest.raises(InputError, match=message):
        run_bench("missing", preprocess=value)
