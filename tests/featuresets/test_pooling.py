import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SAMPLE_RATE

from bench.corpora.synthesis import synthesize_speech
from featuresets.acoustic.cepstral import Lpcc, Mfcc, Rmfcc
from featuresets.extraction import extract_features
from featuresets.pooling import PERCENTILES, STATISTICS, pool_frames

SPEECH = synthesize_speech(2, "angry", 1)


def test_statistics_match_definitions():
    levels = np.array([-90.0] * 2 + [-20] * 6 + [0] * 3 + [-90])
    actual = dict(zip(STATISTICS, pool_frames(np.array([500, 500, *range(9), 500.0])[:, None], levels), strict=True))
    expected = {"mean": 4, "std": np.arange(9).std(), "p1": 0.08, "p25": 2, "p50": 4, "p75": 6, "p99": 7.92}
    expected |= {"delta_std": 0, "slow_delta_std": 0, "slow_delta_abs": 4, "loud_mean": 7, "loud_std": np.sqrt(2 / 3)}
    assert actual == pytest.approx(expected | {"start": -3, "middle": 0, "end": 3})


@pytest.mark.parametrize("featureset", [Mfcc(), Lpcc(), Rmfcc()])
@pytest.mark.parametrize("noise_std", [0, 1e-5])
def test_surrounding_silence_does_not_change_features(featureset, noise_std):
    silence = np.random.default_rng(0).normal(0, noise_std, SAMPLE_RATE).astype("f4")
    unpadded, padded = extract_features(
        featureset, [SPEECH, np.hstack([silence, SPEECH, silence])], ["vector", "frames"]
    )
    assert abs(len(padded["frames"]) - len(unpadded["frames"])) <= 2
    assert (np.abs(padded["vector"] - unpadded["vector"])[:26].reshape(2, 13) < 0.1 * unpadded["frames"].std(0)).all()


def test_missing_values_are_ignored():
    frames = np.array([[1, np.nan], [np.nan, np.nan], [3, np.nan]])
    assert pool_frames(frames, np.zeros(3))[:2] == pytest.approx([2, np.nan], nan_ok=True)


@pytest.mark.filterwarnings("ignore:All-NaN")
@given(st.integers(1, 40), st.sampled_from([0, 0.5]), st.integers(0, 99))
def test_percentiles_match_numpy(frame_count, missing_fraction, seed):
    rng = np.random.default_rng(seed)
    frames = np.where(rng.random((frame_count, 3)) < missing_fraction, np.nan, rng.normal(size=(frame_count, 3)))
    actual = pool_frames(frames, np.zeros(frame_count)).reshape(-1, 3)[2:7]
    assert actual == pytest.approx(np.nanpercentile(frames, PERCENTILES, axis=0), nan_ok=True)
