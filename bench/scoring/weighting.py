"""The weight of each prediction, and so of each speaker, in a pooled score."""

import numpy as np

from bench.labels.targets import Regression, Target
from bench.scoring.jackknife import SpeakerSample


def compute_row_weights(groups: np.ndarray, labels: np.ndarray, target: Target) -> np.ndarray:
    """Return a weight for each row under which all `groups` count equally, and within one all its classes do."""
    if isinstance(target, Regression):
        return 1 / np.bincount(groups)[groups]
    classes = groups * (labels.max() + 1) + labels
    return 1 / np.bincount(classes)[classes]


def make_speaker_sample(
    row_weights: np.ndarray, speakers: np.ndarray, targets: np.ndarray, labels: np.ndarray, overlap_factor: float
) -> SpeakerSample:
    """Summarise weighted rows, each with a code for its speaker, its target and its true label."""
    row_weights = row_weights / row_weights.sum()
    pairs = speakers * (targets.max() + 1) + targets
    pair_weights, pair_squares = np.bincount(pairs, row_weights), np.bincount(pairs, row_weights**2)
    distinct_pairs = np.unique(pairs * (labels.max() + 1) + labels) // (labels.max() + 1)
    has_one_label = np.bincount(distinct_pairs) == 1
    label_count = 1 / np.where(has_one_label, pair_weights**2, pair_squares).sum()  # Kish's effective sample size
    return SpeakerSample(np.bincount(speakers, row_weights), float(label_count), overlap_factor)
