"""The table and the sentence on the largest gap between groups, and the table of misclassified clips."""

import pandas as pd

from bench.labels.targets import Regression
from bench.report.table_types import Table, TableEntry
from bench.scoring.formatting import HEADINGS, format_count, format_interval, format_score
from bench.scoring.jackknife import MIN_INTERVAL_SPEAKERS
from bench.scoring.scored_run import ScoredRun
from classifiers.steps import format_list

MAX_LISTED_CELLS = 4
MAX_LISTED_CLIPS = 15
METRIC_CAVEATS = {
    "f1": "F1 is also lower in a group in which a label is rarer.",
    "ccc": "CCC is also lower in a group whose true ratings vary less.",
}


def select_listed_gaps(results: ScoredRun) -> pd.DataFrame:
    """Return the gaps of the best cells."""
    best_cells = results.cell_comparisons.nlargest(MAX_LISTED_CELLS, "score")
    return results.gaps.merge(best_cells[["features", "classifier"]])


def build_gap_table(results: ScoredRun) -> Table:
    metric, gaps, rows = results.target.primary_metric, select_listed_gaps(results), []
    for row in gaps.to_dict("records"):
        texts = [row[name] for name in ("features", "classifier", "column", "best_value", "worst_value")]
        texts += [format_score(metric, row[name]) for name in ("best_score", "worst_score", "gap")]
        rows.append([TableEntry(text) for text in (*texts, format_interval(metric, row["low"], row["high"]))])
    headings = ["Features", "Classifier", "Column", "Best", "Worst"]
    headings += [f"Best {HEADINGS[metric]}", f"Worst {HEADINGS[metric]}", "Gap", "95% CI"]
    sentences = []
    if gaps["low"].notna().any():
        sentences.append("A gap is shown to exist only if its interval is above 0.")
    if gaps["low"].hasnans:
        sentences.append(f"An interval needs {MIN_INTERVAL_SPEAKERS} tested {results.sampling_unit}s in each group.")
    if metric in METRIC_CAVEATS:
        sentences.append(METRIC_CAVEATS[metric])
    if len(results.cells) > MAX_LISTED_CELLS:
        sentences.append(f"These are the {MAX_LISTED_CELLS} best cells; gaps.csv has all.")
    return Table(
        "Largest gap between groups",
        headings,
        rows,
        text_column_count=5,
        legend=" ".join(sentences),
        is_in_summary=False,
    )


def format_significant_gaps(results: ScoredRun) -> str:
    """Return a sentence on those gaps of the best cell whose interval is above 0, or "" if it has none."""
    if results.gaps.empty:
        return ""
    metric, gaps = results.target.primary_metric, results.gaps
    is_best = (gaps[["features", "classifier"]] == list(results.best)).all(axis=1)
    clauses = [
        f"{format_score(metric, row.best_score)} for {row.column} {row.best_value} and "
        f"{format_score(metric, row.worst_score)} for {row.worst_value}"
        for row in gaps[is_best & (gaps["low"] > 0)].itertuples()
    ]
    return f"The best cell's {HEADINGS[metric]} is {'; '.join(clauses)}." if clauses else ""


def describe_gaps(results: ScoredRun) -> str:
    """Return the sentence of the methods paragraph, or "" if no column has a gap."""
    if (gaps := results.gaps).empty:
        return ""
    scope = "" if isinstance(results.target, Regression) else ", over the classes that the groups share"
    sentence = f"We report the largest gap between the groups of {format_list(gaps['column'].unique())}{scope}"
    if (pair_count := gaps["pair_count"].iloc[0]) > 1 and gaps["low"].notna().any():
        sentence += f", with an interval that is corrected for all {pair_count:,} pairs of groups (Bonferroni)"
    return f"{sentence}."


def build_misclassified_table(results: ScoredRun) -> Table:
    """Return the first clips. Only the page has this table, since it repeats the corpus's labels."""
    clips, rows = results.misclassified_clips, []
    is_rating = isinstance(results.target, Regression)
    for row in clips.head(MAX_LISTED_CLIPS).to_dict("records"):
        texts = [row["id"], row["speaker"], row["target"]]
        texts += [f"{row[name]:.3g}" if is_rating else row[name] for name in ("truth", "predicted")]
        rows.append([TableEntry(text) for text in (*texts, f"{row['error_count']} of {row['prediction_count']}")])
    legend = f"misclassified_clips.csv has {format_count(len(clips), 'row')}."
    if is_rating:
        legend += " A rating is wrong if its error exceeds the standard deviation of the true ratings."
    headings = ["Clip", results.record.unit.capitalize(), "Target", "True", "Predicted", "Wrong"]
    return Table("Clips that most cells get wrong", headings, rows, text_column_count=5, legend=legend)
