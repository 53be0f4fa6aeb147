"""An evaluation from end to end: plan, extract, predict and record."""

import time
from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd

from bench.audit.analysis import analyze_audio, create_audit_source
from bench.audit.findings import audit_corpus
from bench.evaluation.cell_steps import describe_preprocessing
from bench.evaluation.conditions.planning import build_condition_records
from bench.evaluation.cross_validation import CellResult
from bench.evaluation.dataset import Dataset, extract_conditions, extract_dataset
from bench.evaluation.fold_jobs import FoldResult, Predictions
from bench.evaluation.plan import ExperimentPlan
from bench.evaluation.provenance import add_digests
from bench.evaluation.recording import (
    build_condition_predictions,
    build_predictions,
    build_run_record,
    list_training_overlaps,
)
from bench.experiment.schema import Experiment
from bench.extraction.features import ClipSet
from bench.models.compatibility import explain_version_mismatch
from bench.models.evaluation.matching import MatchedClips
from bench.models.evaluation.overlap import find_speaker_overlap, refuse_training_audio, refuse_training_corpus
from bench.models.evaluation.plan import plan_evaluation
from bench.models.prediction import get_normalization_groups
from bench.models.trained_model import TrainedModel
from bench.scoring.formatting import format_count
from bench.scoring.record import CellRecord
from bench.scoring.scored_run import ScoredRun
from bench.splitting.fold import Fold
from bench.storage.leases import hold_cache_leases
from benchcore.errors import InputError
from benchcore.frames import Inputs
from classifiers.steps import SPEAKER_NORMALIZATION, Step, Usage, collect_steps, split_spec
from featuresets.base import Featureset

FOLD_NAME = "all"


@hold_cache_leases()
def run_evaluation(model: TrainedModel, experiment: Experiment) -> ScoredRun:
    """Score `model` on the corpus of `experiment`, which `adopt_model_options` returned. Raises InputError."""
    start_time = time.perf_counter()
    plan = plan_evaluation(model, experiment)
    store, (cell,) = plan.runner.store, plan.cells
    refuse_training_audio(model, plan.runner.extract_usable(plan.labelled.table, [create_audit_source()]).clips, store)
    dataset = extract_dataset(plan)
    refuse_training_corpus(model, dataset.digest)
    folds = [Fold(FOLD_NAME, np.arange(0), np.arange(len(dataset.table)))]
    dataset = extract_conditions(plan, dataset, folds)
    if dataset.failures:
        raise InputError(dataset.failures[0])

    features = [dataset.features[source.key].values for source in cell.sources]
    results = [CellResult(cell, "", {}, [_predict_all_conditions(model, plan, dataset, features)])]

    overlap = find_speaker_overlap(model, dataset.table["speaker"], experiment.shared_ids)
    stored_experiment, change_notes = add_digests(experiment, (), dataset, folds)
    notes = [f"The model was {_describe_training(model)}. {overlap.description}", *change_notes]
    if model.outlier_detector:
        flags = model.outlier_detector.flag_outliers(features)
        notes.append(f"Out of distribution for the model: {flags.sum():,} of the clips ({flags.mean():.0%}).")
    findings = audit_corpus(plan.corpus, dataset.table, analyze_audio(dataset.table, store), None, shortcuts=())
    seconds = {"extract": round(time.perf_counter() - start_time, 2), "fit": 0.0}
    cell_records = [_build_cell_record(model, plan, dataset)]
    record = build_run_record(plan, dataset, folds, cell_records, findings, notes, seconds, overlap.is_possible)
    return ScoredRun(
        stored_experiment,
        record,
        dataset.table.drop(columns="path"),
        build_predictions(dataset, folds, results),
        maps=pd.DataFrame(columns=["id", "features", "x", "y"]),
        condition_predictions=build_condition_predictions(plan, dataset, folds, results),
    )


def _predict_all_conditions(
    model: TrainedModel, plan: ExperimentPlan, dataset: Dataset, features: Sequence[Inputs]
) -> FoldResult:
    """Return the predictions for the clean `features`, and under each test condition."""
    groups = get_normalization_groups(model, dataset.table["speaker"].to_numpy(), one_speaker=False)
    targets = cast(MatchedClips, plan.labelled).target_indices

    def predict_rows(blocks: Sequence[Inputs]) -> Predictions:
        with explain_version_mismatch(model.card, model.plugin_packages):
            x = model.pipeline.transform(blocks, groups)
            y_pred, probabilities = model.pipeline.predict_transformed(x, len(model.card.classes))
        return Predictions(y_pred[:, targets], None if probabilities is None else probabilities[:, targets])

    clips = ClipSet(plan.runner.store, dataset.table)
    sources_by_branch = [dataset.condition_sources.get(source.key, ()) for source in plan.cells[0].sources]
    conditions = [
        predict_rows([source.open_features(clips).values for source in sources])
        for sources in zip(*sources_by_branch, strict=True)
    ]
    y_pred, probabilities = predict_rows(features)
    return FoldResult(y_pred, [], 0.0, probabilities, conditions=conditions)


def _build_cell_record(model: TrainedModel, plan: ExperimentPlan, dataset: Dataset) -> CellRecord:
    card, (cell,) = model.card, plan.cells
    steps = [*describe_preprocessing(card.preprocess), Step("training", f"the model was {_describe_training(model)}")]
    for name, featureset, source in zip(split_spec(card.features), model.featuresets, cell.sources, strict=True):
        output_type = dataset.features[source.key].output_type
        usage = Usage(name, plan.experiment.task, source.specs[0].feature_type, output_type)
        steps += collect_steps(featureset, Featureset, usage)
    if card.normalize == "speaker":
        steps.append(SPEAKER_NORMALIZATION)
    return CellRecord(
        features=card.features,
        classifier=card.classifier,
        failure="",
        parameters=dict(card.classifier_settings),
        chosen={},
        encoders={},
        seconds=0.0,
        steps=steps,
        conditions=build_condition_records(plan.conditions, plan.augmentations),
        training_overlaps=list_training_overlaps(cell.branches, plan.corpus.name),
    )


def _describe_training(model: TrainedModel) -> str:
    card = model.card
    augmentation = f", with --augment {','.join(card.augment)}" if card.augment else ""
    augmentation += f", and on auxiliary corpora at weight {card.auxiliary_weight:g}" if card.auxiliary_weight else ""
    size = f"{format_count(card.clips, 'clip')} by {format_count(card.speakers, 'speaker')}"
    return f"trained on {size} of {card.corpus}{' (synthetic speech)' if card.synthetic else ''}{augmentation}"
