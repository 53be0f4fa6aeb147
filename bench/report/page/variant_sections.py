"""The report's sections on sweeps, auxiliary corpora, tuned settings and learning curves."""

from collections.abc import Iterator

import pandas as pd

from bench.report.page.items import FigureItem, Section
from bench.report.plots.estimates import plot_forest
from bench.report.plots.variants import plot_inner_scores, plot_score_curves
from bench.report.variants.parameters import SWEEP_CAVEAT, get_inner_metric, iterate_sweeps
from bench.scoring.compared_cells import format_cell_name
from bench.scoring.formatting import HEADINGS, get_display_scale
from bench.scoring.scored_run import ScoredRun
from bench.scoring.settings import AUXILIARY_COMPONENT
from bench.scoring.training_data import DIFFERENCE_COLUMNS

MAX_CURVE_COUNT = 10
CELL_COLUMNS = ["features", "classifier"]
BAND_LEGEND = "A band or a vertical bar is the 95% interval."


def build_variant_sections(results: ScoredRun) -> Iterator[Section]:
    """Yield the sections that apply to `results`."""
    metric = results.target.primary_metric
    sweep_items = [
        FigureItem(f"sweep-{parameter}", "", plot_score_curves(_select_best(rows), "value", parameter, metric))
        for parameter, rows in iterate_sweeps(results)
    ]
    yield Section("Sweep", f"{BAND_LEGEND} {SWEEP_CAVEAT}", sweep_items)
    if not (effects := results.auxiliary_effects).empty:
        names = [format_cell_name(cell) for cell in effects[CELL_COLUMNS].to_numpy()]
        figure = plot_forest(
            names, effects[DIFFERENCE_COLUMNS] * get_display_scale(metric), f"{HEADINGS[metric]} with minus without"
        )
        description = "The effect of the auxiliary clips, with its paired 95% interval."
        yield Section("Auxiliary corpora", description, [FigureItem("auxiliary-effects", "", figure)])
    description = "A line for each fold, with a dot at the setting that it selected."
    yield Section("Tuned settings", description, list(_plot_tuned_settings(results)))
    if not (curves := results.learning_curve).empty:
        figure = plot_score_curves(_select_best(curves), "speaker_count", f"Training {results.record.unit}s", metric)
        yield Section("Learning curve", BAND_LEGEND, [FigureItem("learning-curve", "", figure)])


def _select_best(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the `rows` of the cells with the highest scores, as many as one figure can show."""
    best_cells = rows.groupby(CELL_COLUMNS)["score"].max().nlargest(MAX_CURVE_COUNT).index
    return rows.merge(best_cells.to_frame(index=False))


def _plot_tuned_settings(results: ScoredRun) -> Iterator[FigureItem]:
    rows = results.tuned_settings.dropna(subset="inner_score")
    # The classifiers of a featureset share its selection.
    rows = rows.assign(classifier=rows["classifier"].where(rows["component"] == AUXILIARY_COMPONENT, ""))
    for (*cell, component), points in rows.drop_duplicates().groupby([*CELL_COLUMNS, "component"], sort=False):
        caption = f"{component} in {' × '.join(filter(None, map(str, cell)))}"
        yield FigureItem(f"tuning-{caption}", caption, plot_inner_scores(points, get_inner_metric(results)))
