"""The loaded corpus, and the options that name its values: --keep and --where."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from bench.corpora.corpus import Corpus, find_column, get_metadata_columns
from bench.corpora.speaker_ids import EXAMPLE_COUNT, format_examples
from bench.corpora.vocabulary import match_values
from benchcore.errors import InputError, create_unknown_name_error

MAX_LISTED_VALUES = 30


@dataclass
class LoadedCorpus(Corpus):
    """A reader's corpus, with its origin, its --keep values and the results of validating its speaker column."""

    is_published: bool = False  # read by a reader in `catalog.PUBLISHED`, or through audb
    has_row_numbers: bool = False  # the table's index holds the row numbers of a sheet
    kept_values: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by column
    # Only a command that uses the speakers raises these, so `bench info` and `bench extract` still work.
    speaker_errors: list[str] = field(default_factory=list)
    may_have_clip_ids: bool = False  # in the speaker column
    members: Sequence[LoadedCorpus] = ()  # if it is a concatenation

    def format_rows(self, rows: pd.DataFrame) -> str:
        """Return the row numbers and ids of the first few `rows` of the table, for an error message."""
        examples = [
            f"row {row_number} ({clip_id})" if self.has_row_numbers else clip_id
            for row_number, clip_id in rows["id"].head(EXAMPLE_COUNT).items()
        ]
        return format_examples(examples, len(rows))


def resolve_kept_values(corpora: Sequence[LoadedCorpus], options: Sequence[str]) -> None:
    """Fill each corpus's `kept_values` from the --keep `options`. A value that no corpus has is refused."""
    for name, text in _parse_keep_options(options):
        columns = [
            (corpus, column)
            for corpus in corpora
            for column in get_metadata_columns(corpus.table)
            if column.casefold() == name.casefold()
        ]
        if not columns:
            find_column(corpora[0].table, name, "--keep")  # raises
        available = sorted({value for corpus, column in columns for value in corpus.table[column].unique()} - {""})
        values = select_values(text, available, distinct=available, option=f"--keep {name}")
        for corpus, column in columns:
            # A sheet's `label` or `Actor` column is also in the table under the name of its role.
            for alias in get_metadata_columns(corpus.table):
                if corpus.table[alias].equals(corpus.table[column]):
                    corpus.kept_values[alias].update(values)


def select_values(text: str, available: Sequence[str], distinct: Sequence[str] | set[str], option: str) -> list[str]:
    """Return the `available` values that `text` names: one value, or else several separated by `/` or commas.

    `distinct` is as in `match_values`. A value that is not available raises an InputError that names `option`.
    """
    matches_without_spaces = [value for value in available if value.replace(", ", ",") == text]
    if selected := match_values(text, available, distinct) or matches_without_spaces:
        return selected
    separator = "," if "," in text else "/"
    for requested in text.split(separator):
        if not (matches := match_values(requested, available, distinct)):
            raise create_unknown_name_error(option, requested, sorted(available)[:MAX_LISTED_VALUES])
        selected += matches
    return selected


def _parse_keep_options(options: Sequence[str]) -> list[tuple[str, str]]:
    """Return (column, value) pairs. Options arrive split at commas, so one without `=` continues the previous value."""
    pairs: list[tuple[str, str]] = []
    for option in options:
        name, separator, value = map(str.strip, option.partition("="))
        if not separator and pairs:
            previous_name, previous_value = pairs[-1]
            pairs[-1] = (previous_name, f"{previous_value},{option}")
        elif name and value:
            pairs.append((name, value))
        else:
            raise InputError(f"--keep {option}: write a column and a value, as in --keep emotion=NA.")
    return pairs


def format_keep_option(column: str, value: str) -> str:
    """Return the --keep option for `value` of `column`, quoted where a shell needs it."""
    argument = f"{column}={value}"
    if all(character.isalnum() or character in "=._-/" for character in argument):
        return f"--keep {argument}"
    quote = '"' if "'" in argument else "'"
    return f"--keep {quote}{argument}{quote}"


def format_value_counts(values: pd.Series) -> str:
    """List the most frequent `values` with their counts."""
    counts = sorted(values.value_counts().items(), key=lambda item: (-item[1], item[0]))
    return format_examples([f"{value!r} ({count:,})" for value, count in counts])
