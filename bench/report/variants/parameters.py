"""The tables of swept parameters and of tuned settings."""

import re
from collections.abc import Iterator

import pandas as pd

from bench.labels.targets import Regression
from bench.report.table_types import MISSING_ENTRY, Table, TableEntry
from bench.scoring.formatting import HEADINGS, format_score
from bench.scoring.scored_run import ScoredRun
from classifiers.steps import format_list

SWEEP_CAVEAT = "Each value was scored on the test speakers, so the highest score overestimates that of a tuned value."


def iterate_sweeps(results: ScoredRun) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each swept parameter, and its rows of `sweep` with the parameter removed from the names of their cells."""
    for parameter, rows in results.sweep.groupby("parameter", sort=False):
        key, series = str(parameter).rpartition(":")[2], {}
        for column in ("features", "classifier"):
            patterns = [rf":{re.escape(f'{key}={value}')}(?=[:+ ]|$)" for value in rows["value"]]
            series[column] = [re.sub(pattern, "", name) for pattern, name in zip(patterns, rows[column], strict=True)]
        yield str(parameter), rows.assign(**series)


def build_sweep_tables(results: ScoredRun) -> Iterator[Table]:
    """Yield a table for each swept parameter, with a column for each value."""
    metric = results.target.primary_metric
    for parameter, rows in iterate_sweeps(results):
        values, table_rows = rows["value"].unique(), []
        for cell, points in rows.groupby(["features", "classifier"], sort=False):
            entries = {
                row["value"]: TableEntry(format_score(metric, row["score"])) for row in points.to_dict("records")
            }
            table_rows.append([*map(TableEntry, cell), *(entries.get(value, MISSING_ENTRY) for value in values)])
        headings = ["Features", "Classifier", *(f"{parameter}={value}" for value in values)]
        yield Table(f"{parameter} sweep: {HEADINGS[metric]}", headings, table_rows, 2, SWEEP_CAVEAT)


def describe_sweeps(results: ScoredRun) -> Iterator[str]:
    """Yield the sentence of the methods paragraph for each swept parameter."""
    for parameter, rows in iterate_sweeps(results):
        yield (
            f"The parameter {parameter} was swept over {format_list(rows['value'].unique())}, "
            "and each value was scored on the test speakers."
        )


def get_inner_metric(results: ScoredRun) -> str:
    """Return the metric by which the inner folds select a setting."""
    return "ccc" if isinstance(results.target, Regression) else "unweighted_recall"


def summarize_tuned_settings(results: ScoredRun) -> pd.DataFrame:
    """Return for each setting of `tuned_settings` its mean `inner_score`, and the `fold_count` that selected it."""
    by_setting = results.tuned_settings.groupby(["features", "classifier", "component", "setting"], sort=False)
    return by_setting.agg(inner_score=("inner_score", "mean"), fold_count=("selected", "sum")).reset_index()


def build_tuned_setting_table(results: ScoredRun) -> Table:
    metric, rows = get_inner_metric(results), []
    for row in summarize_tuned_settings(results).to_dict("records"):
        texts = [row[name] for name in ("features", "classifier", "component", "setting")]
        texts += [format_score(metric, row["inner_score"]), f"{row['fold_count']:,}"]
        rows.append([TableEntry(text) for text in texts])
    headings = ["Features", "Classifier", "Component", "Setting", f"Inner {HEADINGS[metric]}", "Selected in folds"]
    legend = (
        f"The inner {HEADINGS[metric]} is on held-out training speakers, averaged over the folds, and for a featureset "
        "it is that of ridge regression. It selects the setting, and is not a test score."
    )
    return Table("Tuned settings", headings, rows, 4, legend)
