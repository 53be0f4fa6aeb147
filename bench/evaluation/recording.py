"""Stage 4 of a run: the record and the table of predictions, from which all scores and reports are derived."""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bench.audit.analysis import AudioAnalysis
from bench.audit.findings import Finding, audit_corpus
from bench.audit.predictors import Exclusions
from bench.audit.shortcuts import score_shortcuts
from bench.corpora.readers.catalog import PUBLISHED
from bench.evaluation.cell_steps import describe_cell
from bench.evaluation.conditions.planning import build_condition_records
from bench.evaluation.cross_validation import CellResult
from bench.evaluation.dataset import Dataset
from bench.evaluation.plan import ExperimentPlan
from bench.execution.cache_keys import collect_software_versions
from bench.labels.groups import has_one_label_per_speaker
from bench.scoring.aggregation import PROBABILITY_DECIMALS, get_probability_columns
from bench.scoring.analysis.raters import score_raters
from bench.scoring.conditions import CONDITION_PREDICTION_COLUMNS
from bench.scoring.record import CellRecord, FoldRecord, RunRecord
from bench.splitting.fold import Fold
from bench.splitting.protocol import find_shared_speakers
from featuresets.fusion import FeatureBranch

PREDICTION_COLUMNS = ["id", "file", "speaker", "fold", "features", "classifier", "target", "truth", "predicted"]


def build_record(
    plan: ExperimentPlan,
    dataset: Dataset,
    analysis: AudioAnalysis,
    folds: Sequence[Fold],
    results: Sequence[CellResult],
    notes: Sequence[str],
    seconds: dict[str, float],
    permuted_units: str = "",
) -> RunRecord:
    """Return the record of a run. `notes` follow those on the corpus, its labels and its features."""
    speakers = dataset.labels.speakers
    shortcuts = score_shortcuts(dataset.table, analysis, dataset.target, Exclusions.from_folds(folds, len(speakers)))
    findings = audit_corpus(plan.corpus, dataset.table, analysis, dataset.target, shortcuts)
    has_overlap = any(find_shared_speakers(speakers[fold.train], speakers[fold.test]) for fold in folds)
    cells = [_build_cell_record(result, plan, dataset, folds) for result in results]
    notes = [*(clips.format_note() for clips in dataset.auxiliary), *_list_feature_notes(dataset, results), *notes]
    return build_run_record(plan, dataset, folds, cells, findings, notes, seconds, has_overlap, permuted_units)


def build_run_record(
    plan: ExperimentPlan,
    dataset: Dataset,
    folds: Sequence[Fold],
    cells: list[CellRecord],
    findings: Sequence[Finding],
    notes: Sequence[str],
    seconds: dict[str, float],
    has_overlap: bool,
    permuted_units: str = "",
) -> RunRecord:
    """Return the record of `cells`, however they were fitted. `has_overlap` is that of the speakers."""
    corpus, labelled = plan.corpus, plan.labelled
    featuresets = [branch.featureset for cell in plan.cells if cell.sources for branch in cell.branches]
    model_revisions: dict[str, str] = {}
    for featureset in featuresets:
        model_revisions |= featureset.get_model_revisions()
    tested_ids = dataset.table["id"].iloc[np.concatenate([fold.test for fold in folds])]
    return RunRecord(
        corpus=corpus.name,
        synthetic=corpus.synthetic,
        digest=dataset.digest,
        kind=dataset.target.kind,
        targets=dataset.target.columns,
        classes=dataset.target.classes,
        class_set=labelled.class_set,
        unlabelled=labelled.unlabelled_count,
        skipped=dataset.skipped,
        notes=[*corpus.notes, *labelled.notes, *notes, *_suggest_aggregation(plan, dataset)],
        audit=[finding.text for finding in findings if finding.affects_scores],
        speaker_dependent=has_overlap or not labelled.speakers_known,
        unit=corpus.unit,
        folds=[_build_fold_record(fold, dataset) for fold in folds],
        raters=score_raters(corpus, dataset.table, tested_ids, dataset.target, plan.experiment.min_agreement),
        permuted_units=permuted_units,
        cells=cells,
        versions=collect_software_versions(plan.components),
        models=model_revisions,
        device=plan.config.context.device,
        precision=plan.config.context.precision,
        seconds=seconds,
    )


