"""Creating a figure, and fitting it to one column of a paper."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from bench.report.plots.fonts import uses_cff_font
from bench.report.plots.style import LEGEND_LABEL_WIDTH, LINE_HEIGHT, RC_PARAMS, wrap_labels

COLUMN_WIDTH = 3.35  # inches: 85 mm, as in most two-column templates
MIN_AXES_WIDTH = 1.2
MARGIN = 0.04


class ReportFigure(Figure):
    """A figure that a notebook displays without pyplot, and that is saved with the report's font settings."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(RC_PARAMS | ({"pdf.fonttype": 3} if uses_cff_font(self) else {})):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=150, bbox_inches="tight")
        return buffer.getvalue()


def create_axes(width: float, height: float) -> tuple[Figure, Any]:
    """`width` and `height` are those of the axes, in inches. `fit_to_column` adds the space for the labels."""
    figure = ReportFigure((width, height))
    return figure, figure.add_axes((0, 0, 1, 1))


def add_legend(axes: Any, handles: Sequence[Any], labels: Iterable[object], column_count: int = 1) -> None:
    """Add a legend above `axes`, and above any tick labels at their top."""
    has_top_labels = axes.xaxis.get_tick_params().get("labeltop")
    y = 1 + (LINE_HEIGHT + 0.05) / axes.figure.get_figheight() if has_top_labels else 1
    texts = wrap_labels(labels, LEGEND_LABEL_WIDTH)
    axes.legend(handles, texts, loc="lower center", bbox_to_anchor=(0.5, y), ncols=column_count, columnspacing=1)


def fit_to_column(figure: Figure) -> None:
    """Narrow a single plot until it fits a column with its labels, and resize `figure` to contain all of it."""
    if len(figure.axes) == 1 and not figure.axes[0].texts:  # the annotated cells of a heatmap cannot shrink
        _narrow_axes(figure, figure.axes[0])
    bounds = figure.get_tightbbox().padded(MARGIN)
    to_new_canvas = (
        Affine2D()
        .scale(*figure.get_size_inches())
        .translate(-bounds.x0, -bounds.y0)
        .scale(1 / bounds.width, 1 / bounds.height)
    )
    for axes in figure.axes:
        axes.set_position(axes.get_position(original=True).transformed(to_new_canvas))
        axes.set_in_layout(True)  # which set_position clears
    figure.set_size_inches(bounds.width, bounds.height)


def _narrow_axes(figure: Figure, axes: Any) -> None:
    # This measure omits the legend and the length of the axis labels, which do not depend on the axes' width.
    width = axes.get_tightbbox(bbox_extra_artists=[], for_layout_only=True).width / figure.dpi
    excess_width = width + 2 * MARGIN - COLUMN_WIDTH
    if excess_width > 0:
        figure.set_figwidth(max(MIN_AXES_WIDTH, figure.get_figwidth() - excess_width))
    if axes.xaxis.label.get_window_extent().width > axes.bbox.width:
        axes.xaxis.label.set(x=1, horizontalalignment="right")
    if (legend := axes.get_legend()) and legend.get_window_extent().width > axes.bbox.width:
        anchor = legend.get_bbox_to_anchor().transformed(axes.transAxes.inverted())
        legend.set_loc("lower right")
        legend.set_bbox_to_anchor((1, anchor.y0))
