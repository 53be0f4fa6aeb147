"""Krippendorff's alpha, which allows any number of raters for each clip."""

import math

import pandas as pd


def compute_alpha(values: pd.Series, clips: pd.Series, is_interval: bool) -> float:
    """Return 1 minus the ratio of the disagreement within `clips` to that among all `values`, or NaN if undefined.

    With `is_interval`, two values differ by their squared difference, and otherwise by 0 or 1.
    """
    is_paired = clips.duplicated(keep=False)
    values, clips = values[is_paired], clips[is_paired]
    if is_interval:
        values = values.astype(float)
    if values.nunique() < 2:
        return math.nan
    within_clips = _sum_disagreements(values, clips, is_interval)
    overall = _sum_disagreements(values, pd.Series(0, values.index), is_interval)
    return 1 - within_clips / overall


def _sum_disagreements(values: pd.Series, groups: pd.Series, is_interval: bool) -> float:
    """Return the sum over `groups` of the differences in all ordered pairs, each divided by its group's size − 1."""
    sizes = groups.value_counts()
    if is_interval:
        pair_sums = 2 * sizes**2 * values.groupby(groups).var(ddof=0)
    else:
        pair_sums = sizes**2 - (values.groupby([groups, values]).size() ** 2).groupby(level=0).sum()
    return float((pair_sums / (sizes - 1)).sum())
