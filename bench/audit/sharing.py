"""Clips that share audio: exact copies, near-copies, and overlapping segments of one file."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from bench.audio.decoding import Clip
from bench.corpora.corpus import get_clips

SOURCE_SPAN = 2**32  # the milliseconds that each source occupies on the common axis
EDGE_TOLERANCE_MS = 5  # at each end, since rounded times make adjacent segments overlap


class SharedAudio:
    """Each clip is a set of intervals on one axis, and two clips share audio if any of their intervals intersect.

    A recording, a set of identical clips and an anchor that near-copies share each occupy a separate range
    of the axis. The size is thus linear in the clip count, even where the number of pairs is quadratic.
    """

    def __init__(self, clips: pd.DataFrame, shared_anchors: pd.DataFrame) -> None:
        """`shared_anchors` has a row for each `audio_digest` and each `anchor` that it has in common with another."""
        self._clips, self._durations = get_clips(clips), clips["audio_seconds"].tolist()
        digests = pd.DataFrame({"row": np.arange(len(clips)), "audio_digest": clips["audio_digest"].to_numpy()})
        identical = digests[digests.duplicated("audio_digest", keep=False)]
        near_copies = digests.merge(shared_anchors) if len(shared_anchors) else digests.assign(anchor=0)[:0]
        interval_sets = [
            _build_intervals(identical["row"], identical["audio_digest"]),
            _build_intervals(near_copies["row"], near_copies["anchor"]),
            _build_intervals(*_list_segments(self._clips, self._durations)),
        ]
        offset = 0
        for interval_set in interval_sets:
            interval_set[1:] += offset
            offset = interval_set[2].max(initial=offset)
        intervals = np.hstack(interval_sets)
        self._rows, self._starts, self._ends = intervals[:, np.argsort(intervals[1], kind="stable")]

    def __bool__(self) -> bool:
        return bool(len(self._rows))

    def find_rows_sharing_with(self, rows: np.ndarray) -> np.ndarray:
        """Return the other rows that share audio with one of `rows`."""
        is_given = np.isin(self._rows, rows)
        latest_end = np.maximum.accumulate(np.where(is_given, self._ends, 0))
        next_start = np.minimum.accumulate(np.where(is_given, self._starts, np.iinfo(np.int64).max)[::-1])[::-1]
        return np.unique(self._rows[~is_given & ((self._starts < latest_end) | (next_start < self._ends))])

    def list_pairs(self) -> np.ndarray:
        """Return (pairs, 2) rows that share audio: not all pairs, but enough to connect all such clips."""
        latest_end = np.maximum.accumulate(self._ends)
        intersecting = np.flatnonzero(self._starts[1:] < latest_end[:-1]) + 1
        earlier_intersecting = np.searchsorted(latest_end, latest_end[intersecting - 1])
        pairs = np.unique(np.sort(self._rows[np.column_stack([earlier_intersecting, intersecting])]), axis=0)
        return pairs[pairs[:, 0] != pairs[:, 1]]

    def are_overlapping_segments(self, pairs: np.ndarray) -> np.ndarray:
        """Return for each pair of rows whether they are segments of one file whose times intersect."""
        paths = np.array([clip.path for clip in self._clips], object)[pairs]
        starts = np.array([clip.start for clip in self._clips])
        ends = starts + self._durations
        return (paths[:, 0] == paths[:, 1]) & (starts[pairs].max(axis=1) < ends[pairs].min(axis=1))


def _build_intervals(
    rows: Sequence[int] | pd.Series,
    sources: Sequence[int] | pd.Series,
    starts: Sequence[int] | int = 0,
    ends: Sequence[int] | int = 1,
) -> np.ndarray:
    """Return (3, intervals): each interval's row, and its start and end on an axis that holds all `sources`."""
    origins = pd.factorize(np.asarray(sources))[0].astype(np.int64) * SOURCE_SPAN
    return np.array([rows, origins + starts, origins + ends], np.int64)


def _list_segments(clips: Sequence[Clip], durations: Sequence[float]) -> np.ndarray:
    """Return (4, intervals): the row, the stream and the start and end in ms, for files that hold several clips."""
    by_path = defaultdict(list)
    for row, (clip, seconds) in enumerate(zip(clips, durations, strict=True)):
        by_path[clip.path].append((row, clip, seconds))
    stream_indices: dict[tuple, int] = {}
    intervals = []
    for path, segments in by_path.items():
        if len(segments) == 1:
            continue
        tracks = {clip.track for _, clip, _ in segments}
        channels = {clip.channel for _, clip, _ in segments}
        for row, clip, seconds in segments:
            start = round(1000 * clip.start) + EDGE_TOLERANCE_MS
            end = round(1000 * (clip.start + seconds)) - EDGE_TOLERANCE_MS
            # A clip that selects no track or no channel may hold any of them.
            clip_tracks = tracks if clip.track is None else [clip.track]
            clip_channels = channels if clip.channel is None else [clip.channel]
            for stream in product([path], clip_tracks, clip_channels):
                intervals.append((row, stream_indices.setdefault(stream, len(stream_indices)), start, end))
    return np.array(intervals, np.int64).reshape(-1, 4).T
