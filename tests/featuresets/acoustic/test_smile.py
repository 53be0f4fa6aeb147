import numpy as np
import opensmile
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SAMPLE_RATE

from bench.corpora.synthesis import synthesize_speech
from featuresets.catalog import parse_features

SPEECH = synthesize_speech(1, "angry", 0)


def parse_featureset(spec):
    return parse_features(spec)[0].featureset


@pytest.mark.parametrize(
    ("name", "config", "column_count"),
    [("is09", "IS09", 384), ("is10", "IS10", 1582), ("compare", "ComParE_2016", 6373), ("egemaps", "eGeMAPSv02", 88)],
)
def test_standard_set_matches_opensmile_wrapper(name, config, column_count):
    expected = opensmile.Smile(opensmile.FeatureSet[config], "func").process_signal(SPEECH, SAMPLE_RATE).iloc[0]
    assert len(expected) == column_count
    for previous_waveform in (
        synthesize_speech(5, "sad", 3),
        SPEECH[:1700],
    ):  # one instance of openSMILE is reused for every clip
        parse_featureset(name).extract(previous_waveform)
        assert parse_featureset(name).extract(SPEECH).tolist() == expected.tolist()
    assert parse_featureset(name).columns(column_count) == expected.index.tolist()


def test_full_scale_sample_does_not_wrap():
    loud = (SPEECH * 30).clip(-1, 1)
    assert (
        parse_featureset("is09").extract(loud).tolist()
        == parse_featureset("is09").extract(loud.clip(max=32767 / 32768)).tolist()
    )


@pytest.mark.filterwarnings("ignore:Segment too short")
@settings(max_examples=15)
@given(st.integers(300, 9000), st.sampled_from([1e-3, 0.3, 1]), st.sampled_from([0, 0.05]), st.integers(0, 2000))
def test_is10_matches_opensmile_wrapper_at_any_length_and_level(sample_count, gain, noise_level, zero_count):
    noise = np.random.default_rng(sample_count).normal(0, noise_level, sample_count)
    waveform = ((SPEECH[4000 : 4000 + sample_count] + noise) * gain).clip(-0.99, 0.99).astype(np.float32)
    waveform[:zero_count] = 0
    expected = opensmile.Smile(opensmile.FeatureSet.IS10, "func")(waveform, SAMPLE_RATE).ravel()
    np.testing.assert_array_equal(parse_featureset("is10").extract(waveform), expected)
