"""The segment that each row of a manifest selects from its recording."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bench.audio.decoding import MIN_SECONDS, OVERRUN_SECONDS
from bench.corpora.manifests.cells import format_row
from bench.corpora.manifests.columns import SEGMENT_ROLES, find_requested_column, normalize_name, parse_seconds
from bench.corpora.manifests.time_columns import UNITS, TimeColumn, is_time_name, parse_time_name
from benchcore.errors import InputError

TOLERANCE_SECONDS = 0.011  # between two columns that give one time, each rounded
DATE = r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/]\d\d?[-/]\d\d|\d\d?\.\d\d?\.(?:\d{4}|\d\d \d)"
IGNORE_TIMES_HINT = "If the files are cut already, add --column start=none,end=none."


def add_segments(
    table: pd.DataFrame, overrides: Mapping[str, str], targets: Sequence[str], source: str
) -> tuple[pd.DataFrame, list[str]]:
    """Return `table` with `start` and `end` in seconds if it has time columns, and notes for the results.

    `overrides` is --column, as a column name by role. The `targets` are never times. `source` names the sheet in an
    error.
    """
    reserved_names = {name.casefold() for name in (*targets, *overrides.values())}
    names = [name for name in table if name.casefold() not in reserved_names and is_time_name(name)]
    names = [name for name in names if name.casefold() in SEGMENT_ROLES or table[name].str.contains(r"\d").any()]
    columns = _assign_roles(_find_candidates(table, names), table, overrides, source)
    result = table.drop(columns=[name for name in table if name.casefold() in SEGMENT_ROLES])
    if not columns["start"] and not columns["end"]:
        is_ignored = all(role in overrides for role in SEGMENT_ROLES)
        return result, [] if is_ignored else _describe_unused(names, "each file is read whole")
    start, end = _read_bounds(table, columns, source)
    used_names = [column.name for role in SEGMENT_ROLES for column in columns[role]]
    lengths = end - start.fillna(0)
    used_names += [column.name for column in columns["duration"] if _matches_lengths(table, column, lengths)]
    unused_names = [name for name in names if name not in used_names]
    notes = _describe_unused(unused_names, f"segments are from {_quote_names(used_names)}")
    if columns["start"] and (missing_count := start.isna().sum()):
        notes.append(f"{missing_count:,} rows have no start time, and are read from the start of their file.")
    start = start.fillna(0)
    _check_bounds(start, end, source)
    start = start.mask(start <= 0, 0)
    end_cells = end.round(6).astype(str).mask(end.isna(), "")
    return result.assign(start=start.round(6).astype(str), end=end_cells), notes


def _check_bounds(start: pd.Series, end: pd.Series, source: str) -> None:
    is_invalid = (start < -OVERRUN_SECONDS) | (end < start.clip(lower=0))
    if is_invalid.any():
        row_number = is_invalid.idxmax()
        raise InputError(
            f"{source}, {format_row(start.index, row_number)}: a segment cannot run from {start[row_number]:g} s to "
            f"{end[row_number]:g} s. Correct its times: the end must follow the start, which may be at most "
            f"{OVERRUN_SECONDS} s before the recording."
        )
    lengths = end - start
    if len(lengths) > 1 and lengths.between(0, MIN_SECONDS, inclusive="neither").all():
        raise InputError(
            f"{source}: every segment is shorter than {MIN_SECONDS} s. Write start and end in seconds. pandas' "
            "to_excel writes a timedelta in days: convert it with .dt.total_seconds() first."
        )


def _find_candidates(table: pd.DataFrame, names: Sequence[str]) -> list[TimeColumn]:
    """Return those of the columns `names` that can bound a segment."""

    def has_mostly(name: str, pattern: str) -> bool:
        return bool(table[name].str.match(pattern).sum() > table[name].str.contains(r"\d").sum() / 2)

    names = [name for name in names if name.casefold() in SEGMENT_ROLES or has_mostly(name, r"(?:[-+]?\.?|PT?)\d")]
    names = [name for name in names if not has_mostly(name, DATE)]  # when a clip was recorded
    if not {"from", "to"} <= set(map(normalize_name, names)):  # one of these alone is as likely to be a speaker
        names = [name for name in names if normalize_name(name) not in ("from", "to")]
    return list(map(parse_time_name, names))


def _assign_roles(
    candidates: Sequence[TimeColumn], table: pd.DataFrame, overrides: Mapping[str, str], source: str
) -> dict[str, list[TimeColumn]]:
    """Return the columns that give the start, the end and the duration."""
    roles = ("start", "end", "offset", "duration")
    columns = {role: [column for column in candidates if column.role == role] for role in roles}
    for role in roles:
        if role in overrides:
            name = find_requested_column(table, overrides[role], source)
            columns[role] = [parse_time_name(name)] if name else []
        elif exact_matches := [column for column in columns[role] if normalize_name(column.name) == role]:
            columns[role] = exact_matches  # the role's name has priority over its synonyms
    if columns["end"] and columns["end"][0].role == "duration":  # --column end=duration
        columns["duration"], columns["end"] = columns["end"], []
    # An offset is the end of an onset, and the start of a duration or an end.
    offsets = columns.pop("offset")
    if offsets and columns["start"]:
        if "end" not in overrides:
            columns["end"] = columns["end"] or offsets
    elif offsets and "start" not in overrides:
        if not columns["end"] and not columns["duration"]:
            name = offsets[0].name
            raise InputError(
                f"{source}: {name!r} could be the start or the end of a segment. "
                f"Add --column start={name} or --column end={name}. {IGNORE_TIMES_HINT}"
            )
        columns["start"] = offsets
    return columns


def _read_bounds(
    table: pd.DataFrame, columns: Mapping[str, Sequence[TimeColumn]], source: str
) -> tuple[pd.Series, pd.Series]:
    """Return the start and the end in seconds, with NaN for a bound that is not given."""
    end_role = "end" if columns["end"] else "duration"
    bound_columns = [*columns["start"], *columns[end_role]]
    scaled_columns = [column for column in bound_columns if column.unit and UNITS[column.unit] not in (1, None)]
    unitless_names = [column.name for column in bound_columns if not column.unit]
    if scaled_columns and unitless_names:
        scaled_column, unitless_name = scaled_columns[0], unitless_names[0]
        raise InputError(
            f"{source}: {scaled_column.name!r} is in {scaled_column.unit}, and {unitless_name!r} names no unit. "
            f"Rename it to {unitless_name}_{scaled_column.unit} or {unitless_name}_s."
        )
    start = _read_time(table, columns["start"], "start", source)
    end = _read_time(table, columns[end_role], "end", source)
    if end_role == "duration":
        end = start.fillna(0) + end
    return start, end


def _read_time(table: pd.DataFrame, columns: Sequence[TimeColumn], role: str, source: str) -> pd.Series:
    """Return the seconds on which `columns` agree. ELAN exports each time in several formats."""
    times = {}
    for column in columns:
        if unit_seconds := UNITS[column.unit or "s"]:
            cells = table[column.name]
            if role == "end":  # Kaldi's sentinel for the end of the file
                cells = cells.mask(cells.str.fullmatch(r"-1(?:\.0*)?"), "")
            times[column.name] = parse_seconds(cells, source, unit_seconds)
    if columns and not times:
        raise InputError(
            f"{source}: the unit of {columns[0].name!r} depends on a rate. Convert it to seconds, in a column named "
            f"{role}. {IGNORE_TIMES_HINT}"
        )
    first_times = next(iter(times.values()), pd.Series(np.nan, table.index))
    for name, other_times in times.items():
        if not np.allclose(first_times, other_times, rtol=0, atol=TOLERANCE_SECONDS, equal_nan=True):
            raise InputError(
                f"{source}: {first_times.name!r} and {name!r} could both be the {role}. Add --column {role}=NAME."
            )
    return first_times


def _matches_lengths(table: pd.DataFrame, column: TimeColumn, lengths: pd.Series) -> bool:
    """Whether a duration `column` agrees with the `lengths` of the segments, where both are given."""
    try:
        durations = _read_time(table, [column], "end", "")
    except InputError:
        return False
    return not ((durations - lengths).abs() > 2 * TOLERANCE_SECONDS).any()


def _describe_unused(names: Sequence[str], consequence: str) -> list[str]:
    if not names:
        return []
    return [
        f"The times in {_quote_names(names)} are not used: {consequence}. --column start=NAME,end=NAME selects columns."
    ]


def _quote_names(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names))
