"""Reading a sheet of any supported format as a text table."""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from bench.corpora.manifests.cells import format_cell, normalize_numbers, remove_thousands_points
from bench.corpora.manifests.delimited import detect_layout, split_rows
from bench.corpora.manifests.headers import MAX_TITLE_ROWS, IsKey, build_table
from bench.corpora.manifests.records import parse_records, tabulate_records
from bench.corpora.manifests.workbooks import read_workbook
from bench.storage.locking import check_input_file
from benchcore.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
RECORD_SUFFIXES = (".jsonl", ".ndjson", ".parquet")  # formats that always name their columns
SHEET_SUFFIXES = (".csv", ".tsv", *RECORD_SUFFIXES, *WORKBOOK_SUFFIXES)
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
GZIP_SIGNATURE = b"\x1f\x8b"
HEAD_BYTES = 2**16
MAX_BYTES = 1_000_000_000
MAX_ROWS = 5_000_000


def read_sheet(
    path: Path, is_key: IsKey, header: Sequence[str] | None = None, keep_unnamed: bool = False
) -> pd.DataFrame:
    """Return the sheet at `path` as a text table, indexed by the row numbers that a spreadsheet shows.

    The header is the first row with a cell that `is_key` accepts, or else the first row.
    `header` is the value of --header, or None where that option does not apply.
    Columns whose header cell is empty are dropped, unless `keep_unnamed`.
    """
    check_input_file(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if header and suffix in (*RECORD_SUFFIXES, *JSON_SUFFIXES):
        raise InputError(f"--header does not apply to {path}, which names its columns. Assign them with --column.")
    with translate_os_error(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than {MAX_BYTES // 10**9} GB, the limit for a sheet. List fewer clips.")
        if suffix == ".parquet":
            return convert_to_text(read_parquet(path).to_pandas(ignore_metadata=True, integer_object_nulls=True))
        if suffix in WORKBOOK_SUFFIXES:
            rows, has_decimal_commas = read_workbook(path, is_key), False
        else:
            text = read_text(path)
            if suffix in JSON_SUFFIXES:
                records, index = parse_records(path, text)
                _check_row_count(path, len(records))
                return tabulate_records(records, index)
            _check_row_count(path, text.count("\n"))
            if "\0" in text:
                formats = ", ".join(SHEET_SUFFIXES[:6])
                raise InputError(f"{path} is not a sheet. Name a corpus directory, or a {formats} file.")
            layout = detect_layout(text, is_key, header or ())
            rows, has_decimal_commas = split_rows(path, text, layout), layout.delimiter == ";"
    _check_row_count(path, len(rows))
    table = remove_thousands_points(build_table(path, rows, is_key, header, keep_unnamed))
    columns = {name: normalize_numbers(cells, has_decimal_commas) for name, cells in table.items()}
    return pd.DataFrame(columns, table.index)


def read_text(path: Path) -> str:
    """Return the text of the file at `path`, in UTF-8, UTF-16 or Windows-1252. The file may be gzipped."""
    check_input_file(path)
    content = _read_bytes(path, MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} holds more than {MAX_BYTES // 10**9} GB, the limit for a sheet. List fewer clips.")
    if content.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer. Run `git lfs pull` in the corpus directory.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        from bs4.dammit import UnicodeDammit  # only here, since the import is a tenth of a command's start-up

        return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def read_head(path: Path) -> str:
    """Return the start of the text of `path`, from which its format is detected, or "" if it cannot be read."""
    with suppress(OSError, InputError):
        if path.is_file():  # opening a named pipe would block
            return _read_bytes(path, HEAD_BYTES).decode("utf-8-sig", errors="ignore").replace("\0", "")
    return ""


def read_parquet(path: Path) -> Any:
    """Return the Parquet file at `path` as a pyarrow Table."""
    with open_parquet(path) as file:
        return file.read(use_threads=False)


@contextmanager
def open_parquet(path: Path, buffer_size: int = 0) -> Iterator[Any]:
    """Open `path` as a pyarrow ParquetFile. With `buffer_size`, a column is read by page instead of by row group."""
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(path, pre_buffer=False, buffer_size=buffer_size) as file:
            _check_row_count(path, file.metadata.num_rows)
            yield file
    except ArrowException as error:
        if read_head(path).startswith("version https://git-lfs"):
            read_text(path)  # raises, with the remedy
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None


def convert_to_text(table: pd.DataFrame) -> pd.DataFrame:
    """Return the typed cells of `table` as text, with rows numbered from 1."""
    columns = {str(name).strip(): list(map(format_cell, cells.tolist())) for name, cells in table.items()}
    return pd.DataFrame(columns, index=range(1, len(table) + 1), dtype=str)


@contextmanager
def translate_os_error(path: Path) -> Iterator[None]:
    """Raise InputError in place of an OSError from reading `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


def _read_bytes(path: Path, max_size: int) -> bytes:
    with path.open("rb") as file:
        if not file.peek().startswith(GZIP_SIGNATURE):
            return file.read(min(max_size, path.stat().st_size))
        try:
            return gzip.GzipFile(fileobj=file).read(max_size)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{path} is a truncated or damaged gzip file: {error}. Copy it again.") from None


def _check_row_count(path: Path, row_count: int) -> None:
    if row_count > MAX_ROWS + MAX_TITLE_ROWS:
        raise InputError(f"{path} has more than {MAX_ROWS:,} rows, the limit for a sheet. List fewer clips.")
