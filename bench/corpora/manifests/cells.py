"""Converting a sheet's cells to text, and normalising the numbers in them."""

import math
from typing import Any

import pandas as pd

from benchcore.errors import InputError

DECIMAL_COMMA = r"[+-]?(?:\d+:)*\d*,\d+(?:[eE][+-]?\d+)?"
THOUSANDS_COMMA = r"[+-]?[1-9]\d{0,2},\d{3}"
THOUSANDS_POINTS = r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+"
GROUP_SPACE = "[\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'\N{RIGHT SINGLE QUOTATION MARK}]"
GROUPED_FORMATS = ((GROUP_SPACE, "[.,]"), (",", "[.]"), ("[.]", ","))  # thousands separator, decimal mark
LOCALIZED_NUMBER = f"(?:,|\N{MINUS SIGN}|{GROUP_SPACE})[0-9]"


def format_cell(cell: Any) -> str:
    """Return the text of a typed `cell`: "" for a null, and no decimal point for an integral float."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, float):
        if math.isnan(cell):
            return ""
        return str(int(cell)) if cell.is_integer() else repr(cell)
    if isinstance(cell, dict) and "path" in cell:  # how Hugging Face stores an audio column
        if cell.get("bytes"):
            raise InputError("The table has embedded audio bytes. Pass it to --corpus as a Parquet file.")
        cell = cell["path"]
    return "" if cell is None or cell is pd.NaT or cell is pd.NA else str(cell).strip()


def format_row(index: pd.Index, label: object) -> str:
    """Return the row `label` of a sheet's `index` for a message: `row 3`, or by the index's name, as `key utt3`."""
    return f"{index.name or 'row'} {label}"


def remove_thousands_points(table: pd.DataFrame) -> pd.DataFrame:
    """Return the text `table` with 1.500 as 1500, if its only unambiguous decimal mark is the comma.

    A column in which every value has three decimals, as exported times do, is unchanged.
    """
    grouped_cells = {}
    for name, cells in table.items():
        is_grouped = cells.str.fullmatch(THOUSANDS_POINTS)
        if is_grouped.any() and cells.str.fullmatch(rf"[+-]?\d{{1,3}}|{DECIMAL_COMMA}").any():
            grouped_cells[str(name)] = cells.mask(is_grouped, cells.str.replace(".", ""))
    if not grouped_cells:
        return table
    all_cells = pd.concat([cells for _, cells in table.items()])
    has_decimal_comma = all_cells.str.fullmatch(DECIMAL_COMMA) & ~all_cells.str.fullmatch(THOUSANDS_COMMA)
    has_decimal_point = all_cells.str.fullmatch(r"[+-]?\d*\.\d+") & ~all_cells.str.fullmatch(THOUSANDS_POINTS)
    return table.assign(**grouped_cells) if has_decimal_comma.any() and not has_decimal_point.any() else table


def normalize_numbers(cells: pd.Series, has_decimal_commas: bool) -> pd.Series:
    """Return `cells` with decimal points, and without thousands separators or typographic minus signs.

    Unless `has_decimal_commas`, 1,234 alone could be a thousand or a fraction, and is unchanged.
    """
    if not cells.str.contains(LOCALIZED_NUMBER).any():
        return cells
    cells = cells.str.replace("^\N{MINUS SIGN}", "-", regex=True)
    for separator, decimal_mark in GROUPED_FORMATS:
        grouped_integer = rf"[+-]?[1-9]\d{{0,2}}(?:{separator}\d{{3}})+"
        is_grouped = cells.str.fullmatch(rf"{grouped_integer}(?:{decimal_mark}\d+)?")
        # A point or a comma is a thousands separator only if some cell of the column also has the other.
        if separator == GROUP_SPACE or cells.str.fullmatch(rf"{grouped_integer}{decimal_mark}\d+").any():
            cells = cells.mask(is_grouped, cells.str.replace(separator, "", regex=True))
    has_comma = cells.str.fullmatch(DECIMAL_COMMA)
    if has_decimal_commas or not cells[has_comma].str.fullmatch(THOUSANDS_COMMA).all():
        return cells.mask(has_comma, cells.str.replace(",", "."))
    return cells
