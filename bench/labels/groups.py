"""The groups of --aggregate, each of which has one label, and the class of --positive-class."""

from collections.abc import Sequence

import pandas as pd

from bench.corpora.corpus import find_column
from bench.corpora.missing_values import is_missing
from bench.corpora.vocabulary import compute_value_key
from bench.labels.targets import Target
from benchcore.errors import InputError, create_unknown_name_error


def find_group_columns(table: pd.DataFrame, aggregate: str) -> list[str]:
    """Return the columns of `table` that `aggregate` joins with +. Raises InputError for an unknown one."""
    names = [aggregate] if aggregate in table else [name.strip() for name in aggregate.split("+")]
    return [name if name == "file" else find_column(table, name, "--aggregate") for name in names]


def get_group_names(table: pd.DataFrame, aggregate: str) -> pd.Series:
    """Return the group of each row of `table`. Values of several columns are joined with a slash."""
    first, *others = (table[column] for column in find_group_columns(table, aggregate))
    return first.str.cat(others, sep="/") if others else first


def check_group_values(table: pd.DataFrame, aggregate: str, kept_values: dict[str, set[str]]) -> None:
    """Raise InputError if a row of `table` has no group. `kept_values` are those of --keep, by column."""
    for column in find_group_columns(table, aggregate):
        lacks_group = table[column] == ""
        if column != "speaker":  # missing speaker ids are empty already
            lacks_group |= is_missing(table[column]) & ~table[column].isin(kept_values.get(column, ()))
        if lacks_group.any():
            row = table[lacks_group].iloc[0]
            raise InputError(
                f"--aggregate {aggregate}: the {column} of {row['file']} is {row[column]!r}, which is a missing value. "
                "Fill it in, or exclude such clips with --where."
            )


def check_group_labels(table: pd.DataFrame, aggregate: str, target_columns: Sequence[str]) -> None:
    """Raise InputError if the groups are defined by the target, or if one has two labels in a target column."""
    if shared_columns := set(find_group_columns(table, aggregate)) & set(target_columns):
        raise InputError(
            f"--aggregate {aggregate} groups the test clips by their label, {shared_columns.pop()}, which is not known "
            "for new audio. Name a column such as speaker or session."
        )
    groups = get_group_names(table, aggregate)
    for column in target_columns:
        labels = table[column].where(table[column] != "")
        label_counts = labels.groupby(groups).nunique()
        if len(mixed_groups := label_counts.index[label_counts > 1]):
            first, second, *_ = sorted(labels[groups == mixed_groups[0]].dropna().unique())
            raise InputError(
                f"--aggregate {aggregate}: the group {mixed_groups[0]!r} has both {first!r} and {second!r} in {column} "
                f"({len(mixed_groups):,} of {len(label_counts):,} groups have several labels). Correct the labels, "
                "or aggregate by a column whose groups have one label each, such as a session."
            )


def has_one_label_per_speaker(table: pd.DataFrame, target_columns: Sequence[str]) -> bool:
    labels = table[list(target_columns)]
    return bool((labels.where(labels != "").groupby(table["speaker"]).nunique() <= 1).all(axis=None))


def find_positive_class(target: Target, label: str) -> str:
    """Return the class of `target` that `label` names, in any spelling. Raises InputError if there is none."""
    if label in target.classes:
        return label
    for name in target.classes:
        if compute_value_key(name) == compute_value_key(label):
            return name
    raise create_unknown_name_error("--positive-class", label, target.classes)
