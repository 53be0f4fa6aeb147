"""Tiers of labelled intervals, and the values that they give a clip."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

MIN_COVERAGE = 0.5  # of the clip, or of the intervals that touch it if those are shorter
MIN_VALUE_FRACTION = 0.8  # of the annotated time within a clip; the rest allows for inexact boundaries


class Interval(NamedTuple):
    start: float  # seconds; NaN if the annotation is not aligned with the recording
    end: float
    text: str
    name: str  # for a message, as "interval 3"


@dataclass
class Tier:
    name: str
    intervals: list[Interval]  # those with text
    speaker: str = ""  # whom all of its intervals describe; empty if they describe anyone

    def find_overlaps(self, start: float, end: float) -> list[tuple[Interval, float]]:
        """Return the intervals between `start` and `end`, each with the seconds of its overlap."""
        starts, ends = self._bounds
        overlaps = np.minimum(ends, end) - np.maximum(starts, start)
        return [(self.intervals[index], overlaps[index]) for index in np.flatnonzero(overlaps > 0)]

    @cached_property
    def _bounds(self) -> np.ndarray:
        return np.array([interval[:2] for interval in self.intervals], float).reshape(-1, 2).T


class Annotation(NamedTuple):
    """The content of an annotation file."""

    tiers: list[Tier]
    media_paths: Sequence[Path] = ()  # where it says that the recording is, in order of preference


def find_value(tiers: Sequence[Tier], start: float, end: float) -> str | None:
    """Return the text that `tiers` give the clip from `start` to `end`: "" if none, and None if several."""
    overlaps = [overlap for tier in tiers for overlap in tier.find_overlaps(start, end)]
    seconds_by_text: dict[str, float] = defaultdict(float)
    for interval, seconds in overlaps:
        seconds_by_text[interval.text] += seconds
    annotated_seconds = sum(seconds_by_text.values())
    interval_seconds = sum(interval.end - interval.start for interval, _ in overlaps)
    if not overlaps or annotated_seconds < MIN_COVERAGE * min(end - start, interval_seconds):
        return ""
    text = max(seconds_by_text, key=lambda text: seconds_by_text[text])
    return text if seconds_by_text[text] >= MIN_VALUE_FRACTION * annotated_seconds else None


def join_texts(tiers: Sequence[Tier], start: float, end: float) -> str:
    """Return the texts of the intervals of `tiers` that lie mostly in the clip, or that hold most of it."""
    overlaps = sorted(overlap for tier in tiers for overlap in tier.find_overlaps(start, end))
    return " ".join(
        interval.text
        for interval, seconds in overlaps
        if seconds >= MIN_COVERAGE * min(end - start, interval.end - interval.start)
    )
