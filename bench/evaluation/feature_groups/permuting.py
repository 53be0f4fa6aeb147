"""A fitted fold's predictions after each group of features is permuted among the fold's test clips."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from bench.evaluation.config import Labels
from bench.evaluation.pipeline import Pipeline
from bench.splitting.fold import Fold
from benchcore.errors import InputError
from benchcore.frames import Frames, Inputs
from featuresets.fusion import resample_frames

REPEAT_COUNT = 5  # permutations of each group in each fold


class FeatureGroup(NamedTuple):
    name: str
    branch_index: int
    columns: np.ndarray | None = None  # of the branch's features, before any selection; None is all of the branch


def check_labels_vary(folds: Sequence[Fold], y: np.ndarray) -> None:
    """Raise InputError if most of `folds` test one label of `y`, since no permutation could then change their score."""
    constant_count = sum(not (np.fmax.reduce(y[fold.test]) > np.fmin.reduce(y[fold.test])).any() for fold in folds)
    if 2 * constant_count > len(folds):
        raise InputError(
            f"--importance permutes features among a fold's test clips, and in {constant_count} of {len(folds)} folds "
            "those all have one label. Use --protocol kfold:K with several speakers in each fold."
        )


def predict_permuted(
    pipeline: Pipeline,
    features: Sequence[Inputs],
    labels: Labels,
    feature_groups: Sequence[FeatureGroup],
    class_count: int,
) -> dict[str, np.ndarray]:
    """Return the predictions (repeats, rows, targets) for the test rows' `features`, by the name of the group.

    With --aggregate, classes are predicted as probabilities, on a further axis of `class_count`.
    """
    class_count = 0 if labels.aggregation_groups is None else class_count
    # The classifier's input is permuted, so that no encoder runs again and no speaker's statistics change.
    x, widths = pipeline.transform_with_widths(features, labels.normalization_groups)
    # The orders do not depend on --seed, so that a deterministic cell is fitted once for all seeds.
    rng = np.random.default_rng(0)
    orders = [rng.permutation(len(x)) for _ in range(REPEAT_COUNT)]
    outputs = {}
    for group in feature_groups:
        columns = _locate_columns(group, pipeline, widths)
        by_repeat = [pipeline.predict_transformed(_permute_columns(x, columns, order), class_count) for order in orders]
        outputs[group.name] = np.array(
            [probabilities if class_count else y_pred for y_pred, probabilities in by_repeat]
        )
    return outputs


def _locate_columns(group: FeatureGroup, pipeline: Pipeline, widths: tuple[int, ...]) -> np.ndarray:
    """Return the columns of the classifier's input that belong to `group`. A fold may have selected none of them."""
    start, encoder = sum(widths[: group.branch_index]), pipeline.encoders[group.branch_index]
    if group.columns is None:
        return start + np.arange(widths[group.branch_index])
    if encoder:
        return start + np.flatnonzero(np.isin(encoder.estimator.columns_, group.columns))
    return start + group.columns


def _permute_columns(x: Inputs, columns: np.ndarray, order: np.ndarray) -> Inputs:
    """Return a copy of `x` in which each row has the `columns` of the row that `order` gives for it."""
    if isinstance(x, Frames):
        return Frames(partial(_load_permuted_clip, x, columns, order), np.arange(len(x)))
    permuted = x.copy()
    permuted[:, columns] = x[np.ix_(order, columns)]
    return permuted


def _load_permuted_clip(clips: Frames, columns: np.ndarray, order: np.ndarray, row: int) -> np.ndarray:
    frames = clips[row].copy()
    frames[:, columns] = resample_frames(clips[int(order[row])], len(frames))[:, columns]
    return frames
