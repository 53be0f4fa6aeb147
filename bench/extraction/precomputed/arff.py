"""Reading ARFF, which openSMILE's -O writes whatever the file's suffix. Its data section is CSV, for pyarrow."""

import csv
import re
from itertools import islice
from pathlib import Path
from typing import Any

from bench.corpora.manifests.headers import IsKey, check_unique_names
from bench.corpora.manifests.table_io import read_head
from benchcore.errors import InputError

SIGNATURE = re.compile(r"(?i)(?:\s*%[^\n]*\n)*\s*@relation\b")
ATTRIBUTE = re.compile(r"""(?i)@attribute\s+(?:'((?:\\.|[^'\\])*)'|"([^"]*)"|(\S+))\s+(\S.*)""")
NUMERIC_TYPES = ("numeric", "real", "integer")
BLOCK_BYTES = 2**25


def is_arff(path: Path) -> bool:
    return path.suffix.lower() == ".arff" or bool(SIGNATURE.match(read_head(path)))


def read_arff(path: Path, is_key: IsKey) -> Any:
    """Return a pyarrow Table of the attributes. A nominal one is a label, and loses its values unless `is_key`."""
    import pyarrow
    from pyarrow import csv as arrow_csv

    types, header_line_count = _read_header(path)
    is_numeric = {name: kind in NUMERIC_TYPES and not is_key(name) for name, kind in types.items()}

    def handle_invalid_row(row: Any) -> str:
        return "skip" if not row.text.strip() or row.text.lstrip().startswith("%") else "error"

    try:
        table = arrow_csv.read_csv(
            pyarrow.OSFile(str(path)),
            arrow_csv.ReadOptions(
                column_names=list(types), skip_rows=header_line_count, block_size=BLOCK_BYTES, use_threads=False
            ),
            # Older openSMILE versions write Windows paths unescaped, so a backslash is not an escape.
            arrow_csv.ParseOptions(quote_char="'", invalid_row_handler=handle_invalid_row),
            arrow_csv.ConvertOptions(
                column_types={name: pyarrow.string() for name in types if not is_numeric[name]},
                null_values=["?", "", "NULL"],
            ),
        )
    except pyarrow.ArrowInvalid as error:
        raise InputError(_describe_invalid_line(path, header_line_count, len(types)) or f"{path}: {error}") from None
    for index, (name, kind) in enumerate(types.items()):
        if kind.startswith("{") and not is_key(name):  # as text, it is reported as unused even if its codes are numbers
            table = table.set_column(index, name, pyarrow.repeat("nominal", table.num_rows))
    return table


def _read_header(path: Path) -> tuple[dict[str, str], int]:
    """Return the type of each attribute by name, and the line number of @data."""
    attributes = []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line_number, line in enumerate(map(str.strip, file), start=1):
            if match := ATTRIBUTE.fullmatch(line):
                attributes.append((match[1] or match[2] or match[3] or "", match[4].lower()))
            elif line.lower() == "@data" and attributes:
                check_unique_names(path, (name for name, _ in attributes))
                return dict(attributes), line_number
            elif line and not line.lower().startswith(("%", "@relation")):
                raise InputError(f"{path}, line {line_number} is not `@attribute NAME TYPE`: {line[:60]!r}.")
    raise InputError(f"{path} has no @data line, so it is truncated or is not ARFF. Write it again.")


def _describe_invalid_line(path: Path, header_line_count: int, attribute_count: int) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = islice(map(str.strip, file), header_line_count, None)
        for line_number, line in enumerate(lines, start=header_line_count + 1):
            if line.startswith("{"):
                return f"{path}, line {line_number} is sparse ARFF. Save the table in dense form."
            value_count = len(next(csv.reader([line], quotechar="'"), []))
            if line and not line.startswith("%") and value_count != attribute_count:
                return (
                    f"{path}, line {line_number} has {value_count:,} values, but the header has {attribute_count:,} "
                    "attributes. openSMILE appends to an existing file, even with another configuration: delete it, "
                    "and extract again."
                )
    return ""
