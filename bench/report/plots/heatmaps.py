"""Scores by two keys: an annotated heatmap, and a dot plot."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bench.report.plots.canvas import COLUMN_WIDTH, add_legend, create_axes
from bench.report.plots.style import ROTATED_TICK_STYLE, compute_row_height, list_series_styles, wrap_labels
from bench.scoring.formatting import HEADINGS, get_display_scale

MAX_COLUMN_COUNT = 10  # that fit one column of a paper beside their labels
CHARACTER_WIDTH = 0.058  # inches, on average, in a tick label
MIN_CELL_WIDTH, MAX_CELL_WIDTH = 0.21, 0.42
MAX_SLANTED_LABEL_LENGTH = 14


def plot_heatmap(scores: pd.DataFrame, metric: str, x_label: str = "", y_label: str = "") -> Figure:
    """Plot `scores` as an annotated heatmap, on the display scale of `metric`. A wide table is transposed."""
    if len(scores.columns) > max(len(scores), MAX_COLUMN_COUNT):
        return plot_heatmap(scores.T, metric, y_label, x_label)
    row_count, column_count = scores.shape
    available_width = COLUMN_WIDTH - (0.4 if y_label else 0.2)
    label_length = int((available_width - MIN_CELL_WIDTH * column_count) / CHARACTER_WIDTH)
    row_labels = wrap_labels(scores.index, int(np.clip(label_length, 16, 32)))
    label_width = CHARACTER_WIDTH * max(len(line) for label in row_labels for line in label.split("\n"))
    cell_width = np.clip((available_width - label_width) / column_count, MIN_CELL_WIDTH, MAX_CELL_WIDTH)
    figure, axes = create_axes(cell_width * column_count, max(0.2, compute_row_height(row_labels)) * row_count)
    axes.pcolormesh(scores.to_numpy(), cmap="Blues", vmin=0, vmax=1.15, edgecolors="white", linewidth=0.5)
    for (row, column), score in np.ndenumerate(scores.to_numpy()):
        style = {"color": "white" if score > 0.8 else "black", "fontsize": 7, "in_layout": False}
        axes.text(column + 0.5, row + 0.5, _format_annotation(score, metric), ha="center", va="center", **style)
    column_labels = wrap_labels(scores.columns)
    longest_length = max(map(len, column_labels))
    tick_style: dict = {"rotation": 90}
    if longest_length * CHARACTER_WIDTH < 0.85 * cell_width:
        tick_style = {}
    elif longest_length <= MAX_SLANTED_LABEL_LENGTH:
        tick_style = {"rotation": 40, **ROTATED_TICK_STYLE}
    axes.set_xticks(np.arange(column_count) + 0.5, column_labels, **tick_style)
    axes.set_yticks(np.arange(row_count) + 0.5, row_labels)
    axes.set(xlabel=x_label, ylabel=y_label, ylim=(row_count, 0), frame_on=False)
    axes.tick_params(length=0)
    return figure


def plot_grouped_scores(scores: pd.DataFrame, metric: str) -> Figure:
    """Plot `scores` of shape (cell_count, group_count), with a row for each group and a marker for each cell."""
    cell_count, group_count = scores.shape
    labels = wrap_labels(scores.columns)
    figure, axes = create_axes(2.8, max(compute_row_height(labels), 0.12 + 0.04 * cell_count) * group_count)
    handles = []
    for index, (values, style) in enumerate(zip(scores.to_numpy(), list_series_styles(cell_count), strict=True)):
        positions = np.arange(group_count) + 0.8 * ((index + 0.5) / cell_count - 0.5)
        handles += axes.plot(values * get_display_scale(metric), positions, style.marker, color=style.color, ms=3.5)
    for position in range(0, group_count, 2):
        axes.axhspan(position - 0.5, position + 0.5, color="0.94", linewidth=0, zorder=0)
    axes.set_yticks(range(group_count), labels)
    axes.set(xlabel=HEADINGS[metric], ylim=(group_count - 0.5, -0.5))
    axes.grid(axis="x", color="0.85", linewidth=0.5)
    add_legend(axes, handles, scores.index)
    return figure


def _format_annotation(score: float, metric: str) -> str:
    """A correlation omits its leading zero, to fit a cell."""
    if np.isnan(score):
        return ""
    text = f"{100 * score:z.0f}" if get_display_scale(metric) == 100 else f"{score:z.2f}".replace("0.", ".")
    return text.replace("-", "−")
