"""A run from end to end, in four stages that pass values: plan, extract, fit, and record."""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bench.audit.analysis import AudioAnalysis, analyze_audio, create_audit_source
from bench.evaluation.cross_validation import CellResult, CrossValidation, fit_cells
from bench.evaluation.dataset import extract_conditions, extract_dataset
from bench.evaluation.feature_maps import compute_feature_maps
from bench.evaluation.folds import check_protocol, plan_folds
from bench.evaluation.importance.recording import add_importance
from bench.evaluation.permutations.null_scores import compute_null_scores
from bench.evaluation.plan import ExperimentPlan, plan_experiment
from bench.evaluation.provenance import add_digests
from bench.evaluation.recording import build_condition_predictions, build_predictions, build_record
from bench.evaluation.seeds import merge_seeds, split_by_seed
from bench.evaluation.variants.auxiliary import add_auxiliary_clips, refuse_shared_audio
from bench.evaluation.variants.jackknife import add_refit_scores
from bench.evaluation.variants.refitting import add_training_data_tables
from bench.evaluation.variants.tuned_parameters import locate_candidates
from bench.experiment.schema import Experiment
from bench.plugins import complete_sources, hash_sources
from bench.scoring.cell_pairs import parse_comparisons
from bench.scoring.compared_cells import find_baseline
from bench.scoring.scored_run import ScoredRun
from bench.splitting.fold import Fold
from bench.splitting.protocol import Protocol


class PlannedRun(NamedTuple):
    plan: ExperimentPlan
    sources: tuple[str, ...]  # the digests of the plugins and tables
    start_time: float


class ExtractedRun(NamedTuple):
    planned: PlannedRun
    analysis: AudioAnalysis
    folds: list[Fold]
    fold_notes: list[str]
    validation: CrossValidation
    end_time: float


def run_experiment(experiment: Experiment, plugin_classes: Iterable[type] = ()) -> ScoredRun:
    """Score every cell of `experiment`, whose names may refer to `plugin_classes`. Raises InputError."""
    repetitions = extract_seeds(plan_run(experiment, plugin_classes))
    return record_seeds(repetitions, fit_cells([repetition.validation for repetition in repetitions]))


def plan_run(experiment: Experiment, plugin_classes: Iterable[type] = ()) -> PlannedRun:
    """Check everything that needs no audio."""
    start_time = time.perf_counter()
    Protocol.from_text(experiment.protocol)  # raises InputError before the corpus is loaded
    plan = plan_experiment(experiment, plugin_classes)
    sources = hash_sources(plan.components, experiment.table)  # now, since a script may be edited while it runs
    cell_names = [(cell.features, cell.clf) for cell in plan.cells]
    find_baseline(experiment.baseline, cell_names)
    parse_comparisons(experiment.compare, cell_names)
    for seed_plan in split_by_seed(plan):
        check_protocol(seed_plan)
    return PlannedRun(plan, sources, start_time)


def extract_seeds(planned: PlannedRun) -> list[ExtractedRun]:
    """Return a repetition of the run for each of its seeds."""
    return [extract_run(planned._replace(plan=plan)) for plan in split_by_seed(planned.plan)]


def record_seeds(repetitions: Sequence[ExtractedRun], results_by_seed: Sequence[Sequence[CellResult]]) -> ScoredRun:
    """Return the run that `repetitions` make up."""
    runs = list(map(record_run, repetitions, results_by_seed, strict=True))
    add_refit_scores(runs[0], repetitions[0].validation, repetitions[0].folds)
    run = merge_seeds(runs)
    add_importance(run, [repetition.validation for repetition in repetitions], results_by_seed)
    add_training_data_tables(run, [(repetition.validation, repetition.folds) for repetition in repetitions])
    return run


def extract_run(planned: PlannedRun) -> ExtractedRun:
    """Extract the features, and split the usable clips into folds."""
    plan = planned.plan
    refuse_shared_audio(plan)
    dataset = extract_dataset(plan, [create_audit_source()])
    analysis = analyze_audio(dataset.table, plan.runner.store)
    folds, fold_notes = plan_folds(plan, dataset, analysis.shared_audio)
    dataset = add_auxiliary_clips(plan, extract_conditions(plan, dataset, folds))
    validation = CrossValidation(locate_candidates(plan, dataset), dataset, folds)
    return ExtractedRun(planned, analysis, folds, fold_notes, validation, time.perf_counter())


def record_run(extracted: ExtractedRun, cell_results: Sequence[CellResult]) -> ScoredRun:
    """Run what follows from the fitted cells, and return the predictions with their record."""
    (plan, sources, start_time), analysis, folds, fold_notes, validation, fit_start_time = extracted
    dataset = validation.dataset
    null_scores = compute_null_scores(validation, folds, cell_results)
    maps = compute_feature_maps(validation, cell_results)
    end_time = time.perf_counter()
    seconds = {"extract": round(fit_start_time - start_time, 2), "fit": round(end_time - fit_start_time, 2)}

    sources = complete_sources(sources, plan.components)
    stored_experiment, change_notes = add_digests(plan.experiment, sources, dataset, folds)
    notes = [*fold_notes, *null_scores.notes, *change_notes]
    record = build_record(plan, dataset, analysis, folds, cell_results, notes, seconds, null_scores.description)
    predictions = build_predictions(dataset, folds, cell_results)
    condition_predictions = build_condition_predictions(plan, dataset, folds, cell_results)
    clips = dataset.table.drop(columns="path")
    return ScoredRun(stored_experiment, record, clips, predictions, maps, null_scores.table, condition_predictions)
