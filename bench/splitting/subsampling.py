"""The folds of a learning curve: each keeps its test clips, and trains on a random subset of its speakers."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from bench.splitting.fold import Fold
from bench.splitting.protocol import SpeakerSplitter

POINT_COUNT = 6  # at most, with that of all speakers
DRAWS_PER_POINT = 10  # over all folds; a protocol with fewer folds repeats each


def subsample_folds(
    folds: Sequence[Fold], speakers: np.ndarray, splitter: SpeakerSplitter
) -> dict[int, list[list[Fold]]]:
    """Return for each speaker count below `count_training_speakers` a copy of `folds` for each draw.

    The counts grow geometrically from 1, and a draw's subsets are nested. A count is omitted if some subset of that
    size cannot be trained on. `speakers` has a code for each row.
    """
    draw_count = max(1, round(DRAWS_PER_POINT / len(folds)))
    ranks = {
        (draw, index): _rank_speakers(speakers[fold.train], splitter, fold.train, [splitter.seed, draw, index])
        for draw, (index, fold) in product(range(draw_count), enumerate(folds))
    }
    smallest_pool = min(len(np.unique(speakers[fold.train])) for fold in folds)
    draws_by_count = {}
    for count in np.unique(np.geomspace(1, smallest_pool, POINT_COUNT).round().astype(int)).tolist():
        draws = [
            [fold._replace(train=fold.train[ranks[draw, index] < count]) for index, fold in enumerate(folds)]
            for draw in range(draw_count)
        ]
        is_trainable = all(_can_train(splitter.y[fold.train]) for draw in draws for fold in draw)
        if is_trainable and count < count_training_speakers(folds, speakers):
            draws_by_count[count] = draws
    return draws_by_count


def count_training_speakers(folds: Sequence[Fold], speakers: np.ndarray) -> int:
    """Return the mean over `folds`, rounded."""
    return round(np.mean([len(np.unique(speakers[fold.train])) for fold in folds]))


def _rank_speakers(speakers: np.ndarray, splitter: SpeakerSplitter, rows: np.ndarray, seed: list[int]) -> np.ndarray:
    """Return the rank of the speaker of each of `rows`, in a random order that spreads each stratum evenly.

    Speakers with the same classes are a stratum, so that a small subset has both patients and controls.
    """
    rng, speaker_indices = np.random.default_rng(seed), np.unique(speakers, return_inverse=True)[1]
    strata = np.zeros(speaker_indices.max() + 1, int)
    if splitter.task == "classification":
        classes, class_indices = np.unique(splitter.y[rows, 0], return_inverse=True)
        has_class = np.zeros((len(strata), len(classes)), bool)
        has_class[speaker_indices, class_indices] = True
        strata = np.unique(has_class, axis=0, return_inverse=True)[1]
    positions = np.empty(len(strata))
    for stratum, size in enumerate(np.bincount(strata)):
        positions[strata == stratum] = (rng.permutation(size) + rng.random()) / size
    return positions.argsort().argsort()[speaker_indices]


def _can_train(y: np.ndarray) -> bool:
    """Return whether every target of `y` is rated, and some target has two values."""
    value_counts = [len(np.unique(column[~np.isnan(column)])) for column in y.T]
    return min(value_counts) > 0 and max(value_counts) > 1
