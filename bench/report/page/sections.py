"""The sections of report.html."""

from collections.abc import Iterator

import pandas as pd

from bench.labels.targets import Regression, SingleLabel
from bench.report.analysis.matrix import pivot_matrix
from bench.report.breakdowns import collect_training_curves, compute_breakdowns, compute_total_statistics
from bench.report.conditions import TRAINING_MARK, explain_training_mark, find_curves, pivot_conditions, rank_cells
from bench.report.page.analysis_sections import (
    build_error_section,
    build_importance_section,
    plot_comparisons_and_seeds,
    plot_gaps,
)
from bench.report.page.items import FigureItem, HeatmapItem, Section
from bench.report.page.variant_sections import build_variant_sections
from bench.report.plots.conditions import plot_curve
from bench.report.plots.diagnostics import plot_agreement, plot_feature_map, plot_frame_counts, plot_training_curves
from bench.report.plots.estimates import plot_intervals
from bench.report.plots.heatmaps import plot_grouped_scores, plot_heatmap
from bench.report.plots.screening import plot_calibration, plot_null_distribution, plot_roc_curves
from bench.report.tables import build_tables
from bench.scoring.compared_cells import format_cell_name
from bench.scoring.formatting import HEADINGS
from bench.scoring.scored_run import ScoredRun
from benchcore.metrics import divide_safely

MAX_PLOTTED_CELLS = 10
MAX_PLOTTED_GROUPS = 30  # columns of a heatmap figure
EXPANDED_CONFUSION_MATRIX_COUNT = 4


def build_sections(results: ScoredRun) -> Iterator[Section]:
    """Yield the sections in page order. A section that does not apply to `results` may have no items."""
    yield _build_scores_section(results)
    if not results.matrix.empty:
        yield _build_matrix_section(results)
    if results.positive_class:
        yield _build_screening_section(results)
    yield _build_permutation_section(results)
    yield from build_variant_sections(results)
    if not results.conditions.empty:
        yield _build_condition_section(results)
    if isinstance(results.target, SingleLabel):
        yield _build_confusion_section(results)
    elif isinstance(results.target, Regression):
        yield _build_agreement_section(results)
    yield build_importance_section(results)
    yield _build_breakdown_section(results)
    yield build_error_section(results)
    yield _build_training_section(results)
    yield _build_feature_map_section(results)
    histogram = plot_frame_counts(results.clips["audio_seconds"])
    yield Section("Clip lengths", "", [FigureItem("frame-counts", "", histogram)])


def _build_scores_section(results: ScoredRun) -> Section:
    caption = ""
    if results.scores["low"].isna().any():
        caption = "A score without a line has no interval, since the data cannot support one."
    intervals = FigureItem("intervals", caption, plot_intervals(results, results.chance_level))
    return Section("Scores", "", [intervals, *plot_comparisons_and_seeds(results), *build_tables(results)])


def _select_top_cells(results: ScoredRun) -> list[int]:
    """Return the indices of the best cells, as many as one figure can show."""
    return sorted(results.cell_comparisons["score"].nlargest(MAX_PLOTTED_CELLS).index)


def _build_matrix_section(results: ScoredRun) -> Section:
    items = []
    for index in results.cell_comparisons["score"].nlargest(MAX_PLOTTED_CELLS).index:
        cell, metric = results.cells[index], results.target.primary_metric
        figure = plot_heatmap(pivot_matrix(results, cell), metric, "Tested on", "Trained on")
        items.append(FigureItem(f"matrix-{format_cell_name(cell)}", format_cell_name(cell), figure))
    return Section("Transfer matrix", "The diagonal holds out speakers. The best cell comes first.", items)


def _build_screening_section(results: ScoredRun) -> Section:
    positive_class, cell_indices, items = results.positive_class, _select_top_cells(results), []
    for name in results.target.columns:
        outcomes = {}
        for index in cell_indices:
            rows = results.estimates.predictions[index].query("target == @name")
            is_positive = (rows["truth"] == positive_class).to_numpy()
            outcomes[format_cell_name(results.cells[index])] = is_positive, rows[f"p_{positive_class}"].to_numpy()
        if is_positive.all() or not is_positive.any():
            continue
        scores = results.scores.query("target == @name") if "target" in results.scores else results.scores
        weights = 1 / rows["truth"].map(rows["truth"].value_counts()).to_numpy(float)
        roc_figure = plot_roc_curves(outcomes, scores.iloc[cell_indices])
        calibration_figure = plot_calibration(outcomes, weights, positive_class)
        items.append(FigureItem(f"roc-{name}", f"ROC: {name}", roc_figure))
        items.append(FigureItem(f"calibration-{name}", f"Calibration: {name}", calibration_figure))
    description = (
        "A marker on a ROC curve is the sensitivity and specificity of the table. Calibration is drawn as if the "
        "classes were equally frequent, which the probabilities assume."
    )
    return Section("ROC and calibration", description, items)


