"""A corpus is one table of strings, with a row for each clip."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd
from msgspec import Struct

from bench.audio.decoding import Clip
from bench.corpora.file_index import decode_path
from bench.corpora.manifests.channels import STREAM_COLUMNS, parse_index
from bench.corpora.missing_values import is_missing
from bench.corpora.vocabulary import SEXES, compute_value_key
from benchcore.errors import InputError, create_unknown_name_error

# `id` is unique, `file` is the path to display and `path` the one to open. The others are optional; times are seconds.
LOCATION_COLUMNS = ("id", "file", "path", "start", "end", *STREAM_COLUMNS)
RATING_COLUMNS = ("id", "rater", "target", "value")
RATER_PREFIX = "rater:"  # of a column with one rater's values of a target, which is no metadata of the clip


class SkippedClip(Struct):
    """A clip that is not used, and the cause to report."""

    file: str
    cause: str


@dataclass
class Corpus:
    """The result of a reader. Only `name` and `table` are required."""

    name: str
    table: pd.DataFrame  # LOCATION_COLUMNS, speaker, labels and metadata, as strings; "" is a missing value
    skipped: list[SkippedClip] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # shown under the scores
    synthetic: bool = False
    speaker_namespace: str = ""  # a speaker id denotes one person in all corpora with this value (default: `name`)
    unit: str = "speaker"  # what the speaker column identifies, such as "recording"
    published_clip_count: int = 0  # the published clip count, after `where`; 0 if unknown
    targets: tuple[str, ...] = ("emotion",)  # the default of --target
    where: Mapping[str, str] = field(default_factory=dict)  # the default of --where
    class_sets: Mapping[str, str] = field(default_factory=dict)  # values of --classes by name; the first is the default
    # Each rater's value for each clip and column, of which `table` has the consensus. The loader fills this.
    ratings: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=RATING_COLUMNS, dtype=str))

    def check_strings(self) -> None:
        """Raise TypeError if a reader left a value in `table` that is not a string."""
        for column, values in self.table.items():
            if len(values) and (values.hasnans or not pd.api.types.is_string_dtype(values)):
                raise TypeError(f'Column {column!r} of {self.name} must hold strings, with "" for a missing value.')


def get_clips(table: pd.DataFrame) -> list[Clip]:
    """Return the audio location of each row of a corpus's `table`."""
    names = ("path", "start", "end", *STREAM_COLUMNS)
    columns = [table[name].tolist() if name in table else [""] * len(table) for name in names]
    return [
        Clip(decode_path(path), float(start or 0), float(end or math.inf), parse_index(channel), parse_index(track))
        for path, start, end, channel, track in zip(*columns, strict=True)
    ]


def get_metadata_columns(table: pd.DataFrame) -> list[str]:
    """Return the columns of `table` other than the clips' locations, their audio properties and single raters."""
    return [name for name in table if name not in LOCATION_COLUMNS and not name.startswith(("audio_", RATER_PREFIX))]


def find_column(table: pd.DataFrame, name: str, option: str) -> str:
    """Return the metadata column of `table` that equals `name`, ignoring case. The InputError names `option`."""
    columns = get_metadata_columns(table)
    if name in columns:
        return name
    for column in columns:
        if column.casefold() == name.casefold():
            return column
    raise create_unknown_name_error(f"{option} column", name, columns)


def fill_column(table: pd.DataFrame, name: str, values: pd.Series, source: str) -> pd.DataFrame:
    """Return `table` with `values` in the missing cells of the column `name`, which is added if it is absent.

    Raises InputError, which names the `source` of the values, if a cell has another value already.
    """
    name = next((column for column in table if column.casefold() == name.casefold()), name)
    if name not in table:
        return table.assign(**{name: values})

    def compute_keys(cells: pd.Series) -> pd.Series:
        keys = {value: compute_value_key(value) for value in cells.unique()}
        return cells.map({value: SEXES.get(key, key) if name == "sex" else key for value, key in keys.items()})

    cells = table[name]
    has_cell, has_value = ~is_missing(cells), ~is_missing(values)
    is_conflict = has_cell & has_value & (compute_keys(cells) != compute_keys(values))
    if is_conflict.any():
        index = int(is_conflict.argmax())
        raise InputError(
            f"{source} gives {table['id'].iloc[index]} the {name} {values.iloc[index]!r}, but the corpus has "
            f"{cells.iloc[index]!r} ({is_conflict.sum():,} clips differ). Remove {name} from one of them; "
            "--column ROLE=none ignores a manifest's column."
        )
    return table.assign(**{name: cells.mask((cells == "") | (has_value & ~has_cell), values)})
