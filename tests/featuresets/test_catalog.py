import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.corpora.synthesis import synthesize_speech
from benchcore.errors import InputError
from featuresets import check_featureset
from featuresets.catalog import FEATURESETS, parse_features
from featuresets.extraction import extract_features
from featuresets.fusion import get_column_names

SPEECH = synthesize_speech(1, "angry", 0)
ACOUSTIC_NAMES = [name for name in FEATURESETS if FEATURESETS[name].__module__.startswith("featuresets.acoustic.")]


def parse_featureset(spec):
    return parse_features(spec)[0].featureset


@pytest.mark.parametrize("name", ACOUSTIC_NAMES)
def test_column_names_are_unique_and_independent_of_clip_length(name):
    long_width, short_width = (
        len(features["vector"])
        for features in extract_features(parse_featureset(name), [SPEECH, SPEECH[2000:3600]], ["vector"])
    )
    assert len(set(get_column_names(parse_features(name)[0], long_width, SPEECH))) == long_width == short_width


@pytest.mark.parametrize("name", ACOUSTIC_NAMES)
def test_builtin_passes_check_featureset(name):
    assert check_featureset(parse_featureset(name)) is None


def test_parameters_are_assigned_to_featureset_and_encoder():
    first, second = parse_features("RMFCC-gmm:order=12:relevance=1e+1 + is10")
    assert (first.featureset.order, first.encoder.relevance, second.name) == (12, 10, "is10")


@given(
    st.lists(st.sampled_from([*"+:=/- ", "mfcc", "rmfcc", "gmm", "order", "recipe", "12", "-1", "nan", "é"])).map(
        "".join
    )
)
def test_arbitrary_spec_parses_or_raises_input_error(spec):
    try:
        result = parse_features(spec)
    except InputError as error:
        result = str(error)
    assert result
