"""The CSV files that only some runs have. Each is named after its attribute of `ScoredRun`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import pandas as pd

from bench.experiment.schema import Experiment
from bench.scoring.aggregation import get_probability_columns, list_seed_column
from bench.scoring.record import RunRecord
from bench.scoring.training_data import CURVE_SCORE_COLUMNS, EFFECT_SCORE_COLUMNS

type TableParser = Callable[[pd.DataFrame, RunRecord], pd.DataFrame]  # from a table of text


@dataclass(frozen=True)
class OptionalTable:
    attribute: str
    is_requested: Callable[[Experiment], object]

    @property
    def file_name(self) -> str:
        return f"{self.attribute}.csv"


@dataclass(frozen=True)
class StoredTable(OptionalTable):
    """A field of `ScoredRun`, which a report cannot rebuild. It is written in full and read back."""

    parse: TableParser


@dataclass(frozen=True)
class DerivedTable(OptionalTable):
    """A property of `ScoredRun`. It is never read."""

    is_rounded: bool = True
    needs_rows: bool = True  # it is not written without any


def parse_numbers(
    table: pd.DataFrame, _record: RunRecord, integers: Iterable[str] = (), floats: Iterable[str] = ()
) -> pd.DataFrame:
    """Convert the columns `integers`, and those of `floats` that `table` has. An empty float is NaN."""
    table = table.astype(dict.fromkeys(integers, int))
    return table.assign(**{name: table[name].replace("", "nan").astype(float) for name in floats if name in table})


def parse_predictions(table: pd.DataFrame, record: RunRecord) -> pd.DataFrame:
    table = parse_numbers(table, record, integers=list_seed_column(table))
    if record.kind == "regression":
        return table.astype({"truth": float, "predicted": float})
    return parse_numbers(table, record, floats=get_probability_columns(record.classes))


STORED_TABLES = (
    StoredTable(
        "permutations",
        lambda experiment: experiment.permutations,
        partial(parse_numbers, integers=["permutation"], floats=["score"]),
    ),
    StoredTable("condition_predictions", lambda experiment: experiment.test_conditions, parse_predictions),
    StoredTable(
        "importance",
        lambda experiment: experiment.importance,
        partial(parse_numbers, floats=["importance", "low", "high"]),
    ),
    StoredTable(
        "effect_sizes",
        lambda experiment: experiment.importance,
        partial(parse_numbers, floats=["effect_size", "low", "high"]),
    ),
    StoredTable(
        "learning_curve",
        lambda experiment: experiment.learning_curve,
        partial(parse_numbers, integers=["speaker_count", "draw_count"], floats=CURVE_SCORE_COLUMNS),
    ),
    StoredTable(
        "auxiliary_effects",
        lambda experiment: experiment.auxiliary_corpus,
        partial(parse_numbers, floats=EFFECT_SCORE_COLUMNS),
    ),
)
DERIVED_TABLES = (
    DerivedTable("sweep", lambda experiment: experiment.sweep),
    DerivedTable(
        "tuned_settings", lambda experiment: experiment.auxiliary_corpus or "/" in "".join(experiment.features)
    ),
    DerivedTable("breakdown", lambda experiment: True),
    DerivedTable("gaps", lambda experiment: True),
    DerivedTable("misclassified_clips", lambda experiment: True, needs_rows=False),
    DerivedTable("seed_scores", lambda experiment: len(experiment.seeds) > 1),
    DerivedTable("rater_scores", lambda experiment: experiment.raters),
    DerivedTable("directions", lambda experiment: experiment.protocol == "cross"),
    DerivedTable("matrix", lambda experiment: experiment.protocol == "matrix"),
    DerivedTable("group_predictions", lambda experiment: experiment.aggregate, is_rounded=False),
    DerivedTable("conditions", lambda experiment: experiment.test_conditions),
)
