"""The tables of a study: each system's score on each corpus, and the comparison of their means."""

from bench.labels.targets import SingleLabel
from bench.report.analysis.seeds import build_seed_table
from bench.report.protocol_text import format_title, is_normalized_by_speaker
from bench.report.table_types import MISSING_ENTRY, Table, TableEntry
from bench.report.tables import build_comparisons_table, build_score_entry, explain_training_overlaps
from bench.scoring.cell_pairs import CellName
from bench.scoring.compared_cells import format_cell_name
from bench.scoring.formatting import HEADINGS, format_interval, format_score
from bench.scoring.jackknife import ALPHA, MIN_INTERVAL_SPEAKERS, MIN_TEST_SPEAKERS
from bench.scoring.scored_run import ScoredRun
from bench.scoring.studies.scored_study import ScoredStudy


def format_study_title(study: ScoredStudy) -> str:
    """Return the number of corpora, and their protocol if they share one."""
    title = "1 corpus" if len(study.runs) == 1 else f"{len(study.runs)} corpora"
    return ": ".join(filter(None, [title, _find_shared_protocol(study)]))


def build_study_tables(study: ScoredStudy) -> list[Table]:
    """Return the scores by corpus, then the comparisons of the cells that have a mean."""
    if not study.runs:
        return []
    comparison_tables = [build_comparisons_table(study)] if len(study.cells) > 1 else []
    seed_tables = [build_seed_table(study)] if study.cells and len(study.experiment.seeds) > 1 else []
    return [_build_scores_table(study), *comparison_tables, *seed_tables]


def _build_scores_table(study: ScoredStudy) -> Table:
    metric = study.target.primary_metric
    mean_entries = _build_mean_entries(study)
    entries_by_run = [_build_corpus_entries(run) for run in study.runs]
    rows = []
    for cell in (*mean_entries, *study.failed_cells):
        scores = [entries.get(cell, MISSING_ENTRY) for entries in entries_by_run]
        rows.append([TableEntry(format_cell_name(cell)), *scores, *mean_entries.get(cell, [MISSING_ENTRY] * 3)])
    corpus_headings = [_format_corpus_heading(name, study) for name in study.scored_corpus_names]
    headings = ["System", *corpus_headings, "Mean rank", f"Mean {HEADINGS[metric]}", "95% CI"]
    return Table("Scores", headings, rows, text_column_count=1, legend=_format_legend(study))


def _build_mean_entries(study: ScoredStudy) -> dict[CellName, list[TableEntry]]:
    """Return each cell's mean rank, mean score and interval, by descending score."""
    metric, entries = study.target.primary_metric, {}
    for row in study.mean_scores.sort_values("score", ascending=False, kind="stable").to_dict("records"):
        cell = row["features"], row["classifier"]
        is_best = len(study.cells) > 1 and cell == study.best
        is_tied = cell != study.best and study.cell_comparisons["tied_with_best"][study.cells.index(cell)]
        entries[cell] = [
            TableEntry(f"{row['mean_rank']:.2f}"),
            TableEntry(format_score(metric, row["score"]), is_best, bool(is_tied)),
            TableEntry(format_interval(metric, row["low"], row["high"])),
        ]
    return entries


def _build_corpus_entries(run: ScoredRun) -> dict[CellName, TableEntry]:
    """Return each cell's entry. If no paired test is possible, every cell is tied with the best."""
    entries = {}
    for cell, score in zip(run.cells, run.estimates.scores[:, -1], strict=True):
        entry = build_score_entry(run, cell, score)
        entries[cell] = entry if run.can_compare else entry._replace(is_tied=cell != run.best)
    return entries


def _find_shared_protocol(study: ScoredStudy) -> str:
    protocols = {format_title(run).rpartition(": ")[2] for run in study.runs}
    return protocols.pop() if len(protocols) == 1 else ""


def _format_corpus_heading(name: str, study: ScoredStudy) -> str:
    """Include the class count, which determines the chance level."""
    run = study.corpora[name]
    heading = format_title(run).replace(run.record.corpus, name, 1).removesuffix(f": {_find_shared_protocol(study)}")
    return f"{heading}, {len(run.target.classes)} classes" if isinstance(run.target, SingleLabel) else heading


def _format_legend(study: ScoredStudy) -> str:
    sentences = [
        f"{HEADINGS[study.target.primary_metric]}. Bold: the highest in a column. †: cannot be told from it "
        f"(p ≥ {ALPHA}), by that corpus's speakers, or for the mean by those of all corpora."
    ]
    if study.failed_cells:
        sentences.append("Only a system with a score on every corpus has a rank and a mean.")
    if study.cells and not (study.can_compare or len(study.cells) == 1):
        sentences.append(
            f"The means are not tested: that needs {MIN_TEST_SPEAKERS} speakers in all, and on every corpus an "
            f"interval, which needs {MIN_INTERVAL_SPEAKERS}."
        )
    if all(map(is_normalized_by_speaker, study.runs)):
        sentences.append("With normalisation by speaker.")
    return " ".join([*sentences, explain_training_overlaps(study.runs)]).rstrip()
