"""The jobs that measure the effect size of each feature of each featureset. No score depends on them."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from bench.evaluation.cached_tasks import Task, run_tasks
from bench.evaluation.cells import Cell
from bench.evaluation.config import Labels
from bench.evaluation.cross_validation import CrossValidation
from bench.evaluation.feature_groups.naming import ColumnNames, name_columns
from bench.evaluation.pipeline import normalize_groups
from bench.execution.jobs import Job
from bench.labels.targets import Target
from bench.scoring.analysis.effect_sizes import EFFECT_SIZE_COLUMNS, tabulate_effect_sizes
from bench.storage.cache import compute_hash
from benchcore.frames import Frames, Inputs
from featuresets.pooling import compute_mean_and_std


def compute_effect_sizes(validation: CrossValidation, cells: Sequence[Cell]) -> tuple[pd.DataFrame, list[str]]:
    """Return `EFFECT_SIZE_COLUMNS` for the featuresets of `cells`, and a note for each that failed."""
    plan, dataset = validation.plan, validation.dataset
    cells_by_features: dict[str, Cell] = {}
    for cell in sorted(cells, key=lambda cell: cell.classifier.input_type == "frames"):  # a vector has more statistics
        cells_by_features.setdefault(cell.features, cell)
    run_key = compute_hash("effect sizes", dataset.digest, dataset.target.columns, plan.config.normalizes_speakers)
    tasks = {}
    for index, (features, cell) in enumerate(cells_by_features.items()):
        key = compute_hash(run_key, dataset.target.kind, validation.hash_inputs(cell), validation.hash_names(cell))
        tasks[features] = Task(index, key, partial(_build_job, validation, cell))
    stage = run_tasks("Measuring effects", tasks, plan.runner.store.cache, plan.runner.executor)
    tables = [pd.DataFrame(stage.values[name]).assign(features=name) for name in tasks if name in stage.values]
    notes = [f"{list(tasks)[index]} has no effect sizes: {cause}" for index, cause in stage.failures.items()]
    return pd.concat(tables or [pd.DataFrame()], ignore_index=True).reindex(columns=EFFECT_SIZE_COLUMNS), notes


def _build_job(validation: CrossValidation, cell: Cell) -> Job:
    dataset, features = validation.dataset, validation.get_features(cell)
    names = list(map(name_columns, cell.branches, features, strict=True))
    blocks = [block.values for block in features]
    normalizes_speakers = validation.plan.config.normalizes_speakers
    return Job(partial(_measure_blocks, blocks, names, dataset.labels, dataset.target, normalizes_speakers))


def _measure_blocks(
    blocks: Sequence[Inputs], names: Sequence[ColumnNames], labels: Labels, target: Target, normalizes_speakers: bool
) -> dict[str, list]:
    """Return the table's columns as lists, so that a cached result does not depend on the version of pandas."""
    clip_rows, tables = np.arange(len(labels.y)), []  # augmented copies follow these
    for block, (feature_names, group_names) in zip(blocks, names, strict=True):
        x = block[clip_rows]
        if isinstance(x, Frames):
            x = np.array([compute_mean_and_std(frames)[0] for frames in x])
        if normalizes_speakers:
            x = np.where(np.isnan(x), np.nan, np.asarray(normalize_groups(x, labels.speakers)))
        columns = pd.DataFrame({"feature": feature_names, "feature_group": group_names})
        tables.append(tabulate_effect_sizes(x, columns, labels.y, labels.speakers, target))
    return {str(name): values.tolist() for name, values in pd.concat(tables).items()}
