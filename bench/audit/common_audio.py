"""Audio that recurs in many otherwise different clips: a prompt, a jingle, or one noise recording mixed into them."""

import numpy as np

from bench.audio.fingerprint import Anchors

BLOCK_HOPS = 32
MIN_TOTAL_UNIQUENESS = 3
MIN_MAJORITY_CLIPS = 20


def find_common_anchors(anchors: Anchors, anchor_ids: np.ndarray) -> np.ndarray:
    """Return for each of `anchors` whether it belongs to common audio. Matching anchors have equal `anchor_ids`.

    The number of clips that contain an anchor does not distinguish a prompt from many copies of one recording. Each
    clip therefore counts by its uniqueness. The copies of one recording add up to about 1, however many there are,
    while the total of the answers to one prompt grows with their number.
    """
    clips, ids = np.divmod(np.unique(anchors.clips * len(anchor_ids) + anchor_ids), len(anchor_ids))
    clip_counts = np.bincount(ids)[anchor_ids]
    uniqueness = _compute_uniqueness(anchors, clip_counts)
    total_uniqueness = np.bincount(ids, uniqueness[clips])[anchor_ids]
    # A background that is as loud as the speech dominates the fingerprints, so that no clip appears unique.
    is_in_majority = clip_counts >= max(MIN_MAJORITY_CLIPS, len(uniqueness) // 2 + 1)
    return (total_uniqueness >= MIN_TOTAL_UNIQUENESS) | is_in_majority


def _compute_uniqueness(anchors: Anchors, clip_counts: np.ndarray) -> np.ndarray:
    """Return for each clip the mean of 1 / `clip_counts` over its anchors, weighted by their power."""
    # A degraded copy matches in only some of its anchors, so the highest count in a block applies to all of them.
    _, block_starts, blocks = np.unique(anchors.times // BLOCK_HOPS, return_index=True, return_inverse=True)
    block_counts = np.maximum.reduceat(clip_counts, block_starts)[blocks]
    return np.bincount(anchors.clips, compute_power_fractions(anchors) / block_counts)


def compute_power_fractions(anchors: Anchors) -> np.ndarray:
    """Return the power of each of `anchors` as a fraction of the total in its clip."""
    return anchors.powers / np.bincount(anchors.clips, anchors.powers)[anchors.clips]
