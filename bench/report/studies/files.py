"""The files of a study that are derived from its runs. The study's tables precede those of each corpus."""

from bench.report.latex import PREAMBLE, render_methods, render_table_float, render_tables_and_methods
from bench.report.markdown import escape_markdown, render_document, render_markdown, render_topics
from bench.report.studies.tables import build_study_tables, format_study_title
from bench.report.studies.text import describe_study_methods, list_study_findings
from bench.scoring.studies.scored_study import ScoredStudy
from bench.storage.table_files import format_csv


def render_study_files(study: ScoredStudy) -> dict[str, str | bytes]:
    """Return the content of each file other than the page and its figures, by name."""
    files: dict[str, str | bytes] = {
        "results.md": render_study_markdown(study),
        "scores.csv": format_csv(study.scores.round(6)),
    }
    if study.runs:
        files["results.tex"] = _render_latex(study)
    if study.cells:
        files["mean_scores.csv"] = format_csv(study.mean_scores.round(6))
        files["comparisons.csv"] = format_csv(study.comparisons.round(6))
    return files


def render_study_markdown(study: ScoredStudy) -> str:
    blocks = [render_topics(list_study_findings(study))]
    if methods := describe_study_methods(study):
        blocks += ["## Methods", escape_markdown(methods)]
    blocks += [render_markdown(run).rstrip() for run in study.corpora.values()]
    return render_document(format_study_title(study), build_study_tables(study), blocks)


def _render_latex(study: ScoredStudy) -> str:
    title, blocks = format_study_title(study), []
    for index, table in enumerate(build_study_tables(study)):
        if index == 0:
            blocks.append(render_table_float(table, f"{title}.", "corpora"))
        else:
            blocks.append(render_table_float(table, f"{title}. {table.title}.", f"corpora {table.title.split()[0]}"))
    if methods := describe_study_methods(study):
        blocks.append(render_methods(methods))
    return PREAMBLE + "\n".join([*blocks, *map(render_tables_and_methods, study.runs)])
