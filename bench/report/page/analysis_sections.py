"""The parts of report.html on planned comparisons, gaps between groups, seeds and feature importance."""

from collections.abc import Iterator

from bench.report.analysis.gaps import build_misclassified_table, select_listed_gaps
from bench.report.analysis.importance import get_effect_name, select_listed_effects, select_listed_groups
from bench.report.page.items import FigureItem, Section
from bench.report.plots.estimates import plot_forest
from bench.report.plots.seeds import plot_seed_scores
from bench.scoring.compared_cells import ComparedCells, format_cell_name
from bench.scoring.formatting import HEADINGS, get_display_scale
from bench.scoring.scored_run import ScoredRun


def plot_comparisons_and_seeds(results: ComparedCells) -> Iterator[FigureItem]:
    """Yield the figures of --compare and of several seeds, where they apply."""
    if results.planned_pairs:
        metric = results.target.primary_metric
        labels = [" − ".join(map(format_cell_name, pair)) for pair in results.planned_pairs]
        estimates = results.comparisons[["difference", "difference_low", "difference_high"]] * get_display_scale(metric)
        figure = plot_forest(labels, estimates, f"{HEADINGS[metric]} difference with its 95% interval")
        yield FigureItem("planned-comparisons", "Planned comparisons", figure)
    if len(results.experiment.seeds) > 1:
        yield FigureItem("seeds", "Scores by seed", plot_seed_scores(results))


def plot_gaps(results: ScoredRun) -> Iterator[FigureItem]:
    """Yield a figure of the best cells' largest gaps for each column that has any."""
    metric = results.target.primary_metric
    for column, gaps in select_listed_gaps(results).groupby("column", sort=False):
        labels = gaps["features"] + " × " + gaps["classifier"] + ": " + gaps["best_value"] + " − " + gaps["worst_value"]
        estimates = gaps[["gap", "low", "high"]] * get_display_scale(metric)
        figure = plot_forest(labels.tolist(), estimates, f"{HEADINGS[metric]} gap with its 95% interval")
        yield FigureItem(f"gap-{column}", f"Largest gap by {column}", figure)


def build_error_section(results: ScoredRun) -> Section:
    items = [] if results.misclassified_clips.empty else [build_misclassified_table(results)]
    return Section("Misclassified clips", "Check their labels and their audio.", items)


def build_importance_section(results: ScoredRun) -> Section:
    if results.importance.empty:
        return Section("Importance", "", [])
    metric, items = results.target.primary_metric, []
    for (features, classifier), groups in select_listed_groups(results).groupby(["features", "classifier"], sort=False):
        name = format_cell_name((str(features), str(classifier)))
        estimates = groups[["importance", "low", "high"]] * get_display_scale(metric)
        figure = plot_forest(groups["feature_group"].tolist(), estimates, f"{HEADINGS[metric]} drop when permuted")
        items.append(FigureItem(f"importance-{name}", name, figure))
    if not (effects := select_listed_effects(results)).empty:
        labels = (effects["label"] + ": " + effects["feature"]).tolist()
        figure = plot_forest(labels, effects[["effect_size", "low", "high"]], get_effect_name(results))
        items.append(FigureItem("effect-sizes", f"The largest effects in {effects['features'].iloc[0]}", figure))
    return Section("Importance", "A line is a 95% interval.", items)
