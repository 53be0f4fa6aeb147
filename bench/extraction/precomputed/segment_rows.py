"""Matching the rows of a --table with segments by their times, as opensmile-python indexes them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bench.corpora.manifests.columns import SEGMENT_ROLES, parse_seconds
from bench.corpora.manifests.segments import TOLERANCE_SECONDS
from bench.extraction.precomputed.reading import Column
from benchcore.errors import InputError


def read_times(columns: Mapping[str, Column]) -> np.ndarray | None:
    """Return the `start` and `end` columns in seconds, with shape (row_count, 2), or None if there are none."""
    by_name = {name.casefold(): column for name, column in columns.items()}
    if not all(role in by_name and by_name[role].ndim == 1 for role in SEGMENT_ROLES):
        return None
    cells = [by_name[role] for role in SEGMENT_ROLES]
    try:
        times = [parse_seconds(column, "") if isinstance(column, pd.Series) else column for column in cells]
    except InputError:  # such as dates
        return None
    return np.column_stack(times).astype(float)


def find_segment_rows(
    row_codes: np.ndarray, times: np.ndarray, clip_codes: np.ndarray, clips: pd.DataFrame
) -> list[np.ndarray]:
    """Return for each of `clips` the indices of the rows with its recording's code, its start and its end."""
    starts, ends = (
        pd.to_numeric(clips.get(role, pd.Series("", clips.index)), errors="coerce").to_numpy(float)
        for role in SEGMENT_ROLES
    )
    starts = np.nan_to_num(starts)
    # A listed end can be missing, or lie past the end of the recording.
    decoded_ends = starts + clips["audio_seconds"].to_numpy(float)
    rows_by_code = pd.Series(row_codes).groupby(row_codes).indices
    row_starts, row_ends = np.nan_to_num(times[:, 0]).clip(min=0), times[:, 1]
    matches = []
    for code, start, end, decoded_end in zip(clip_codes, starts, ends, decoded_ends, strict=True):
        rows = rows_by_code.get(code, np.zeros(0, int))
        rows = rows[np.abs(row_starts[rows] - start) <= TOLERANCE_SECONDS]
        errors = np.fmin(np.abs(row_ends[rows] - end), np.abs(row_ends[rows] - decoded_end))
        matches.append(rows[(errors <= TOLERANCE_SECONDS) | (np.isnan(row_ends[rows]) & np.isnan(end))])
    return matches
