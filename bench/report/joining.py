"""Joining the runs on one corpus into one run, so that their cells can be compared by paired tests."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import pandas as pd

from bench.corpora.combining import number_duplicates
from bench.experiment.schema import format_flag
from bench.report.analysis.joining import join_analyses
from bench.report.stored_steps import get_cell_steps
from bench.scoring.cell_pairs import CellName, format_comparison_option
from bench.scoring.record import CellRecord, ConditionRecord, RunRecord
from bench.scoring.scored_run import ScoredRun
from benchcore.component import format_value
from benchcore.errors import InputError

# Options that change a cell's predictions, but not which clips are tested in which fold.
VARIABLE_OPTIONS = (
    "normalize",
    "preprocess",
    "augment",
    "seed",
    "precision",
    "tuning",
    "auxiliary_corpus",
    "auxiliary_weight",
)
SCORING_OPTIONS = ("aggregate", "positive_class")  # they define the scores of all cells
type NamedRun = tuple[str, ScoredRun]  # the directory that it was read from, and the run


def join_by_corpus(runs: Sequence[NamedRun]) -> list[ScoredRun]:
    """Return one joined run for each corpus in `runs`. Raises InputError if a corpus's runs cannot be paired."""
    varied_options = [name for name in VARIABLE_OPTIONS if len({getattr(run.experiment, name) for _, run in runs}) > 1]
    joined_runs = [_join_runs(group, varied_options) for group in _group_by_corpus(runs)]
    for run, name in zip(joined_runs, number_duplicates([run.record.corpus for run in joined_runs]), strict=True):
        run.record.corpus = name
    return joined_runs


def _group_by_corpus(runs: Sequence[NamedRun]) -> list[list[NamedRun]]:
    """Group by shared audio, since a copy of a corpus may have another name, and two corpora the same name."""
    groups: list[list[NamedRun]] = []
    for directory, run in runs:
        audio_digests = set(run.clips["audio_digest"])
        for group in groups:
            _, first_run = group[0]
            if not audio_digests.isdisjoint(first_run.clips["audio_digest"]):
                group.append((directory, run))
                break
        else:
            groups.append([(directory, run)])
    return groups


def _join_runs(runs: Sequence[NamedRun], varied_options: Sequence[str]) -> ScoredRun:
    _check_paired(runs)
    _, first_run = runs[0]
    cell_records: dict[CellName, CellRecord] = {}
    y_pred_by_cell: dict[CellName, list] = {}
    prediction_tables, map_tables, permutation_tables, baseline = [], [], [], ""
    condition_tables: list[pd.DataFrame] = []
    condition_records: dict[CellName, dict[str, ConditionRecord]] = {}  # a cell may be in several runs
    comparisons: list[str] = []
    names_by_run: list[dict[CellName, CellName]] = []
    for directory, run in runs:
        joined_names: dict[CellName, CellName] = {}
        suffix = _format_option_suffix(run, varied_options)
        # Equal data digests imply the same order of clips.
        joined_ids = dict(zip(run.clips["id"], first_run.clips["id"], strict=True))
        for cell in run.record.cells:
            rows = _select_cell_rows(run.predictions, cell)
            y_pred = rows["predicted"].tolist()
            features = cell.features + suffix
            if y_pred_by_cell.get((features, cell.classifier), y_pred) != y_pred:
                features += f" ({directory})"  # the same cell name for other code, or for another plugin
            joined_names[cell.features, cell.classifier] = features, cell.classifier
            if not baseline and run.baseline == (cell.features, cell.classifier):
                baseline = f"{features} x {cell.classifier}"
            permutation_tables.append(_select_cell_rows(run.permutations, cell).assign(features=features))
            known_conditions = condition_records.setdefault((features, cell.classifier), {})
            degraded = _select_cell_rows(run.condition_predictions, cell)
            degraded = degraded[~degraded["condition"].isin(known_conditions)]
            if not degraded.empty:
                condition_tables.append(degraded.assign(features=features, id=degraded["id"].map(joined_ids)))
            for condition in cell.conditions:
                known_conditions.setdefault(condition.name, condition)
            if known_cell := cell_records.get((features, cell.classifier)):
                known_cell.sweep = known_cell.sweep or cell.sweep
                continue
            y_pred_by_cell[features, cell.classifier] = y_pred
            steps = get_cell_steps(run, cell)
            cell_records[features, cell.classifier] = msgspec.structs.replace(cell, features=features, steps=steps)
            prediction_tables.append(rows.assign(features=features, id=rows["id"].map(joined_ids)))
            points = run.maps[run.maps["features"] == cell.features]
            map_tables.append(points.assign(features=features, id=points["id"].map(joined_ids)))
        names_by_run.append(joined_names)
        joined_pairs = [(joined_names[cell], joined_names[reference]) for cell, reference in run.planned_pairs]
        comparisons += map(format_comparison_option, joined_pairs)
    for cell in cell_records.values():
        cell.conditions = list(condition_records[cell.features, cell.classifier].values())
    sources = tuple(dict.fromkeys(entry for _, run in runs for entry in run.experiment.sources))
    permutation_count = max(run.experiment.permutations for _, run in runs)
    permutations = pd.concat(permutation_tables).drop_duplicates(["features", "classifier", "target", "permutation"])
    experiment = replace(first_run.experiment, sources=sources, permutations=permutation_count)
    joined_run = ScoredRun(
        replace(experiment, baseline="" if comparisons else baseline, compare=tuple(comparisons)),
        _merge_records([run.record for _, run in runs], list(cell_records.values()), varied_options),
        first_run.clips,
        pd.concat(prediction_tables, ignore_index=True),
        pd.concat(map_tables).drop_duplicates(["features", "id"]),
        permutations.astype({"permutation": int, "score": float}).reset_index(drop=True),
        pd.concat(condition_tables or [first_run.condition_predictions], ignore_index=True),
    )
    join_analyses(joined_run, [run for _, run in runs], names_by_run)
    return joined_run


