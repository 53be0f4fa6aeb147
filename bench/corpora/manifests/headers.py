"""Finding a sheet's header row, and building a table with named columns."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import pandas as pd

from bench.audio.formats import SUFFIXES
from benchcore.errors import InputError

MAX_TITLE_ROWS = 50  # searched for the header
UNNAMED = "Unnamed: "  # as pandas names a column whose header cell is empty

type IsKey = Callable[[str], bool]  # whether a header cell names the column that identifies a row
type Row = list[str]


def find_header(rows: Sequence[Row], is_key: IsKey) -> int:
    """Return the index of the first row with a cell that `is_key` accepts, or else with several cells."""
    ranks = []
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        has_key, cell_count = any(map(is_key, row)), sum(bool(cell.strip()) for cell in row)
        if has_key and cell_count > 1:
            return index
        ranks.append((has_key, min(cell_count, 2)))
    return ranks.index(max(ranks))


def build_table(
    path: Path, rows: list[Row], is_key: IsKey, header: Sequence[str] | None, keep_unnamed: bool
) -> pd.DataFrame:
    """Return the `rows` below the header, indexed by row number. The other parameters are those of `read_sheet`."""
    if not any(map(any, rows)):
        raise InputError(f"{path} is empty. It needs a header such as file,speaker,emotion and a row for each clip.")
    header_index = find_header(rows, is_key)
    if header:
        _check_header_option(path, rows, header, rows[header_index], is_key)
        names, body, first_row_number = list(header), rows, 1
    else:
        names, body, first_row_number = rows[header_index], rows[header_index + 1 :], header_index + 2
        if header is not None and not any(map(is_key, names)):
            _require_header(path, names, body, header_index + 1)
        if _has_row_names(names, body, is_key):
            names = ["", *names]
    names = [name.strip() for name in names]
    while names and not names[-1]:
        names.pop()
    check_unique_names(path, names)
    _pad_rows(path, body, len(names), first_row_number)
    name_by_index = {index: name for index, name in enumerate(names) if name or keep_unnamed}
    columns = {
        name or f"{UNNAMED}{index}": [row[index].strip() for row in body] for index, name in name_by_index.items()
    }
    table = pd.DataFrame(columns, index=range(first_row_number, len(rows) + 1), dtype=str)
    is_blank = (table == "").all(axis=1)
    is_repeated_header = (table == list(name_by_index.values())).all(axis=1)  # where sheets were concatenated
    return table[~is_blank & ~is_repeated_header]


def is_audio_name(cell: str) -> bool:
    """Whether `cell` ends with the suffix of a media file."""
    return cell.strip().lower().endswith(SUFFIXES)


def check_unique_names(path: Path, names: Iterable[str]) -> None:
    """Raise InputError, which names `path`, if two of the column `names` are equal, ignoring case."""
    seen_names = set()
    for name in filter(None, names):
        if name.casefold() in seen_names:
            raise InputError(
                f"{path} has two columns named {name!r}. Give it one header row with a distinct name for each column."
            )
        seen_names.add(name.casefold())


def _pad_rows(path: Path, rows: Sequence[Row], column_count: int, first_row_number: int) -> None:
    """Give each of `rows` exactly `column_count` cells, in place. Raises InputError if a surplus cell has a value."""
    for row_number, row in enumerate(rows, start=first_row_number):
        if len(row) != column_count:
            if "".join(row[column_count:]).strip():
                raise InputError(
                    f"{path}, row {row_number} has {len(row)} cells, but the header has {column_count}. "
                    "Put a value that holds the delimiter in quotation marks, or name the extra column."
                )
            row[:] = (row + [""] * column_count)[:column_count]


def _check_header_option(path: Path, rows: Sequence[Row], header: Sequence[str], top_row: Row, is_key: IsKey) -> None:
    column_count = max(map(len, rows))
    if column_count < len(header):
        raise InputError(f"--header has {len(header)} names, but {path} has {column_count} columns. Name each once.")
    file_cells = [cell for name, cell in zip(header, top_row, strict=False) if is_key(name)]
    if any(map(is_key, file_cells)):
        raise InputError(f"{path} has a header row already. Omit --header, and assign columns with --column.")


def _require_header(path: Path, top_row: Row, body: Sequence[Row], row_number: int) -> None:
    """Raise InputError if `top_row` holds data: a number, an audio file, or a value that recurs in its column."""
    has_recurring_value = any(cell and cell == other for row in body for cell, other in zip(top_row, row, strict=False))
    if has_recurring_value or any(
        is_audio_name(cell) or re.fullmatch(r"[+-]?[\d.]+", cell.strip()) for cell in top_row
    ):
        raise InputError(
            f"{path} has no header row: row {row_number} holds data ({', '.join(top_row[:6])}). Name its "
            f"{len(top_row)} columns in order with --header, as in --header file,speaker,emotion. "
            "If that row is the header, add --column file=NAME."
        )


def _has_row_names(names: Row, body: Sequence[Row], is_key: IsKey) -> bool:
    """R's write.table starts each row with its name, and writes no header cell for that column."""
    rows = [row for row in body if row]
    if not rows or not all(len(row) == len(names) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    return not any(map(is_key, names)) or all(row[0].isdecimal() for row in rows)
