"""What the tables and the methods paragraph of a run get from this package."""

from collections.abc import Iterator

from bench.report.table_types import Table
from bench.report.variants.parameters import build_sweep_tables, build_tuned_setting_table, describe_sweeps
from bench.report.variants.training_data import (
    build_auxiliary_table,
    build_learning_curve_table,
    describe_learning_curve,
)
from bench.scoring.scored_run import ScoredRun


def build_variant_tables(results: ScoredRun) -> Iterator[Table]:
    """Yield each table that applies to `results`."""
    yield from build_sweep_tables(results)
    if not results.auxiliary_effects.empty:
        yield build_auxiliary_table(results)
    if not results.tuned_settings.empty:
        yield build_tuned_setting_table(results)
    if not results.learning_curve.empty:
        yield build_learning_curve_table(results)


def describe_variants(results: ScoredRun) -> list[str]:
    """Return the sentences on sweeps and the learning curve. Tuning and auxiliary corpora are steps of each cell."""
    return [*describe_sweeps(results), *describe_learning_curve(results)]
