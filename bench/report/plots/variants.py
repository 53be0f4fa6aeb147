"""The figures of sweeps, tuned settings, auxiliary corpora and learning curves."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bench.report.plots.canvas import create_axes
from bench.report.plots.series import collect_score_curves, draw_curves
from bench.report.plots.style import BLUE, GREY, ROTATED_TICK_STYLE, truncate_label, wrap_labels
from bench.scoring.formatting import HEADINGS, get_display_scale

MIN_LOGARITHMIC_RATIO = 30  # of the largest value of an axis to its smallest
MAX_TICK_CHARACTER_COUNT = 36  # that fit side by side below the axes


def plot_score_curves(rows: pd.DataFrame, x_column: str, x_label: str, metric: str) -> Figure:
    """Plot each cell's `score`, `low` and `high` in `rows` over `x_column`, which need not be numeric."""
    figure, axes = create_axes(2.8, 1.9)
    tick_labels = rows[x_column].astype(str).unique()
    ticks = np.asarray(pd.to_numeric(tick_labels, errors="coerce"), float)
    if not np.isfinite(ticks).all():
        ticks = np.arange(len(tick_labels))
    elif 0 < ticks.min() * MIN_LOGARITHMIC_RATIO <= ticks.max():
        axes.set_xscale("log")
    rows = rows.assign(position=rows[x_column].astype(str).map(dict(zip(tick_labels, ticks, strict=True))))
    draw_curves(axes, collect_score_curves(rows, "position", get_display_scale(metric)))
    _set_tick_labels(axes, ticks, tick_labels)
    axes.set(xlabel=truncate_label(x_label), ylabel=HEADINGS[metric])
    axes.minorticks_off()
    return figure


def plot_inner_scores(rows: pd.DataFrame, metric: str) -> Figure:
    """Plot one component's `rows` of the tuned settings: a line for each fold, with a dot at its selection."""
    positions, settings = rows["setting"].factorize()
    figure, axes = create_axes(2.8, 1.8)
    rows = rows.assign(position=positions, score=rows["inner_score"] * get_display_scale(metric))
    for _, points in rows.groupby("fold"):
        axes.plot(points["position"], points["score"], color=GREY, linewidth=0.6, alpha=0.7)
    axes.scatter(*rows.loc[rows["selected"], ["position", "score"]].to_numpy().T, 12, BLUE, zorder=3)
    _set_tick_labels(axes, range(len(settings)), settings)
    axes.set_ylabel(f"Inner {HEADINGS[metric]}")
    return figure


def _set_tick_labels(axes: Any, ticks: Iterable[float], values: Iterable[object]) -> None:
    labels = wrap_labels(values)
    is_crowded = len(labels) * max(map(len, labels)) > MAX_TICK_CHARACTER_COUNT
    axes.set_xticks(ticks, labels, **({"rotation": 40, **ROTATED_TICK_STYLE} if is_crowded else {}))
