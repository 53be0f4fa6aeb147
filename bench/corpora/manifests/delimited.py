"""Splitting delimited text into rows of cells."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from bench.corpora.manifests.headers import MAX_TITLE_ROWS, IsKey, Row, find_header, is_audio_name
from benchcore.errors import InputError

DELIMITERS = ",;\t| "
# Text seldom holds these, so many tools write them with no quoting, and a quotation mark is an ordinary character.
UNQUOTED_DELIMITERS = "\t|"
QUOTED_CELL = re.compile(r'"((?:\\"(?!$)|""|[^"])*+)"')  # R escapes with a backslash
CLIP_ID = re.compile(r'(?=\S*\d)(?=\S*[^\W\d])[^\s"]+')  # one token with a digit and a letter


class Layout(NamedTuple):
    """The delimiter and the header of a text file."""

    delimiter: str
    header_index: int  # of the header row
    header: Row
    key_index: int  # of the column that identifies a row


def detect_layout(text: str, is_key: IsKey, header: Sequence[str] = ()) -> Layout:
    """Return the layout under which the start of `text` has a cell that `is_key` accepts.

    With `header`, the value of --header, it is the layout under which most rows have that many cells.
    """
    lines = list(islice(io.StringIO(text, newline=""), MAX_TITLE_ROWS))
    ranked_layouts = []
    for delimiter in DELIMITERS:
        rows: list[Row] = []
        with suppress(csv.Error):  # a cell exceeds the field size limit
            rows.extend(_create_reader(lines, delimiter, strict=False))
        rows = rows or [[]]
        header_index = find_header(rows, is_key)
        top_row = rows[header_index]
        names = list(header) or top_row
        match_score = sum(len(row) == len(header) for row in rows) if header else int(any(map(is_key, names)))
        # Names and values hold spaces, so a space is the delimiter only if no other character is.
        is_plausible = delimiter != " " and (bool(match_score) or len(top_row) > 1)
        key_index = next((index for index, name in enumerate(names) if is_key(name)), 0)
        rank = (is_plausible, match_score, len(top_row))
        ranked_layouts.append((rank, Layout(delimiter, header_index, names, key_index)))
    return max(ranked_layouts, key=lambda entry: entry[0])[1]


def split_rows(path: Path, text: str, layout: Layout) -> list[Row]:
    """Return the rows of `text` by the quoting rules of CSV, except in lines whose quotation marks are literal.

    Raises InputError, which names `path`, if the quoting of a row is ambiguous.
    """
    lines = io.StringIO(text, newline="").readlines()
    rows: list[Row] = []
    line_index = 0
    while line_index < len(lines):
        row, line_count = _read_record(lines, line_index, layout)
        if row is None:
            raise InputError(
                f"{path}, row {len(rows) + 1}: a quotation mark is not closed or is stray, in "
                f"{lines[line_index].strip()[:80]!r}. Remove it, or quote the cell and double the marks inside it."
            )
        rows.append(row)
        line_index += line_count
    return rows


def _read_record(lines: Sequence[str], start: int, layout: Layout) -> tuple[Row | None, int]:
    """Return the row at `lines[start]`, or None if it is ambiguous, and the number of lines that it spans."""
    line_indices = range(start, len(lines))
    dialects = [(lines[index] for index in line_indices)]
    if '\\"' in lines[start]:  # R's write.table escapes a quotation mark with a backslash
        dialects.append(lines[index].replace('\\"', '""') for index in line_indices)
    for dialect_lines in dialects:
        reader = _create_reader(dialect_lines, layout.delimiter, strict=True)
        with suppress(csv.Error):
            row = next(reader)
            if not _has_joined_cells(row, lines[start : start + reader.line_num], layout):
                return row, reader.line_num
    cells = _split_literally(lines[start], layout.delimiter)
    if layout.delimiter not in UNQUOTED_DELIMITERS:
        # A mark in a sentence is punctuation. In an id or a label it would create another speaker or class.
        has_stray_quote = any('"' in cell and " " not in cell and not QUOTED_CELL.fullmatch(cell) for cell in cells)
        if has_stray_quote or len(cells) != len(layout.header):
            return None, 1
    return list(map(_unquote_cell, cells)), 1


def _has_joined_cells(row: Row, lines: Sequence[str], layout: Layout) -> bool:
    """Whether two unrelated quotation marks have joined several cells or rows of `lines` into one cell of `row`."""
    if len(lines) > 1:
        # A cell with a line break also makes its first line short, so then only a file name proves another row.
        has_all_cells = len(_split_literally(lines[0], layout.delimiter)) >= len(layout.header)
        later_rows = [line for line in lines[1:] if has_all_cells or is_audio_name(_get_key(line, layout))]
        return _is_complete_row(lines[0], layout) and any(_is_complete_row(line, layout) for line in later_rows)
    is_short = len(row) < len(layout.header)
    return is_short and layout.delimiter in UNQUOTED_DELIMITERS and _is_complete_row(lines[0], layout)


def _is_complete_row(line: str, layout: Layout) -> bool:
    cells, key = _split_literally(line, layout.delimiter), _get_key(line, layout)
    if len(cells) < len(layout.header):
        return len(cells) > 1 and is_audio_name(key)
    if layout.delimiter in UNQUOTED_DELIMITERS:
        return bool(key)
    return is_audio_name(key) or bool(CLIP_ID.fullmatch(key))


def _get_key(line: str, layout: Layout) -> str:
    cells = _split_literally(line, layout.delimiter)
    return cells[layout.key_index] if layout.key_index < len(cells) else ""


def _split_literally(line: str, delimiter: str) -> Row:
    return [cell.strip() for cell in line.split(None if delimiter == " " else delimiter)]


def _unquote_cell(cell: str) -> str:
    match = QUOTED_CELL.fullmatch(cell)
    return re.sub(r'["\\]"', '"', match[1]) if match else cell


def _create_reader(lines: Iterable[str], delimiter: str, strict: bool) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
