"""Numeric labels: values outside their scale, and ratings that were passed as classes."""

import re

import numpy as np
import pandas as pd

# Codes for a missing answer in SPSS and survey data: 9, 99, -999, 999.9, 98, 997, 88, 777.
MISSING_CODE = re.compile(r"-?(?:9+(?:\.9+)?|9+[78]|88+|77+)|-1|-100+")
MIN_RATING_VALUE_COUNT = 5
MAX_CLASS_CODE_COUNT = 10
MAX_RATING = 10
MAX_DISTINCT_FRACTION = 0.9


def find_missing_codes(values: pd.Series, min_scale_size: int) -> list[float]:
    """Return the conventional missing-value codes among the numbers `values` that lie off the scale of the others.

    A -1 next to 0 is a code only if the scale has at least `min_scale_size` other values: -1, 0, 1 is a scale.
    """
    distinct_values = np.unique(values.dropna())
    texts = [f"{value:.12g}" for value in distinct_values.tolist()]
    is_code = np.array([bool(MISSING_CODE.fullmatch(text)) for text in texts], bool)
    scale = distinct_values[~is_code]
    if len(scale) < 2:
        return []
    # 77 and 88 are also plausible ages and scores, so they must be further off the scale than 9, 99 and 999.
    min_distances = np.where(np.isin(distinct_values, (77, 88, 97, 98)), 2, 0.5) * np.ptp(scale)
    min_distances = np.maximum(min_distances, 2 * np.diff(scale).max())
    is_unsigned = scale[0] >= 1 or (scale[0] >= 0 and len(scale) >= min_scale_size)
    return [
        code
        for code, min_distance in zip(distinct_values[is_code].tolist(), min_distances[is_code], strict=True)
        if _compute_distance(code, scale) > min_distance or (code < 0 and is_unsigned)
    ]


def find_mistyped_ratings(values: pd.Series) -> list[float]:
    """Return the `values` far outside a bounded scale, such as 35 for 3.5. A heavy tail has no such gap."""
    numbers = values.dropna().to_numpy()
    if not len(numbers):
        return []
    low, high = np.quantile(numbers, 0.05, method="higher"), np.quantile(numbers, 0.95, method="lower")
    spread = high - low
    is_distant = (numbers < low - 3 * spread) | (numbers > high + 3 * spread)
    scale, outliers = numbers[~is_distant], np.unique(numbers[is_distant]).tolist()
    if spread <= 0 or np.ptp(scale) > 2 * spread:
        return []
    is_isolated = all(_compute_distance(outlier, scale) > 4 * np.ptp(scale) for outlier in outliers)
    # A non-integer can be the tail of a measurement, unless the others are small and repeat, as means of ratings do.
    are_mean_ratings = abs(scale).max() <= MAX_RATING and len(np.unique(scale)) < MAX_DISTINCT_FRACTION * len(scale)
    are_integers = all(outlier.is_integer() for outlier in outliers)
    return outliers if is_isolated and (are_integers or are_mean_ratings) else []


def suggest_regression(clips: pd.DataFrame, column: str) -> str:
    """Return a suggestion of --task regression if the classes in `column` of `clips` resemble scores, or else ''."""
    labelled = clips[clips[column] != ""]
    values = pd.to_numeric(pd.Series(labelled[column].unique()), errors="coerce").sort_values()
    if len(values) < MIN_RATING_VALUE_COUNT or values.isna().any():
        return ""
    is_per_speaker = labelled.groupby("speaker")[column].nunique().max() == 1
    are_emotion_codes = column == "emotion" and (values % 1 == 0).all() and not is_per_speaker
    are_consecutive_codes = len(values) <= MAX_CLASS_CODE_COUNT and (values.diff().dropna() == 1).all()
    if are_emotion_codes or are_consecutive_codes:
        return ""
    return (
        f"{column!r} has {len(values)} numeric values from {values.min():g} to {values.max():g}, "
        "and each is scored as a class. If they are scores or ratings, add --task regression."
    )


def _compute_distance(value: float, scale: np.ndarray) -> float:
    """Return how far `value` lies outside the range of `scale`; negative if inside."""
    return float(max(scale.min() - value, value - scale.max()))
