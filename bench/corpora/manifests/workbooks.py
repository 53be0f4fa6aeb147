"""Reading an Excel or OpenDocument workbook as rows of cells."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from bench.corpora.manifests.cells import format_cell
from bench.corpora.manifests.headers import MAX_TITLE_ROWS, IsKey, Row, find_header
from benchcore.errors import InputError

ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

type CellRange = tuple[tuple[int, int], tuple[int, int]]  # the first and the last (row, column)


def read_workbook(path: Path, is_key: IsKey) -> list[Row]:
    """Return the rows of the worksheet of `path` that has a cell which `is_key` accepts, or else of the first one."""
    from python_calamine import CalamineError, CalamineWorkbook

    is_ods = path.suffix.lower() == ".ods"
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            worksheets = [
                workbook.get_sheet_by_name(name, load_merged_cells=not is_ods) for name in workbook.sheet_names
            ]
        keyed_worksheets = [worksheet for worksheet in worksheets if _has_key_cell(worksheet, is_key)]
        if len(keyed_worksheets) > 1:
            first_name, second_name = (worksheet.name for worksheet in keyed_worksheets[:2])
            raise InputError(
                f"{path}: the sheets {first_name!r} and {second_name!r} both list clips. Save one as a separate file."
            )
        worksheet = (keyed_worksheets or worksheets)[0]
        merged_ranges = list(_read_ods_ranges(path, worksheet.name)) if is_ods else worksheet.merged_cell_ranges
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}. Save it again, or as CSV.") from None
    rows = _get_rows(worksheet)
    if rows:
        _fill_merged_cells(rows, merged_ranges, is_key)
    return rows


def _has_key_cell(worksheet: Any, is_key: IsKey) -> bool:
    return any(is_key(cell) for row in _get_rows(worksheet, MAX_TITLE_ROWS) for cell in row)


def _get_rows(worksheet: Any, row_count: int | None = None) -> list[Row]:
    """Return the cells as text. An error cell such as #N/A is its text, as in an exported CSV file."""
    from python_calamine import CellError

    rows = worksheet.to_python(skip_empty_area=False, nrows=row_count, preserve_errors=True)
    return [[cell.value if isinstance(cell, CellError) else format_cell(cell) for cell in row] for row in rows]


def _fill_merged_cells(rows: list[Row], merged_ranges: list[CellRange], is_key: IsKey) -> None:
    """Copy each merged value down its rows. A value that spans columns is a title or a comment, and is not copied."""
    first_header_index = last_header_index = find_header(rows, is_key)
    for (top, column), (bottom, _) in merged_ranges:
        if top < len(rows) and column < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[column] = rows[top][column]
            if top == first_header_index and is_key(rows[top][column]):
                last_header_index = min(bottom, len(rows) - 1)
    # In a header of several rows, each column takes its lowest name.
    for index in range(first_header_index, last_header_index):
        rows[index + 1] = [lower or upper for upper, lower in zip(rows[index], rows[index + 1], strict=True)]
        rows[index] = []


def _read_ods_ranges(path: Path, sheet_name: str) -> Iterator[CellRange]:
    """Yield the merged ranges that span several rows. python-calamine reads those of Excel's formats only."""
    with zipfile.ZipFile(path) as archive:
        content = ElementTree.fromstring(archive.read("content.xml"))
    table = next(table for table in content.iter(f"{ODS_TABLE}table") if table.get(f"{ODS_TABLE}name") == sheet_name)
    row_index = 0
    for row in table.iter(f"{ODS_TABLE}table-row"):
        column_index = 0
        for cell in row:
            if (row_span := int(cell.get(f"{ODS_TABLE}number-rows-spanned", 1))) > 1:
                yield (row_index, column_index), (row_index + row_span - 1, column_index)
            column_index += int(cell.get(f"{ODS_TABLE}number-columns-repeated", 1))
        row_index += int(row.get(f"{ODS_TABLE}number-rows-repeated", 1))
