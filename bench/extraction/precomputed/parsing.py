"""Parsing numbers from the text columns of a --table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bench.corpora.manifests.cells import normalize_numbers
from bench.corpora.missing_values import is_missing_number
from benchcore.errors import InputError

NUMBER = r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)"
BOOLEANS = dict.fromkeys(("true", "yes", "wahr", "vrai"), 1.0) | dict.fromkeys(("false", "no", "falsch", "faux"), 0.0)


def is_free_text(cells: pd.Series) -> bool:
    """Whether `cells` are comments or names, as opposed to numbers of which some are misspelt."""
    if cells.str.contains(r"(?:^|\W)\d").any():
        return False
    words = cells[~is_missing_number(cells)].str.lower()
    return not words.empty and not words.isin(BOOLEANS).any()


def parse_column(cells: pd.Series, clip_ids: Sequence[str], location: str) -> np.ndarray:
    """Parse a cell for each of `clip_ids`, to shape (clip_count,) or, for lists, (clip_count, length).

    A missing value is NaN. `location` names the file and the column in an error.
    """
    cells = cells.reset_index(drop=True)
    if not cells.str.match(r"\[.*\d").any():
        return _parse_numbers(normalize_numbers(cells, has_decimal_commas=False), clip_ids, location)
    # As Python, JSON and numpy print a list.
    lists = cells[~is_missing_number(cells)].str.replace(r"np\.\w+\(|[][(),;]", " ", regex=True).str.split()
    lengths = lists.str.len()
    if lengths.nunique() > 1:
        raise InputError(
            f"{location} holds {lengths.min()} values for {clip_ids[int(lengths.idxmin())]} and {lengths.max()} for "
            f"{clip_ids[int(lengths.idxmax())]}. Give each clip a list of the same length."
        )
    items = lists.explode().astype(str)
    if (items == "...").any():
        raise InputError(f"{location} holds lists that numpy abbreviated with '...'. Save the table as Parquet.")
    matrix = np.full((len(cells), lengths.max()), np.nan)
    matrix[lists.index] = _parse_numbers(items, clip_ids, location).reshape(len(lists), -1)
    return matrix


def _parse_numbers(cells: pd.Series, clip_ids: Sequence[str], location: str) -> np.ndarray:
    """The index of `cells` is the index into `clip_ids`."""
    is_number = cells.str.fullmatch(NUMBER, case=False).to_numpy(bool)
    values = np.full(len(cells), np.nan)
    values[is_number] = cells[is_number].astype("float64[pyarrow]").to_numpy(float)
    if not is_number.all():
        words = cells[~is_number]
        booleans = words.str.lower().map(BOOLEANS)
        invalid_cells = words[booleans.isna() & ~is_missing_number(words)]
        if not invalid_cells.empty:
            raise InputError(
                f"{location} is {invalid_cells.iloc[0]!r} for {clip_ids[invalid_cells.index[0]]}, not a number. "
                "Leave a missing value empty, or remove the column."
            )
        values[~is_number] = booleans.to_numpy(float)
    return values
