"""Building the preview of an experiment."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from bench.evaluation.cells import parse_cells
from bench.evaluation.plan import ExperimentPlan
from bench.evaluation.runner import plan_run
from bench.evaluation.studies.planning import plan_study
from bench.experiment.schema import Experiment
from bench.plugins import load_catalogs
from bench.preview.inspection import plan_table_folds, tabulate_cells
from bench.preview.preview import Preview
from benchcore.errors import InputError
from featuresets.costs import DOWNLOAD_GIGABYTES


def preview_experiment(experiment: Experiment, plugin_classes: Sequence[type] = ()) -> Preview:
    """Return what `experiment` would do. Raises InputError for all that a run refuses before it reads any audio."""
    if experiment.model:
        raise InputError("--dry-run does not apply to the evaluation of a saved model. Omit it.")
    experiment = replace(experiment, cluster="")  # no job is sent
    cells = parse_cells(experiment, load_catalogs(experiment.plugin, experiment.table, plugin_classes))
    missing_corpora = _list_missing_corpora(experiment)
    names = dict.fromkeys([*missing_corpora, *(name for cell in cells for name in cell.list_missing_models())])
    downloads = pd.DataFrame([(name, DOWNLOAD_GIGABYTES.get(name)) for name in names], columns=["name", "gigabytes"])
    if missing_corpora:
        return Preview(downloads)
    if experiment.per_corpus:
        _, runs, failures = plan_study(experiment, plugin_classes)
    else:
        planned = plan_run(experiment, plugin_classes)
        runs, failures = {planned.plan.corpus.name: planned}, {}
    return Preview(
        downloads,
        corpora=_stack_tables({name: _tabulate_corpus(run.plan) for name, run in runs.items()}),
        folds=_stack_tables({name: _tabulate_folds(run.plan) for name, run in runs.items()}),
        cells=_stack_tables({name: tabulate_cells(run) for name, run in runs.items()}),
        failures=failures
        | {f"{cell.features} × {cell.clf}": cause for cell in cells if (cause := cell.find_conflict())},
    )


def _list_missing_corpora(experiment: Experiment) -> list[str]:
    """Return the corpora that audb would download."""
    sources = [source for source in (*experiment.corpus, *experiment.auxiliary_corpus) if source.startswith("audb:")]
    if not sources:
        return []
    from bench.corpora.readers.audformat_databases import is_database_cached

    return [source for source in sources if not is_database_cached(source.removeprefix("audb:"))]


def _tabulate_corpus(plan: ExperimentPlan) -> pd.DataFrame:
    table = plan.labelled.table
    target = plan.labelled.build_target(table)
    labels = target.classes if target.kind == "single-label" else target.columns
    row = {"clip_count": len(table), "speaker_count": table["speaker"].nunique(), "labels": ", ".join(labels)}
    return pd.DataFrame([row])


def _tabulate_folds(plan: ExperimentPlan) -> pd.DataFrame:
    rows = [(fold.name, len(fold.train), len(fold.test)) for fold in plan_table_folds(plan)]
    return pd.DataFrame(rows, columns=["fold", "training_clip_count", "test_clip_count"])


def _stack_tables(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Return the rows of `tables`, with each one's key in the column `corpus`."""
    return pd.concat(tables, names=["corpus"]).reset_index("corpus").reset_index(drop=True)
