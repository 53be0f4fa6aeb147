"""Forest plots: a row for each estimate, with its interval."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bench.report.plots.canvas import add_legend, create_axes
from bench.report.plots.style import BLUE, GREY, compute_row_height, wrap_labels
from bench.scoring.compared_cells import ComparedCells, format_cell_name
from bench.scoring.formatting import HEADINGS, get_display_scale

ROW_MARGIN = 0.1  # inches above the first row and below the last
ROW_SPACING = 0.05
MIN_TALL_ROW_COUNT = 25  # a tall plot has no spacing, to fit a page, and repeats its scale at the top
HIGHLIGHTED_STYLE = {"color": BLUE}
PLAIN_STYLE = {"color": GREY, "markerfacecolor": "white"}


def plot_intervals(results: ComparedCells, chance: float | None = None) -> Figure:
    """Plot each cell's overall primary score with its interval, best first, and the `chance` level if given."""
    metric = results.target.primary_metric
    scale, table = get_display_scale(metric), results.cell_comparisons
    low, high = (bounds[:, -1] for bounds in results.estimates.compute_intervals())
    table = table.assign(low=low, high=high).sort_values("score", ascending=False, kind="stable")
    labels = [format_cell_name(results.cells[index]) for index in table.index]
    figure, axes, handles = _plot_rows(labels, table[["score", "low", "high"]] * scale, table["tied_with_best"])
    axes.set_xlabel(HEADINGS[metric] + (" with its 95% interval" if table["low"].notna().any() else ""))
    legend = {}
    if results.can_compare:
        legend["the best, or cannot be told from it"] = handles[True]
    if False in handles:
        legend["differs from the best"] = handles[False]
    if chance is not None:
        legend["chance"] = axes.axvline(chance * scale, color="black", linewidth=0.7, linestyle="--")
    if legend:
        add_legend(axes, list(legend.values()), legend)
    return figure


def plot_forest(labels: Sequence[str], estimates: pd.DataFrame, x_label: str) -> Figure:
    """Plot the columns of `estimates`: a value, then its lower and upper bound. A filled dot's interval excludes 0."""
    _, low, high = estimates.to_numpy(float).T
    figure, axes, handles = _plot_rows(labels, estimates, (low > 0) | (high < 0))
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set_xlabel(x_label)
    if True in handles:
        add_legend(axes, [handles[True]], ["the interval excludes 0"])
    return figure


def _plot_rows(labels: Sequence[str], estimates: pd.DataFrame, highlights: Any) -> tuple[Figure, Any, dict[bool, Any]]:
    """Return the figure, its axes, and the legend handle for each value that occurs in the booleans `highlights`."""
    texts = wrap_labels(labels)
    row_heights = np.array([compute_row_height([text]) for text in texts])
    if len(texts) < MIN_TALL_ROW_COUNT:
        row_heights += ROW_SPACING
    positions, height = ROW_MARGIN + row_heights.cumsum() - row_heights / 2, row_heights.sum() + 2 * ROW_MARGIN
    figure, axes = create_axes(2.8, height)
    values, low, high = estimates.to_numpy(float).T
    handles = {}
    for is_highlighted, style in ((True, HIGHLIGHTED_STYLE), (False, PLAIN_STYLE)):
        if (rows := np.asarray(highlights) == is_highlighted).any():
            axes.hlines(positions[rows], low[rows], high[rows], style["color"], linewidth=1.2)
            (handles[is_highlighted],) = axes.plot(values[rows], positions[rows], "o", markersize=4, **style)
    axes.set_yticks(positions, texts)
    axes.set_ylim(height, 0)
    axes.tick_params(axis="x", labeltop=len(texts) >= MIN_TALL_ROW_COUNT)
    axes.locator_params(axis="x", nbins=5)
    axes.grid(color="0.9", linewidth=0.5)
    return figure, axes, handles
