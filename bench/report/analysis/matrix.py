"""The scores of `--protocol matrix`, arranged by training and test corpus, and the sentence on them."""

import pandas as pd

from bench.report.table_types import Table, TableEntry
from bench.scoring.compared_cells import CellName
from bench.scoring.formatting import HEADINGS, format_interval, format_score
from bench.scoring.scored_run import ScoredRun


def pivot_matrix(results: ScoredRun, cell: CellName) -> pd.DataFrame:
    """Return the scores of `cell`, with a row for each training corpus and a column for each test corpus."""
    rows = results.matrix.groupby(["features", "classifier"]).get_group(cell)
    return rows.pivot(index="train_corpus", columns="test_corpus", values="score")


def build_matrix_table(results: ScoredRun) -> Table:
    metric, rows = results.target.primary_metric, []
    key_columns = ["features", "classifier", "train_corpus"]
    for keys, entries in results.matrix.groupby(key_columns, sort=False):
        texts = list(map(str, keys))
        for entry in entries.to_dict("records"):
            interval = "" if pd.isna(entry["low"]) else f" ({format_interval(metric, entry['low'], entry['high'])})"
            texts.append(format_score(metric, entry["score"]) + interval)
        rows.append([TableEntry(text) for text in texts])
    headings = ["Features", "Classifier", "Trained on", *results.matrix["test_corpus"].unique()]
    legend = (
        f"{HEADINGS[metric]} on the corpus of each column, with its 95% interval. The diagonal leaves one "
        f"{results.record.unit} out. The scores above are the means of the other entries."
    )
    return Table("Transfer matrix", headings, rows, len(key_columns), legend)


def describe_matrix(results: ScoredRun) -> str:
    """Return the sentence of the methods paragraph, or "" under another protocol."""
    if results.matrix.empty:
        return ""
    return (
        "Each corpus in turn was the whole training set for all others; on the diagonal of the matrix, one "
        f"{results.record.unit} at a time was held out of it."
    )
