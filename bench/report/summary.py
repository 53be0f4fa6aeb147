"""What a reader sees first, in the terminal and on the page: the conclusion, and the findings that qualify it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from bench.report.analysis.gaps import format_significant_gaps
from bench.report.conditions import rank_cells
from bench.report.protocol_text import describe_protocol, format_corpus_size, format_title
from bench.report.tables import Table, build_tables
from bench.scoring.compared_cells import ComparedCells, format_cell_name
from bench.scoring.formatting import HEADINGS, format_count, format_interval, format_score
from bench.scoring.scored_run import ScoredRun
from classifiers.steps import format_list

FINDING_TOPICS = ("Audit", "Note", "Failed")  # of `describe_protocol`
MAX_NAMED_CELL_COUNT = 4

type Finding = tuple[str, str]  # topic, text


class Summary(NamedTuple):
    """Plain text and tables, which the terminal renders."""

    title: str
    tables: Sequence[Table]
    conclusion: str
    findings: Sequence[Finding] = ()


def summarize_run(results: ScoredRun) -> Summary:
    """Return the summary of a run on one corpus."""
    title = f"{format_title(results)} ({format_corpus_size(results)})"
    tables = [table for table in build_tables(results) if table.is_in_summary]
    return Summary(title, tables, conclude_run(results), list_findings(results))


def conclude_run(results: ScoredRun) -> str:
    """Return the conclusion of a run on one corpus, followed by its chance level."""
    if not results.cells:
        return "No cell could be scored."
    conclusion = f"{format_conclusion(results)} {_format_chance_level(results)}"
    return conclusion if results.conditions.empty else f"On clean audio, {conclusion} {_format_robustness(results)}"


def format_conclusion(results: ComparedCells) -> str:
    """Return one sentence that names the best cell and its score, and the cells that cannot be told from it."""
    metric, best_index = results.target.primary_metric, results.cells.index(results.best)
    name = format_cell_name(results.best)
    score = f"{HEADINGS[metric]} {format_score(metric, results.estimates.scores[best_index, -1])}"
    low, high = _compute_best_interval(results)
    if not math.isnan(low):
        score += f" (95% CI {format_interval(metric, low, high)})"
    if len(results.cells) == 1:
        return f"{name} reaches {score}."
    if not results.can_compare:
        return f"{name} scores highest, with {score}, but the speakers are too few to tell it from any other cell."
    tied_names = _list_tied_names(results)
    if not tied_names:
        return f"{name} is the best, with {score}, and differs from every other cell."
    if len(tied_names) == len(results.cells) - 1 > 1:
        return f"{name} scores highest, with {score}, but no other cell can be told from it."
    if len(tied_names) > MAX_NAMED_CELL_COUNT:
        named_count = MAX_NAMED_CELL_COUNT - 1
        tied_names = [*tied_names[:named_count], f"{len(tied_names) - named_count:,} more cells"]
    return f"{name} scores highest, with {score}, but {format_list(tied_names)} cannot be told from it."


def list_findings(results: ScoredRun) -> list[Finding]:
    """Return what the user should check before trusting the scores: skipped clips, audit, notes, failures, gaps."""
    findings = [(topic, text) for topic, text in describe_protocol(results) if topic in FINDING_TOPICS]
    if skipped := results.record.skipped:
        example = f"{skipped[0].file}: {skipped[0].cause.rstrip('.')}."
        text = example if len(skipped) == 1 else f"{format_count(len(skipped), 'clip')}, such as {example}"
        findings.insert(0, ("Skipped", text))
    if gaps := format_significant_gaps(results):
        findings.append(("Gap", gaps))
    return findings


def _compute_best_interval(results: ComparedCells) -> tuple[float, float]:
    lows, highs = results.estimates.compute_intervals()
    best_index = results.cells.index(results.best)
    return lows[best_index, -1], highs[best_index, -1]


def _list_tied_names(results: ComparedCells) -> list[str]:
    """Return the names of the other cells that cannot be told from the best, by descending score."""
    rows = results.cell_comparisons.query("tied_with_best").sort_values("score", ascending=False, kind="stable")
    cells = zip(rows["features"], rows["classifier"], strict=True)
    return [format_cell_name(cell) for cell in cells if cell != results.best]


def _format_chance_level(results: ScoredRun) -> str:
    metric, chance = results.target.primary_metric, results.chance_level
    low, high = _compute_best_interval(results)
    suffix = ", which is within that interval" if low <= chance <= high else ""
    return f"Chance {HEADINGS[metric]} is {format_score(metric, chance)}{suffix}."


def _format_robustness(results: ScoredRun) -> str:
    """Name the best mean over the test conditions, or say that joined cells have no condition in common."""
    metric, ranking = results.target.primary_metric, rank_cells(results)
    if math.isnan(mean := ranking["mean"].iloc[0]):
        return "No cell was tested under every condition."
    score = f"{HEADINGS[metric]} {format_score(metric, mean)}"
    if len(results.cells) == 1:
        return f"Under the test conditions it averages {score}."
    return f"Under the test conditions {format_cell_name(ranking.index[0])} has the highest mean, {score}."
