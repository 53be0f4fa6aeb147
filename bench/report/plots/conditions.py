"""The curve of the score over the strength of a test condition."""

import pandas as pd
from matplotlib.figure import Figure

from bench.report.conditions import Curve
from bench.report.plots.canvas import create_axes
from bench.report.plots.series import collect_score_curves, draw_curves
from bench.scoring.formatting import HEADINGS, get_display_scale

UNITS = {
    "snr": "dB",
    "db": "dB",
    "drr": "dB",
    "rt60": "s",
    "seconds": "s",
    "low": "Hz",
    "high": "Hz",
    "bitrate": "kbit/s",
}


def plot_curve(curve: Curve, rows: pd.DataFrame, metric: str) -> Figure:
    """Plot each cell's score in `rows` of the conditions table over the values of `curve`, and its clean score."""
    figure, axes = create_axes(2.8, 2.0)
    scale = get_display_scale(metric)
    rows = rows.assign(value=rows["condition"].map(curve.values)).dropna(subset="value")
    cell_rows = rows.groupby(["features", "classifier"], sort=False)
    lines = draw_curves(axes, collect_score_curves(rows, "value", scale))
    for (_, points), line in zip(cell_rows, lines, strict=True):
        clean_score = (points["score"] - points["difference"]).iloc[0] * scale
        style = {"color": line.get_color(), "marker": line.get_marker(), "markerfacecolor": "white", "markersize": 3.5}
        axes.axhline(clean_score, linestyle=":", linewidth=0.7, markevery=[1], clip_on=False, **style)
    axes.set_xticks(sorted(curve.values.values()))
    unit = UNITS.get(curve.parameter.partition(":")[2])
    axes.set(xlabel=f"{curve.parameter} ({unit})" if unit else curve.parameter, ylabel=HEADINGS[metric])
    return figure
