"""Each transform against its definition, measured on a signal with known properties."""

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal
from support import SAMPLE_RATE, synthesize_vowel, write_audio

from bench.audio.augmentation import parse_augmentation
from bench.audio.transforms.catalog import TRANSFORMS
from bench.audio.transforms.conditions import parse_conditions
from bench.corpora.synthesis import synthesize_speech
from benchcore.errors import InputError

VOWEL = 0.2 * synthesize_vowel(seconds=1)
SPEECH = synthesize_speech(0, "neutral", 0)
IMPULSE = np.pad(np.float32([0.1]), (0, 3 * SAMPLE_RATE))


def apply_transform(text, waveform, seed=0, sample_rate=SAMPLE_RATE):
    (chain,) = parse_conditions([text]).values()
    return chain.transform_waveform(waveform, sample_rate, np.random.default_rng(seed))


def to_decibels(power_ratio):
    return 10 * np.log10(power_ratio)


def test_gain_scales_and_clips():
    assert apply_transform("gain", VOWEL) == pytest.approx(VOWEL * 0.2512, rel=1e-3)
    assert np.abs(apply_transform("gain:db=40", VOWEL)).max() <= 1


@pytest.mark.parametrize("name", ["noise", "noise:color=white", "babble", "noise:directory=.", "babble:directory=."])
@pytest.mark.parametrize("snr", [0, 20])
def test_snr_refers_to_speech_without_its_pauses(name, snr, tmp_path):
    write_audio(tmp_path / "short.flac", np.random.default_rng(0).normal(0, 0.01, (9000, 2)), 44100)
    waveform = np.pad(VOWEL, 2 * SAMPLE_RATE)
    noise = apply_transform(f"{name}:snr={snr}", waveform) - waveform
    assert to_decibels(VOWEL.var() / noise.var()) == pytest.approx(snr, abs=0.2)


@pytest.mark.parametrize(("color", "decibels_per_octave"), [("white", 0), ("pink", -3), ("brown", -6)])
def test_noise_has_slope_of_its_color(color, decibels_per_octave):
    waveform = np.tile(VOWEL, 5)
    frequencies, density = signal.welch(apply_transform(f"noise:color={color}", waveform) - waveform, SAMPLE_RATE)
    slope = np.polyfit(np.log2(frequencies[8:-1]), to_decibels(density[8:-1]), 1)[0]
    assert slope == pytest.approx(decibels_per_octave, abs=0.2)


def test_recorded_noise_keeps_its_frequency_and_skips_silent_files(tmp_path):
    write_audio(tmp_path / "hum" / "tone.wav", 0.1 * np.sin(2 * np.pi * 1000 * np.arange(96000) / 48000), 48000)
    write_audio(tmp_path / "silent.wav", np.zeros(SAMPLE_RATE))
    for seed in range(4):
        noise = apply_transform("noise:directory=.", VOWEL, seed) - VOWEL
        assert np.abs(np.fft.rfft(noise)).argmax() == 1000


def test_babble_has_syllables_and_spectrum_of_speech():
    waveform = np.tile(VOWEL, 6)
    one_voice, crowd = (apply_transform(f"babble:voices={count}", waveform) - waveform for count in (1, 30))
    one_voice_spread, crowd_spread = (
        noise.reshape(-1, 800).var(axis=1).std() / noise.var() for noise in (one_voice, crowd)
    )
    assert one_voice_spread > 2 * crowd_spread
    frequencies, density = signal.welch(crowd, SAMPLE_RATE)
    assert 0.6 < density[frequencies < 1000].sum() / density.sum() < 0.98


@pytest.mark.parametrize("sample_rate", [16000, 22050])
def test_telephone_has_its_pass_band(sample_rate):
    response = apply_transform("telephone", signal.unit_impulse(sample_rate, "mid", np.float32), 0, sample_rate)
    gains = to_decibels(np.abs(np.fft.rfft(response)) ** 2 + 1e-20)  # one for each hertz
    assert gains[[300, 3400]] == pytest.approx([-3, -3], abs=0.05)
    assert np.abs(gains[400:2600]).max() < 0.1
    assert max(gains[:150].max(), gains[6800:].max()) < -45


