"""The search for near-copies among fingerprints, in O(n log n) for n anchors however many copies there are.

Sorting the anchors by parts of their codes gives each at most one candidate in another clip. A candidate aligns two
clips in time, and is confirmed if most of their anchors then match. If some anchors are common to many different
clips, the search is repeated without them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bench.audio.fingerprint import CODE_BITS, Anchors, Fingerprint, concatenate_fingerprints
from bench.audit.common_audio import compute_power_fractions, find_common_anchors

KEY_STRIDES = (1, 7)  # between the four bytes of a code that form a sort key
TIME_TOLERANCE = 5  # hops
BATCH_ANCHORS = 2**19  # compared at once
# Distances are in bits.
MAX_CANDIDATE_DISTANCE = 64
MAX_MATCH_DISTANCE = 88
MAX_CLOSE_DISTANCE = 48
MIN_EVIDENCE = 100  # the sum of the margins below MAX_MATCH_DISTANCE
MIN_MATCHED_FRACTION = 0.4  # of the anchors and of their amplitude, where the aligned clips overlap


class SearchResult(NamedTuple):
    """Clips are indices into the fingerprints that were searched."""

    clips: np.ndarray  # an entry for each anchor that a clip shares with a near-copy
    anchor_ids: np.ndarray  # for each entry; equal for matching anchors
    common_audio_groups: np.ndarray  # for each clip; equal for clips that common audio connects, and -1 without any


def find_near_copies(fingerprints: Sequence[Fingerprint]) -> SearchResult:
    """Find the near-copies among `fingerprints`, disregarding audio that many different clips have in common."""
    anchors, groups = concatenate_fingerprints(fingerprints), np.full(len(fingerprints), -1)
    matches, is_copy = _match_anchors(anchors)
    is_common = np.zeros(len(anchors.clips), bool)
    if matches.size:
        is_common = find_common_anchors(anchors, _label_components(matches, len(anchors.clips)))
    if is_common.any():
        linked_clips = anchors.clips[matches[:, is_common[matches[0]]]]
        groups[linked_clips] = _label_components(linked_clips, len(fingerprints))[linked_clips]
        anchors = Anchors(*(values[~is_common] for values in anchors))
        matches, is_copy = _match_anchors(anchors)
        # Some anchors of a common background remain, so two clips that have one need stronger evidence.
        have_common_audio = (groups[anchors.clips[matches]] >= 0).all(axis=0)
        is_copy &= ~have_common_audio | _are_close_copies(anchors, matches)
    shared = np.unique(matches[:, is_copy])
    anchor_ids = _label_components(matches[:, is_copy], len(anchors.clips))[shared] if len(shared) else shared
    return SearchResult(anchors.clips[shared], anchor_ids, groups)


def _are_close_copies(anchors: Anchors, matches: np.ndarray) -> np.ndarray:
    """Return for each of `matches` whether its two clips match closely in much of the power of either clip."""
    _, clip_pairs = np.unique(anchors.clips[matches], axis=1, return_inverse=True)
    is_close = _compute_distances(*anchors.codes[matches]) <= MAX_CLOSE_DISTANCE
    power_fractions = compute_power_fractions(anchors)[matches]
    matched_fractions = np.maximum(*(np.bincount(clip_pairs, is_close * fractions) for fractions in power_fractions))
    return matched_fractions[clip_pairs] >= MIN_MATCHED_FRACTION


def _label_components(edges: np.ndarray, node_count: int) -> np.ndarray:
    """Return the connected component of each node, in the undirected graph of `edges` (2, edge_count)."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(edges.shape[1], bool), tuple(edges)), shape=(node_count, node_count))
    return connected_components(graph, directed=False)[1]


