"""Tables as files."""

import io
import re
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

import pandas as pd

from bench.storage.cache import write_atomically
from bench.storage.locking import reserve_output_file
from benchcore.errors import InputError

# A spreadsheet evaluates a cell that starts like this, unless it is a plain number. A leading apostrophe keeps it text.
FORMULA = re.compile(r"(?![+-]?[\d.]+(?:[eE][+-]?\d+)?$)'*[=+\-@\t\r]")
SUFFIXES = (".csv", ".parquet", ".json")


def format_csv(table: pd.DataFrame) -> str:
    """Return `table` as CSV, with each cell and column name escaped that a spreadsheet would evaluate."""
    escaped = table.rename(columns=lambda name: f"'{name}" if FORMULA.match(name) else name)
    is_text = [not pd.api.types.is_numeric_dtype(dtype) for dtype in escaped.dtypes]
    for name in escaped.columns[is_text]:
        replacements = {text: f"'{text}" for text in escaped[name].unique().tolist() if FORMULA.match(str(text))}
        if replacements:
            escaped[name] = escaped[name].replace(replacements)
    return escaped.to_csv(index=False, lineterminator="\n")


def read_csv(file: Path) -> pd.DataFrame:
    """Return the table that `format_csv` wrote to `file`, with every value as a string."""
    content = file.read_bytes()
    # In format 1, a carriage return in a cell is unquoted. It ends a line only if it ends the header.
    terminator = None if b"\r" in content.partition(b"\n")[0] else "\n"
    table = pd.read_csv(
        io.BytesIO(content), dtype=str, keep_default_na=False, encoding="utf-8-sig", lineterminator=terminator
    ).rename(columns=unescape_formula)
    return table.apply(lambda values: values.map({text: unescape_formula(text) for text in values.unique()}))


def unescape_formula(text: str) -> str:
    """Return `text` without the apostrophe that `format_csv` has added, if any."""
    return text[1:] if text.startswith("'") and FORMULA.match(text[1:]) else text


def serialize_table(table: pd.DataFrame, suffix: str) -> bytes:
    """Return the content of a file of `table`, in the format that `suffix` names (one of `SUFFIXES`)."""
    if suffix == ".parquet":
        return _serialize_parquet(table)
    if suffix == ".csv":
        return format_csv(table).encode()
    return table.to_json(orient="records", indent=1, force_ascii=False).encode() + b"\n"


def _serialize_parquet(table: pd.DataFrame) -> bytes:
    """pandas would describe and index each of thousands of columns, which takes longer than extracting them."""
    import pyarrow
    from pyarrow import parquet

    columns = {name: values.to_numpy() for name, values in table.items()}
    content = io.BytesIO()
    parquet.write_table(pyarrow.table(columns), content, use_dictionary=False, write_statistics=False)
    return content.getvalue()


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write `table` to `path`, in the format that its suffix names. Raises InputError."""
    write_file(path, serialize_table(table, path.suffix.lower()))


def write_file(path: Path, content: bytes) -> None:
    """Write `content` to the output file `path` atomically. Raises InputError."""
    try:
        write_atomically(path.expanduser(), content)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Free disk space, or change --out.") from None


def reserve_table_output(path: str, overwrite: bool, input_paths: Iterable[str]) -> AbstractContextManager[None]:
    """Like `reserve_output_file`, for a file that `write_table` will write."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"--out {path}: the name must end in one of {', '.join(SUFFIXES)}.")
    return reserve_output_file(path, overwrite, input_paths)


def report_skipped(table: pd.DataFrame) -> None:
    """Print each file in `table.attrs["skipped"]`, with its cause, to standard error."""
    for file, cause in table.attrs["skipped"].items():
        print(f"Skipped {file}: {cause}", file=sys.stderr)
