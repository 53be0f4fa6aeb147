"""Loading several results directories for one report."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench.experiment.schema import Experiment
from bench.experiment.study_digests import join_digests
from bench.report.joining import NamedRun, join_by_corpus
from bench.results_io.reading import read_results
from bench.results_io.studies import read_study
from bench.scoring.cell_pairs import format_cell_option, format_comparison_option
from bench.scoring.compared_cells import find_baseline
from bench.scoring.scored_run import ScoredRun
from bench.scoring.studies.scored_study import ScoredStudy
from benchcore.errors import InputError


def load_directories(directories: Sequence[str | os.PathLike[str]], baseline: str) -> ScoredRun | ScoredStudy:
    """Return the runs in `directories`, joined into one for each corpus, and those into a study if there are several.

    A `baseline` overrides the stored one.
    """
    if not directories:
        raise InputError("No results directory was given. Name a directory that `bench run` wrote.")
    paths = {str(path): Path(path).expanduser() for path in directories}
    stored = {name: read_study(path) or read_results(path) for name, path in paths.items()}
    results = _join_results(stored) if len(stored) > 1 else next(iter(stored.values()))
    if baseline:
        for run in results.runs if isinstance(results, ScoredStudy) else [results]:
            try:
                find_baseline(baseline, run.cells)
            except InputError as error:
                raise InputError(f"{run.record.corpus}: {error}") from None
            run.experiment = replace(run.experiment, baseline=baseline, compare=())
        results.experiment = replace(results.experiment, baseline=baseline, compare=())
    return results


def _join_results(stored: dict[str, ScoredRun | ScoredStudy]) -> ScoredRun | ScoredStudy:
    named_runs: list[NamedRun] = []
    for directory, results in stored.items():
        if isinstance(results, ScoredStudy):
            named_runs += [(f"{directory}: {name}", run) for name, run in results.corpora.items() if run.cells]
        else:
            named_runs.append((directory, results))
    runs = join_by_corpus(named_runs)
    if len(runs) == 1:
        return runs[0]
    shared_ids = {results.experiment.shared_ids for results in stored.values()}
    experiment = replace(_merge_experiments(runs), shared_ids=shared_ids.pop() if len(shared_ids) == 1 else "")
    return ScoredStudy(experiment, {run.record.corpus: run for run in runs})


def _merge_experiments(runs: Sequence[ScoredRun]) -> Experiment:
    """Return the options of a study of `runs`. A comparison counts as planned only if every run planned it."""
    baseline = runs[0].baseline if all(run.baseline == runs[0].baseline for run in runs) else None
    pairs = [pair for pair in runs[0].planned_pairs if all(pair in run.planned_pairs for run in runs)]
    experiment = replace(
        runs[0].experiment,
        corpus=tuple(source for run in runs for source in run.experiment.corpus),
        per_corpus=True,
        baseline=format_cell_option(baseline) if baseline else "",
        compare=tuple(map(format_comparison_option, pairs)),
    )
    return join_digests(experiment, [run.experiment for run in runs])
