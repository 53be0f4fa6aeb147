"""A jackknife over the training speakers of `--protocol cross` and `matrix`.

On another corpus, a small change of the model moves every test speaker the same way. The spread between test speakers
cannot show that, so each fold is fitted again without each group of its training speakers.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bench.evaluation.cross_validation import CrossValidation, fit_cells
from bench.evaluation.recording import build_predictions
from bench.evaluation.variants.refitting import Refit, create_validation
from bench.experiment.conflicts import MULTI_CORPUS_PROTOCOLS
from bench.scoring.compared_cells import format_cell_name
from bench.scoring.scored_run import ScoredRun
from bench.splitting.fold import Fold
from bench.splitting.matrix import TRANSFER_FOLD_PREFIX
from benchcore.metrics import append_mean

GROUP_COUNT = 10


def add_refit_scores(run: ScoredRun, validation: CrossValidation, folds: Sequence[Fold]) -> None:
    """Fill in `refit_scores` for each scored cell of `run`, if its protocol tests other corpora than it trains on."""
    if run.protocol_kind not in MULTI_CORPUS_PROTOCOLS or not run.cells:
        return
    if run.protocol_kind == "matrix":
        folds = [fold for fold in folds if fold.name.startswith(TRANSFER_FOLD_PREFIX)]
    plan, dataset = validation.plan, validation.dataset
    groups = dataset.labels.speakers % GROUP_COUNT  # speakers are sorted by corpus, so each group has some of each
    folds_by_group = [
        [fold._replace(train=fold.train[groups[fold.train] != group]) for fold in folds] for group in np.unique(groups)
    ]
    results_by_group = fit_cells([create_validation(run, Refit(plan, dataset, group)) for group in folds_by_group])
    for cell, results in zip(run.cells, zip(*results_by_group, strict=True), strict=True):
        if cause := next((result.failure for result in results if result.failure), ""):
            name = format_cell_name(cell)
            run.record.notes.append(f"{name} has no interval, since it failed without some training speakers: {cause}")
    scores_by_group = [_score_entries(run, build_predictions(dataset, folds, results)) for results in results_by_group]
    records = {(cell.features, cell.classifier): cell for cell in run.record.cells}
    undefined_scores: list[float | None] = [None] * (len(run.target.columns) + 1)  # of a refit that failed
    for key in _score_entries(run, run.predictions):
        features, classifier, entry_name = key
        refit_scores = [scores.get(key, undefined_scores) for scores in scores_by_group]
        records[features, classifier].refit_scores[entry_name] = refit_scores


def _score_entries(run: ScoredRun, predictions: pd.DataFrame) -> dict[Any, list[float | None]]:
    """Return the primary metric of each target and their mean, by features, classifier and direction."""
    if predictions.empty:
        return {}
    target, scores = run.target, {}
    for key, rows in run.select_headline_rows(predictions).groupby(["features", "classifier", "fold"]):
        statistics = target.accumulate_statistics(rows, np.zeros(len(rows), int), 1)
        scores[key] = append_mean(target.compute_scores(statistics)[target.primary_metric])[0].tolist()
    return scores
