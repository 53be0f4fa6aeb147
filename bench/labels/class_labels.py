"""A column of classes: the entries that are not a class, and the spellings of one class."""

from collections.abc import Collection, Sequence

import pandas as pd

from bench.corpora.loaded import LoadedCorpus, format_keep_option, format_value_counts
from bench.corpora.missing_values import is_missing_label
from bench.corpora.ratings import MISSING_CODE, find_missing_codes
from bench.corpora.speaker_ids import format_examples
from bench.corpora.value_lists import parse_value_lists
from bench.corpora.vocabulary import (
    EMOTION_NAMES,
    compute_value_key,
    fold_text,
    match_values,
    replace_values,
    unify_spellings,
)
from benchcore.errors import InputError, create_unknown_name_error

# Beside one of these, `None` is the lowest level of a scale.
ORDINAL_LEVELS = {"low", "mild", "slight", "minimal", "weak", "some", "medium", "moderate", "high", "severe", "strong"}
# Among emotions these record a rater's indecision. Elsewhere they can be classes, as in sure and unsure.
UNDECIDED_LABELS = {"undecided", "unsure", "unclear"}
MIN_CLASS_CODE_COUNT = 3  # -1 is a class beside 0 and 1, but may mean unlabelled beside 0, 1 and 2


def parse_classes(corpus: LoadedCorpus, column: str, classes: Sequence[str], notes: list[str]) -> pd.Series:
    """Return `column` with one spelling for each class, and "" where a clip has none.

    A value in `classes` (--classes) is never read as missing. Dropped and merged values are reported in `notes`.
    """
    original, kept_values = corpus.table[column], corpus.kept_values[column]
    values = set(original.unique()) - {""}
    members = {member for name in classes for member in (name, *name.split("+"))}
    protected_values = kept_values.union(*(match_values(member, values) for member in members))
    missing_values = _find_missing_values(values)
    lists = parse_value_lists(values - missing_values, is_known=lambda item: fold_text(item) in EMOTION_NAMES)
    replacements = {value: items[0] if len(items) == 1 else "" for value, items in lists.items()}
    replacements |= dict.fromkeys(missing_values, "") | {value: value for value in protected_values}
    labels = replace_values(original, replacements)
    if len(dropped := original[(labels == "") & (original != "")]):
        notes.append(
            f"These values of {column} are missing or tied, so their clips are unlabelled: "
            f"{format_value_counts(dropped)}. To keep one as a class, add an option such as "
            f"{format_keep_option(column, dropped.min())}."
        )
    merged = unify_spellings(labels, compute_value_key, kept_values)
    if note := _describe_merged_spellings(column, labels, merged):
        notes.append(note)
    return merged


def check_ambiguous_classes(corpus: LoadedCorpus, column: str, labels: pd.Series) -> list[str]:
    """Return an error for each of the parsed `labels` of `column` that could be a class or a missing value."""
    values = sorted(set(labels.unique()) - {""})
    numbers = pd.to_numeric(pd.Series(values, index=values, dtype=str), errors="coerce")
    ambiguous_values = [value for value in values if _is_ambiguous_none(value, values)]
    if numbers.notna().all():
        ambiguous_values += numbers.index[numbers.isin(find_missing_codes(numbers, MIN_CLASS_CODE_COUNT))].tolist()
    return [
        f"{corpus.name}: the {column} of {corpus.format_rows(corpus.table[labels == value])} is {value!r}, "
        f"which could be a class or a missing value. If it is a class, add {format_keep_option(column, value)}; "
        "otherwise list the other classes in --classes, or empty those cells."
        for value in ambiguous_values
        if value not in corpus.kept_values[column]
    ]


def select_classes(labels: pd.Series, classes: Sequence[str], require_all: bool) -> pd.Series:
    """Keep the `labels` that `classes` names, merge those that it joins with `+`, and empty the others.

    With `require_all`, a class that does not occur raises InputError.
    """
    available = sorted(set(labels.unique()) - {""})
    names: dict[str, str] = {}
    for name in classes:
        members = []
        requested_names = [name] if match_values(name, available) else name.split("+")
        for requested in requested_names:
            matches = match_values(requested, available, distinct=available)
            if require_all and not matches:
                raise create_unknown_name_error("class", requested, available)
            members += matches
        for member in members:
            if member in names:
                raise InputError(f"--classes names {member!r} twice. A label can be in one class only.")
            names[member] = "+".join(members)
    return labels.map(lambda label: names.get(label, ""))


def _find_missing_values(values: set[str]) -> set[str]:
    """Return the `values` that are missing in any column, and those that do not fit the other classes of this one."""
    candidates = pd.Series(sorted(values), dtype=str)
    missing_values = set(candidates[is_missing_label(candidates)])
    keys = {value: compute_value_key(value) for value in values - missing_values}
    distinct_keys = set(keys.values())
    for value, key in keys.items():
        is_uncertain = value.endswith("?") and compute_value_key(value.rstrip("? ")) in distinct_keys
        if is_uncertain or (key in UNDECIDED_LABELS and _are_mostly_emotions(distinct_keys - UNDECIDED_LABELS)):
            missing_values.add(value)
    none_values = {value for value in values if fold_text(value) == "none"}
    codes = {value for value in values if MISSING_CODE.fullmatch(compute_value_key(value))}
    classes = values - missing_values - none_values - codes
    if len(classes) < 2:
        return missing_values
    words = {value for value in classes if any(map(str.isalpha, value))}
    if words == classes:  # -1 or 999 among names
        missing_values |= codes
    if not words:
        missing_values |= none_values
    elif not any(word[0].isupper() and not word.isupper() for word in words):  # Python's None among other letter case
        missing_values |= none_values & {"None"}
    return missing_values


def _are_mostly_emotions(keys: set[str]) -> bool:
    words = set(filter(str.isalpha, keys))
    return len(words & EMOTION_NAMES.keys()) > max(1, len(words) / 2)


def _is_ambiguous_none(value: str, values: Collection[str]) -> bool:
    """`none` can name the class without emotion, unless that is `neutral`. `None` can also be Python's."""
    if fold_text(value) != "none" or len(values) <= 2:
        return False
    keys = {compute_value_key(other) for other in values}
    return "neutral" in keys or (value == "None" and keys.isdisjoint(ORDINAL_LEVELS))


def _describe_merged_spellings(column: str, labels: pd.Series, merged: pd.Series) -> str:
    """Return a note on any merged spellings, since case can distinguish two codes, as in `H` and `h`."""
    spellings = labels.groupby(merged.to_numpy()).unique()
    groups = [sorted(group) for group in spellings if len(group) > 1]
    if not groups:
        return ""
    examples = format_examples([" = ".join(group) for group in groups])
    return (
        f"These spellings of {column} are one class: {examples}. "
        f"To keep one apart, add an option such as {format_keep_option(column, groups[0][-1])}."
    )
