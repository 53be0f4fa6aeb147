"""The clips of --auxiliary-corpus as further training rows, after those of the tested corpus and its copies."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bench.audit.analysis import analyze_audio, create_audit_source
from bench.corpora.speaker_ids import format_examples
from bench.evaluation.dataset import AuxiliaryClips, Dataset, encode_labels
from bench.evaluation.plan import ExperimentPlan
from bench.extraction.extended_features import ExtendedFeatures, get_main_features
from bench.extraction.features import ClipSet
from bench.labels.auxiliary import name_auxiliary_errors
from benchcore.errors import InputError


def refuse_shared_audio(plan: ExperimentPlan) -> None:
    """Raise InputError if an auxiliary clip is a tested one, or a resampled, re-encoded or trimmed copy of one."""
    if not plan.auxiliary_corpora:
        return
    tested = plan.runner.extract_usable(plan.labelled.table, [create_audit_source()]).clips
    for auxiliary in plan.auxiliary_corpora:
        with name_auxiliary_errors(auxiliary.source):
            clips = plan.runner.extract_usable(auxiliary.table, [create_audit_source()]).clips
            both = pd.concat([tested, clips], ignore_index=True).fillna("")
            shared_audio = analyze_audio(both, plan.runner.store).shared_audio
            if len(rows := shared_audio.find_rows_sharing_with(np.arange(len(tested)))):
                raise InputError(
                    f"{len(rows):,} of its clips share audio with {plan.corpus.name}: "
                    f"{format_examples(sorted(both['id'].iloc[rows]))}. Remove them and their speakers from it."
                )


def add_auxiliary_clips(plan: ExperimentPlan, dataset: Dataset) -> Dataset:
    """Extract the auxiliary corpora as the tested one was, and return `dataset` with their clips and features."""
    if not plan.auxiliary_corpora:
        return dataset
    cells = {index: cell for index, cell in enumerate(plan.cells) if index not in dataset.failures}
    sources = {source.key: source for cell in cells.values() for source in cell.sources}
    failures, all_clips, all_features = dict(dataset.failures), [], []
    for auxiliary in plan.auxiliary_corpora:
        with name_auxiliary_errors(auxiliary.source):
            extraction = plan.runner.extract_usable(auxiliary.table, sources.values())
            table = extraction.clips.sort_values(["speaker", "audio_digest", "id"], ignore_index=True)
            clip_set = ClipSet(plan.runner.store, table, dataset.target, table)
            all_features.append({key: source.open_features(clip_set) for key, source in sources.items()})
        name = auxiliary.corpus.name
        for index, cell in cells.items():
            if cause := extraction.get_failure(cell.sources):
                failures.setdefault(index, f"{cause} (auxiliary corpus {name})")
        # Only the classifier trains on these clips, so they need none of an encoder's ratings.
        unrated_table = table.assign(**{name: "" for name in plan.rating_columns if name not in dataset.target.columns})
        labels = encode_labels(unrated_table, dataset.target, plan.rating_columns, plan.experiment.aggregate)
        notes = list(auxiliary.notes)
        if skipped := [*auxiliary.corpus.skipped, *extraction.skipped]:
            notes.append(f"Skipped: {len(skipped):,}, such as {skipped[0].file}: {skipped[0].cause.rstrip('.')}.")
        all_clips.append(AuxiliaryClips(name, table, labels, notes))
    digests = [clips.compute_digest() for clips in all_clips]
    extended_features = {
        key: ExtendedFeatures(dataset.features[key], [features[key] for features in all_features], digests)
        for key in sources
    }
    return replace(dataset, features={**dataset.features, **extended_features}, auxiliary=all_clips, failures=failures)


def remove_auxiliary_clips(plan: ExperimentPlan, dataset: Dataset) -> tuple[ExperimentPlan, Dataset]:
    """Return the plan and the dataset of the run without --auxiliary-corpus, whose cached fits they share."""
    features = {key: get_main_features(extended) for key, extended in dataset.features.items()}
    plan = replace(plan, auxiliary_corpora=(), config=replace(plan.config, auxiliary_weights=()))
    return plan, replace(dataset, features=features, auxiliary=())