@pytest.mark.parametrize(("rt60", "drr"), [(0.2, 6), (0.5, 0), (1.5, -5)])
def test_reverb_has_its_reverberation_time_and_direct_ratio(rt60, drr):
    energies = apply_transform(f"reverb:rt60={rt60}:drr={drr}", IMPULSE).astype(float) ** 2
    assert to_decibels(energies[0] / energies[1:].sum()) == pytest.approx(drr, abs=0.1)
    # Schroeder's backward integration, fitted from -5 to -35 dB.
    decay = to_decibels(np.cumsum(energies[:0:-1])[::-1] / energies[1:].sum() + 1e-20)
    indices = np.flatnonzero((decay < -5) & (decay > -35))
    assert -60 / np.polyfit(indices / SAMPLE_RATE, decay[indices], 1)[0] == pytest.approx(rt60, rel=0.05)


def test_recorded_impulse_response_is_applied_without_its_delay(tmp_path):
    response = np.zeros(4000)
    response[[500, 2100]] = 0.8, 0.4
    write_audio(tmp_path / "room.wav", response, subtype="FLOAT")
    expected = SPEECH + 0.5 * np.pad(SPEECH, (1600, 0))[: len(SPEECH)]
    result = apply_transform("reverb:directory=.", SPEECH)
    assert np.corrcoef(result, expected)[0, 1] > 0.9999
    assert to_decibels(result.var() / SPEECH.var()) == pytest.approx(0, abs=1)


@pytest.mark.parametrize("name", ["opus", "mp3", "aac", "mulaw"])
@pytest.mark.parametrize("sample_rate", [16000, 22050])
def test_codec_is_lossy_and_aligned(name, sample_rate):
    waveform = soxr.resample(SPEECH, SAMPLE_RATE, sample_rate)
    decoded = apply_transform(f"codec:name={name}", waveform, 0, sample_rate)
    assert len(decoded) == len(waveform)
    assert abs(signal.correlate(decoded, waveform).argmax() - (len(waveform) - 1)) <= 1
    assert 3 < to_decibels(waveform.var() / (decoded - waveform).var()) < 45


@pytest.mark.parametrize(("name", "bitrates"), [("opus", (8, 64)), ("mp3", (8, 64)), ("aac", (12, 64))])
def test_codec_error_falls_with_bitrate(name, bitrates):
    waveforms = [SPEECH, *(apply_transform(f"codec:name={name}:bitrate={rate}", SPEECH) for rate in bitrates)]
    original, *decoded = np.abs(signal.stft(np.array(waveforms))[2])  # Opus does not preserve the phase
    low_bitrate_error, high_bitrate_error = ((decoded - original) ** 2).sum(axis=(1, 2))
    assert high_bitrate_error < low_bitrate_error / 2


def test_silence_surrounds_unchanged_clip():
    leading, clip, trailing = np.split(apply_transform("silence", VOWEL), [SAMPLE_RATE, -SAMPLE_RATE])
    assert np.array_equal(clip, VOWEL)
    assert to_decibels(VOWEL.var() / np.var([leading, trailing], axis=1)) == pytest.approx([45, 45], abs=0.3)


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(1600, 5000), st.sampled_from([0.01, 1, 9.9]))
def test_standard_copy_is_seeded_finite_and_within_full_scale(seed, sample_count, gain):
    standard, waveform = parse_augmentation("standard")[0], gain * VOWEL[:sample_count]
    first, second = (standard.transform_waveform(waveform, SAMPLE_RATE, np.random.default_rng(seed)) for _ in "ab")
    assert np.array_equal(first, second)
    assert (first.dtype, len(first) >= sample_count, 0 < np.abs(first).max() <= 1) == (np.float32, True, True)


def test_standard_draws_every_transform_that_is_not_excluded():
    (standard,), rng = parse_augmentation("standard:count=1:exclude=noise/codec"), np.random.default_rng(0)
    kinds = {kind for _ in range(100) for kind in standard.draw_chain(rng).list_kinds()}
    assert kinds == set(standard.list_kinds()) == set(TRANSFORMS) - {"noise", "codec"}


def test_augment_keeps_plain_noise_and_makes_a_copy_for_each_strength():
    assert [copy.describe_copy() for text in ("noise", "noise:snr=5/20") for copy in parse_augmentation(text)] == [
        "with white noise at a signal-to-noise ratio drawn from 15 to 30 dB",
        "with brown noise at a signal-to-noise ratio of 5 dB",
        "with brown noise at a signal-to-noise ratio of 20 dB",
    ]
    with pytest.raises(InputError, match="cannot be combined"):
        parse_augmentation("noise:snr=5:low=3")