def _format_option_suffix(run: ScoredRun, option_names: Sequence[str]) -> str:
    """Return a suffix such as " (normalize=train seed=1)", or "" if no option has a value."""
    corpus_names = tuple(map(_abbreviate_source, run.experiment.auxiliary_corpus))
    experiment = replace(run.experiment, auxiliary_corpus=corpus_names)
    settings = [f"{name}={text}" for name in option_names if (text := format_value(getattr(experiment, name)))]
    return f" ({' '.join(settings)})" if settings else ""


def _abbreviate_source(source: str) -> str:
    path = Path(source)
    return path.parent.name if path.stem == "manifest" else path.name


def _select_cell_rows(rows: pd.DataFrame, cell: CellRecord) -> pd.DataFrame:
    return rows[(rows["features"] == cell.features) & (rows["classifier"] == cell.classifier)]


def _merge_records(records: Sequence[RunRecord], cells: list[CellRecord], varied_options: Sequence[str]) -> RunRecord:
    return msgspec.structs.replace(
        records[0],
        cells=cells,
        notes=list(dict.fromkeys(note for record in records for note in record.notes)),
        speaker_dependent=any(record.speaker_dependent for record in records),
        permuted_units=max(record.permuted_units for record in records),
        versions={name: version for record in reversed(records) for name, version in record.versions.items()},
        models={name: revision for record in records for name, revision in record.models.items()},
        precision=" or ".join(sorted({record.precision for record in records})),
        device=" or ".join(sorted({record.device for record in records})),
        varied=list(varied_options),
    )


def _check_paired(runs: Sequence[NamedRun]) -> None:
    first_directory, first_run = runs[0]
    for directory, run in runs:
        if not run.cells:
            raise InputError(f"{directory} has no scored cell. Omit it.")
        if run.record.digest != first_run.record.digest or run.record.kind != first_run.record.kind:
            raise InputError(
                f"{first_directory} and {directory} differ in their clips or labels, and cannot be paired. "
                "Report them separately."
            )
        if _has_refits(run) != _has_refits(first_run) and run.protocol_kind == first_run.protocol_kind:
            raise InputError(
                f"{first_directory if _has_refits(run) else directory} lacks the refits that measure the variance "
                "from the training speakers, so it cannot join a run that has them. Repeat it from its experiment.toml."
            )
        for name in SCORING_OPTIONS:
            if getattr(run.experiment, name) != getattr(first_run.experiment, name):
                flag = format_flag(name)
                raise InputError(f"{first_directory} and {directory} differ in {flag}. Run both with the same {flag}.")
        seed_sets = {run.experiment.seeds, first_run.experiment.seeds}
        if len(seed_sets) > 1 and max(map(len, seed_sets)) > 1:
            raise InputError(
                f"{first_directory} and {directory} differ in --seed, and a mean over seeds needs the same ones in "
                "every cell. Run both with the same --seed."
            )
        if _compute_fold_signature(run) != _compute_fold_signature(first_run):
            raise InputError(
                f"{first_directory} and {directory} differ in their folds. "
                "Run both with the same --protocol and --seed."
            )


def _has_refits(run: ScoredRun) -> bool:
    return any(cell.refit_scores for cell in run.record.cells)


def _compute_fold_signature(run: ScoredRun) -> tuple[object, ...]:
    """Return the test clips and the training set sizes of the folds, independent of fold names and clip ids."""
    rows = run.predictions.drop_duplicates("id")
    audio_digests = rows["id"].map(run.clips.set_index("id")["audio_digest"])
    test_sets = audio_digests.groupby(rows["fold"]).agg(tuple)
    return sorted(test_sets), sorted(fold.train for fold in run.record.folds)
