"""The importance and the effect sizes of a run, from the folds of all its seeds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bench.evaluation.cross_validation import CellResult, CrossValidation
from bench.evaluation.importance.effect_sizes import compute_effect_sizes
from bench.scoring.aggregation import average_by_group, list_seed_column
from bench.scoring.analysis.importance import tabulate_importance
from bench.scoring.scored_run import ScoredRun


def add_importance(
    run: ScoredRun, validations: Sequence[CrossValidation], results_by_seed: Sequence[Sequence[CellResult]]
) -> None:
    """Set `importance` and `effect_sizes` of `run`, which merges the `validations` of its seeds."""
    if not (run.experiment.importance and run.cells):
        return
    tested_labels = [validation.labels.y[fold.test] for validation in validations for fold in validation.folds]
    is_rated, tables, cells = ~np.isnan(np.vstack(tested_labels)), [], []
    scored_indices = _index_scored_rows(run)
    for results in zip(*results_by_seed, strict=True):
        cell = results[0].cell
        if (cell.features, cell.clf) not in run.cells:
            continue
        by_fold = [fold.permuted for result in results for fold in result.folds]
        y_preds = (
            _select_scored_rows(
                np.concatenate([outputs[name] for outputs in by_fold], axis=1), is_rated, scored_indices
            )
            for name in by_fold[0]
        )
        tables.append(tabulate_importance(run, (cell.features, cell.clf), list(by_fold[0]), y_preds))
        cells.append(cell)
    run.importance = pd.concat(tables, ignore_index=True)
    run.effect_sizes, notes = compute_effect_sizes(validations[0], cells)
    run.record.notes += notes


def _index_scored_rows(run: ScoredRun) -> np.ndarray:
    """Return the row of the estimates that each of a cell's predictions counts for: its own, or that of its group."""
    features, classifier = run.cells[0]
    rows = run.predictions[(run.predictions["features"] == features) & (run.predictions["classifier"] == classifier)]
    key_columns = ["id", "target", *list_seed_column(rows)]
    if run.experiment.aggregate:
        rows, key_columns = rows.assign(group=rows["id"].map(run.group_by_id)), ["group", *key_columns[1:]]
    scored_keys = pd.MultiIndex.from_frame(run.estimates.predictions[0][key_columns])
    return scored_keys.get_indexer(pd.MultiIndex.from_frame(rows[key_columns]))


def _select_scored_rows(outputs: np.ndarray, is_rated: np.ndarray, scored_indices: np.ndarray) -> np.ndarray:
    """Return (repeats, scored rows) from `outputs`: (repeats, tested clips, targets), then any axis of classes."""
    means = average_by_group(np.moveaxis(outputs[:, is_rated], 1, 0), scored_indices)
    return (means.argmax(axis=-1) if means.ndim == 3 else means).T
