"""Checking that each fold trains on every class, and that the score is defined on the tested clips."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.labels.targets import MultiLabel, Regression, SingleLabel, Target
from bench.splitting.fold import Fold
from bench.splitting.protocol import Protocol
from benchcore.errors import InputError

STRATIFIED_PROTOCOLS = ("kfold", "holdout")


class LabelColumn(NamedTuple):
    """One column of a target, with the speaker of each row."""

    target: Target
    name: str
    values: np.ndarray  # class codes or ratings, NaN where unrated
    speakers: np.ndarray

    def get_distinct_values(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the distinct values of the rated `rows`, by default of all rows."""
        values = self.values[rows]
        return np.unique(values[~np.isnan(values)])

    def count_speakers(self, code: float) -> int:
        return len(np.unique(self.speakers[self.values == code]))

    def format_class(self, code: float) -> str:
        label = self.target.classes[int(code)]
        return f"the class {label!r}" if isinstance(self.target, SingleLabel) else f"{self.name}={label}"


def check_coverage(
    folds: Sequence[Fold], protocol: Protocol, target: Target, y: np.ndarray, speakers: np.ndarray
) -> list[str]:
    """Raise InputError if a side of a fold lacks a class that it could have. Return notes on the other gaps."""
    tested_rows = np.concatenate([fold.test for fold in folds])
    untrained: list[str] = []
    untested: list[str] = []
    for name, values in zip(target.columns, y.T, strict=True):
        column = LabelColumn(target, name, values, speakers)
        for fold in folds:
            untrained += _check_training_side(fold, protocol, column)
        untested += _check_test_side(tested_rows, protocol, column)
    notes = []
    if untrained:
        notes.append(f"Training lacks {_format_gaps(untrained)}, which only a tested speaker has: it counts as missed.")
    if untested:
        notes.append(f"No tested clip has {_format_gaps(untested)}, so the scores are over the other classes.")
    return notes


def check_groups_within_folds(folds: Sequence[Fold], groups: pd.Series, aggregate: str) -> None:
    """Raise InputError if a fold tests only some rows of one of the `groups` of --aggregate, and uses others."""
    codes, names = groups.factorize()
    tested_rows = np.concatenate([fold.test for fold in folds])
    for fold in folds:
        other_rows = np.setdiff1d(np.union1d(fold.train, tested_rows), fold.test)
        if len(split_groups := np.intersect1d(codes[fold.test], codes[other_rows])):
            raise InputError(
                f"--aggregate {aggregate}: the group {names[split_groups[0]]!r} spans folds, with clips both inside "
                f"and outside the test side of fold {fold.name!r}. If speakers reuse its name, use --aggregate "
                f"speaker+{aggregate}. Otherwise hold out whole groups, with --protocol group:{aggregate}."
            )


def _format_gaps(gaps: list[str]) -> str:
    return ", ".join(gaps[:3]) + (f" and {len(gaps) - 3} more" if len(gaps) > 3 else "")


def _check_training_side(fold: Fold, protocol: Protocol, column: LabelColumn) -> Iterator[str]:
    subject = f"--protocol {protocol}: the training side of fold {fold.name!r}"
    train_values, remedy = column.get_distinct_values(fold.train), _suggest_remedy(protocol, column.target)
    if not len(train_values):
        raise InputError(f"{subject} has no clip that is rated for {column.name}. Remove it from --target.")
    if isinstance(column.target, Regression):
        if len(train_values) == 1:
            raise InputError(f"{subject} has only the value {train_values[0]:g} of {column.name}. {remedy}")
        return
    for code in np.setdiff1d(column.get_distinct_values(), train_values):
        label = column.format_class(code)
        if (speaker_count := column.count_speakers(code)) > 1:
            raise InputError(f"{subject} lacks {label}, which {speaker_count} speakers have. {remedy}")
        if len(train_values) == 1 and not isinstance(column.target, MultiLabel):
            raise InputError(
                f"{subject} has one class, since only one speaker has {label}. Add speakers with that class."
            )
        yield f"{label} in fold {fold.name}"


def _check_test_side(tested_rows: np.ndarray, protocol: Protocol, column: LabelColumn) -> Iterator[str]:
    subject = f"--protocol {protocol}: the tested clips"
    test_values, remedy = column.get_distinct_values(tested_rows), _suggest_remedy(protocol, column.target)
    if isinstance(column.target, Regression):
        if len(test_values) < 2:
            raise InputError(f"{subject} have fewer than 2 values of {column.name}, so CCC is undefined. {remedy}")
        return
    for code in np.setdiff1d(column.get_distinct_values(), test_values):
        label = column.format_class(code)
        is_avoidable = protocol.kind == "holdout" and column.count_speakers(code) > 1
        if len(test_values) < 2 or is_avoidable:
            raise InputError(f"{subject} lack {label}, so the score is undefined. {remedy}")
        yield label


def _suggest_remedy(protocol: Protocol, target: Target) -> str:
    if protocol.kind in STRATIFIED_PROTOCOLS and not protocol.is_stratified:
        return "Add --stratify auto, or use --protocol loso."
    remedy = "Add speakers" if protocol.kind == "loso" else "Use --protocol loso"
    alternative = "exclude a class with --classes" if isinstance(target, SingleLabel) else "change --target"
    return f"{remedy}, or {alternative}."
