"""report.html as one self-contained file, and its figures as PDF files."""

import base64
import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import jinja2
from matplotlib.figure import Figure

from bench.execution.progress import show_stage
from bench.report.methods import describe_methods
from bench.report.page.figure_set import FigureSet, ignore_missing_glyphs
from bench.report.page.items import HeatmapItem, Section
from bench.report.page.sections import build_sections
from bench.report.plots.fonts import describe_missing_glyphs
from bench.report.protocol_text import describe_protocol, format_title
from bench.report.summary import conclude_run
from bench.report.table_types import Table
from bench.scoring.formatting import format_count, format_score
from bench.scoring.scored_run import ScoredRun
from bench.storage.recognition import FIGURE_MARK


def render_page_and_figures(results: ScoredRun) -> dict[str, str | bytes]:
    """Return the content of report.html and of each file in figures/, by relative path."""
    topics, methods = list(describe_protocol(results)), describe_methods(results)
    return render_sections(format_title(results), conclude_run(results), build_sections(results), topics, methods)


def render_sections(
    heading: str, conclusion: str, lazy_sections: Iterator[Section], topics: Sequence[tuple[str, str]], methods: str
) -> dict[str, str | bytes]:
    """Return the files of a page. `topics` are the lines of its protocol and its audit, as (topic, text)."""
    with show_stage("Drawing the report"), warnings.catch_warnings():
        figures = FigureSet(lazy_sections)
        if figures.missing_characters:
            note = describe_missing_glyphs(figures.missing_characters)
            topics = [*topics, ("Note", note)]
            logging.getLogger(__name__).warning(note)
            ignore_missing_glyphs()
        files: dict[str, str | bytes] = {
            f"figures/{name}.pdf": _render_figure(figure, "pdf") for name, figure in figures.drawn_figures.items()
        }
        return files | {"report.html": render_page(heading, figures.sections, conclusion, topics, methods)}


def render_page(
    heading: str,
    sections: Sequence[Section],
    conclusion: str = "",
    topics: Sequence[tuple[str, str]] = (),
    methods: str = "",
) -> str:
    """Return the HTML page. Without `topics` it has no table of contents, audit, protocol or methods."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bench.report.page", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    helpers: dict[str, Any] = {
        "format_count": format_count,
        "format_score": format_score,
        "build_data_uri": _build_data_uri,
    }
    environment.tests["table"] = lambda item: isinstance(item, Table)
    environment.tests["heatmap"] = lambda item: isinstance(item, HeatmapItem)
    return environment.get_template("template.html", globals=helpers).render(
        heading=heading,
        conclusion=conclusion,
        sections=sections,
        protocol_lines=[(topic, text) for topic, text in topics if topic != "Audit"],
        audit_findings=[text for topic, text in topics if topic == "Audit"],
        failures=[text for topic, text in topics if topic == "Failed"],
        methods=methods,
    )


def _render_figure(figure: Figure, file_format: str) -> bytes:
    buffer = io.BytesIO()
    date_key = "CreationDate" if file_format == "pdf" else "Date"  # omitted, so that the output is reproducible
    figure.savefig(buffer, format=file_format, metadata={"Creator": FIGURE_MARK, date_key: None})
    return buffer.getvalue()


def _build_data_uri(figure: Figure) -> str:
    """An SVG in an `img` element cannot run scripts, unlike an inline one."""
    return "data:image/svg+xml;base64," + base64.b64encode(_render_figure(figure, "svg")).decode()
