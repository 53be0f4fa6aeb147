"""Permutation importance: the score that a cell loses when a group of its features is permuted."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from bench.scoring.analysis.subsets import SubsetScorer
from bench.scoring.cell_pairs import CellName
from bench.scoring.compared_cells import ComparedCells

IMPORTANCE_COLUMNS = ["features", "classifier", "feature_group", "importance", "low", "high"]
DECIMAL_COUNT = 6  # unchanged predictions then give exactly 0


def tabulate_importance(
    results: ComparedCells, cell: CellName, group_names: Sequence[str], y_preds: Iterable[np.ndarray]
) -> pd.DataFrame:
    """Return `IMPORTANCE_COLUMNS` for `cell`, the most important group first.

    `y_preds` has the encoded predictions (repeats, rows of the estimates) for each of `group_names`.
    """
    scorer = SubsetScorer(results.estimates)
    y_pred = results.target.encode_labels(results.estimates.predictions[results.cells.index(cell)]["predicted"])
    *values, sample = scorer.score_predictions(chain([y_pred], y_preds), np.ones(len(y_pred), bool))
    importances, residuals, seed_deviations = (array[0] - array[1:] for array in values)
    margins, span = sample.compute_margin(residuals, seed_deviations), np.ptp(results.target.bounds)
    table = pd.DataFrame({"features": cell[0], "classifier": cell[1], "feature_group": group_names})
    for name, column in {
        "importance": importances,
        "low": importances - margins,
        "high": importances + margins,
    }.items():
        table[name] = column.clip(-span, span).round(DECIMAL_COUNT) + 0.0  # the sum turns -0.0 into 0.0
    return table.sort_values("importance", ascending=False, kind="stable")
