"""Converting between a container's timestamps and sample indices."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import av

MAX_ERROR_TICKS = 2  # two timestamps, each of which the muxer and the demuxer have rounded


class Timeline(NamedTuple):
    """Frames start on a regular grid of samples, which recovers the exact index from a rounded timestamp."""

    origin_timestamp: int
    origin_index: int
    samples_per_tick: Fraction
    grid_step: int

    def compute_timestamp(self, sample_index: int) -> int:
        """Return a timestamp that is guaranteed to be no later than that of `sample_index`."""
        ticks = (sample_index - self.origin_index) / self.samples_per_tick
        return self.origin_timestamp + math.floor(ticks) - MAX_ERROR_TICKS

    def compute_sample_index(self, timestamp: int | None) -> int | None:
        """Return the index of the frame that has `timestamp`, or None if that is off the grid."""
        if timestamp is None:
            return None
        offset = (timestamp - self.origin_timestamp) * self.samples_per_tick
        grid_offset = round(offset / self.grid_step) * self.grid_step
        if abs(offset - grid_offset) > MAX_ERROR_TICKS * self.samples_per_tick:
            return None
        return self.origin_index + grid_offset


def fit_timeline(frames: Sequence[tuple[int, av.AudioFrame]], time_base: av.AVRational) -> Timeline | None:
    """Fit the first `frames` of a track and their sample indices. Returns None if the timestamps are unreliable."""
    regular_frames = frames[2:-1]  # encoder delay and padding shorten the others
    if not regular_frames:
        return None
    origin_index, origin = regular_frames[0]
    samples_per_tick = Fraction(time_base.numerator * origin.rate, time_base.denominator)
    grid_step = 1
    if samples_per_tick.numerator > 1:  # some samples have no timestamp of their own, as in Matroska's milliseconds
        grid_step = math.gcd(*(frame.samples for _, frame in regular_frames))
        if grid_step <= 2 * MAX_ERROR_TICKS * samples_per_tick:
            return None
    timeline = Timeline(origin.pts or 0, origin_index, samples_per_tick, grid_step)
    is_reliable = all(timeline.compute_sample_index(frame.pts) == index for index, frame in regular_frames)
    return timeline if is_reliable else None
