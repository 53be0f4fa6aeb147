"""The page of `bench predict --report`: the predictions for each recording over time."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from bench.labels.targets import TargetKind
from bench.report.page.figure_set import FigureSet
from bench.report.page.items import FigureItem, Section
from bench.report.page.rendering import render_page
from bench.report.plots.canvas import ReportFigure
from bench.report.plots.style import BLUE, GREY, PALETTE, truncate_label

MAX_PLOTTED_RECORDINGS = 50
ROW_INCHES = 0.42
TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600)
MAX_TICK_COUNT = 12
DESCRIPTION = (
    "Each bar spans one scored segment, and its height is the {quantity}. Gaps have no prediction. "
    "A cross marks a segment that is out of distribution."
)


def render_timeline(
    predictions: pd.DataFrame, heading: str, kind: TargetKind, first_target: str, value_columns: Sequence[str]
) -> str:
    """Return a self-contained HTML page with a figure for each recording in `predictions`.

    `value_columns` have the probabilities or the ratings of a model of this `kind`.
    """
    recordings = list(predictions.groupby(_name_recordings(predictions), sort=False))
    is_rating, label_column = kind == "regression", first_target if kind == "single-label" else ""
    description = DESCRIPTION.format(quantity="predicted rating" if is_rating else "probability")
    if not recordings:
        description = "No segment was scored."
    elif len(recordings) > MAX_PLOTTED_RECORDINGS:
        description += f" These are the first {MAX_PLOTTED_RECORDINGS} of {len(recordings):,} recordings."

    def build_sections() -> Iterator[Section]:
        items = [
            FigureItem("timeline", str(file), plot_timeline(rows, value_columns, label_column, is_rating))
            for file, rows in recordings[:MAX_PLOTTED_RECORDINGS]
        ]
        yield Section("Timeline", description, items)

    return render_page(heading, FigureSet(build_sections()).sections or [Section("Timeline", description, [])])


def plot_timeline(rows: pd.DataFrame, value_columns: Sequence[str], label_column: str, is_rating: bool) -> Figure:
    """Plot a panel for each of `value_columns` over the `start` and `end` of `rows`, below the predicted labels."""
    starts, ends = _separate_overlaps(rows["start"].to_numpy(), rows["end"].to_numpy())
    names = [name if is_rating else name.removeprefix("p_") for name in value_columns]
    colors = to_rgba_array(list(islice(cycle((*PALETTE, GREY)), len(names))))
    figure = ReportFigure((8, ROW_INCHES * (len(names) + 0.8) * (1 + is_rating)))
    label_axes, *panels = figure.subplots(len(names) + 1, sharex=True, height_ratios=[0.7, *[1] * len(names)])
    for axes, column, name, color in zip(panels, value_columns, names, colors, strict=True):
        values = rows[column].to_numpy()
        baseline = values.min() - 0.1 * (np.ptp(values) or 1) if is_rating else 0
        _plot_bars(axes, starts, ends, np.full(len(rows), baseline), values, color)
        axes.set_ylabel(truncate_label(name), rotation=0, ha="right", va="center")
        axes.set_ylim(baseline, None if is_rating else 1)
        axes.yaxis.set_major_locator(MaxNLocator(3 if is_rating else 1))
    label_colors = colors[[names.index(label) for label in rows[label_column]]] if label_column else BLUE
    _plot_bars(label_axes, starts, ends, np.zeros(len(rows)), np.ones(len(rows)), label_colors)
    flagged_times = ((starts + ends) / 2)[rows["out_of_distribution"]]
    label_axes.scatter(flagged_times, np.full(len(flagged_times), 1.4), 12, "black", marker="x", linewidths=0.8)
    label_axes.set(ylim=(0, 1.8), yticks=[], frame_on=False)
    label_axes.set_ylabel(truncate_label(label_column or "scored"), rotation=0, ha="right", va="center")
    label_axes.tick_params(bottom=False)
    panels[-1].set(xlim=(0, ends.max()), xlabel="Time (minutes:seconds)")
    panels[-1].xaxis.set_major_locator(_create_time_locator(ends.max()))
    panels[-1].xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: f"{seconds // 60:.0f}:{seconds % 60:02.0f}"))
    figure.subplots_adjust(hspace=0.45)
    figure.align_ylabels()
    return figure


def _name_recordings(predictions: pd.DataFrame) -> pd.Series:
    """The channels of a file in a corpus differ in their ids, which end in "@START"."""
    return predictions["id"].str.rpartition("@")[0] if "id" in predictions and len(predictions) else predictions["file"]


def _plot_bars(
    axes: Any, starts: np.ndarray, ends: np.ndarray, lows: np.ndarray, highs: np.ndarray, color: Any
) -> None:
    """Draw all bars as one collection: `Axes.bar` would take seconds for the windows of an hour."""
    corners = np.array([[starts, lows], [starts, highs], [ends, highs], [ends, lows]]).transpose(2, 0, 1)
    axes.add_collection(PolyCollection(list(corners), facecolors=color, linewidths=0))


def _separate_overlaps(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the bounds with each overlap of consecutive windows divided at its middle."""
    midpoints = (starts[1:] + ends[:-1]) / 2
    overlaps = (starts[:-1] < starts[1:]) & (starts[1:] < ends[:-1])
    separate_starts = np.append(starts[:1], np.where(overlaps, midpoints, starts[1:]))
    return separate_starts, np.append(np.where(overlaps, midpoints, ends[:-1]), ends[-1])


def _create_time_locator(duration: float) -> MultipleLocator:
    """Return ticks at round numbers of seconds or minutes."""
    min_step = duration / MAX_TICK_COUNT
    return MultipleLocator(next((step for step in TICK_SECONDS if step >= min_step), 3600 * math.ceil(min_step / 3600)))
