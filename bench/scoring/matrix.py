"""The entries of `--protocol matrix`: the predictions of each training corpus for each test corpus."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from bench.scoring.compared_cells import CellName
from bench.scoring.estimates import Estimates
from bench.scoring.record import FoldRecord
from bench.splitting.matrix import TRANSFER_FOLD_PREFIX

CORPUS_COLUMNS = ["train_corpus", "test_corpus"]
MATRIX_COLUMNS = ["features", "classifier", *CORPUS_COLUMNS, "score", "low", "high", "chance"]


def assign_corpora(predictions: pd.DataFrame, clips: pd.DataFrame) -> pd.DataFrame:
    """Return `predictions` with the columns `CORPUS_COLUMNS`."""
    test_corpora = predictions["id"].map(clips.set_index("id")["corpus"])
    corpus_by_fold = {TRANSFER_FOLD_PREFIX + name: name for name in clips["corpus"].unique()}
    train_corpora = predictions["fold"].map(corpus_by_fold).fillna(test_corpora)
    return predictions.assign(train_corpus=train_corpora, test_corpus=test_corpora)


def select_transfers(predictions: pd.DataFrame, clips: pd.DataFrame) -> pd.DataFrame:
    """Return the rows off the diagonal, with a `fold` for each entry."""
    return _name_transfers(assign_corpora(predictions, clips).query("train_corpus != test_corpus"))


def iterate_entries(
    predictions: pd.DataFrame, clips: pd.DataFrame, folds: Sequence[FoldRecord]
) -> Iterator[tuple[pd.DataFrame, list[FoldRecord]]]:
    """Yield the rows of each entry, with `CORPUS_COLUMNS`, and its folds with the clip counts within that entry."""
    train_counts = {fold.name: fold.train for fold in folds}
    for (train_corpus, test_corpus), rows in assign_corpora(predictions, clips).groupby(CORPUS_COLUMNS):
        test_counts = rows.groupby("fold")["id"].nunique().to_dict()
        entry_folds = [FoldRecord(str(name), train_counts[str(name)], count) for name, count in test_counts.items()]
        yield rows if train_corpus == test_corpus else _name_transfers(rows), entry_folds


def tabulate_entries(cells: Sequence[CellName], entries: Sequence[Estimates]) -> pd.DataFrame:
    """Return `MATRIX_COLUMNS` for each of `cells`, and within it for each of `entries`."""
    rows_by_cell: list[list[list[object]]] = [[] for _ in cells]
    for entry in entries:
        corpus_names = entry.predictions[0][CORPUS_COLUMNS].iloc[0]
        values = np.stack([entry.scores, *entry.compute_intervals()], axis=1)[..., -1]
        for rows, cell, cell_values in zip(rows_by_cell, cells, values, strict=True):
            rows.append([*cell, *corpus_names, *cell_values, entry.chance[-1]])
    return pd.DataFrame(chain(*rows_by_cell), columns=MATRIX_COLUMNS)


def _name_transfers(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(fold=rows["train_corpus"] + " to " + rows["test_corpus"])
