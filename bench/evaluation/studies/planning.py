"""Stage 1 of a study: a plan for each corpus, or the cause why it has none."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from bench.corpora.combining import number_duplicates
from bench.evaluation.runner import PlannedRun, plan_run
from bench.experiment.conflicts import InapplicableOptionError
from bench.experiment.schema import CORPUS_OPTIONS, OPTIONS, Experiment, format_flag
from bench.experiment.study_digests import select_corpus
from bench.storage.cache import CacheError
from benchcore.errors import InputError, format_error

STUDY_OPTIONS = ("per_corpus", "shared_ids")  # they have no meaning for one corpus


class PlannedStudy(NamedTuple):
    experiment: Experiment
    runs: dict[str, PlannedRun]  # by the name of the corpus
    failures: dict[str, str]  # the cause, by the value of --corpus

    @property
    def run_experiments(self) -> dict[str, Experiment]:
        return {name: run.plan.experiment for name, run in self.runs.items()}


def plan_study(experiment: Experiment, plugin_classes: Sequence[type] = ()) -> PlannedStudy:
    """Plan a run of `experiment` on each of its corpora. Raises InputError if none can be planned."""
    common = _reset_options(experiment, *STUDY_OPTIONS)
    if experiment.auxiliary_corpus:  # each run compares its speakers with the auxiliary ones
        common = replace(common, shared_ids=experiment.shared_ids)
    runs, failures = [], dict[str, str]()
    for index, source in enumerate(experiment.corpus):
        with record_failure(source, failures):
            runs.append(_plan_corpus(select_corpus(common, index), plugin_classes))
    report_failures(failures, has_remaining_corpora=bool(runs))
    for name in CORPUS_OPTIONS:
        is_used = name in STUDY_OPTIONS or any(getattr(run.plan.experiment, name) for run in runs)
        if getattr(experiment, name) and not (is_used or failures):
            raise InputError(f"{format_flag(name)} does not apply to any --corpus. Omit it.")
    runner = runs[0].plan.runner  # one pool of workers, and one connection to a cluster
    runs = [run._replace(plan=replace(run.plan, runner=runner)) for run in runs]
    names = number_duplicates([run.plan.corpus.name for run in runs])
    return PlannedStudy(experiment, dict(zip(names, runs, strict=True)), failures)


@contextmanager
def record_failure(corpus_name: str, failures: dict[str, str]) -> Iterator[None]:
    """Store an exception of the body in `failures`, so that the other corpora continue."""
    try:
        yield
    except CacheError:
        raise
    except Exception as error:
        failures[corpus_name] = format_error(error)


def report_failures(failures: dict[str, str], has_remaining_corpora: bool) -> None:
    """Log `failures` before the other corpora's work, or raise them as one InputError if there is no such work."""
    lines = [f"{name}: {cause}" for name, cause in failures.items()]
    if not has_remaining_corpora:
        causes = set(failures.values())  # an invalid option gives every corpus the same cause
        raise InputError(causes.pop() if len(causes) == 1 else "\n".join(lines))
    for line in lines:
        logging.getLogger(__name__).warning("Continuing without %s", line)


def _plan_corpus(experiment: Experiment, plugin_classes: Sequence[type]) -> PlannedRun:
    """Plan `experiment` without the options that are meant for another kind of corpus, as --column for a directory."""
    try:
        return plan_run(experiment, plugin_classes)
    except InapplicableOptionError as error:
        return _plan_corpus(_reset_options(experiment, error.option_name), plugin_classes)


def _reset_options(experiment: Experiment, *names: str) -> Experiment:
    defaults: dict[str, Any] = {name: OPTIONS[name].default for name in names}
    return replace(experiment, **defaults)
