"""Drawing one curve for each cell."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.transforms import ScaledTranslation

from bench.report.plots.canvas import add_legend
from bench.report.plots.style import list_series_styles
from bench.scoring.compared_cells import format_cell_name

MAX_BAND_COUNT = 2  # more bands hide the curves
ERROR_BAR_SPACING = 1.2 / 72  # inches between the error bars of neighbouring curves


def collect_score_curves(rows: pd.DataFrame, x_column: str, scale: int) -> dict[str, np.ndarray]:
    """Return each cell's curve of `score`, `low` and `high` in `rows`, multiplied by `scale`, over `x_column`."""
    return {
        format_cell_name(cell): points[[x_column, "score", "low", "high"]].to_numpy(float) * [1, scale, scale, scale]
        for cell, points in rows.groupby(["features", "classifier"], sort=False)
    }


def draw_curves(axes: Any, curves: Mapping[str, np.ndarray]) -> list[Any]:
    """Draw each of `curves` with a legend of their names, and return their lines.

    A curve has a row for each point: its x and y, and optionally the bounds of y, for a band or error bars.
    """
    lines = []
    for index, (points, style) in enumerate(zip(curves.values(), list_series_styles(len(curves)), strict=True)):
        x, y, *bounds = points[points[:, 0].argsort(kind="stable")].T
        lines += axes.plot(x, y, markersize=3.5, linewidth=1.1, **style._asdict())
        if bounds and len(curves) <= MAX_BAND_COUNT:
            axes.fill_between(x, *bounds, color=style.color, alpha=0.12, linewidth=0)
        elif bounds:
            error_bars = axes.vlines(x, *bounds, style.color, linewidth=0.5, alpha=0.7)
            offset = (index - (len(curves) - 1) / 2) * ERROR_BAR_SPACING
            for artist in (lines[-1], error_bars):
                artist.set_transform(axes.transData + ScaledTranslation(offset, 0, axes.figure.dpi_scale_trans))
    axes.grid(color="0.9", linewidth=0.5)
    axes.set_axisbelow(True)
    add_legend(axes, lines, curves)
    return lines
