"""Each cell's score under each seed."""

import numpy as np
from matplotlib.figure import Figure

from bench.report.plots.canvas import add_legend, create_axes
from bench.report.plots.style import compute_row_height, list_series_styles, wrap_labels
from bench.scoring.compared_cells import ComparedCells, format_cell_name
from bench.scoring.formatting import HEADINGS, get_display_scale

LEGEND_COLUMN_COUNT = 3


def plot_seed_scores(results: ComparedCells) -> Figure:
    """Plot a row for each cell, best first, with a hollow marker for each seed so that equal scores stay visible."""
    metric, seeds = results.target.primary_metric, results.experiment.seeds
    order = np.argsort(-results.estimates.scores[:, -1], kind="stable")
    scores = results.estimates.seed_scores[order, -1] * get_display_scale(metric)
    labels, positions = wrap_labels(format_cell_name(results.cells[index]) for index in order), range(len(order))
    figure, axes = create_axes(2.8, (compute_row_height(labels) + 0.04) * len(labels) + 0.1)
    handles = []
    for values, (color, marker, _) in zip(scores.T, list_series_styles(len(seeds)), strict=True):
        handles += axes.plot(values, positions, marker, color=color, markerfacecolor="none", markersize=5)
    axes.set_yticks(positions, labels)
    axes.set(xlabel=HEADINGS[metric], ylim=(len(labels) - 0.4, -0.6))
    axes.locator_params(axis="x", nbins=5)
    axes.grid(color="0.9", linewidth=0.5)
    add_legend(axes, handles, [f"seed {seed}" for seed in seeds], LEGEND_COLUMN_COUNT)
    return figure
