"""--seed with several values: a plan for each seed, and the merging of their runs."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import pandas as pd

from bench.evaluation.cells import add_sources
from bench.evaluation.plan import ExperimentPlan
from bench.scoring.cell_pairs import CellName
from bench.scoring.record import CellRecord
from bench.scoring.scored_run import ScoredRun
from benchcore.errors import InputError


def split_by_seed(plan: ExperimentPlan) -> list[ExperimentPlan]:
    """Return a plan for each seed. They share the corpus, the cache and the workers."""
    if len(plan.experiment.seeds) == 1:
        return [plan]
    plans = []
    for seed in plan.experiment.seeds:
        config = replace(plan.config, context=replace(plan.config.context, seed=seed))
        cells = [
            add_sources(cell, config.context, plan.augmentations, plan.preprocessing) if cell.sources else cell
            for cell in plan.cells
        ]
        plans.append(replace(plan, experiment=replace(plan.experiment, seed=seed), config=config, cells=cells))
    return plans


def merge_seeds(runs: Sequence[ScoredRun]) -> ScoredRun:
    """Return one run whose predictions have those of all `runs`, with a `seed` column.

    The record's folds and selected settings, and the other tables, are those of the first seed.
    """
    if len(runs) == 1:
        return runs[0]
    first_run, seeds = runs[0], tuple(run.experiment.first_seed for run in runs)
    for seed, run in zip(seeds, runs, strict=True):
        if run.record.digest != first_run.record.digest:  # a clip is skipped if its augmented copy is unusable
            raise InputError(f"The seeds {seeds[0]} and {seed} leave different clips usable. Run them separately.")
    cells = [_merge_cell_records(records, seeds) for records in zip(*(run.record.cells for run in runs), strict=True)]
    scored_cells = [(cell.features, cell.classifier) for cell in cells if not cell.failure]
    record = msgspec.structs.replace(
        first_run.record,
        cells=cells,
        notes=list(dict.fromkeys(note for run in runs for note in run.record.notes)),
        seconds=runs[-1].record.seconds,  # the seeds share their stages, so the last one's clock covers all
    )
    return replace(
        first_run,
        experiment=replace(first_run.experiment, seed=seeds),
        record=record,
        predictions=stack_seed_tables([run.predictions for run in runs], seeds, scored_cells),
        condition_predictions=stack_seed_tables([run.condition_predictions for run in runs], seeds, scored_cells),
    )


def _merge_cell_records(records: Sequence[CellRecord], seeds: Sequence[int]) -> CellRecord:
    """A cell fails if any seed does, since a mean over the seeds that happened to succeed would be biased."""
    for seed, record in zip(seeds, records, strict=True):
        if record.failure:
            is_common = all(other.failure == record.failure for other in records)
            return record if is_common else msgspec.structs.replace(record, failure=f"{record.failure} (seed {seed})")
    return records[0]


def stack_seed_tables(tables: Sequence[pd.DataFrame], seeds: Sequence[int], cells: Sequence[CellName]) -> pd.DataFrame:
    """Return the rows of `cells` in the predictions `tables` of each of `seeds`, with a `seed` column."""
    rows = pd.concat([table.assign(seed=seed) for table, seed in zip(tables, seeds, strict=True)])
    return rows[rows.set_index(["features", "classifier"]).index.isin(cells)].reset_index(drop=True)
