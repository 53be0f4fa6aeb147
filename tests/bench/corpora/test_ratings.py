"""Outliers among ratings, and ratings that were passed as classes."""

import numpy as np
import pandas as pd

from bench.corpora.ratings import find_missing_codes, find_mistyped_ratings, suggest_regression


def test_heavy_tails_and_wide_scales_have_no_outliers():
    rng = np.random.default_rng(0)
    for _ in range(30):
        for values in (
            rng.lognormal(0, 1.5, 300),
            rng.standard_cauchy(300).round(2),
            rng.lognormal(3, 1, 300).round(),
            rng.geometric(0.2, 30).clip(max=25) - 1,
            rng.integers(0, 101, 30),
            rng.integers(-3, 4, 30),
            np.append(rng.integers(20, 46, 15), 77),
        ):
            ratings = pd.Series(values, dtype=float)
            assert find_missing_codes(ratings, 4) + find_mistyped_ratings(ratings) == []


def test_questionnaire_scores_suggest_regression_and_class_codes_do_not():
    clips = pd.DataFrame({"speaker": [*"abcdef"], "phq": ["0", "3", "4", "9", "15", "22"], "code": [*"012345"]})
    assert "--task regression" in suggest_regression(clips, "phq")
    assert suggest_regression(clips, "code") == ""