def _find_candidates(anchors: Anchors) -> tuple[np.ndarray, np.ndarray]:
    """Return the anchors that have a similar one in an earlier clip, and for each the most similar one found."""
    indices = np.arange(len(anchors.clips), dtype=np.uint64)
    code_bytes = np.ascontiguousarray(anchors.codes.view(np.uint8).T)
    no_candidate = (MAX_CANDIDATE_DISTANCE + 1) << 32
    best = np.full(len(indices), no_candidate)  # the distance in the high half, and the index in the low half
    sort_keys = np.zeros((len(indices), 2), "<u4")
    sort_keys[:, 0] = indices
    for stride in KEY_STRIDES:
        for first_byte in range(CODE_BITS // 8):
            sort_keys.view(np.uint8)[:, 4:] = code_bytes[(first_byte + stride * np.arange(4)) % len(code_bytes)].T
            order = np.sort(sort_keys.view("<i8").ravel()) & 0xFFFFFFFF
            codes = anchors.codes.take(order, axis=0)
            distances = _compute_distances(codes[:-1], codes[1:])
            close = np.flatnonzero(distances <= MAX_CANDIDATE_DISTANCE)
            earlier, later = np.sort([order[close], order[close + 1]], axis=0)
            is_across = anchors.clips[earlier] != anchors.clips[later]
            np.minimum.at(best, later[is_across], (distances[close] << 32 | earlier)[is_across])
    queries = np.flatnonzero(best < no_candidate)
    return queries, best[queries] & 0xFFFFFFFF


def _match_anchors(anchors: Anchors) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of matching anchors (2, pair_count), and for each whether its two clips are near-copies."""
    queries, candidates = _find_candidates(anchors)
    times, query_clips, candidate_clips = anchors.times, anchors.clips[queries], anchors.clips[candidates]
    shifts = times[candidates] - times[queries]
    # One of each alignment suffices.
    _, distinct = np.unique([query_clips, shifts // TIME_TOLERANCE], axis=1, return_index=True)
    shifts, candidate_clips = shifts[distinct], candidate_clips[distinct]
    first_times = times[np.searchsorted(anchors.clips, candidate_clips)]
    last_times = times[np.searchsorted(anchors.clips, candidate_clips, "right") - 1]
    starts = np.searchsorted(times, first_times - shifts - TIME_TOLERANCE)
    counts = np.searchsorted(times, last_times - shifts + TIME_TOLERANCE, "right") - starts
    boundaries = np.flatnonzero(np.diff(np.cumsum(counts) // BATCH_ANCHORS)) + 1
    batches = np.split(np.array([starts, counts, shifts]), boundaries, axis=1)
    results = np.hstack([_match_aligned_anchors(anchors, *batch) for batch in batches])
    return results[:2], results[2].astype(bool)


def _match_aligned_anchors(anchors: Anchors, starts: np.ndarray, counts: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Compare each alignment's `count` anchors from `start` with those `shift` hops later.

    Returns (3, pair_count): the two matching anchors, and whether their alignment shows a near-copy.
    """
    alignments = np.repeat(np.arange(len(starts)), counts)
    queries = np.arange(len(alignments)) + (starts - (np.cumsum(counts) - counts))[alignments]
    expected_times = anchors.times[queries] + shifts[alignments]
    matches = np.searchsorted(anchors.times, expected_times - TIME_TOLERANCE)
    distances = _compute_distances(anchors.codes[queries], anchors.codes[matches])
    is_match = (anchors.times[matches] <= expected_times + TIME_TOLERANCE) & (distances < MAX_MATCH_DISTANCE)
    has_evidence = np.bincount(alignments, is_match * (MAX_MATCH_DISTANCE - distances)) >= MIN_EVIDENCE
    is_copy = has_evidence.copy()
    # A common background matches in many quiet anchors, and a common beep in a few loud ones.
    for weights in (np.sqrt(anchors.powers[queries]), np.ones(len(queries))):
        matched_weights = np.bincount(alignments, is_match * weights)
        is_copy &= matched_weights >= MIN_MATCHED_FRACTION * np.bincount(alignments, weights)
    return np.array([queries, matches, is_copy[alignments]])[:, is_match & has_evidence[alignments]]


def _compute_distances(codes: np.ndarray, other_codes: np.ndarray) -> np.ndarray:
    """Return the Hamming distance of each pair of rows."""
    return np.einsum("ij->i", np.bitwise_count(codes ^ other_codes), dtype=np.int64)
