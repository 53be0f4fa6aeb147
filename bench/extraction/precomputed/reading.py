"""Reading the columns of a --table file. Numbers are not converted to text, since a table can hold 100 million."""

import re
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.corpora.manifests.cells import DECIMAL_COMMA, THOUSANDS_COMMA, THOUSANDS_POINTS, format_cell
from bench.corpora.manifests.delimited import detect_layout
from bench.corpora.manifests.headers import MAX_TITLE_ROWS, UNNAMED, IsKey, check_unique_names
from bench.corpora.manifests.table_io import (
    RECORD_SUFFIXES,
    WORKBOOK_SUFFIXES,
    read_parquet,
    read_sheet,
    translate_os_error,
)
from bench.corpora.missing_values import is_missing_number
from bench.extraction.precomputed.arff import is_arff, read_arff
from bench.storage.locking import check_input_file

CSV_BLOCK_BYTES = 2**25  # a smaller block holds few rows of a wide table, and each column has a cost per block

# Numbers of shape (row_count,) or, for a column of lists, (row_count, length); or text.
type Column = np.ndarray | pd.Series


def read_columns(path: Path, is_key: IsKey) -> dict[str, Column]:
    """Return the columns of the table at `path` by name. Those that `is_key` accepts are text."""
    check_input_file(path)
    suffix, table = path.suffix.lower(), None
    with translate_os_error(path):
        if suffix == ".parquet":
            table = read_parquet(path)
        elif is_arff(path):
            table = read_arff(path, is_key)
        elif suffix not in (*RECORD_SUFFIXES, *WORKBOOK_SUFFIXES):
            table = _read_regular_csv(path, is_key)
    if table is None:
        return {str(name): cells for name, cells in read_sheet(path, is_key, keep_unnamed=True).items()}
    names = [name.strip() or f"{UNNAMED}{index}" for index, name in enumerate(table.column_names)]
    check_unique_names(path, names)
    return {
        name: _convert_text(array) if is_key(name) else _convert_array(array)
        for name, array in zip(names, table.columns, strict=True)
    }


def _read_regular_csv(path: Path, is_key: IsKey) -> Any:
    """Return a pyarrow Table, or None if the file is not UTF-8, has ragged rows, or may have thousands points."""
    import pyarrow
    from pyarrow import csv

    try:
        with path.open(encoding="utf-8-sig") as file:
            head = "".join(islice(file, MAX_TITLE_ROWS))
        layout = detect_layout(head, is_key)
        if "\0" in head or not layout.header:
            return None
        has_decimal_commas = _has_decimal_commas(head, layout.delimiter)
        # A column with any other spelling of a missing value is read as text, and parsed later.
        spellings = pd.Series(csv.ConvertOptions().null_values)
        table = csv.read_csv(
            pyarrow.OSFile(str(path)),
            csv.ReadOptions(
                column_names=layout.header,
                skip_rows=layout.header_index + 1,
                block_size=CSV_BLOCK_BYTES,
                use_threads=False,
            ),
            csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=True),
            csv.ConvertOptions(
                column_types={name: pyarrow.string() for name in layout.header if is_key(name)},
                null_values=spellings[is_missing_number(spellings)].tolist(),
                decimal_point="," if has_decimal_commas else ".",
            ),
        )
    except UnicodeError, pyarrow.ArrowInvalid:
        return None
    if pyarrow.binary() in table.schema.types:
        return None
    text_columns = (_convert_text(array) for array in table.columns if array.type == pyarrow.string())
    if has_decimal_commas and any(cells.str.fullmatch(THOUSANDS_POINTS).any() for cells in text_columns):
        return None
    return table


def _has_decimal_commas(text: str, delimiter: str) -> bool:
    cells = [cell for cell in text.replace("\n", delimiter).split(delimiter) if "," in cell]
    numbers = (cell for cell in cells if re.fullmatch(DECIMAL_COMMA, cell))
    return any(delimiter == ";" or not re.fullmatch(THOUSANDS_COMMA, number) for number in numbers)


def _convert_array(array: Any) -> Column:
    """Convert a pyarrow ChunkedArray. A null is NaN among numbers, and empty among text."""
    import pyarrow
    from pyarrow import types

    dtype = array.type
    if types.is_floating(dtype) or types.is_integer(dtype):
        return array.to_numpy()
    if types.is_boolean(dtype) or types.is_decimal(dtype) or types.is_null(dtype):
        return array.cast(pyarrow.float64()).to_numpy()
    if types.is_list(dtype) or types.is_large_list(dtype) or types.is_fixed_size_list(dtype):
        lists = array.combine_chunks()
        lengths = lists.value_lengths().fill_null(0).to_numpy()
        values = _convert_array(pyarrow.chunked_array([lists.flatten()]))
        if isinstance(values, np.ndarray) and len(np.unique(lengths[lengths > 0])) == 1:
            values = values.reshape(np.count_nonzero(lengths), -1)
            matrix = np.full((len(lists), values.shape[1]), np.nan, np.float32)
            matrix[lengths > 0] = values
            return matrix
    return _convert_text(array)


def _convert_text(array: Any) -> pd.Series:
    from pyarrow import types

    if types.is_string(array.type) or types.is_large_string(array.type):
        return pd.Series(array.fill_null(""), dtype=str).str.strip()
    cells = array.to_pandas(integer_object_nulls=True) if types.is_temporal(array.type) else array.to_pylist()
    return pd.Series(list(map(format_cell, cells)), dtype=str)
