"""The folds of a run: the protocol's splits, without shared audio, checked against the labels and the normalisation."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bench.audit.sharing import SharedAudio
from bench.corpora.ratings import suggest_regression
from bench.evaluation.dataset import Dataset
from bench.evaluation.feature_groups.permuting import check_labels_vary
from bench.evaluation.plan import ExperimentPlan
from bench.experiment.schema import Experiment
from bench.labels.groups import get_group_names
from bench.labels.targets import SingleLabel
from bench.splitting.coverage import check_coverage, check_groups_within_folds
from bench.splitting.fold import Fold
from bench.splitting.protocol import Protocol, SpeakerSplitter
from bench.splitting.subsampling import count_training_speakers
from benchcore.errors import InputError

MIN_SPEAKER_CLIPS = 5  # to estimate a speaker's mean and variance


def check_protocol(plan: ExperimentPlan) -> None:
    """Raise InputError if the protocol is invalid for the labels. No audio is read."""
    table = plan.labelled.table
    target = plan.labelled.build_target(table)
    y = target.encode_table(table)
    protocol, folds = split_table(plan.experiment, table, y)
    try:
        check_coverage(folds, protocol, target, y, table["speaker"].factorize()[0])
    except InputError as error:
        hint = suggest_regression(table, target.columns[0]) if isinstance(target, SingleLabel) else ""
        raise InputError(f"{error} {hint}".rstrip()) from None
    if plan.experiment.learning_curve and count_training_speakers(folds, table["speaker"].factorize()[0]) < 2:
        raise InputError("--learning-curve requires at least 2 training speakers in a fold, got 1. Omit it.")
    if plan.experiment.importance:
        check_labels_vary(folds, y)


def plan_folds(plan: ExperimentPlan, dataset: Dataset, shared_audio: SharedAudio) -> tuple[list[Fold], list[str]]:
    """Return the folds over the usable clips, and the notes on them."""
    protocol, full_folds = split_table(plan.experiment, dataset.table, dataset.labels.y)
    folds = [_exclude_shared_audio(fold, shared_audio, dataset.table) for fold in full_folds]
    exclusion_notes = _describe_exclusions(full_folds, folds)
    try:
        notes = check_coverage(folds, protocol, dataset.target, dataset.labels.y, dataset.labels.speakers)
    except InputError as error:
        raise InputError(" ".join([str(error), *exclusion_notes])) from None
    notes += exclusion_notes
    if plan.config.normalizes_speakers:
        notes += _check_normalization(dataset.table, folds)
    return folds, notes


def split_table(experiment: Experiment, table: pd.DataFrame, y: np.ndarray) -> tuple[Protocol, list[Fold]]:
    """Return the protocol of `experiment`, and its folds over the clips of `table`, whose labels are `y`."""
    protocol = Protocol.from_text(experiment.protocol, is_stratified=experiment.stratify == "auto")
    splitter = SpeakerSplitter(experiment.first_seed, y, experiment.task)
    folds = protocol.make_folds(table, splitter, experiment.allow_speaker_overlap)
    if experiment.aggregate:
        check_groups_within_folds(folds, get_group_names(table, experiment.aggregate), experiment.aggregate)
    return protocol, folds


def _exclude_shared_audio(fold: Fold, shared_audio: SharedAudio, table: pd.DataFrame) -> Fold:
    """Return `fold` without the training rows that share audio with one of its test rows."""
    if not shared_audio:
        return fold
    is_shared = np.isin(fold.train, shared_audio.find_rows_sharing_with(fold.test))
    if is_shared.all():
        raise InputError(
            f"Fold {fold.name!r} has no clip to train on: all {len(fold.train):,} training clips, such as "
            f"{table['id'].iloc[fold.train[0]]}, share audio with its test clips. `bench info` names the "
            "copies and overlapping segments. Remove them, or give them one speaker id."
        )
    return fold._replace(train=fold.train[~is_shared])


def _describe_exclusions(full_folds: Sequence[Fold], folds: Sequence[Fold]) -> list[str]:
    full_counts = np.array([len(fold.train) for fold in full_folds])
    dropped_counts = full_counts - [len(fold.train) for fold in folds]
    if not dropped_counts.any():
        return []
    worst_index = dropped_counts.argmax()
    return [
        "Clips that share audio with a test clip were dropped from training in "
        f"{np.count_nonzero(dropped_counts):,} of {len(folds):,} folds: {dropped_counts.sum():,} in total, "
        f"and at most {dropped_counts[worst_index]:,} of {full_counts[worst_index]:,} in one fold."
    ]


def _check_normalization(table: pd.DataFrame, folds: Sequence[Fold]) -> list[str]:
    """Raise InputError if a side of a fold has one clip of a speaker. Return a note if below `MIN_SPEAKER_CLIPS`."""
    speaker_codes, speakers = table["speaker"].factorize()
    has_few_clips = np.zeros(len(speakers), bool)
    for fold in folds:
        for side, rows in (("test", fold.test), ("training", fold.train)):
            clip_counts = np.bincount(speaker_codes[rows], minlength=len(speakers))
            if (clip_counts == 1).any():
                raise InputError(
                    f"--normalize speaker would set to zero the only {side} clip of speaker "
                    f"{speakers[clip_counts == 1][0]!r} in fold {fold.name!r}, since each side of a fold is "
                    "normalised by its own clips. Use --normalize train."
                )
            has_few_clips |= (clip_counts > 0) & (clip_counts < MIN_SPEAKER_CLIPS)
    if not has_few_clips.any():
        return []
    return [
        f"--normalize speaker uses fewer than {MIN_SPEAKER_CLIPS} clips on one side of a fold for "
        f"{has_few_clips.sum():,} of {len(speakers):,} speakers."
    ]
