"""The manifest columns that select a channel or a track of a recording."""

import re
from contextlib import suppress

import pandas as pd

from bench.audio.decoding import count_channels, count_tracks
from bench.corpora.file_index import decode_path
from bench.corpora.manifests.cells import format_row
from bench.corpora.manifests.columns import normalize_name
from bench.corpora.missing_values import is_missing_number
from benchcore.errors import InputError

# Indices from 0, and empty for the automatic choice. A column with one of these names needs no inference.
STREAM_COLUMNS = ("channel_index", "track_index")
NAME_TEMPLATE = r"(?:audio)?(?:{}|{})(?:id|no|number)?"
NAME_PATTERNS = {"channel": NAME_TEMPLATE.format("channel", "chan"), "track": NAME_TEMPLATE.format("track", "stream")}
INDEX_PATTERN = r"^(?:(?:ch|chan|channel|track)[ _-]?)?(\d{1,4})(?:\.0+)?$"
INDEX_BY_SIDE = {"l": 0, "left": 0, "r": 1, "right": 1}
INDEX_BY_LETTER = {"a": 0, "b": 1}
MIXDOWN_WORDS = ("mix", "mixed", "both", "all", "mono", "stereo")
MAX_PROBED_FILES = 32


def add_stream_columns(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """Return `table` with each of `STREAM_COLUMNS` that it has or implies. `source` names the sheet in an error."""
    for stream_type in ("track", "channel"):  # the channel count depends on the track
        indices = _read_indices(table, stream_type, source)
        if indices is not None:
            cells = indices.astype("Int64").astype(str).where(indices.notna(), "")
            table = table.assign(**{f"{stream_type}_index": cells})
    return table


def _read_indices(table: pd.DataFrame, stream_type: str, source: str) -> pd.Series | None:
    """Return the track or channel index of each row, or None if no column selects one."""
    if (column := f"{stream_type}_index") in table:
        indices = _parse_numbers(table[column])
        _check_parsed(table[column], indices, stream_type, source)
        return indices
    for name in table:
        if re.fullmatch(NAME_PATTERNS[stream_type], normalize_name(name)):
            inferred_indices = _infer_indices(table, name, stream_type, source)
            if inferred_indices is not None:
                return inferred_indices
    return None


def _infer_indices(table: pd.DataFrame, name: str, stream_type: str, source: str) -> pd.Series | None:
    """Return the indices that column `name` selects, or None if it is a label, such as phone or studio."""
    cells = table[name]
    words = cells.str.strip().str.lower()
    indices_by_notation = {
        "number": _parse_numbers(cells),
        "side": words.map(INDEX_BY_SIDE),
        "letter": words.map(INDEX_BY_LETTER),
    }
    notation = max(indices_by_notation, key=lambda notation: indices_by_notation[notation].count())
    indices = indices_by_notation[notation].astype(float)
    if indices.count() <= _has_value(cells).sum() / 2:
        return None
    if notation != "number" and words[_has_value(cells) & indices.isna()].str.fullmatch("[a-z]").any():
        return None  # A, B and C are conditions

    # A recording that is listed under two values is the clearest evidence of a selection.
    has_several_indices = indices.groupby(table["path"]).transform("nunique") > 1
    stream_counts = _probe_stream_counts(table[has_several_indices], stream_type)
    is_selection = max(stream_counts, default=0) > 1
    if not is_selection:
        is_nonzero = indices > 0
        is_probed = is_nonzero if is_nonzero.any() else indices == 0
        stream_counts = _probe_stream_counts(table[is_probed], stream_type)
        multistream_file_count = sum(count > 1 for count in stream_counts)
        if multistream_file_count <= (len(stream_counts) / 2 if is_nonzero.any() else 0):
            return None  # there is nothing to select, as in files that are already split
        if indices.min() > max(stream_counts) or _is_ravdess_channel(table, indices):
            return None
    _check_parsed(cells, indices, stream_type, source)

    stream_count = max(stream_counts)
    if notation == "number" and indices.min() > 0 and (indices.nunique() > 1 or indices.max() >= stream_count):
        if is_selection and indices.min() == 1 and indices.max() == stream_count:
            return indices - 1  # the indices are 1-based
        if indices.min() == 1 or indices.max() >= stream_count:
            raise _build_ambiguity_error(cells, stream_type, stream_count, source)
    if notation == "letter" and not is_selection:
        raise _build_ambiguity_error(cells, stream_type, stream_count, source)
    return indices


def _parse_numbers(cells: pd.Series) -> pd.Series:
    return cells.str.strip().str.lower().str.extract(INDEX_PATTERN, flags=re.ASCII)[0].astype(float)


def _has_value(cells: pd.Series) -> pd.Series:
    return ~is_missing_number(cells) & ~cells.str.lower().isin(MIXDOWN_WORDS)


def _check_parsed(cells: pd.Series, indices: pd.Series, stream_type: str, source: str) -> None:
    is_invalid = indices.isna() & _has_value(cells)
    if is_invalid.any():
        raise InputError(
            f"{source}, {format_row(cells.index, is_invalid.idxmax())}: {cells.name} is {cells[is_invalid].iloc[0]!r}. "
            f"Write the index of a {stream_type}, counted from 0, or leave the cell empty."
        )


def _build_ambiguity_error(cells: pd.Series, stream_type: str, stream_count: int, source: str) -> InputError:
    values = ", ".join(sorted(cells[_has_value(cells)].unique())[:6])
    return InputError(
        f"{source}: the column {cells.name!r} holds {values}, and the files have {stream_count} {stream_type}s, "
        f"counted from 0. To select a {stream_type}, name the column {stream_type}_index and write 0 for the first. "
        "If it is only a label, give it another name."
    )


def _is_ravdess_channel(table: pd.DataFrame, indices: pd.Series) -> bool:
    """RAVDESS calls the second field of its file names the channel: 1 is speech, and 2 is song."""
    fields = table["file"].str.extract(r"0[123]-0([12])(?:-\d\d){5}")[0].astype(float)
    return bool((fields.notna() & (fields - indices).isin([0, 1])).all())


def _probe_stream_counts(rows: pd.DataFrame, stream_type: str) -> list[int]:
    """Return the channel or track count of evenly spaced files of `rows`, omitting unreadable ones."""
    rows = rows.drop_duplicates("path")
    stream_counts = []
    for row in rows.iloc[:: len(rows) // MAX_PROBED_FILES + 1].to_dict("records"):
        path, track = decode_path(row["path"]), parse_index(row.get("track_index", ""))
        with suppress(OSError, ValueError, InputError):
            stream_counts.append(count_tracks(path) if stream_type == "track" else count_channels(path, track))
    return stream_counts


def parse_index(cell: str) -> int | None:
    """Return the index in a `cell` of `STREAM_COLUMNS`, or None if it is empty."""
    return int(cell) if cell else None
