"""The sentences on a study: its conclusion, its findings and its methods."""

from collections.abc import Iterator
from pathlib import Path

from bench.experiment.comparison import find_edited_sources
from bench.report.studies.tables import build_study_tables, format_study_title
from bench.report.summary import Finding, Summary, format_conclusion, list_findings
from bench.report.uncertainty import PRIMARY_METRIC_NAMES, describe_tests
from bench.scoring.formatting import HEADINGS, format_score
from bench.scoring.studies.scored_study import ScoredStudy
from classifiers.steps import format_list


def summarize_study(study: ScoredStudy) -> Summary:
    findings = list(list_study_findings(study))
    for name, run in study.corpora.items():
        findings += [(topic, f"{name}: {text}") for topic, text in list_findings(run)]
    conclusion = "No cell was scored on every corpus."
    if study.cells:
        metric = study.target.primary_metric
        chance = f"Chance {HEADINGS[metric]} is {format_score(metric, study.chance_level)}."
        conclusion = f"On average over these corpora, {format_conclusion(study)} {chance}"
    return Summary(format_study_title(study), build_study_tables(study), conclusion, findings)


def list_study_findings(study: ScoredStudy) -> Iterator[Finding]:
    """Yield the findings that belong to no single run."""
    for name, cause in study.failed_corpora.items():
        yield "Failed", f"{name}: {cause}"
    # A --table differs between corpora by design, so only plugins are expected to be equal.
    table_names = {Path(path).name for run in study.runs for path in run.experiment.table}
    for name in find_edited_sources(run.experiment for run in study.runs):
        if name not in table_names:
            yield "Note", f"{name} was edited between these runs, so a row that uses it may mix two systems."
    if study.cells and study.estimates.person_count < (unit_count := sum(map(len, study.estimates.people))):
        note = (
            f"The {unit_count:,} speakers count as {study.estimates.person_count:,} people in the test across "
            "corpora, since they share audio or ids."
        )
        hint = "" if study.experiment.shared_ids else " If the ids match by chance, run with --shared-ids different."
        yield "Note", note + hint


def describe_study_methods(study: ScoredStudy) -> str:
    """Return the paragraph on the mean over the corpora. Each run has its own paragraph."""
    if not study.cells:
        return ""
    sentences = [
        f"Every system was evaluated on each of {format_list(study.scored_corpus_names)} separately.",
        f"We report the unweighted mean over the corpora of the {PRIMARY_METRIC_NAMES[study.target.kind]}.",
    ]
    if (sample := study.estimates.samples[-1]).supports_interval:
        sentences.append(
            f"Its 95% interval is from the jackknife over the {sample.speaker_count:,} speakers of all corpora and "
            "Student's t, with each corpus's variance raised to allow for its training sets (Nadeau and Bengio, "
            "2003). It holds for new speakers of these corpora, not for other corpora."
        )
    return " ".join([*sentences, *describe_tests(study)])
