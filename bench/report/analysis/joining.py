"""The stored tables of joined runs whose rows depend on no other cell, such as importances and learning curves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from bench.scoring.cell_pairs import CellName
from bench.scoring.scored_run import ScoredRun

CELL_COLUMNS = ["features", "classifier"]
# For each table, the columns that name a cell or its featureset.
KEY_COLUMNS = {
    "importance": CELL_COLUMNS,
    "effect_sizes": ["features"],
    "learning_curve": CELL_COLUMNS,
    "auxiliary_effects": CELL_COLUMNS,
}


def join_analyses(
    joined_run: ScoredRun, runs: Sequence[ScoredRun], names_by_run: Sequence[Mapping[CellName, CellName]]
) -> None:
    """Set those tables of `joined_run` from the `runs` that have them. `names_by_run` gives each cell's joined name."""
    for attribute, key_columns in KEY_COLUMNS.items():
        tables: dict[tuple[str, ...], pd.DataFrame] = {}
        for run, joined_names in zip(runs, names_by_run, strict=True):
            table = getattr(run, attribute)
            for cell, joined_name in joined_names.items():
                rows = table[table[key_columns].eq(list(cell[: len(key_columns)])).all(axis=1)]
                if not rows.empty:
                    tables.setdefault(joined_name[: len(key_columns)], rows.assign(features=joined_name[0]))
        if tables:
            setattr(joined_run, attribute, pd.concat(tables.values(), ignore_index=True))
    has_importance, has_curve = not joined_run.importance.empty, not joined_run.learning_curve.empty
    joined_run.experiment = replace(joined_run.experiment, importance=has_importance, learning_curve=has_curve)
