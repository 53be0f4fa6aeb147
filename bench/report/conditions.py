"""The scores under test conditions, arranged for tables and curves, and the sentences on them."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from bench.labels.targets import Regression
from bench.scoring.conditions import RATING_TOLERANCE
from bench.scoring.record import ConditionRecord
from bench.scoring.scored_run import ScoredRun

TRAINING_MARK = "§"


class Curve(NamedTuple):
    """Conditions that differ in one numeric parameter alone."""

    parameter: str  # as "noise:snr"
    values: dict[str, float]  # by the name of the condition


def list_conditions(results: ScoredRun) -> list[ConditionRecord]:
    """Return each condition that some cell was scored under."""
    return list({condition.name: condition for cell in results.record.cells for condition in cell.conditions}.values())


def pivot_conditions(results: ScoredRun, column: str) -> pd.DataFrame:
    """Return `column` of the conditions table, with a row for each cell that has any and a column per condition."""
    table = results.conditions
    cells = pd.MultiIndex.from_frame(table[["features", "classifier"]].drop_duplicates())
    pivoted = table.pivot(index=["features", "classifier"], columns="condition", values=column)
    return pivoted.reindex(index=cells, columns=table["condition"].unique())


def rank_cells(results: ScoredRun) -> pd.DataFrame:
    """Return the score under "clean" and under each condition, and the "mean" of the latter, best mean first.

    The cells of joined runs may have different conditions. A cell that lacks one has no mean.
    """
    scores = pivot_conditions(results, "score")
    means = scores.mean(axis=1, skipna=False)
    scores.insert(0, "clean", results.cell_comparisons.set_index(["features", "classifier"])["score"])
    return scores.assign(mean=means).sort_values("mean", ascending=False, kind="stable")


def find_curves(results: ScoredRun) -> list[Curve]:
    """Return a curve for each numeric parameter that has several values while the others are equal."""
    curves: dict[tuple[object, ...], Curve] = {}
    for condition in list_conditions(results):
        settings = condition.settings
        for index, (parameter, text) in enumerate(settings):
            if pd.notna(value := pd.to_numeric(text, errors="coerce")) and not parameter.endswith(":directory"):
                key = (*settings[:index], parameter, *settings[index + 1 :])
                curves.setdefault(key, Curve(parameter, {})).values[condition.name] = float(value)
    return [curve for curve in curves.values() if len(curve.values) > 1]


def explain_training_mark(results: ScoredRun) -> str:
    """Return the legend of `TRAINING_MARK`, or "" if no condition has it."""
    if not results.conditions["in_training"].any():
        return ""
    return (
        f"{TRAINING_MARK}: --augment trained on the same kind of transform, so expect a lower score on real recordings."
    )


def explain_agreement(results: ScoredRun) -> str:
    """Return the legend of the column of unchanged predictions."""
    if isinstance(results.target, Regression):
        return f"Unchanged: the predictions that moved by at most {RATING_TOLERANCE:.0%} of the range of the ratings."
    return "Unchanged: the predictions that equal the clean ones."


def describe_conditions(results: ScoredRun) -> Iterator[str]:
    """Yield the sentences of the methods paragraph."""
    if not (conditions := list_conditions(results)):
        return
    copies = "; ".join(f"{condition.description} ({condition.name})" for condition in conditions)
    subject = "the model" if results.experiment.model else "each fold's model"
    yield f"Without refitting, {subject} was also scored on copies of its test clips: {copies}."
    yield "The interval of each difference from the clean score is paired."
    if any(parameter.endswith(":snr") for condition in conditions for parameter, _ in condition.settings):
        yield "Signal-to-noise ratios refer to the active speech."
    if results.conditions["in_training"].any():
        yield f"Scores marked {TRAINING_MARK} are under a kind of transform that augmentation also applied in training."
