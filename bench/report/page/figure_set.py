"""The figures of a report's sections by name, for its PDF files and for a notebook."""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence

import matplotlib
from matplotlib.figure import Figure

from bench.report.page.items import FigureItem, HeatmapItem, Section
from bench.report.plots.canvas import fit_to_column
from bench.report.plots.fonts import add_fallback_fonts
from bench.report.plots.heatmaps import plot_heatmap
from bench.report.plots.style import RC_PARAMS

MAX_NAME_LENGTH = 80


class FigureSet(Mapping[str, Figure]):
    """Maps the stem of each PDF file of a report to its figure.

    A heatmap that the report has only as an HTML table is included too, and is drawn when it is first requested.

    Attributes:
        sections: The sections that have any items.
        drawn_figures: The figures that the sections contain.
        missing_characters: The characters of their labels that no installed font has.
    """

    def __init__(self, sections: Iterable[Section]) -> None:
        """`sections` must be lazy, so that their figures are created with the report's style."""
        with matplotlib.rc_context(RC_PARAMS):
            self.sections = [section for section in sections if section.items]
        items = [item for section in self.sections for item in (*section.items, *section.pdf_only_items)]
        figure_items = [item for item in items if isinstance(item, FigureItem)]
        self.drawn_figures = {name: item.figure for name, item in _assign_names(figure_items).items()}
        self.missing_characters = finish_figures(list(self.drawn_figures.values()))
        self._heatmaps = _assign_names([item for item in items if isinstance(item, HeatmapItem) and item.name])
        self._figures = dict(self.drawn_figures)

    def __getitem__(self, name: str) -> Figure:
        if name not in self:
            raise KeyError(f"Unknown figure {name!r}. The figures are: {', '.join(self)}.")
        if name not in self._figures:
            item = self._heatmaps[name]
            with matplotlib.rc_context(RC_PARAMS):
                self._figures[name] = plot_heatmap(item.scores, item.metric, *item.axis_labels)
            finish_figures([self._figures[name]])
        return self._figures[name]

    def __contains__(self, name: object) -> bool:
        return name in self.drawn_figures or name in self._heatmaps

    def __iter__(self) -> Iterator[str]:
        return iter(self.drawn_figures | self._heatmaps)

    def __len__(self) -> int:
        return len(self.drawn_figures | self._heatmaps)

    def __repr__(self) -> str:
        return f"Figures: {', '.join(self)}"


def finish_figures(figures: Sequence[Figure]) -> set[str]:
    """Select the fonts of `figures`, and fit each to a column. Return the characters that no font has."""
    with matplotlib.rc_context(RC_PARAMS), warnings.catch_warnings():
        missing_characters = add_fallback_fonts(figures)
        if missing_characters:
            ignore_missing_glyphs()
        for figure in figures:
            fit_to_column(figure)
    return missing_characters


def ignore_missing_glyphs() -> None:
    """Suppress matplotlib's warning for each glyph, since the report names them all once."""
    warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")


def _assign_names[T: FigureItem | HeatmapItem](items: Iterable[T]) -> dict[str, T]:
    """Return `items` by unique names that are valid file names."""
    named_items: dict[str, T] = {}
    for item in items:
        name = re.sub(r"\W+", "-", item.name)[:MAX_NAME_LENGTH].strip("-")
        if name in named_items:
            name += f"-{len(named_items)}"
        named_items[name] = item
    return named_items
