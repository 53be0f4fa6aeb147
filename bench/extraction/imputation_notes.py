"""The note on missing feature values, which classifiers impute."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd


class MissingValues(NamedTuple):
    """The distribution of NaN over the columns and the clips of a featureset."""

    column_fractions: np.ndarray  # for each column, the mean over clips of the fraction that is NaN
    is_empty_clip: np.ndarray


def count_missing(clip_values: Iterable[np.ndarray]) -> MissingValues | None:
    """Count the NaN in the vector or the frames of each clip. Returns None if there is none."""
    fraction_sums, is_empty_clip = np.zeros(()), []
    for values in clip_values:
        is_missing = np.isnan(values)
        is_empty_clip.append(is_missing.all())
        if is_missing.any():
            fraction_sums = fraction_sums + np.atleast_2d(is_missing).mean(axis=0)
    return MissingValues(fraction_sums / len(is_empty_clip), np.array(is_empty_clip)) if fraction_sums.ndim else None


def describe_missing(source: str, missing: MissingValues, names: Sequence[str], speakers: pd.Series) -> str:
    """Return the note on the `missing` values of `source`, given its column `names` and each clip's speaker."""
    fractions = missing.column_fractions
    percentage = f"{fractions.mean():.1%}" if fractions.mean() >= 0.0005 else "under 0.1%"
    sentences = [f"{source}: {percentage} of the values are missing, and are imputed from the training clips."]
    if empty_count := missing.is_empty_clip.sum():
        empty_speakers = sorted(set(speakers) - set(speakers[~missing.is_empty_clip]))
        detail = f", among them every clip of the speakers {format_names(empty_speakers)}" if empty_speakers else ""
        sentences.append(f"{empty_count:,} of {len(speakers):,} clips have no value at all{detail}.")
    for extent, is_listed in (("every clip", fractions == 1), ("most clips", (fractions > 0.5) & (fractions < 1))):
        if listed_names := list(compress(names, is_listed)):
            count = f"{len(listed_names):,} of {len(names):,}"
            sentences.append(f"Columns that are missing for {extent} ({count}): {format_names(listed_names)}.")
    return " ".join(sentences)


def format_names(names: Sequence[str], limit: int = 16) -> str:
    """Join `names` with commas, eliding the middle ones if there are more than `limit`."""
    return ", ".join(names if len(names) <= limit else [*names[: limit - 3], "…", *names[-2:]])
