"""Fitting one cell on all of a corpus."""

from collections.abc import Iterable, Sequence
from functools import partial

import pandas as pd

from bench.audit.analysis import create_audit_source
from bench.evaluation.cells import Cell
from bench.evaluation.config import FitConfig, Labels
from bench.evaluation.dataset import Dataset, extract_dataset
from bench.evaluation.pipeline import Pipeline, fit_encoder, fit_pipeline
from bench.evaluation.plan import ExperimentPlan, plan_experiment
from bench.evaluation.variants.auxiliary import add_auxiliary_clips, refuse_shared_audio
from bench.evaluation.variants.tuned_parameters import select_candidates
from bench.execution.cache_keys import collect_software_versions
from bench.execution.fingerprints.tracking import track_job
from bench.execution.jobs import Failure, Job
from bench.experiment.schema import Experiment
from bench.models.outliers import fit_outlier_detector
from bench.models.plugin_objects import list_plugin_packages
from bench.models.trained_model import BranchCard, ModelCard, TrainedModel
from bench.models.training_audio import TrainingAudio
from bench.plugins import create_plugin_cards, get_plugin_origins
from bench.storage.leases import hold_cache_leases
from benchcore.errors import InputError
from benchcore.frames import Inputs
from featuresets.metadata import NOT_FROM_AUDIO, Metadata


@hold_cache_leases()
def train_model(experiment: Experiment, plugin_classes: Iterable[type] = ()) -> TrainedModel:
    """Fit the one cell of `experiment`, whose names may refer to `plugin_classes`, on all its clips."""
    if len(experiment.features) > 1 or len(experiment.clf) > 1:
        raise InputError("A model has one featureset and one classifier. Name one of each, or fuse them with +.")
    plan = plan_experiment(experiment, plugin_classes)
    if experiment.sweep:
        raise InputError("--sweep gives a row for each value, and a model has one. Remove it from the experiment file.")
    if experiment.table:
        raise InputError("A model cannot compute the features of a --table for new audio. Write them as a --plugin.")
    if any(isinstance(component, Metadata) for component in plan.components):
        raise InputError(NOT_FROM_AUDIO)
    refuse_shared_audio(plan)
    dataset = extract_dataset(plan, [create_audit_source()])
    if not dataset.failures:
        plan, dataset = select_candidates(plan, dataset)
        dataset = add_auxiliary_clips(plan, dataset)
    if dataset.failures:
        raise InputError(dataset.failures[0])
    (cell,) = plan.cells
    features = [dataset.features[source.key].values for source in cell.sources]
    labels = dataset.build_row_labels(len(plan.augmentations))
    fit_function = track_job(cell.classifier, partial(_fit_cell, cell, plan.config, features, labels))
    ((_, pipeline),) = plan.runner.executor.run_jobs("Training", [Job(fit_function, mode="thread")])
    if isinstance(pipeline, Failure):
        raise InputError(f"Training failed. {pipeline.cause}")
    plugin_packages = list_plugin_packages(type(member) for member in cell.member_classifiers)
    featuresets = [branch.featureset for branch in cell.branches]
    main_labels = dataset.labels.append_copies(len(plan.augmentations))
    training_clips = pd.concat([dataset.table, *(clips.table for clips in dataset.auxiliary)]).fillna("")
    return TrainedModel(
        _build_card(plan, dataset, pipeline, bool(plugin_packages)),
        pipeline,
        featuresets,
        plugin_packages,
        outlier_detector=fit_outlier_detector(features, main_labels, len(dataset.table), plan.config.context),
        training_audio=TrainingAudio.from_clips(training_clips, plan.runner.store),
    )


def _fit_cell(cell: Cell, config: FitConfig, features: Sequence[Inputs], labels: Labels) -> Pipeline:
    encoders = [
        fit_encoder(branch.encoder, config, block, labels) if branch.encoder else None
        for branch, block in zip(cell.branches, features, strict=True)
    ]
    is_supervised = cell.follows_supervised_encoder
    return fit_pipeline(
        cell.classifier, config, encoders, features, labels, follows_supervised_encoder=is_supervised, calibrate=True
    )


def _build_card(plan: ExperimentPlan, dataset: Dataset, pipeline: Pipeline, has_classifier_plugin: bool) -> ModelCard:
    storage_libraries = ["skops"] if has_classifier_plugin else []
    experiment, (cell,) = plan.experiment, plan.cells
    return ModelCard(
        features=cell.features,
        classifier=cell.clf,
        parts=[
            BranchCard(branch.name, branch.featureset.get_pinned_settings(), branch.featureset.get_model_revisions())
            for branch in cell.branches
        ],
        classifier_settings=cell.classifier.get_settings(),
        input_type=cell.classifier.input_type,
        plugins=get_plugin_origins(plan.components),
        plugin_digests=create_plugin_cards(plan.components),
        kind=dataset.target.kind,
        targets=dataset.target.columns,
        classes=dataset.target.classes,
        calibrated=None not in pipeline.inverse_temperatures,
        normalize=experiment.normalize,
        preprocess=plan.preprocessing,
        augment=experiment.augment,
        aggregate=experiment.aggregate,
        seed=experiment.first_seed,
        precision=plan.config.context.precision,
        corpus=plan.corpus.name,
        synthetic=plan.corpus.synthetic,
        digest=dataset.digest,
        clips=len(dataset.table),
        speakers=dataset.table["speaker"].nunique(),
        auxiliary_corpora=tuple(clips.format_note() for clips in dataset.auxiliary),
        auxiliary_weight=pipeline.classifier.fit_info_[0]["auxiliary_weight"] if dataset.auxiliary else 0.0,
        skipped=dataset.skipped,
        versions=collect_software_versions(plan.components, *storage_libraries),
    )
