"""Stages 2 to 4 of a study. Extraction and fitting are each one pool of jobs for all corpora."""

from collections.abc import Sequence
from itertools import batched

import pandas as pd

from bench.audit.analysis import create_audit_source
from bench.evaluation.cross_validation import fit_cells
from bench.evaluation.plan import ExperimentPlan
from bench.evaluation.runner import extract_seeds, record_seeds
from bench.evaluation.studies.planning import PlannedStudy, record_failure, report_failures
from bench.experiment.study_digests import join_digests
from bench.scoring.studies.scored_study import ScoredStudy
from bench.storage.leases import hold_cache_leases


@hold_cache_leases()
def run_study(planned: PlannedStudy) -> ScoredStudy:
    """Score every cell on every corpus. Raises InputError if every corpus fails."""
    _fill_feature_cache([run.plan for run in planned.runs.values()])
    extracted_runs, failures = {}, dict[str, str]()
    for name, run in planned.runs.items():
        with record_failure(name, failures):
            extracted_runs[name] = extract_seeds(run)
    report_failures(failures, has_remaining_corpora=bool(extracted_runs))

    validations = [repetition.validation for repetitions in extracted_runs.values() for repetition in repetitions]
    results_by_corpus = batched(fit_cells(validations), len(planned.experiment.seeds), strict=True)
    scored_runs = {}
    for (name, repetitions), results_by_seed in zip(extracted_runs.items(), results_by_corpus, strict=True):
        with record_failure(name, failures):
            scored_runs[name] = record_seeds(repetitions, results_by_seed)
    if not scored_runs:
        report_failures(failures, has_remaining_corpora=False)
    experiment = join_digests(planned.experiment, [run.experiment for run in scored_runs.values()])
    return ScoredStudy(experiment, scored_runs, planned.failures | failures)


def _fill_feature_cache(plans: Sequence[ExperimentPlan]) -> None:
    """Extract the clips of all `plans`. A failure is left to each corpus's own extraction, which attributes it."""
    clips = pd.concat([plan.labelled.table for plan in plans], ignore_index=True).fillna("")
    sources = [source for cell in plans[0].cells for source in cell.sources]
    plans[0].runner.extract_sources(clips, [*sources, create_audit_source()])
