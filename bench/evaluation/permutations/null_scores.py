"""The scores of every cell on permuted labels. Each fold's permutations are cached in batches."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.evaluation.cached_tasks import Task, run_tasks
from bench.evaluation.cross_validation import CellResult, CrossValidation
from bench.evaluation.permutations.refitting import PermutedFold, score_folds
from bench.execution.jobs import Job
from bench.scoring.permutation_tests import PERMUTATION_COLUMNS
from bench.splitting.fold import Fold
from bench.splitting.permutation import PermutationScheme, plan_permutations
from bench.splitting.protocol import Protocol
from bench.storage.cache import compute_hash
from benchcore.metrics import average_defined
from featuresets.learned.encoders import Encoder
from featuresets.tuning.parameters import TunedParameters

BATCH_SIZE = 100  # permutations in a job: an interruption loses at most these


class NullScores(NamedTuple):
    table: pd.DataFrame  # PERMUTATION_COLUMNS
    description: str  # the units among which the labels were permuted
    notes: list[str]


def compute_null_scores(
    validation: CrossValidation, folds: Sequence[Fold], results: Sequence[CellResult]
) -> NullScores:
    """Refit each scored cell of `results` on every permutation. `folds` are without augmented copies."""
    plan, dataset = validation.plan, validation.dataset
    count = plan.experiment.permutations
    if not count:
        return NullScores(pd.DataFrame(columns=PERMUTATION_COLUMNS), "", [])
    scheme, description = plan_permutations(dataset.table, dataset.labels.y, dataset.labels.aggregation_groups, folds)
    batches = [range(start, min(start + BATCH_SIZE, count)) for start in range(0, count, BATCH_SIZE)]
    scored_results = {index: result for index, result in enumerate(results) if not result.failure}
    scheme_key, tasks = compute_hash("permutations", plan.config.context.seed, *scheme, dataset.target.classes), {}
    for cell_index, result in scored_results.items():
        cell_key = compute_hash(scheme_key, validation.hash_cell(result.cell))
        for indices, batch in product(_group_folds(validation, result), batches):
            fold_keys = [
                compute_hash(validation.hash_fold(result.cell, index), folds[index].train, folds[index].test)
                for index in indices
            ]
            key = compute_hash(cell_key, fold_keys, batch.start, batch.stop)
            build_job = partial(_build_job, validation, result, indices, scheme, batch)
            tasks[cell_index, indices, batch] = Task(cell_index, key, build_job, f" (fold {folds[indices[0]].name})")
    stage = run_tasks("Permuting", tasks, plan.runner.store.cache, plan.runner.executor)
    rows, notes = [], []
    for cell_index, result in scored_results.items():
        cell = result.cell
        if cause := stage.failures.get(cell_index):
            notes.append(f"{cell.features} × {cell.clf} has no permutation test, since a refit failed: {cause}")
            continue
        by_group = [
            np.concatenate([stage.values[cell_index, indices, batch] for batch in batches], axis=1)
            for indices in _group_folds(validation, result)
        ]
        scores = _score_folds(validation, np.concatenate(by_group))
        for (index, column), score in np.ndenumerate(scores):
            rows.append((cell.features, cell.clf, dataset.target.columns[column], index + 1, score))
    return NullScores(pd.DataFrame(rows, columns=PERMUTATION_COLUMNS), description, notes)


def _group_folds(validation: CrossValidation, result: CellResult) -> list[tuple[int, ...]]:
    """Return the fold indices of each tuning block, and of each fold that has none."""
    blocks = [validation.find_block(result.cell, index) for index in range(len(validation.folds))]
    groups = [block.fold_indices if block else (index,) for index, block in enumerate(blocks)]
    return list(dict.fromkeys(groups))


def _score_folds(validation: CrossValidation, statistics: np.ndarray) -> np.ndarray:
    """Return the primary metric (permutations, targets) of `statistics`, which is (folds, permutations, ...)."""
    target = validation.dataset.target
    if Protocol.from_text(validation.plan.experiment.protocol).kind != "cross":
        statistics = statistics.sum(axis=0, keepdims=True)
    return average_defined(target.compute_scores(statistics)[target.primary_metric], axis=0)


def _build_job(
    validation: CrossValidation,
    result: CellResult,
    fold_indices: Sequence[int],
    scheme: PermutationScheme,
    batch: range,
) -> Job:
    folds = [_build_permuted_fold(validation, result, index, scheme) for index in fold_indices]
    first, work = folds[0], partial(score_folds, folds, batch)
    encoders = list(filter(None, first.refitted_encoders))
    job = validation.create_fit_job(work, first.classifier, first.inputs, first.fold, encoders)
    return job._replace(cost=job.cost * len(batch) * len(folds))


def _build_permuted_fold(
    validation: CrossValidation, result: CellResult, fold_index: int, scheme: PermutationScheme
) -> PermutedFold:
    cell, plan = result.cell, validation.plan
    encoders = [branch.encoder if _depends_on_labels(branch.encoder) else None for branch in cell.branches]
    reused_encodings = {key: encoding for key, encoding in result.encodings.items() if not encoders[key[1]]}
    inputs = validation.load_inputs(cell, reused_encodings, fold_index)
    return PermutedFold(
        classifier=cell.classifier,
        config=plan.config,
        inputs=inputs,
        refitted_encoders=encoders,
        follows_supervised_encoder=cell.follows_supervised_encoder,
        labels=validation.labels,
        fold=validation.arrange_fold(cell, fold_index),
        target=validation.dataset.target,
        scheme=scheme,
        calibrates=plan.experiment.needs_probabilities,
    )


def _depends_on_labels(encoder: Encoder | None) -> bool:
    """An encoder of vectors selects columns by their score on the labels, as does one of tuned parameters."""
    is_tuned = isinstance(encoder, TunedParameters)
    return encoder is not None and (encoder.supervised or encoder.input_type == "vector" or is_tuned)
