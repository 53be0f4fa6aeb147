import numpy as np
import pytest
from support import DATA_DIRECTORY

from bench.audio.activity import SAMPLE_RATE, compute_envelope, is_noise
from bench.audio.decoding import Clip, read_clip


def test_short_noise_is_detected_only_without_syllable():
    noise = np.random.default_rng(0).normal(0, 0.01, SAMPLE_RATE // 2).astype(np.float32)
    with_syllable = noise.copy()
    with_syllable[900:1180] *= 3  # 0.07 s
    assert is_noise(noise, compute_envelope(noise))
    assert not is_noise(with_syllable, compute_envelope(with_syllable))


@pytest.mark.corpus
@pytest.mark.parametrize(("name", "start"), [("14b02Tc", 2.61), ("03b09Tc", 1.47)])
def test_short_segment_of_real_speech_is_not_noise(name, start):
    clip = Clip(str(DATA_DIRECTORY / f"emodb4/wav/{name}.wav"), start, start + 1)
    waveform = read_clip(clip).resample_to(SAMPLE_RATE)
    assert not is_noise(waveform, compute_envelope(waveform))
