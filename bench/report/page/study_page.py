"""The report.html of a study."""

from collections.abc import Iterator

import pandas as pd

from bench.report.methods import describe_methods
from bench.report.page.analysis_sections import plot_comparisons_and_seeds
from bench.report.page.items import FigureItem, Section
from bench.report.page.rendering import render_sections
from bench.report.plots.estimates import plot_intervals
from bench.report.plots.heatmaps import plot_heatmap
from bench.report.protocol_text import format_title
from bench.report.studies.tables import build_study_tables, format_study_title
from bench.report.studies.text import describe_study_methods, summarize_study
from bench.report.tables import build_tables
from bench.scoring.compared_cells import format_cell_name
from bench.scoring.formatting import HEADINGS
from bench.scoring.studies.scored_study import ScoredStudy


def render_study_page(study: ScoredStudy) -> dict[str, str | bytes]:
    """Return the content of report.html and of each file in figures/, by relative path."""
    summary = summarize_study(study)
    topics = [*(("Corpus", format_title(run)) for run in study.runs), *summary.findings]
    sections, methods = build_study_sections(study), describe_study_methods(study)
    return render_sections(format_study_title(study), summary.conclusion, sections, topics, methods)


def build_study_sections(study: ScoredStudy) -> Iterator[Section]:
    """Yield the scores across corpora, then the tables of each corpus."""
    figure_items = []
    if study.cells:
        metric, cell_names = study.target.primary_metric, [format_cell_name(cell) for cell in study.cells]
        columns = [corpus.scores[:, -1] for corpus in study.estimates.corpora]
        scores = pd.DataFrame(dict(zip(study.scored_corpus_names, columns, strict=True)), cell_names)
        heatmap = plot_heatmap(scores.iloc[study.mean_scores["score"].argsort()[::-1]], metric)
        intervals = plot_intervals(study, study.chance_level)
        figure_items.append(FigureItem("intervals", "The mean over the corpora", intervals))
        figure_items.append(FigureItem("by-corpus", f"{HEADINGS[metric]} by corpus", heatmap))
        figure_items += plot_comparisons_and_seeds(study)
    yield Section("Scores", "", [*figure_items, *build_study_tables(study)])
    for run in study.runs:
        yield Section(format_title(run), describe_methods(run), build_tables(run))
