import io
import re

import matplotlib
import numpy as np
import pandas as pd
import pytest
from screening_support import make_study, run_study
from support import run_bench

from bench.report.page.figure_set import FigureSet
from bench.report.page.items import FigureItem, Section
from bench.report.page.sections import build_sections
from bench.report.plots.canvas import COLUMN_WIDTH
from bench.report.plots.estimates import plot_forest
from bench.report.plots.heatmaps import plot_grouped_scores, plot_heatmap
from bench.report.plots.style import RC_PARAMS, list_series_styles

# A glyph that is drawn as a placeholder raises a warning.
pytestmark = pytest.mark.filterwarnings("error:Glyph")


def test_scores_without_intervals_are_plotted_and_captioned(corpus_manifest):
    results = run_bench(corpus_manifest, clf="random", protocol="split")
    results.scores[["low", "high"]] = np.nan
    section = next(build_sections(results))
    assert section.items[0].figure.axes[0].get_xlabel() == "UAR"
    assert "no interval" in section.items[0].caption


def test_results_have_each_figure_of_the_report(tmp_path):
    results = run_study(make_study(tmp_path), tmp_path, clf="ridge:alpha=1,random", positive_class="patient")
    directory = results.save("out", report=True)
    stems = {path.stem for path in directory.glob("figures/*.pdf")}
    assert {"intervals", "roc-diagnosis"} < stems < set(results.figures)
    (name,) = set(results.figures) - stems  # the confusions of the other cell, which the page has as a table
    assert results.figures[name].axes[0].get_ylabel() == "True"
    assert results.figures["intervals"]._repr_png_().startswith(b"\x89PNG")
    assert max(figure.get_figwidth() for figure in results.figures.values()) <= COLUMN_WIDTH + 0.05
    with pytest.raises(KeyError, match="The figures are: intervals"):
        results.figures["interval"]
    page = (directory / "report.html").read_text("utf-8")
    assert page.index(results.conclusion) < page.index("<nav") < page.index("<h2")
    assert re.findall(r'<li><a href="#(\w+)">', page) == re.findall(r'<h2 id="(\w+)">', page)


@pytest.mark.parametrize(
    ("plot_scores", "cell_count"),
    [
        (lambda scores: plot_forest(scores.index, scores[["a", "b", "c"]], "UAR difference with its 95% interval"), 2),
        (lambda scores: plot_forest(scores.index, scores[["a", "b", "c"]], "UAR"), 60),
        (lambda scores: plot_heatmap(scores, "ccc"), 10),
        (lambda scores: plot_heatmap(scores.T, "ccc"), 12),
        (lambda scores: plot_grouped_scores(scores, "f1"), 10),
    ],
)
def test_long_labels_fit_a_column_without_overlap(plot_scores, cell_count):
    names = [f"whisper-small:layers={index}:padding=none × svm" for index in range(cell_count)]
    scores = pd.DataFrame(np.random.default_rng(0).random((cell_count, 4)), names, list("abcd"))
    figure = FigureSet(Section("", "", [FigureItem("plot", "", plot_scores(scores))]) for _ in range(1))["plot"]
    assert figure.get_figwidth() <= COLUMN_WIDTH + 0.05
    with matplotlib.rc_context(RC_PARAMS):  # as when it is saved
        assert all(figure.bbox_inches.contains(*corner) for corner in figure.get_tightbbox().corners())
        boxes = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * len(boxes)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="pdf")
    assert b"/Type3" not in buffer.getvalue()


def test_series_differ_without_color():
    assert len({style.marker for style in list_series_styles(10)}) == 10
    assert len(set(list_series_styles(60))) == 60
