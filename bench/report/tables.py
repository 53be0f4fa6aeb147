"""The tables of a run."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from bench.report.analysis.comparisons import build_planned_table
from bench.report.analysis.gaps import build_gap_table
from bench.report.analysis.importance import build_importance_tables
from bench.report.analysis.matrix import build_matrix_table
from bench.report.analysis.raters import build_rater_table
from bench.report.analysis.seeds import build_seed_table
from bench.report.conditions import (
    TRAINING_MARK,
    explain_agreement,
    explain_training_mark,
    pivot_conditions,
    rank_cells,
)
from bench.report.screening_text import format_permutation_legend, format_screening_legend
from bench.report.table_types import MISSING_ENTRY, Table, TableEntry
from bench.report.uncertainty import describe_chance, explain_missing_intervals, explain_missing_tests
from bench.report.variants.summary import build_variant_tables
from bench.scoring.compared_cells import CellName, ComparedCells, format_cell_name
from bench.scoring.formatting import HEADINGS, format_difference, format_interval, format_p_value, format_score
from bench.scoring.jackknife import ALPHA
from bench.scoring.scored_run import ScoredRun
from bench.scoring.screening import SCREENING_METRICS

OVERLAP_MARK = "‡"
CORRECTION_LEGEND = (
    "p is corrected for the size of the grid. The intervals are not, so one can exclude 0 although p is large."
)


def build_tables(results: ScoredRun) -> list[Table]:
    """Return the scores, then each of the other tables that applies."""
    if not results.cells:
        return []
    feature_names = list(dict.fromkeys(features for features, _ in results.cells))
    classifier_names = list(dict.fromkeys(classifier for _, classifier in results.cells))
    tables = [_build_scores_table(results)]
    if not results.rater_scores.empty:
        tables.append(build_rater_table(results))
    if results.positive_class:
        tables.append(_build_screening_table(results))
    if not results.permutations.empty:
        tables.append(_build_permutation_table(results))
    if len(results.directions):
        tables.append(_build_directions_table(results))
    if not results.matrix.empty:
        tables.append(build_matrix_table(results))
    if len(feature_names) > 1 and len(classifier_names) > 1:
        tables.append(_build_pivot_table(results, feature_names, classifier_names))
    if len(results.cells) > 1:
        tables.append(build_comparisons_table(results))
    if not results.conditions.empty:
        tables += [_build_condition_ranking(results), _build_condition_differences(results)]
    if len(results.experiment.seeds) > 1:
        tables.append(build_seed_table(results))
    tables += build_importance_tables(results)
    if not results.gaps.empty:
        tables.append(build_gap_table(results))
    return [*tables, *build_variant_tables(results)]


def build_score_entry(results: ScoredRun, cell: CellName, score: float) -> TableEntry:
    """Return the entry for the overall `score` of `cell`, marked if the cell is the best or is tied with it."""
    is_best = len(results.cells) > 1 and cell == results.best
    is_tied = (
        results.can_compare and not is_best and results.cell_comparisons["tied_with_best"][results.cells.index(cell)]
    )
    mark = OVERLAP_MARK if cell in results.training_overlaps else ""
    return TableEntry(mark + format_score(results.target.primary_metric, score), is_best, bool(is_tied))


def _build_scores_table(results: ScoredRun) -> Table:
    scores, primary_metric = results.scores, results.target.primary_metric
    key_columns = [name for name in ("features", "classifier", "target") if name in scores]
    metrics = list(results.estimates.metrics)
    has_fold_column = not results.experiment.model
    has_chance_column = results.estimates.is_biased.any()

    def build_row(row: dict[Any, Any], is_overall: bool) -> list[TableEntry]:
        entries = {name: TableEntry(row[name]) for name in key_columns}
        entries |= {metric: TableEntry(format_score(metric, row[metric])) for metric in metrics}
        if is_overall:
            cell = row["features"], row["classifier"]
            entries[primary_metric] = build_score_entry(results, cell, row[primary_metric])
        fold_summary = format_score(primary_metric, row["fold_mean"])
        if pd.notna(row["fold_std"]):
            fold_summary += f" ± {format_score(primary_metric, row['fold_std'])}"
        statistics = [format_interval(primary_metric, row["low"], row["high"])]
        if has_fold_column:
            statistics.append(fold_summary)
        if has_chance_column:
            statistics.append(format_score(primary_metric, row["chance"]))
        return [*entries.values(), *map(TableEntry, statistics)]

    rows = []
    for _, cell_scores in scores.groupby(["features", "classifier"], sort=False):
        records = cell_scores.to_dict("records")
        if len(results.target.columns) == 1:
            records = records[:1]  # the mean over one target equals that target's score
        rows += [build_row(record, is_overall=record is records[-1]) for record in records]
    headings = [name.capitalize() for name in key_columns] + [HEADINGS[metric] for metric in metrics]
    headings.append(f"{HEADINGS[primary_metric]} 95% CI")
    if has_fold_column:
        headings.append(f"{HEADINGS[primary_metric]} by fold")
    if has_chance_column:
        headings.append(f"Chance {HEADINGS[primary_metric]}")
    sentences = [_explain_marks(results), explain_missing_intervals(results), describe_chance(results)]
    sentences.append(explain_training_overlaps([results]))
    return Table("Scores", headings, rows, len(key_columns), legend=" ".join(filter(None, sentences)))


def explain_training_overlaps(runs: Sequence[ScoredRun]) -> str:
    """Return the legend of `OVERLAP_MARK`, or "" if no cell of `runs` has it."""
    overlaps = [text for run in runs for texts in run.training_overlaps.values() for text in texts]
    if not overlaps:
        return ""
    consequence = "Speaker folds cannot undo that, so the score may be too high."
    return f"{OVERLAP_MARK}: {' '.join(dict.fromkeys(overlaps))} {consequence}"


def _explain_marks(results: ScoredRun) -> str:
    if len(results.cells) < 2:
        return ""
    if not results.can_compare:
        return f"Bold: the highest score. {explain_missing_tests(results)}"
    if results.cell_comparisons["tied_with_best"].sum() == 1:
        return f"Bold: the best cell, which differs from every other (p < {ALPHA})."
    return f"Bold: the best cell. †: cannot be told from the best (p ≥ {ALPHA})."


def _list_score_rows(results: ScoredRun) -> tuple[list[str], list[dict[Any, Any]]]:
    """Return the columns that identify a row of the scores, and the rows. One target has no overall row."""
    scores, key_columns = results.scores, ["features", "classifier", "target"]
    if len(results.target.columns) == 1:
        key_columns.remove("target")
        scores = scores.drop_duplicates(key_columns, keep="last")
    return key_columns, scores.to_dict("records")


def _build_screening_table(results: ScoredRun) -> Table:
    (key_columns, records), rows = _list_score_rows(results), []
    headings = [name.capitalize() for name in key_columns]
    headings += [heading for metric in SCREENING_METRICS for heading in (HEADINGS[metric], "95% CI")]
    for row in records:
        texts = [row[name] for name in key_columns]
        for metric in SCREENING_METRICS:
            texts.append(format_score(metric, row[metric]))
            texts.append(format_interval(metric, row[f"{metric}_low"], row[f"{metric}_high"]))
        rows.append([TableEntry(text) for text in texts])
    return Table("Screening", headings, rows, len(key_columns), format_screening_legend(results))


def _build_permutation_table(results: ScoredRun) -> Table:
    (key_columns, records), rows = _list_score_rows(results), []
    metric, p_headings = results.target.primary_metric, {"permutation_p": "p"}
    if len(results.cells) > 1:
        p_headings["permutation_p_corrected"] = "Corrected p"
    for row in records:
        texts = [row[name] for name in key_columns]
        texts += [format_score(metric, row[name]) for name in (metric, "permutation_mean")]
        rows.append([TableEntry(text) for text in (*texts, *(format_p_value(row[name]) for name in p_headings))])
    headings = [name.capitalize() for name in key_columns]
    headings += [HEADINGS[metric], f"Mean permuted {HEADINGS[metric]}", *p_headings.values()]
    return Table("Permutation test", headings, rows, len(key_columns), format_permutation_legend(results))


def _build_directions_table(results: ScoredRun) -> Table:
    metric = results.target.primary_metric
    key_columns = ["features", "classifier", "test_corpus"]
    overall_rows = results.directions.groupby(key_columns, sort=False).tail(1)
    rows = []
    for row in overall_rows.to_dict("records"):
        texts = [row[name] for name in key_columns]
        texts += [format_score(metric, row[metric]), format_interval(metric, row["low"], row["high"])]
        rows.append([TableEntry(text) for text in texts])
    headings = ["Features", "Classifier", "Tested on", HEADINGS[metric], "95% CI"]
    legend = "Each row is trained on the other corpora. The scores above are the means of these directions."
    return Table("Directions", headings, rows, len(key_columns), legend)


def _build_pivot_table(results: ScoredRun, feature_names: list[str], classifier_names: list[str]) -> Table:
    scores = zip(results.cells, results.cell_comparisons["score"], strict=True)
    entries = {cell: build_score_entry(results, cell, score) for cell, score in scores}
    rows = []
    for features in feature_names:
        score_entries = [entries.get((features, classifier), MISSING_ENTRY) for classifier in classifier_names]
        rows.append([TableEntry(features), *score_entries])
    title = f"{HEADINGS[results.target.primary_metric]} by features and classifier"
    return Table(title, ["Features", *classifier_names], rows, text_column_count=1)


def build_comparisons_table(results: ComparedCells) -> Table:
    if results.planned_pairs:
        return build_planned_table(results)
    metric = results.target.primary_metric
    comparisons = results.cell_comparisons.sort_values("score", ascending=False, kind="stable")
    rows = []
    for row in comparisons.to_dict("records"):
        cell = row["features"], row["classifier"]
        if cell != results.reference:
            difference = format_difference(metric, row["difference"])
            interval = format_interval(metric, row["difference_low"], row["difference_high"])
            rows.append([TableEntry(text) for text in (*cell, difference, interval, format_p_value(row["p"]))])
    reference_role = "the baseline" if results.baseline else "the best"
    title = f"Compared with {reference_role}, {format_cell_name(results.reference)}"
    headings = ["Features", "Classifier", f"{HEADINGS[metric]} difference", "95% CI", "p"]
    return Table(title, headings, rows, text_column_count=2, legend=CORRECTION_LEGEND if results.can_compare else "")


def _build_condition_ranking(results: ScoredRun) -> Table:
    metric, in_training = results.target.primary_metric, pivot_conditions(results, "in_training").eq(True)
    rows = []
    ranking = rank_cells(results)
    for cell, scores in zip(ranking.index, ranking.to_dict("records"), strict=True):
        texts = [*cell, format_score(metric, scores["clean"])]
        for name, is_marked in in_training.loc[cell].items():
            texts.append((TRAINING_MARK if is_marked else "") + format_score(metric, scores[name]))
        texts += [format_score(metric, scores["mean"]), format_difference(metric, scores["mean"] - scores["clean"])]
        rows.append([TableEntry(text) for text in texts])
    headings = ["Features", "Classifier", "Clean", *in_training.columns, "Mean", "Mean difference"]
    legend = f"The cells are ranked by their mean over the conditions. {explain_training_mark(results)}"
    return Table(f"Test conditions: {HEADINGS[metric]}", headings, rows, 2, legend.rstrip())


def _build_condition_differences(results: ScoredRun) -> Table:
    metric, rows = results.target.primary_metric, []
    for row in results.conditions.to_dict("records"):
        texts = [row["features"], row["classifier"], row["condition"]]
        texts.append((TRAINING_MARK if row["in_training"] else "") + format_difference(metric, row["difference"]))
        texts.append(format_interval(metric, row["difference_low"], row["difference_high"]))
        rows.append([TableEntry(text) for text in (*texts, f"{row['agreement']:.1%}")])
    headings = ["Features", "Classifier", "Condition", f"{HEADINGS[metric]} difference", "95% CI", "Unchanged"]
    legend = f"{explain_agreement(results)} {explain_training_mark(results)}"
    return Table("Differences from the clean score", headings, rows, 3, legend.rstrip())
