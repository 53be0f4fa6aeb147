"""Fitting a run's cells again on other training data: without the auxiliary corpora, or on fewer speakers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched, product
from typing import NamedTuple

import pandas as pd

from bench.evaluation.cross_validation import CrossValidation, fit_cells
from bench.evaluation.dataset import Dataset
from bench.evaluation.plan import ExperimentPlan
from bench.evaluation.recording import build_predictions
from bench.evaluation.seeds import stack_seed_tables
from bench.evaluation.variants.auxiliary import remove_auxiliary_clips
from bench.scoring.compared_cells import format_cell_name
from bench.scoring.scored_run import ScoredRun, sort_predictions
from bench.scoring.training_data import (
    CURVE_COLUMNS,
    EFFECT_COLUMNS,
    score_auxiliary_effect,
    score_draws,
    score_full_training_set,
)
from bench.splitting.fold import Fold
from bench.splitting.protocol import SpeakerSplitter
from bench.splitting.subsampling import count_training_speakers, subsample_folds

type Repetition = tuple[CrossValidation, Sequence[Fold]]  # of one seed; the folds are without augmented copies


class Refit(NamedTuple):
    plan: ExperimentPlan
    dataset: Dataset
    folds: Sequence[Fold]


def add_training_data_tables(run: ScoredRun, repetitions: Sequence[Repetition]) -> None:
    """Set `auxiliary_effects` and `learning_curve` of `run`, which merges `repetitions`, if it requests them."""
    originals = [Refit(validation.plan, validation.dataset, folds) for validation, folds in repetitions]
    if run.cells and run.experiment.auxiliary_corpus:
        run.auxiliary_effects = _compute_auxiliary_effects(run, originals)
    if run.cells and run.experiment.learning_curve:
        run.learning_curve = _compute_learning_curve(run, originals)


def _compute_auxiliary_effects(run: ScoredRun, originals: Sequence[Refit]) -> pd.DataFrame:
    refits = [Refit(*remove_auxiliary_clips(plan, dataset), folds) for plan, dataset, folds in originals]
    rows = [
        (*run.cells[index], *score_auxiliary_effect(run.estimates, index, predictions))
        for index, (predictions,) in _refit_cells(run, refits, "score without the auxiliary corpora")
    ]
    return pd.DataFrame(rows, columns=EFFECT_COLUMNS)


def _compute_learning_curve(run: ScoredRun, originals: Sequence[Refit]) -> pd.DataFrame:
    labels, task, rows = originals[0].dataset.labels, run.experiment.task, []
    subsamples = [
        subsample_folds(folds, labels.speakers, SpeakerSplitter(plan.config.context.seed, labels.y, task))
        for plan, _, folds in originals
    ]
    speaker_counts = sorted(set.intersection(*map(set, subsamples)))
    if not speaker_counts:
        run.record.notes.append("There is no learning curve: some fold has no smaller set of speakers with two labels.")
        return pd.DataFrame(columns=CURVE_COLUMNS)
    draw_count = len(subsamples[0][speaker_counts[0]])
    refits = [
        original._replace(folds=draws_by_count[count][draw])
        for count, draw in product(speaker_counts, range(draw_count))
        for original, draws_by_count in zip(originals, subsamples, strict=True)
    ]
    full_count = count_training_speakers(originals[0].folds, labels.speakers)
    for index, predictions in _refit_cells(run, refits, "learning curve"):
        for count, draws in zip(speaker_counts, batched(predictions, draw_count, strict=True), strict=True):
            rows.append((*run.cells[index], count, *score_draws(run.estimates, index, draws), draw_count))
        rows.append((*run.cells[index], full_count, *score_full_training_set(run.estimates, index), 0))
    return pd.DataFrame(rows, columns=CURVE_COLUMNS)


def _refit_cells(run: ScoredRun, refits: Sequence[Refit], purpose: str) -> Iterator[tuple[int, list[pd.DataFrame]]]:
    """Yield the index of each of `run.cells` with its scored rows, or note that it has no `purpose` if a fit fails.

    `refits` has one for each seed in turn, and each such group gives one table of rows.
    """
    seeds = run.experiment.seeds
    results_by_refit = fit_cells([create_validation(run, refit) for refit in refits])
    for index, results in enumerate(zip(*results_by_refit, strict=True)):
        if cause := next((result.failure for result in results if result.failure), ""):
            name = format_cell_name(run.cells[index])
            run.record.notes.append(f"{name} has no {purpose}, since a refit failed: {cause}")
            continue
        tables = [
            build_predictions(refit.dataset, refit.folds, [result])
            for refit, result in zip(refits, results, strict=True)
        ]
        if len(seeds) > 1:
            tables = [stack_seed_tables(group, seeds, run.cells) for group in batched(tables, len(seeds), strict=True)]
        yield index, [sort_predictions(run.select_scored_rows(table)) for table in tables]


def create_validation(run: ScoredRun, refit: Refit) -> CrossValidation:
    """Return the validation of the scored cells of `run`, without the queries that only their own folds need."""
    cells = [cell for cell in refit.plan.cells if (cell.features, cell.clf) in run.cells]
    plan = replace(refit.plan, experiment=replace(refit.plan.experiment, importance=False), cells=cells, conditions={})
    return CrossValidation(plan, replace(refit.dataset, condition_sources={}, failures={}), refit.folds)
