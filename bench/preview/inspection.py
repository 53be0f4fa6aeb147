"""Counting the clips and the folds of a planned run that the cache already has."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bench.corpora.corpus import get_clips
from bench.evaluation.cached_tasks import StageResult
from bench.evaluation.cells import Cell
from bench.evaluation.conditions.loading import list_condition_sources
from bench.evaluation.folds import split_table
from bench.evaluation.plan import ExperimentPlan
from bench.evaluation.runner import PlannedRun, extract_run
from bench.evaluation.seeds import split_by_seed
from bench.execution.jobs import Job, JobExecutor
from bench.splitting.fold import Fold


class CacheMissError(Exception):
    """A stage has jobs to run."""


class CacheOnlyExecutor(JobExecutor):
    """Lets a stage pass only if all its results are cached."""

    def run_jobs(self, title: str, jobs: Sequence[Job]) -> Generator[tuple[int, Any]]:
        if jobs:
            raise CacheMissError(title)
        yield from ()


def plan_table_folds(plan: ExperimentPlan) -> list[Fold]:
    """Return the folds over all labelled clips, before decoding has shown which are usable."""
    table = plan.labelled.table
    return split_table(plan.experiment, table, plan.labelled.build_target(table).encode_table(table))[1]


def tabulate_cells(planned: PlannedRun) -> pd.DataFrame:
    """Return a row for each cell, with the counts of its clips and of its folds over all seeds."""
    planned.plan.runner.executor = CacheOnlyExecutor(1, planned.plan.runner.store.cache.root)
    seed_rows = [row for plan in split_by_seed(planned.plan) for row in _inspect_cells(planned._replace(plan=plan))]
    aggregations = {"clip_count": "min", "cached_clip_count": "min", "fold_count": "sum", "cached_fold_count": "sum"}
    return pd.DataFrame(seed_rows).groupby(["features", "classifier"], sort=False).agg(aggregations).reset_index()


def _inspect_cells(planned: PlannedRun) -> Iterator[dict[str, Any]]:
    plan, folds = planned.plan, plan_table_folds(planned.plan)
    # Cells with the same sources are extracted together, so another cell's cache miss does not hide their folds.
    groups: dict[tuple[str, ...], list[Cell]] = {}
    for cell in plan.cells:
        groups.setdefault((cell.features, *(source.key for source in cell.sources)), []).append(cell)
    for cells in groups.values():
        cached_clip_count = _count_cached_clips(plan, cells[0], folds) if cells[0].sources else 0
        cached_fold_counts = [0] * len(cells)
        if cached_clip_count == len(plan.labelled.table):
            cached_fold_counts = _count_cached_folds(planned._replace(plan=replace(plan, cells=cells)))
        for cell, cached_fold_count in zip(cells, cached_fold_counts, strict=True):
            yield {
                "features": cell.features,
                "classifier": cell.clf,
                "clip_count": len(plan.labelled.table),
                "cached_clip_count": cached_clip_count,
                "fold_count": len(folds),
                "cached_fold_count": cached_fold_count,
            }


def _count_cached_clips(plan: ExperimentPlan, cell: Cell, folds: Sequence[Fold]) -> int:
    """Count the clips that `cell` need not extract, with their augmented and degraded copies."""
    store, clips = plan.runner.store, get_clips(plan.labelled.table)
    degraded_sources = [
        degraded
        for source in cell.sources
        for degraded in list_condition_sources(source, plan.conditions.values(), plan.experiment.first_seed)
    ]
    training_specs = [spec for source in cell.sources for spec in source.specs]
    test_specs = [*training_specs, *(spec for source in degraded_sources for spec in source.specs)]
    is_tested = np.isin(np.arange(len(clips)), np.concatenate([fold.test for fold in folds]))
    return sum(
        info is not None and not store.lacks_features(info, test_specs if is_test_clip else training_specs)
        for info, is_test_clip in zip(map(store.get_cached_info, clips), is_tested, strict=True)
    )


def _count_cached_folds(planned: PlannedRun) -> list[int]:
    """Return the number of cached folds of each cell of `planned`."""
    counts = [0] * len(planned.plan.cells)
    try:
        validation = extract_run(planned).validation
    except CacheMissError:
        return counts
    for task in validation.plan_predictions(StageResult({}, {})).values():
        counts[task.cell_index] += task.key in planned.plan.runner.store.cache
    return counts