def build_predictions(dataset: Dataset, folds: Sequence[Fold], results: Sequence[CellResult]) -> pd.DataFrame:
    """Return a row for each scored cell, tested clip and target that the clip is rated for."""
    target, tested_rows = dataset.target, np.concatenate([fold.test for fold in folds])
    fold_names = np.repeat([fold.name for fold in folds], [len(fold.test) for fold in folds])
    y_true = dataset.labels.y[tested_rows]
    rows, columns = np.nonzero(~np.isnan(y_true))
    common = dataset.table[["id", "file", "speaker"]].iloc[tested_rows[rows]]
    common = common.assign(
        fold=fold_names[rows],
        target=np.array(target.columns)[columns],
        truth=target.decode_labels(y_true[rows, columns]),
    )
    tables, probability_columns = [], []
    for cell, failure, _, fold_results in results:
        if failure:
            continue
        predicted = target.decode_labels(np.vstack([fold.y_pred for fold in fold_results])[rows, columns])
        table = common.assign(features=cell.features, classifier=cell.clf, predicted=predicted)
        if by_fold := [fold.probabilities for fold in fold_results if fold.probabilities is not None]:
            probability_columns = get_probability_columns(target.classes)
            table[probability_columns] = np.vstack(by_fold)[rows, columns].round(PROBABILITY_DECIMALS)
        tables.append(table)
    predictions = pd.concat(tables or [common[:0]], ignore_index=True)
    return predictions.reindex(columns=[*PREDICTION_COLUMNS, *probability_columns])


def build_condition_predictions(
    plan: ExperimentPlan, dataset: Dataset, folds: Sequence[Fold], results: Sequence[CellResult]
) -> pd.DataFrame:
    """Return the rows of `build_predictions` under each test condition."""
    tables = []
    for index, name in enumerate(plan.conditions):
        degraded_results = [
            result._replace(folds=[fold._replace(**fold.conditions[index]._asdict()) for fold in result.folds])
            for result in results
        ]
        table = build_predictions(dataset, folds, degraded_results)
        probability_columns = table.columns[len(PREDICTION_COLUMNS) :]
        tables.append(table.assign(condition=name)[[*CONDITION_PREDICTION_COLUMNS, *probability_columns]])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=CONDITION_PREDICTION_COLUMNS)


def _build_fold_record(fold: Fold, dataset: Dataset) -> FoldRecord:
    groups = dataset.labels.aggregation_groups
    group_counts = [] if groups is None else [len(np.unique(groups[rows])) for rows in (fold.train, fold.test)]
    return FoldRecord(fold.name, len(fold.train), len(fold.test), *group_counts)


def _suggest_aggregation(plan: ExperimentPlan, dataset: Dataset) -> list[str]:
    table, unit = dataset.table, plan.corpus.unit
    if plan.experiment.aggregate or table["speaker"].is_unique:
        return []
    if not has_one_label_per_speaker(table, dataset.target.columns):
        return []
    return [f"Every {unit} has one label, but these scores count clips. Add --aggregate speaker to count {unit}s."]


def _list_feature_notes(dataset: Dataset, results: Sequence[CellResult]) -> list[str]:
    branches = {}  # by name and source key
    for result in results:
        if not result.failure:
            for branch, source in zip(result.cell.branches, result.cell.sources, strict=True):
                branches[branch.name, source.key] = branch
    notes = [note for (_, key), branch in branches.items() for note in dataset.features[key].list_notes(branch)]
    return list(dict.fromkeys(notes))


def _build_cell_record(result: CellResult, plan: ExperimentPlan, dataset: Dataset, folds: Sequence[Fold]) -> CellRecord:
    cell = result.cell
    encoder_infos: dict[str, dict] = {}
    for (fold_index, branch_index), encoding in sorted(result.encodings.items()):
        by_fold = encoder_infos.setdefault(cell.branches[branch_index].name, {})
        by_fold.setdefault(folds[fold_index].name, []).extend(encoding.fit_info)  # fused branches may share a name
    seconds = sum(fold.seconds for fold in result.folds) + sum(step.seconds for step in result.encodings.values())
    return CellRecord(
        features=cell.features,
        classifier=cell.clf,
        failure=result.failure,
        parameters=dataclasses.asdict(cell.classifier),
        chosen={folds[index].name: fold.fit_info for index, fold in enumerate(result.folds)},
        encoders=encoder_infos,
        seconds=round(seconds, 2),
        steps=[] if result.failure else describe_cell(result, plan, dataset, folds),
        conditions=[] if result.failure else build_condition_records(plan.conditions, plan.augmentations),
        sweep=dict(cell.sweep),
        training_overlaps=[] if result.failure else list_training_overlaps(cell.branches, plan.corpus.name),
    )


def list_training_overlaps(branches: Sequence[FeatureBranch], corpus_name: str) -> list[str]:
    """Return how the pretrained models of `branches` may have seen the corpus."""
    names = corpus_name.split(" + ")
    words = re.findall(r"[a-z]+", corpus_name.lower())
    names += [name for name in PUBLISHED if name in words and name not in names]  # as in ravdess_16k
    overlaps = [branch.featureset.describe_training_overlap(names) for branch in branches]
    return list(dict.fromkeys(filter(None, overlaps)))
