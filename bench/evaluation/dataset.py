"""Stage 2 of a run: the usable clips with their features, in an order that the manifest's order cannot change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.corpora.corpus import SkippedClip
from bench.evaluation.conditions.loading import list_condition_sources
from bench.evaluation.config import Labels
from bench.evaluation.plan import ExperimentPlan
from bench.extraction.features import ClipSet, Features, FeatureSource
from bench.labels.groups import get_group_names
from bench.labels.targets import Target
from bench.scoring.formatting import format_count
from bench.splitting.fold import Fold
from bench.storage.cache import compute_hash
from benchcore.errors import InputError


class AuxiliaryClips(NamedTuple):
    """The usable clips of one --auxiliary-corpus."""

    name: str
    table: pd.DataFrame
    labels: Labels
    notes: list[str]  # sentences on how its labels were matched

    def compute_digest(self) -> str:
        return compute_hash(self.table["audio_digest"].tolist(), *self.labels)

    def format_size(self) -> str:
        speaker_count = self.table["speaker"].nunique()
        return f"{format_count(len(self.table), 'clip')} by {format_count(speaker_count, 'speaker')} of {self.name}"

    def format_note(self) -> str:
        return " ".join([f"Auxiliary training data: {self.format_size()}.", *self.notes])


@dataclass(frozen=True)
class Dataset:
    table: pd.DataFrame  # the corpus's columns, and each clip's AudioInfo as audio_digest and so on
    target: Target
    labels: Labels
    features: Mapping[str, Features]  # by the key of their source
    condition_sources: Mapping[str, Sequence[FeatureSource]]  # by the clean source's key; see `extract_conditions`
    skipped: list[SkippedClip]
    failures: Mapping[int, str]  # why a cell has no features, by its index in the plan
    auxiliary: Sequence[AuxiliaryClips] = ()  # their rows follow in `features`, and are not in `table` or `labels`

    @cached_property
    def digest(self) -> str:
        """Changes with any clip's samples, speaker or label."""
        return compute_hash(self.table[["audio_digest", "speaker", *self.target.columns]].to_numpy().tolist())

    def build_row_labels(self, copy_count: int) -> Labels:
        """Return the labels of every row of `features`, given the number of augmented copies of each clip."""
        auxiliary_labels = [clips.labels.append_copies(copy_count) for clips in self.auxiliary]
        return self.labels.append_copies(copy_count).append_corpora(auxiliary_labels)

    def hash_fold(self, fold: Fold) -> str:
        """Hash the clips, labels and speakers that the pipeline of `fold` receives."""
        train_digests, test_digests = self._audio_digests[fold.train], self._audio_digests[fold.test]
        train_labels, test_labels = self.labels.select_rows(fold.train), self.labels.select_rows(fold.test)
        return compute_hash(train_digests, *train_labels, test_digests, test_labels.speakers)

    @cached_property
    def _audio_digests(self) -> np.ndarray:
        return self.table["audio_digest"].to_numpy("S32")


def extract_dataset(plan: ExperimentPlan, extra_sources: Sequence[FeatureSource] = ()) -> Dataset:
    """Extract the features of every cell, and `extra_sources` with them, and check the labels of the usable clips."""
    sources = {source.key: source for cell in plan.cells for source in cell.sources}
    extraction = plan.runner.extract_usable(plan.labelled.table, [*sources.values(), *extra_sources])
    # Neither the manifest's order nor a file's name may change a score.
    table = extraction.clips.sort_values(["speaker", "audio_digest", "id"], ignore_index=True)
    if plan.config.normalizes_speakers and (clip_counts := table["speaker"].value_counts()).min() == 1:
        raise InputError(
            f"--normalize speaker requires at least 2 clips per speaker, got 1 for {clip_counts.idxmin()!r}. "
            "Use --normalize train."
        )
    target = plan.labelled.build_target(table)
    clips = ClipSet(plan.runner.store, table, target, plan.corpus.table)
    causes = [cell.find_conflict() or extraction.get_failure(cell.sources) for cell in plan.cells]
    return Dataset(
        table=table,
        target=target,
        labels=encode_labels(table, target, plan.rating_columns, plan.experiment.aggregate),
        features={key: source.open_features(clips) for key, source in sources.items()},
        condition_sources={},
        skipped=[*plan.corpus.skipped, *plan.labelled.skipped, *extraction.skipped],
        failures={index: cause for index, cause in enumerate(causes) if cause},
    )


def extract_conditions(plan: ExperimentPlan, dataset: Dataset, folds: Sequence[Fold]) -> Dataset:
    """Extract the clips that `folds` test under each test condition, and return `dataset` with those sources."""
    cells = {index: cell for index, cell in enumerate(plan.cells) if index not in dataset.failures}
    if not (plan.conditions and cells):
        return dataset
    sources = {
        source.key: list_condition_sources(source, plan.conditions.values(), plan.experiment.first_seed)
        for cell in cells.values()
        for source in cell.sources
    }
    tested_clips = dataset.table.iloc[np.unique(np.concatenate([fold.test for fold in folds]))]
    extraction = plan.runner.extract_sources(tested_clips, chain(*sources.values()))
    failures = dict(dataset.failures)
    for index, cell in cells.items():
        for source in cell.sources:
            for name, degraded in zip(plan.conditions, sources[source.key], strict=False):  # metadata has none
                if cause := extraction.get_failure([degraded]):
                    failures.setdefault(index, f"{cause} (test condition {name})")
    return replace(dataset, condition_sources=sources, failures=failures)


def encode_labels(table: pd.DataFrame, target: Target, rating_columns: Sequence[str], aggregate: str) -> Labels:
    speakers, ratings = table["speaker"].factorize()[0], table[list(rating_columns)]
    groups = get_group_names(table, aggregate).factorize()[0] if aggregate else None
    return Labels(target.encode_table(table), speakers, speakers, ratings.where(ratings != "").to_numpy(float), groups)
