import numpy as np
import pytest
import soundfile
from media import HISS, OTHER_SPEECH, SPEECH, compute_gain, encode_media, read_samples
from support import SAMPLE_RATE, write_audio

import bench
from benchcore.errors import InputError

SILENCE = np.zeros_like(SPEECH)


@pytest.mark.parametrize(
    "channels",
    [
        pytest.param([SPEECH + HISS, HISS[::-1] - SPEECH], id="inverted"),
        pytest.param([SPEECH, -0.6 * SPEECH], id="inverted and quieter"),
        pytest.param([SPEECH, -SPEECH, -SPEECH, SPEECH], id="two of four inverted"),
        pytest.param([SILENCE, SPEECH], id="dead"),
        pytest.param([HISS, SPEECH], id="hiss"),
        pytest.param([60 * HISS, SPEECH], id="loud noise"),
        pytest.param([HISS, HISS[::-1], SPEECH, SILENCE, HISS, SILENCE], id="5.1 centre"),
    ],
)
def test_mixdown_keeps_speech_level(tmp_path, channels):
    mix = read_samples(write_audio(tmp_path / "a.wav", np.column_stack(channels)))
    assert compute_gain(mix) == pytest.approx(1, abs=0.02)
    assert np.corrcoef(mix, SPEECH)[0, 1] > 0.99


def test_loud_timecode_channel_is_excluded(tmp_path):
    half_periods = np.random.default_rng(0).choice([4, 8], len(SPEECH))
    timecode = np.repeat(np.resize([0.3, -0.3], len(half_periods)), half_periods)[: len(SPEECH)]
    quiet_speech = 0.003 * SPEECH / SPEECH.std()
    mix = read_samples(write_audio(tmp_path / "a.wav", np.column_stack([timecode, quiet_speech])))
    np.testing.assert_allclose(mix, quiet_speech, atol=1e-4)


@pytest.mark.parametrize("right", [SPEECH, 0.7 * SPEECH + HISS, np.roll(SPEECH, 2)])
def test_ordinary_stereo_is_averaged(tmp_path, right):
    path = write_audio(tmp_path / "a.wav", np.column_stack([SPEECH, right]))
    np.testing.assert_array_equal(read_samples(path), soundfile.read(path, dtype="float32")[0].mean(axis=1))


def test_mixdown_keeps_speakers_on_separate_channels(tmp_path):
    mix = read_samples(write_audio(tmp_path / "a.wav", np.column_stack([SPEECH, OTHER_SPEECH])))
    assert min(compute_gain(mix), compute_gain(mix, OTHER_SPEECH)) > 0.45


def test_feature_arrays_use_same_mixdown():
    vectors = bench.Features("mfcc", rate=SAMPLE_RATE).transform([SPEECH, np.column_stack([SPEECH, -SPEECH])])
    np.testing.assert_allclose(vectors[1], vectors[0], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("tracks", [(HISS, SPEECH), (SILENCE, HISS, SPEECH), (SPEECH, HISS), (SPEECH, SPEECH)])
def test_speech_track_is_selected(tracks):
    assert compute_gain(read_samples(encode_media("a.mp4", "mp4", "aac", tracks))) == pytest.approx(1, abs=0.05)


def test_two_speech_tracks_require_selection():
    path = encode_media("a.mkv", "matroska", "flac", (OTHER_SPEECH, HISS, SPEECH))
    with pytest.raises(InputError, match=r"tracks 0 \(mono\), 2 \(mono\); choose one with a track column"):
        read_samples(path)
    np.testing.assert_allclose(read_samples(path, track=2), SPEECH, atol=1e-4)
    with pytest.raises(InputError, match="no track 3"):
        read_samples(path, track=3)
