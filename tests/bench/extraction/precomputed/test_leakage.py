import numpy as np
import pandas as pd
import pytest
from table_support import CLIP_COUNT, CODES, NOISE, RATINGS, build_clips, read_features, replace_cell, write_table

from bench.labels.targets import Regression, SingleLabel
from benchcore.errors import InputError

ROW_COUNTERS = {
    "X": np.arange(1, CLIP_COUNT + 1),
    "...1": np.arange(CLIP_COUNT, dtype=float),
    "descending": np.arange(CLIP_COUNT)[::-1],
    "filtered": np.cumsum(np.random.default_rng(0).integers(1, 9, CLIP_COUNT)),
    "shuffled": np.random.default_rng(0).permutation(CLIP_COUNT),
    "restarting": np.arange(CLIP_COUNT) % 50,
    "with an empty cell": replace_cell(np.arange(CLIP_COUNT), np.nan),
}


@pytest.mark.parametrize("name", ROW_COUNTERS)
@pytest.mark.parametrize("is_standardized", [False, True])
def test_row_counter_is_excluded(name, is_standardized):
    counter = ROW_COUNTERS[name]
    if is_standardized:
        counter = ((counter - np.nanmean(counter)) / np.nanstd(counter)).round(6)
    rng = np.random.default_rng(0)
    count_columns = {"pauses": rng.integers(0, 9, CLIP_COUNT), "samples": rng.integers(16000, 90000, CLIP_COUNT)}
    features = read_features(write_table(**{name: counter}, **count_columns))
    assert features.names == ["noise", "pauses", "samples"]
    assert name in features.unused_names


def test_sorted_measurement_is_not_row_counter():
    assert read_features(write_table(pitch=np.sort(NOISE), loudness=NOISE.round(1))).unused_names == ["file"]


LABEL_COPIES = {
    "code": CODES,
    "empty cell": replace_cell(CODES, np.nan),
    "sentinel": replace_cell(CODES, -1),
    "many sentinels": np.where(np.arange(CLIP_COUNT) % 7 == 0, -1, CODES),
    "5% relabelled": np.where(np.arange(CLIP_COUNT) % 20 == 0, 3 - CODES, CODES),
    "one-hot": replace_cell(CODES == 2, np.nan),
    "boolean": CODES == 0,
    "class mean": NOISE[CODES],
    "half empty": np.where(NOISE > 0, CODES, np.nan),
}


@pytest.mark.parametrize("variant", LABEL_COPIES)
@pytest.mark.parametrize("is_merged", [False, True])
def test_coded_label_is_refused(variant, is_merged):
    clips = build_clips().assign(emotion=np.where(CODES < 2, "high", "low")) if is_merged else build_clips()
    target = SingleLabel(("emotion",), tuple(clips["emotion"].unique()))
    with pytest.raises(InputError, match="column x is emotion in another form"):
        read_features(write_table(x=LABEL_COPIES[variant]), clips, target)


def standardize_by_speaker(ratings):
    groups = pd.Series(ratings).groupby(build_clips()["speaker"])
    return (ratings - groups.transform("mean")) / groups.transform("std")


RESCALINGS = {
    "unit range": lambda ratings: (ratings - 1) / 4,
    "reversed": lambda ratings: 6 - ratings,
    "logarithm": np.log,
    "rounded": lambda ratings: (ratings / 5).round(2),
    "empty cell": lambda ratings: replace_cell(ratings, np.nan),
    "10% imputed": lambda ratings: np.where(np.arange(CLIP_COUNT) % 10 == 0, 0.55, (ratings - 1) / 4),
    "median split": lambda ratings: ratings > np.median(ratings),
    "z-score by speaker": lambda ratings: replace_cell(standardize_by_speaker(ratings).round(2), np.nan),
}


@pytest.mark.parametrize("decimals", [0, 1, 3])
@pytest.mark.parametrize("rescale", RESCALINGS.values(), ids=RESCALINGS)
def test_rescaled_rating_is_refused(decimals, rescale):
    ratings = RATINGS.round(decimals)
    with pytest.raises(InputError, match="column x is arousal in another form"):
        read_features(
            write_table(x=rescale(ratings)), build_clips().assign(arousal=ratings.astype(str)), Regression(("arousal",))
        )


@pytest.mark.parametrize("ratings", [RATINGS, RATINGS.round(), RATINGS[np.arange(CLIP_COUNT) % 6]])
def test_strong_sparse_and_speaker_level_features_are_accepted(ratings):
    columns = {
        "separating": CODES + NOISE / 50,
        "correlated": ratings + NOISE / 20,
        "constant": 1,
        "empty": np.nan,
        "word count": (CODES + NOISE / 2).round(),
        "sparse": replace_cell(0, 7),
        "age": np.array([31, 58, 22, 47, 25, 40])[np.arange(CLIP_COUNT) % 6],
        "flag": (CODES == 0) ^ (NOISE > 1.2),
    }
    for target in (None, Regression(("arousal",))):
        features = read_features(write_table(**columns), build_clips().assign(arousal=ratings.astype(str)), target)
        assert features.names == ["noise", *columns]
