"""Stage 3 of a run: every encoder, then every classifier, on every fold that the cache lacks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bench.evaluation.cached_tasks import StageResult, Task, run_task_groups
from bench.evaluation.cells import Cell
from bench.evaluation.conditions.loading import create_loaders, wrap_features
from bench.evaluation.dataset import Dataset
from bench.evaluation.feature_groups.naming import get_stored_names, list_feature_groups
from bench.evaluation.feature_groups.permuting import FeatureGroup
from bench.evaluation.fold_jobs import BranchInput, EncodingResult, FoldResult, encode_fold, predict_fold
from bench.evaluation.plan import ExperimentPlan
from bench.execution.cache_keys import hash_component
from bench.execution.fingerprints.tracking import track_job
from bench.execution.jobs import Job, JobMode
from bench.extraction.features import ClipSet, Features, FeatureSource
from bench.splitting.blocks import TuningBlock, plan_blocks
from bench.splitting.fold import Fold
from bench.storage.cache import compute_hash
from benchcore.component import Component
from benchcore.frames import FeatureLoader
from classifiers.base import Classifier
from featuresets.learned.encoders import Encoder

ENCODER_BYTES = 8e8  # the frames that a network keeps, and torch

type Encodings = Mapping[tuple[int, int], EncodingResult]  # by fold index and branch index


class CellResult(NamedTuple):
    cell: Cell
    failure: str  # the cause, or ""; a failed cell has no `folds`
    encodings: Encodings
    folds: Sequence[FoldResult]


class CrossValidation:
    """Builds the cache key and the job of each fit."""

    def __init__(self, plan: ExperimentPlan, dataset: Dataset, folds: Sequence[Fold]) -> None:
        self.plan, self.dataset = plan, dataset
        self.fold_keys = [dataset.hash_fold(fold) for fold in folds]
        # A clip's augmented copies are training rows wherever the clip is one, and are never test rows.
        offsets = np.arange(1 + len(plan.augmentations))[:, None] * len(dataset.table)
        self.labels = dataset.build_row_labels(len(plan.augmentations))
        add_auxiliary = partial(self.labels.add_auxiliary_rows, is_single_label=dataset.target.kind == "single-label")
        self.folds = [fold._replace(train=add_auxiliary((fold.train + offsets).ravel())) for fold in folds]
        self.class_count = len(dataset.target.classes) if plan.experiment.needs_probabilities else 0
        self._feature_groups: dict[tuple[str, str], list[FeatureGroup]] = {}

    def collect_results(self, encoded: StageResult, predicted: StageResult) -> list[CellResult]:
        """Return a result for each cell of the plan, from those of the two stages."""
        failures = {**self.dataset.failures, **encoded.failures, **predicted.failures}
        encodings, results = self._group_encodings(encoded), []
        for cell_index, cell in enumerate(self.plan.cells):
            failure = failures.get(cell_index, "")
            folds = [] if failure else [predicted.values[cell_index, index] for index in range(len(self.folds))]
            results.append(CellResult(cell, failure, encodings[cell_index], folds))
        return results

    def get_features(self, cell: Cell) -> list[Features]:
        return [self.dataset.features[source.key] for source in cell.sources]

    def hash_names(self, cell: Cell) -> str:
        """Hash what the names and the groups of the columns of `cell` depend on, besides `hash_inputs`."""
        return compute_hash(cell.features, [get_stored_names(features) for features in self.get_features(cell)])

    def hash_inputs(self, cell: Cell) -> str:
        """Hash the features and the encoders of `cell`."""
        encoders = [branch.encoder and self._hash_step(branch.encoder) for branch in cell.branches]
        return compute_hash(encoders, [features.key for features in self.get_features(cell)])

    def hash_cell(self, cell: Cell) -> str:
        """Hash everything that a fold of `cell` depends on, apart from the fold's clips and labels."""
        return compute_hash(self._hash_step(cell.classifier), self.hash_inputs(cell), self.class_count)

    def find_block(self, cell: Cell, fold_index: int) -> TuningBlock | None:
        """Return the tuning block of a fold of `cell`, or None if that fold is tuned by itself."""
        scope, threshold = self.plan.experiment.tuning_scope, cell.classifier.block_fold_threshold
        # An encoder gives each fold other features, as does the rescaling of auxiliary rows.
        has_fixed_features = not (self.dataset.auxiliary or any(branch.encoder for branch in cell.branches))
        if scope == "fold" or threshold is None or not has_fixed_features:
            return None
        block = self._blocks.get(fold_index)
        return block if block and (scope == "block" or block.family_size > threshold) else None

    def arrange_fold(self, cell: Cell, fold_index: int) -> Fold:
        """Return the fold as the classifier of `cell` is fitted on it."""
        block, fold = self.find_block(cell, fold_index), self.folds[fold_index]
        return block.arrange_fold(fold) if block else fold

    def hash_fold(self, cell: Cell, fold_index: int) -> str:
        """Hash the clips and labels of a fold of `cell`, and which of them its tuning block shares."""
        block = self.find_block(cell, fold_index)
        is_shared = block and np.isin(self.folds[fold_index].train, block.shared_rows)
        return compute_hash(self.fold_keys[fold_index], is_shared)

    def create_fit_job(
        self,
        work: Callable[[], object],
        classifier: Classifier,
        inputs: Sequence[BranchInput],
        fold: Fold,
        encoders: Sequence[Encoder] = (),
    ) -> Job:
        """Return the job of `work`, which fits `classifier` and any `encoders` on `fold`."""
        column_count = sum(branch.features[0].shape[-1] for branch in inputs)
        cost = classifier.cost * (1 + column_count / 1000) + sum(encoder.cost for encoder in encoders)
        memory_bytes = classifier.estimate_memory(len(fold.train), column_count) + ENCODER_BYTES * len(encoders)
        if fold.shared_count:  # each target's shared kernel stays in memory
            memory_bytes *= 1 + self.labels.y.shape[1]
        modes = {self._select_mode(component) for component in (classifier, *encoders)}
        return Job(track_job(classifier, work), cost, "gpu" if "gpu" in modes else "process", memory_bytes)

    def load_inputs(self, cell: Cell, encodings: Encodings, fold_index: int) -> list[BranchInput]:
        inputs = []
        for branch_index, source in enumerate(cell.sources):
            encoding = encodings.get((fold_index, branch_index))
            if encoding and encoding.vectors is not None:
                inputs.append(BranchInput(encoding.vectors))
            else:
                features = self.dataset.features[source.key].values
                inputs.append(BranchInput(features, encoding.encoder if encoding else None))
        return inputs

    def plan_encodings(self) -> dict[tuple[int, int, int], Task]:
        tasks = {}
        for cell_index, cell in self._list_remaining_cells(self.dataset.failures):
            for branch_index, (branch, source) in enumerate(zip(cell.branches, cell.sources, strict=True)):
                if not branch.encoder:
                    continue
                feature_keys = self.dataset.features[source.key].key, self._hash_conditions([source])
                step_key = compute_hash(self._hash_step(branch.encoder), *feature_keys)
                for fold_index, fold in enumerate(self.folds):
                    # The vectors are stored by row, so the rows are part of the key.
                    key = compute_hash(step_key, self.fold_keys[fold_index], fold.train, fold.test, len(self.labels.y))
                    build_job = partial(self._build_encoding_job, branch.encoder, source, fold)
                    tasks[cell_index, fold_index, branch_index] = _create_task(cell_index, key, build_job, fold)
        return tasks

    def plan_predictions(self, encoded: StageResult) -> dict[tuple[int, int], Task]:
        failures, encodings = {**self.dataset.failures, **encoded.failures}, self._group_encodings(encoded)
        tasks = {}
        for cell_index, cell in self._list_remaining_cells(failures):
            importance_key = self.plan.experiment.importance and self.hash_names(cell)
            cell_key = compute_hash(self.hash_cell(cell), self._hash_conditions(cell.sources), importance_key)
            for fold_index, fold in enumerate(self.folds):
                key = compute_hash(cell_key, self.hash_fold(cell, fold_index))
                build_job = partial(self._build_prediction_job, cell, encodings[cell_index], fold_index)
                task = _create_task(cell_index, key, build_job, fold)
                if block := self.find_block(cell, fold_index):
                    task = task._replace(batch=block.fold_indices)
                elif cell.classifier.reuses_inner_fits:
                    task = task._replace(batch="neighbours", is_divisible=True)
                tasks[cell_index, fold_index] = task
        return tasks

    @cached_property
    def _blocks(self) -> dict[int, TuningBlock]:
        return plan_blocks(self.folds, self.labels.speakers)

    def _group_encodings(self, encoded: StageResult) -> list[Encodings]:
        """Return the values of `encoded` by cell."""
        encodings: list[dict[tuple[int, int], EncodingResult]] = [{} for _ in self.plan.cells]
        for (cell_index, fold_index, branch_index), encoding in encoded.values.items():
            encodings[cell_index][fold_index, branch_index] = encoding
        return list(encodings)

    def _list_remaining_cells(self, failures: Mapping[int, str]) -> list[tuple[int, Cell]]:
        return [(index, cell) for index, cell in enumerate(self.plan.cells) if index not in failures]

    def _build_encoding_job(self, encoder: Encoder, source: FeatureSource, fold: Fold) -> Job:
        features = self.dataset.features[source.key].values
        loaders = self._create_loaders(source, fold)
        work = partial(encode_fold, encoder, self.plan.config, features, self.labels, fold, loaders)
        return Job(track_job(encoder, work), encoder.cost, self._select_mode(encoder), ENCODER_BYTES)

    def _build_prediction_job(self, cell: Cell, encodings: Encodings, fold_index: int) -> Job:
        classifier, fold = cell.classifier, self.arrange_fold(cell, fold_index)
        inputs = self.load_inputs(cell, encodings, fold_index)
        for branch_index, source in enumerate(cell.sources):
            loaders = self._create_loaders(source, fold, encodings.get((fold_index, branch_index)))
            inputs[branch_index] = inputs[branch_index]._replace(condition_loaders=loaders)
        is_supervised = cell.follows_supervised_encoder
        work = partial(
            predict_fold, classifier, self.plan.config, inputs, self.labels, fold, is_supervised, self.class_count
        )
        if self.plan.experiment.importance:
            work = partial(work, feature_groups=self._get_feature_groups(cell))
        return self.create_fit_job(work, classifier, inputs, fold)

    def _get_feature_groups(self, cell: Cell) -> list[FeatureGroup]:
        key = cell.features, cell.classifier.input_type
        if key not in self._feature_groups:
            self._feature_groups[key] = list_feature_groups(cell.features, cell.branches, self.get_features(cell))
        return self._feature_groups[key]

    def _create_loaders(
        self, source: FeatureSource, fold: Fold, encoding: EncodingResult | None = None
    ) -> list[FeatureLoader]:
        """Return a loader of the test rows of `source` for each condition, after `encoding` if that has vectors."""
        if not self.plan.conditions:
            return []
        if encoding and encoding.vectors is not None:
            return wrap_features(encoding.condition_vectors)
        if sources := self.dataset.condition_sources[source.key]:
            return create_loaders(sources, ClipSet(self.plan.runner.store, self.dataset.table.iloc[fold.test]))
        metadata = self.dataset.features[source.key].values[fold.test]  # which no condition changes
        return wrap_features([metadata] * len(self.plan.conditions))

    def _hash_conditions(self, sources: Sequence[FeatureSource]) -> str:
        condition_sources = self.dataset.condition_sources
        keys = [degraded.key for source in sources for degraded in condition_sources.get(source.key, ())]
        return compute_hash(len(self.plan.conditions), keys)

    def _select_mode(self, component: Component) -> JobMode:
        return "gpu" if self.plan.config.restrict_to(component).context.device == "cuda" else "process"

    def _hash_step(self, component: Component) -> str:
        config = self.plan.config.restrict_to(component)
        if not component.uses_seed(len(self.labels.y)):
            config = replace(config, context=replace(config.context, seed=0))
        return compute_hash(hash_component(component), asdict(config))


def fit_cells(validations: Sequence[CrossValidation]) -> list[list[CellResult]]:
    """Return a result for each cell of each of `validations`. Each stage is one pool of jobs for all of them."""
    cache, executor = validations[0].plan.runner.store.cache, validations[0].plan.runner.executor
    encoded = run_task_groups("Encoding", [validation.plan_encodings() for validation in validations], cache, executor)
    tasks = list(map(CrossValidation.plan_predictions, validations, encoded, strict=True))
    predicted = run_task_groups("Classifying", tasks, cache, executor)
    return list(map(CrossValidation.collect_results, validations, encoded, predicted, strict=True))


def _create_task(cell_index: int, key: str, build_job: Callable[[], Job], fold: Fold) -> Task:
    return Task(cell_index, key, build_job, f" (fold {fold.name})")
