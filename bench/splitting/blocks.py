"""Tuning blocks: groups of folds that are scaled and tuned once, on the speakers whom none of those folds tests."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bench.splitting.fold import Fold

BLOCK_COUNT = 10
MIN_SHARED_FRACTION = 0.75  # of each fold's training rows; with fewer, the block's settings might not suit the fold


class TuningBlock(NamedTuple):
    fold_indices: tuple[int, ...]
    family_size: int  # the number of folds that rotate the same speakers, in this block and in others
    shared_rows: np.ndarray  # in the training set of all those folds

    def arrange_fold(self, fold: Fold) -> Fold:
        """Return `fold` with the shared rows at the start of its training rows."""
        train = np.concatenate([self.shared_rows, fold.train[~np.isin(fold.train, self.shared_rows)]])
        return fold._replace(train=train, shared_count=len(self.shared_rows))


def plan_blocks(folds: Sequence[Fold], speakers: np.ndarray) -> dict[int, TuningBlock]:
    """Return the block of each of `folds` that has one, by index. `speakers` has a code for each row.

    Of the folds that rotate the same speakers, as those of one corpus under --protocol matrix do, every tenth joins the
    same block, since neighbouring speaker ids often share a class. No label is used.
    """
    families: dict[bytes, list[int]] = {}
    for index, fold in enumerate(folds):
        families.setdefault(np.union1d(speakers[fold.train], speakers[fold.test]).tobytes(), []).append(index)
    blocks: dict[int, TuningBlock] = {}
    for family in families.values():
        for start in range(min(BLOCK_COUNT, len(family) - BLOCK_COUNT)):
            indices = tuple(family[start::BLOCK_COUNT])
            training_sets = [folds[index].train for index in indices]
            shared_rows = _find_shared_rows(training_sets, speakers)
            if len(shared_rows) >= MIN_SHARED_FRACTION * max(map(len, training_sets)):
                blocks |= dict.fromkeys(indices, TuningBlock(indices, len(family), shared_rows))
    return blocks


def _find_shared_rows(training_sets: Sequence[np.ndarray], speakers: np.ndarray) -> np.ndarray:
    counts = np.bincount(np.concatenate(training_sets), minlength=len(speakers))
    # A speaker who has lost a clip in some fold is left out whole, since --normalize speaker scales them anew.
    varying_speakers = speakers[(counts > 0) & (counts < len(training_sets))]
    return np.flatnonzero((counts > 0) & ~np.isin(speakers, varying_speakers))
