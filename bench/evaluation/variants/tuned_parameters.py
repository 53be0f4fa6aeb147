"""The cells whose featuresets have tuned parameters, once their features are extracted."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bench.evaluation.cells import Cell
from bench.evaluation.dataset import Dataset
from bench.evaluation.pipeline import fit_encoder
from bench.evaluation.plan import ExperimentPlan
from bench.execution.jobs import Failure, Job
from bench.extraction.candidate_features import CandidateSource
from bench.extraction.features import ClipSet, FeatureSource
from benchcore.errors import InputError
from benchcore.spec import parse_spec
from featuresets.fusion import FeatureBranch
from featuresets.tuning.parameters import TunedParameters, format_settings


def locate_candidates(plan: ExperimentPlan, dataset: Dataset) -> ExperimentPlan:
    """Return `plan` with the column spans of each tuned branch's candidates."""
    clips = ClipSet(plan.runner.store, dataset.table)

    def add_spans(branch: FeatureBranch, source: FeatureSource) -> FeatureBranch:
        if not (isinstance(source, CandidateSource) and isinstance(branch.encoder, TunedParameters)):
            return branch
        return replace(branch, encoder=replace(branch.encoder, column_spans=source.find_column_spans(clips)))

    cells = list(plan.cells)
    for index, cell in enumerate(plan.cells):
        if index not in dataset.failures:
            cells[index] = replace(cell, branches=tuple(map(add_spans, cell.branches, cell.sources, strict=True)))
    return replace(plan, cells=cells)


def select_candidates(plan: ExperimentPlan, dataset: Dataset) -> tuple[ExperimentPlan, Dataset]:
    """Select on all clips, as a fold would, and return the plan and the dataset of one cell with those values.

    A model then extracts one featureset for each branch, and its card names the selected values.
    """
    (cell,) = locate_candidates(plan, dataset).cells
    if not any(branch.candidates for branch in cell.branches):
        return plan, dataset
    branches, sources, terms = list(cell.branches), list(cell.sources), parse_spec(cell.features)
    clips, features = ClipSet(plan.runner.store, dataset.table, dataset.target), dict(dataset.features)
    for index, (branch, source) in enumerate(zip(cell.branches, cell.sources, strict=True)):
        if isinstance(source, CandidateSource) and isinstance(branch.encoder, TunedParameters):
            selected = _select_candidate(plan, dataset, branch.encoder, source)
            branches[index], sources[index] = branch.candidates[selected], source.sources[selected]
            terms[index][1].update(branch.encoder.settings[selected])
            features[sources[index].key] = sources[index].open_features(clips)
    cell = Cell(_format_spec(terms), cell.clf, tuple(branches), cell.classifier, tuple(sources))
    return replace(plan, cells=[cell], components=cell.list_components()), replace(dataset, features=features)


def _select_candidate(plan: ExperimentPlan, dataset: Dataset, encoder: TunedParameters, source: FeatureSource) -> int:
    labels = dataset.labels.append_copies(len(plan.augmentations))
    work = partial(fit_encoder, encoder, plan.config, dataset.features[source.key].values, labels)
    ((_, fitted),) = plan.runner.executor.run_jobs("Tuning", [Job(work, mode="thread")])
    if isinstance(fitted, Failure):
        raise InputError(f"Tuning failed. {fitted.cause}")
    return fitted.estimator.index_


def _format_spec(terms: Sequence[tuple[str, dict[str, str]]]) -> str:
    return "+".join(f"{name}:{format_settings(settings)}" if settings else name for name, settings in terms)
