"""Assigning roles, such as file and speaker, to a sheet's columns."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from bench.corpora.manifests.cells import format_row
from bench.corpora.missing_values import is_missing, is_missing_number
from benchcore.errors import InputError, create_unknown_name_error

# The recognised column names of each role, as normalize_name returns them.
ROLES = {
    "file": "file filename filepath path audio audiofile audiopath audiofilename audiofilepath wav wavfile wavpath",
    "speaker": "speaker speakerid speakername spk spkid spkr spkrid actor actorid subject subjectid participant talker",
    "emotion": "emotion emotions label labels class category emo emoclass emotionlabel",
    "start": "start",
    "end": "end",
    "sex": "sex gender",
    "split": "split splitset set subset partition",
    "sentence": "sentence text transcription transcript statement",
    "valence": "valence val emoval",
    "arousal": "arousal activation act emoact",
    "dominance": "dominance dom emodom",
    "rater": "rater raterid annotator annotatorid worker workerid listener listenerid judge coder evaluator",
}
# The wrong column for one of these would silently change the result.
UNAMBIGUOUS_ROLES = ("file", "speaker")
SEGMENT_ROLES = ("start", "end")  # assigned by segments.py, from the names in time_columns.py
DURATION = r"\d+ days?|(?:-?\d+ days?,? )?[+-]?(?:\d+:){1,2}\d+(?:\.\d+)?|-?[\d.]+ ?m?s"
ISO_DURATION = r"P(?:\d+D)?T(?:\d+H)?(?:\d+M)?(?:\d+(?:\.\d+)?S)?"


def has_role(name: str, role: str, overrides: Mapping[str, str]) -> bool:
    """Whether the column `name` can have `role`. `overrides` is --column, as a column name by role."""
    if role in overrides:
        return name.strip().casefold() == overrides[role].casefold()
    return normalize_name(name) in ROLES[role].split() or (role == "file" and name.strip().endswith("_file_name"))


def assign_roles(table: pd.DataFrame, overrides: Mapping[str, str], source: str) -> pd.DataFrame:
    """Return `table` with a column named after each role that it has, apart from `SEGMENT_ROLES`.

    `overrides` is --column, as a column name by role. `source` names the sheet in an error.
    """
    columns_by_role = {}
    assigned_names = {name.casefold() for name in overrides.values()}
    for role in (role for role in ROLES if role not in SEGMENT_ROLES):
        names = [name for name in table if has_role(name, role, overrides)]
        if role not in overrides:
            names = [name for name in names if name.casefold() not in assigned_names]
        elif not find_requested_column(table, overrides[role], source):
            table = table.drop(columns=[name for name in table if name.casefold() == role])
        # The role's name has priority over its synonyms.
        names = [name for name in names if normalize_name(name) == role] or names
        if len(names) > 1 and role in UNAMBIGUOUS_ROLES:
            raise InputError(
                f"{source}: {names[0]!r} and {names[1]!r} could both be the {role}. Add --column {role}=NAME."
            )
        if len(names) == 1:
            columns_by_role[role] = table[names[0]]
    # `Emotion` becomes `emotion`; a name such as `label` stays too, for --target.
    return table.drop(columns=[name for name in table if name.casefold() in columns_by_role]).assign(**columns_by_role)


def check_speaker_columns(table: pd.DataFrame, overrides: Mapping[str, str], source: str) -> list[str]:
    """Return a note for each other speaker column of `table` in which one id has several values of `speaker`.

    Raises InputError if that column has more ids: `speaker` may then hold roles or diarisation labels.
    `overrides` and `source` are as for `assign_roles`.
    """
    if "speaker" in overrides or "speaker" not in table:
        return []
    notes = []
    assigned_names = {name.casefold() for name in ("speaker", *overrides.values())}
    for name in table:
        if name.casefold() in assigned_names or not has_role(name, "speaker", overrides):
            continue
        rows = table[~is_missing(table["speaker"]) & ~is_missing(table[name])]
        speakers = rows["speaker"].str.casefold()
        speaker_counts = speakers.groupby(rows[name]).nunique()
        if (speaker_counts > 1).any():
            conflict = f"{name} {speaker_counts.idxmax()!r} has {speaker_counts.max()} values in the speaker column"
            if len(speaker_counts) > speakers.nunique():
                raise InputError(
                    f"{source}: 'speaker' and {name!r} could both be the speaker, and {conflict}. "
                    f"Add --column speaker={name} or --column speaker=speaker."
                )
            notes.append(f"The column {name!r} may identify people: {conflict}. If so, add --column speaker={name}.")
    return notes


def find_requested_column(table: pd.DataFrame, requested: str, source: str) -> str | None:
    """Return the column that --column ROLE=`requested` names, or None for ROLE=none."""
    name = next((name for name in table if name.casefold() == requested.casefold()), None)
    if name is None and requested.lower() != "none":
        raise create_unknown_name_error(f"column of {source}:", requested, table.columns)
    return name


def parse_seconds(cells: pd.Series, source: str, unit_seconds: float = 1) -> pd.Series:
    """Return `cells` in seconds, with NaN for a missing value. `source` names the sheet in an error.

    A cell is m:ss, h:mm:ss, a pandas or ISO 8601 duration, or a number, which is multiplied by `unit_seconds`.
    """
    cells = cells.mask(is_missing_number(cells))
    seconds = pd.to_numeric(cells, errors="coerce").astype(float) * unit_seconds
    durations = cells[seconds.isna() & cells.str.fullmatch(f"{DURATION}|{ISO_DURATION}")]
    if len(durations):
        with_hours = durations.str.replace(r"^([+-]?)(\d+:[\d.]+)$", r"\g<1>00:\2", regex=True)
        seconds[durations.index] = pd.to_timedelta(with_hours, errors="coerce").dt.total_seconds()
    is_invalid = ~np.isfinite(seconds) & cells.notna()
    if is_invalid.any():
        row_number = is_invalid.idxmax()
        raise InputError(
            f"{source}, {format_row(cells.index, row_number)}: {cells.name} is {cells[row_number]!r}. "
            "Write seconds, as 1.5, or 0:00:01.5."
        )
    return seconds


def normalize_name(name: str) -> str:
    """Return a column's `name` in lower case, without spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())
