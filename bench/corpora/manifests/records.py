"""Parsing JSON records: one on each line, a list of them, or an object of them by key."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from bench.corpora.manifests.cells import format_cell, format_row
from benchcore.errors import InputError

type Record = dict[str, Any]

# A list, an object whose first value is an object, or an object that is indented over several lines.
DOCUMENT_START = re.compile(r'\s*(?:\[|\{\s*"(?:[^"\\]|\\.)*"\s*:\s*\{|\{[ \t\r]*\n)')
SECOND_RECORD = re.compile(r"\}[ \t\r]*\n\s*\{")  # a document has a comma between two objects


def parse_records(path: Path, text: str) -> tuple[list[Record], pd.Index]:
    """Return the records of `text`, and the `line`, `item` or `key` of each. An InputError names `path`."""
    is_document = ".json" in map(str.lower, path.suffixes) and DOCUMENT_START.match(text)
    if is_document and not SECOND_RECORD.search(text):
        records, index = _parse_document(path, text)
    else:
        lines = {number: line for number, line in enumerate(text.split("\n"), start=1) if line.strip()}
        records, index = [_parse_line(path, *entry) for entry in lines.items()], pd.Index(list(lines), name="line")
    for label, record in zip(index.tolist(), records, strict=True):
        if not isinstance(record, dict):
            raise InputError(f"{path}, {format_row(index, label)} is not a JSON object. Write one object per clip.")
    return records, index


def tabulate_records(records: Sequence[Record], index: pd.Index) -> pd.DataFrame:
    """Return `records` as a text table. If `index` holds keys, they are its `id` column."""
    names = dict.fromkeys(chain.from_iterable(records))
    columns = {name.strip(): [format_cell(record.get(name)) for record in records] for name in names}
    if index.name == "key":
        columns["id"] = index.tolist()
    return pd.DataFrame(columns, index, dtype=str)


def _parse_line(path: Path, line_number: int, line: str) -> Any:
    try:
        return msgspec.json.decode(line)
    except msgspec.DecodeError, RecursionError:
        pass  # the slower parser accepts NaN, which Python writes
    try:
        return _replace_surrogates(json.loads(line))
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        raise InputError(f"{path}, line {line_number} is not JSON: {cause}. Write one object per line.") from None


def _parse_document(path: Path, text: str) -> tuple[list[Any], pd.Index]:
    try:
        document = json.loads(text, object_pairs_hook=partial(_build_object, path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno} is not JSON: {error.msg}. Correct the file.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. Write one object per clip.") from None
    if "\\ud" in text.lower():
        document = _replace_surrogates(document)
    if isinstance(document, list):
        return document, pd.RangeIndex(1, len(document) + 1, name="item")
    return list(document.values()), pd.Index(list(document), dtype=str, name="key")


def _build_object(path: Path, pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):  # `json` would silently keep the last
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"{path}: the key {key!r} occurs twice in one object. Give each clip its own key.")
    return record


def _replace_surrogates(value: Any) -> Any:
    """JSON can escape a lone surrogate, which a column of strings cannot hold."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
