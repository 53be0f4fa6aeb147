"""--speakers: a sheet with a row for each speaker, whose columns are added to that speaker's clips."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from bench.corpora.corpus import fill_column, get_metadata_columns
from bench.corpora.loaded import LoadedCorpus
from bench.corpora.manifests.columns import assign_roles, has_role, normalize_name
from bench.corpora.manifests.table_io import read_sheet
from bench.corpora.speaker_ids import format_examples
from bench.corpora.vocabulary import compute_value_key
from bench.experiment.conflicts import InapplicableOptionError
from bench.experiment.schema import Experiment
from benchcore.errors import InputError

KEY_NAMES = ("id", "name", "code", "participantid")  # besides those of the speaker's role


def join_speaker_sheet(corpora: Sequence[LoadedCorpus], experiment: Experiment, columns: Mapping[str, str]) -> None:
    """Add the columns of `experiment.speakers` to each of `corpora`. `columns` is --column. Raises InputError."""
    path = Path(experiment.speakers).expanduser()
    if not path.is_file():
        raise InputError(f"--speakers {path}: no such file.")
    sheet = read_sheet(path, lambda name: _is_key(name, columns))
    id_sets = [set(corpus.table["speaker"].unique()) - {""} for corpus in corpora]
    key_column = _select_key_column(path, sheet, set().union(*id_sets), columns)
    keys, details = _read_details(path, sheet, key_column, columns)
    are_distinct = experiment.similar_ids == "different" or any(text.startswith("speaker=") for text in experiment.keep)
    matches = [_match_ids(speaker_ids, keys, are_distinct) for speaker_ids in id_sets]
    use_counts = Counter(row for rows in matches for row in set(rows.values()))
    if experiment.shared_ids != "same" and max(use_counts.values()) > 1:
        raise InputError(
            f"{path}: several corpora have the speaker {keys[use_counts.most_common(1)[0][0]]!r}. If the ids denote "
            "the same people, add --shared-ids same; otherwise put the details in each corpus's manifest."
        )
    for corpus, speaker_ids, rows in zip(corpora, id_sets, matches, strict=True):
        row_numbers = corpus.table["speaker"].map(rows)
        for name in details:
            values = row_numbers.map(details[name]).astype(str).fillna("")
            corpus.table = fill_column(corpus.table, name, values, str(path))
        note = f"{path.name} gives {', '.join(details)} for {len(rows):,} of {len(speaker_ids):,} speakers."
        if missing_ids := sorted(speaker_ids - rows.keys()):
            note += f" It has no row for {format_examples(missing_ids)}."
        if unused_ids := [key for row_number, key in keys.items() if row_number not in use_counts]:
            note += f" No clip has the speakers {format_examples(unused_ids)}."
        corpus.notes.append(note)


def _is_key(name: str, columns: Mapping[str, str]) -> bool:
    return has_role(name, "speaker", {}) or has_role(name, "speaker", columns) or normalize_name(name) in KEY_NAMES


def _select_key_column(path: Path, sheet: pd.DataFrame, speaker_ids: set[str], columns: Mapping[str, str]) -> str:
    """Return the column named like a speaker that matches most `speaker_ids`, or else an id, or else the first."""
    names = [name for name in sheet if _is_key(name, columns)] or list(sheet)[:1]
    match_counts = {name: len(_match_ids(speaker_ids, sheet[name], are_distinct=False)) for name in names}
    if not any(match_counts.values()):
        examples = format_examples(sheet[names[0]].tolist()) if names and len(sheet) else "none"
        message = (
            f"{path} has none of the corpus's speakers ({format_examples(sorted(speaker_ids)) or 'it names none'}); "
            f"its ids are: {examples}. Write the same ids in a column named speaker."
        )
        raise InapplicableOptionError("speakers", "", message)
    # An `id` can be a row number, which matches numeric speaker ids by chance.
    return max(names, key=lambda name: match_counts[name] / (2 if normalize_name(name) == "id" else 1))


def _read_details(
    path: Path, sheet: pd.DataFrame, key_column: str, columns: Mapping[str, str]
) -> tuple[pd.Series, pd.DataFrame]:
    """Return the id and the other columns of each speaker, indexed by row number."""
    sheet = sheet[sheet[key_column] != ""].drop_duplicates()
    keys = sheet[key_column]
    if len(repeated_keys := keys[keys.duplicated()]):
        first_row, second_row = keys.index[keys == repeated_keys.iloc[0]][:2]
        raise InputError(
            f"{path}, rows {first_row} and {second_row} both describe {repeated_keys.iloc[0]!r}, with different "
            "values. Keep one row for each speaker."
        )
    other_names = [name for name in sheet if name != key_column and not has_role(name, "file", {})]
    details = sheet[[name for name in other_names if not has_role(name, "speaker", {})]]
    folded_names = {name.casefold() for name in details}
    overrides = {role: name for role, name in columns.items() if name.casefold() in folded_names and role != "speaker"}
    details = assign_roles(details, overrides, str(path))
    details = details[[name for name in get_metadata_columns(details) if name.casefold() != "id"]]
    if details.columns.empty:
        raise InputError(f"{path} has no column besides {key_column}. Add the details, or omit --speakers.")
    return keys, details


def _match_ids(speaker_ids: set[str], keys: pd.Series, are_distinct: bool) -> dict[str, object]:
    """Return the row of each id: as written, or else in the one other spelling, as a spreadsheet saves 03 as 3.

    With `are_distinct`, two spellings among `speaker_ids` are two people, who never share a row.
    """
    row_by_key = {key: row_number for row_number, key in keys.items()}
    free_keys = [key for key in row_by_key if not (are_distinct and key in speaker_ids)]
    key_counts = Counter(map(compute_value_key, free_keys))
    row_by_spelling = {compute_value_key(key): row_by_key[key] for key in free_keys}
    rows = {}
    for speaker in speaker_ids:
        if speaker in row_by_key:
            rows[speaker] = row_by_key[speaker]
        elif key_counts[compute_value_key(speaker)] == 1:
            rows[speaker] = row_by_spelling[compute_value_key(speaker)]
    return rows
