"""The types of a section of report.html and of its items."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from bench.report.table_types import Table


class FigureItem(NamedTuple):
    name: str  # the stem of its PDF file
    caption: str
    figure: Figure


class HeatmapItem(NamedTuple):
    """A heatmap that is rendered as an HTML table, whose text can be searched and copied."""

    caption: str
    metric: str
    scores: pd.DataFrame
    name: str = ""  # of its matplotlib figure, for a notebook
    axis_labels: tuple[str, str] = ("", "")  # of that figure


class Section(NamedTuple):
    title: str
    description: str
    items: Sequence[Table | FigureItem | HeatmapItem]
    pdf_only_items: Sequence[FigureItem] = ()  # figures of the section's heatmaps
    expanded_count: int | None = None  # any further items are collapsed
