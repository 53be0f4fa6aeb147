"""A table as plain text, which each output format renders and escapes."""

from collections.abc import Sequence
from typing import NamedTuple


class TableEntry(NamedTuple):
    text: str
    is_best: bool = False  # rendered in bold
    is_tied: bool = False  # rendered with a dagger, as a prefix so that the digits stay aligned


class Table(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[TableEntry]]
    text_column_count: int  # these are left-aligned; the numeric columns after them are right-aligned
    legend: str = ""
    is_in_summary: bool = True  # false for one that no option asked for, which a terminal then omits


MISSING_ENTRY = TableEntry("–")
