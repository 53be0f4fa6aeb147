"""bench run"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bench.api import score_experiment
from bench.arguments import build_experiment
from bench.cli.terminal import format_saved_message, print_results
from bench.evaluation.studies.planning import plan_study
from bench.evaluation.studies.runner import run_study
from bench.experiment.schema import Experiment
from bench.preview.planning import preview_experiment
from bench.preview.preview import summarize_preview
from bench.report.studies.text import summarize_study
from bench.report.summary import Summary, summarize_run
from bench.results import Results
from bench.results_io.replacement import FailedRerunError
from bench.results_io.studies import reserve_study_directory, write_study
from bench.results_io.writing import reserve_results_directory, write_results
from bench.scoring.scored_run import ScoredRun
from bench.study import Study


def run_benchmark(file: str | None = None, **options: Any) -> int:
    """Run an experiment, then save and print its results. The exit status is 1 if a cell failed."""
    experiment, _ = build_experiment("run", None, file, options)
    if experiment.dry_run:
        preview = preview_experiment(experiment)
        print_results(repr(preview), lambda: summarize_preview(preview))
        return 1 if preview.failures else 0
    if experiment.per_corpus:
        return _run_and_print_study(experiment)
    status = save_and_print_results(experiment, lambda: score_experiment(experiment))
    if experiment.corpus == ("demo",) and not experiment.model:
        grid_options = f"--features {','.join(experiment.features)} --clf {','.join(experiment.clf)}"
        print(
            f"For real speech, name a corpus directory or a manifest:\n  bench run --corpus PATH {grid_options}",
            file=sys.stderr,
        )
    return status


def save_and_print_results(experiment: Experiment, compute_run: Callable[[], ScoredRun]) -> int:
    """Call `compute_run` with the output directory of `experiment` reserved. Return the exit status."""
    with reserve_results_directory(experiment):
        results = Results.from_run(compute_run())
        return _save_then_print(results, partial(write_results, results), experiment, summarize_run)


def _run_and_print_study(experiment: Experiment) -> int:
    planned = plan_study(experiment)
    with reserve_study_directory(experiment, planned.run_experiments):
        study = Study.from_study(run_study(planned))
        return _save_then_print(study, partial(write_study, study), experiment, summarize_study)


def _save_then_print[R: Results | Study](
    results: R, write: Callable[[str, bool, bool], Path], experiment: Experiment, summarize: Callable[[R], Summary]
) -> int:
    """Print `results` even if `write` raises, since they may have taken hours. Return the exit status."""
    try:
        message = format_saved_message(write(experiment.out, experiment.report, experiment.overwrite))
    except FailedRerunError as error:
        message = str(error)
    finally:
        print_results(repr(results), lambda: summarize(results))
    print(message, file=sys.stderr)
    return 1 if results.failures else 0