def _build_permutation_section(results: ScoredRun) -> Section:
    items, metric = [], results.target.primary_metric
    rows_by_cell = dict(list(results.permutations.groupby(["features", "classifier"])))
    for index in _select_top_cells(results):
        if (rows := rows_by_cell.get(results.cells[index])) is not None:
            null_scores, name = rows.groupby("permutation")["score"].mean(), format_cell_name(results.cells[index])
            figure = plot_null_distribution(null_scores, results.cell_comparisons["score"][index], metric)
            items.append(FigureItem(f"permutations-{name}", name, figure))
    return Section("Permutations", "", items)


def _build_condition_section(results: ScoredRun) -> Section:
    metric, ranking = results.target.primary_metric, rank_cells(results)
    is_trained = pivot_conditions(results, "in_training").eq(True).all()
    marked_names = {name: f"{name} {TRAINING_MARK}" for name in is_trained.index[is_trained]}
    scores = ranking.rename(columns=marked_names).set_axis([format_cell_name(cell) for cell in ranking.index])
    items: list[HeatmapItem | FigureItem] = [HeatmapItem(f"{HEADINGS[metric]} by test condition", metric, scores)]
    rows = results.conditions.merge(ranking.index[:MAX_PLOTTED_CELLS].to_frame(index=False))
    for curve in find_curves(results):
        figure = plot_curve(curve, rows, metric)
        items.append(FigureItem(f"curve-{curve.parameter}", ", ".join(curve.values), figure))
    heatmap = plot_heatmap(scores.iloc[:MAX_PLOTTED_GROUPS], metric)
    sentences = ["The cells are ranked by their mean over the conditions."]
    if marked_names:
        sentences.append(explain_training_mark(results))
    if len(items) > 1:
        sentences.append("In a curve, a dotted line is the clean score, and a band or bar the 95% interval.")
    return Section("Test conditions", " ".join(sentences), items, [FigureItem("conditions", "", heatmap)])


def _build_confusion_section(results: ScoredRun) -> Section:
    classes, metric = list(results.target.classes), results.target.primary_metric
    confusion_matrices = compute_total_statistics(results)[:, 0]
    heatmap_items, figure_items = [], []
    for index in results.cell_comparisons.sort_values("score", ascending=False, kind="stable").index:
        cell, counts = results.cells[index], confusion_matrices[index]
        fractions = pd.DataFrame(divide_safely(counts, counts.sum(axis=1, keepdims=True)), classes, classes)
        name, axis_labels = f"confusion-{format_cell_name(cell)}", ("Predicted", "True")
        heatmap_items.append(HeatmapItem(format_cell_name(cell), metric, fractions, name, axis_labels))
        if cell in (results.best, results.reference) and len(classes) <= MAX_PLOTTED_GROUPS:
            figure_items.append(FigureItem(name, "", plot_heatmap(fractions, metric, *axis_labels)))
    description = "Each row is a true class, in percent; the columns are the predictions."
    return Section("Confusions", description, heatmap_items, figure_items, EXPANDED_CONFUSION_MATRIX_COUNT)


def _build_agreement_section(results: ScoredRun) -> Section:
    predictions = results.estimates.predictions[results.cells.index(results.best)]
    items = [
        FigureItem(f"truth-{name}", str(name), plot_agreement(rows, str(name)))
        for name, rows in predictions.groupby("target")
    ]
    return Section("Truth and prediction", f"For the best cell, {format_cell_name(results.best)}.", items)


def _build_breakdown_section(results: ScoredRun) -> Section:
    items: list[FigureItem | HeatmapItem] = []
    pdf_only_items = []
    top_cell_indices = _select_top_cells(results)
    for name, title, metric, scores in compute_breakdowns(results):
        top_scores = scores.iloc[top_cell_indices]
        if name == "by-label":
            items.append(FigureItem(name, title, plot_grouped_scores(top_scores, metric)))
        elif len(scores.columns) <= MAX_PLOTTED_GROUPS:
            pdf_only_items.append(FigureItem(name, "", plot_heatmap(top_scores, metric)))
        items.append(HeatmapItem(title, metric, scores, name))
    items += plot_gaps(results)
    return Section("Breakdowns", "A group's score is over the classes that it has.", items, pdf_only_items)


def _build_training_section(results: ScoredRun) -> Section:
    items = [
        FigureItem(f"training-{name}", name, plot_training_curves(fit_infos))
        for name, fit_infos in collect_training_curves(results).items()
    ]
    return Section("Training", "A line for each fold, with a dot at the epoch that was kept.", items)


def _build_feature_map_section(results: ScoredRun) -> Section:
    target = results.target
    label_column = target.columns[0]
    items = []
    for features, points in results.maps.groupby("features", sort=False):
        clips = results.clips.set_index("id").loc[points["id"]]
        labels = clips[label_column]
        if isinstance(target, Regression):
            labels = pd.Series(target.encode_labels(labels))
        figure = plot_feature_map(points, {label_column: labels, results.record.unit: clips["speaker"]})
        items.append(FigureItem(f"map-{features}", str(features), figure))
    description = (
        "The first two principal components. A learned featureset is shown as the first fold fitted it, labels and all."
    )
    return Section("Feature maps", description, items)
