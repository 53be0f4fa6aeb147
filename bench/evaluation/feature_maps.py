"""Each featureset's first two principal components, for the report. No score depends on them."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from bench.evaluation.cached_tasks import Task, run_tasks
from bench.evaluation.cross_validation import CellResult, CrossValidation
from bench.evaluation.fold_jobs import BranchInput
from bench.evaluation.pipeline import Pipeline
from bench.execution.jobs import Job
from bench.storage.cache import compute_hash

MAX_CLIP_COUNT = 1500  # more points would overlap in the plot


def compute_feature_maps(validation: CrossValidation, results: Sequence[CellResult]) -> pd.DataFrame:
    """Return `id`, `features`, `x` and `y` for each scored featureset, as the first fold encoded it."""
    plan, table, fold = validation.plan, validation.dataset.table, validation.folds[0]
    rows = np.union1d(fold.train[fold.train < len(table)], fold.test)
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), MAX_CLIP_COUNT)).astype(int)]
    rows_key = compute_hash(validation.fold_keys[0], rows, fold.test, plan.config.normalizes_speakers)
    tasks = {}
    for index, result in enumerate(results):
        if not result.failure:
            key = compute_hash("feature map", validation.hash_inputs(result.cell), rows_key)
            tasks[result.cell.features] = Task(index, key, partial(_build_job, validation, result, rows))
    maps = run_tasks("Mapping", tasks, plan.runner.store.cache, plan.runner.executor).values
    tables = [
        table[["id"]].iloc[rows].assign(features=features, x=points[:, 0], y=points[:, 1])
        for features, points in sorted(maps.items())
    ]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["id", "features", "x", "y"])


def _build_job(validation: CrossValidation, result: CellResult, rows: np.ndarray) -> Job:
    inputs = validation.load_inputs(result.cell, result.encodings, fold_index=0)
    groups = validation.labels.normalization_groups
    return Job(partial(_project_rows, inputs, groups, rows, validation.plan.config.normalizes_speakers))


def _project_rows(
    inputs: Sequence[BranchInput], groups: np.ndarray, rows: np.ndarray, normalizes_speakers: bool
) -> np.ndarray:
    from sklearn.utils.extmath import randomized_svd

    from classifiers.fitting.scaling import Scaler

    pipeline = Pipeline([branch.encoder for branch in inputs], None, normalizes_speakers)
    x = pipeline.transform([branch.features[rows] for branch in inputs], groups[rows])
    if not isinstance(x, np.ndarray):
        x = np.array([np.hstack([frames.mean(axis=0), frames.std(axis=0)]) for frames in x])
    padded = np.pad(Scaler().fit_transform(x), [(0, 0), (0, 1)])  # one feature has no second component
    left_vectors, singular_values, _ = randomized_svd(padded, 2, n_iter=3, random_state=0)
    return (left_vectors * singular_values).astype(float).round(3)
