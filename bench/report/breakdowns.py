"""A run's scores by class, by speaker and by metadata column, and its training curves."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.labels.targets import SingleLabel
from bench.scoring.compared_cells import format_cell_name
from bench.scoring.formatting import HEADINGS
from bench.scoring.scored_run import ScoredRun

MAX_SPEAKER_COUNT = 120


class Breakdown(NamedTuple):
    name: str  # the stem of its figure's file name
    title: str
    metric: str
    scores: pd.DataFrame  # (cells, groups)


def compute_breakdowns(results: ScoredRun) -> Iterator[Breakdown]:
    """Yield the scores by class or by target, then by speaker, then by each metadata column with few values."""
    target, metric = results.target, results.target.primary_metric
    cell_names = [format_cell_name(cell) for cell in results.cells]
    for index, (column, rows) in enumerate(results.breakdown.groupby("column", sort=False)):
        scores = rows["score"].to_numpy().reshape(len(cell_names), -1)
        table = pd.DataFrame(scores, cell_names, rows["value"][: scores.shape[1]].tolist())
        if index == 0 and isinstance(target, SingleLabel):
            yield Breakdown("recall-by-class", "Recall by class", metric, table)
        elif index == 0:
            yield Breakdown("by-label", f"{HEADINGS[metric]} by label", metric, table.reindex(columns=target.columns))
        elif 1 < len(table.columns) <= MAX_SPEAKER_COUNT:
            yield Breakdown(f"by-{column}", f"{HEADINGS[metric]} by {column}", metric, table)


def compute_total_statistics(results: ScoredRun) -> np.ndarray:
    """Return each cell's statistics over all its predictions, with shape (cell_count, target_count, ...)."""
    single_group = np.zeros(len(results.estimates.predictions[0]), int)
    return results.estimates.accumulate_statistics(single_group)[:, 0]


def collect_training_curves(results: ScoredRun) -> dict[str, list[dict]]:
    """Return the fit info of each fold that has `curves`, by the name of the encoder or the cell."""
    curves_by_network = {}
    for cell in results.record.cells:
        fit_infos_by_network = {}
        for branch_name, by_fold in cell.encoders.items():
            is_fused = branch_name != cell.features
            fit_infos_by_network[f"{branch_name} in {cell.features}" if is_fused else branch_name] = by_fold
        fit_infos_by_network[format_cell_name((cell.features, cell.classifier))] = cell.chosen
        for name, by_fold in fit_infos_by_network.items():
            if fit_infos := [fit_info for fold in by_fold.values() for fit_info in fold if "curves" in fit_info]:
                curves_by_network[name] = fit_infos
    return curves_by_network
