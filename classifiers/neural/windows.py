"""Conversion of clips of any length to batches of windows."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np

from benchcore.frames import Frames
from classifiers.fitting.scaling import Scaler

CACHE_BYTES = 400_000_000  # of standardised frames; the rest are loaded again in each epoch
STEP_MULTIPLE = 5  # the CPU kernels are compiled for each shape, so step counts are rounded up to this

# The clip index of each window; the windows, (window_count, step_count, width); and their step counts without padding.
type WindowBatch = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class WindowConfig:
    """The dimensions of a network's input windows, and how they are cut from a clip."""

    column_count: int  # values in a frame
    frame_count: int  # in a window
    stride: int  # frames stacked into one step
    uses_whole_clip: bool  # use all of a long clip, not just its start
    includes_padding: bool  # the zero padding of a short clip counts as input

    @property
    def step_count(self) -> int:
        """The number of time steps in a window."""
        return ceil(self.frame_count / self.stride)

    @property
    def width(self) -> int:
        """The number of values in a time step."""
        return self.column_count * self.stride


class WindowLoader:
    """Cuts `clips` into batches of windows of `config`, standardised by the fitted `scaler`."""

    def __init__(self, clips: Frames, scaler: Scaler, config: WindowConfig) -> None:
        self.clips, self.scaler, self.config = clips, scaler, config
        self._cached_clips: dict[int, np.ndarray] = {}
        self._free_cache_bytes = CACHE_BYTES
        self.lengths = np.array([len(self._load_clip(row)) for row in range(len(clips))])

    def iterate_training_batches(
        self, rows: np.ndarray, batch_size: int, mask_fraction: float, rng: np.random.Generator
    ) -> Iterator[WindowBatch]:
        """Yield one epoch of shuffled batches, with one randomly cropped and masked window of each clip in `rows`."""
        # Clips of similar length are batched together, to minimise padding.
        lengths = np.minimum(self.lengths[rows], 1 if self.config.includes_padding else self.config.frame_count)
        sorted_rows = rows[np.argsort(lengths * rng.uniform(0.8, 1.2, len(rows)), kind="stable")]
        batches = np.array_split(sorted_rows, ceil(len(rows) / batch_size))
        for index in rng.permutation(len(batches)):
            batch_rows = batches[index]
            starts = rng.integers(self._compute_max_starts(batch_rows) + 1)
            yield self._build_batch(batch_rows, starts, mask_fraction, rng)

    def iterate_inference_batches(self, rows: np.ndarray, batch_size: int) -> Iterator[WindowBatch]:
        """Yield batches that cover each clip in `rows`. A long clip gives windows that overlap by at least half."""
        sorted_rows = rows[np.argsort(self.lengths[rows], kind="stable")]
        window_rows, starts = [], []
        for row, max_start in zip(sorted_rows, self._compute_max_starts(sorted_rows), strict=True):
            window_count = 1 + ceil(2 * max_start / self.config.frame_count)
            window_rows += [row] * window_count
            starts += np.linspace(0, max_start, window_count).astype(int).tolist()
        for offset in range(0, len(window_rows), batch_size):
            batch = slice(offset, offset + batch_size)
            yield self._build_batch(np.array(window_rows[batch]), np.array(starts[batch]))

    def _compute_max_starts(self, rows: np.ndarray) -> np.ndarray:
        """Return the index of the last frame of each clip at which a window may start."""
        if not self.config.uses_whole_clip:
            return np.zeros(len(rows), int)
        return np.maximum(self.lengths[rows] - self.config.frame_count, 0)

    def _build_batch(
        self, rows: np.ndarray, starts: np.ndarray, mask_fraction: float = 0, rng: np.random.Generator | None = None
    ) -> WindowBatch:
        """Return the zero-padded window of each clip in `rows` that begins at its frame in `starts`."""
        config = self.config
        frame_counts = np.minimum(self.lengths[rows] - starts, config.frame_count)
        if config.includes_padding:
            step_counts = np.full(len(rows), config.step_count)
        else:
            step_counts = np.ceil(frame_counts / config.stride).astype(int)
        padded_step_count = min(ceil(step_counts.max() / STEP_MULTIPLE) * STEP_MULTIPLE, config.step_count)
        windows = np.zeros((len(rows), padded_step_count * config.stride, config.column_count), np.float32)
        for window, row, start, frame_count in zip(windows, rows, starts, frame_counts, strict=True):
            window[:frame_count] = self._load_clip(row)[start : start + frame_count]
        if mask_fraction and rng:
            _mask_windows(windows, frame_counts, mask_fraction, rng)
        return rows, windows.reshape(len(rows), padded_step_count, config.width), step_counts

    def _load_clip(self, row: int) -> np.ndarray:
        clip = self._cached_clips.get(row)
        if clip is None:
            clip = self.scaler.transform(self.clips[row])
            if clip.nbytes <= self._free_cache_bytes:
                self._cached_clips[row] = clip
                self._free_cache_bytes -= clip.nbytes
        return clip


def _mask_windows(windows: np.ndarray, frame_counts: np.ndarray, fraction: float, rng: np.random.Generator) -> None:
    """Zero, in place, a random `fraction` of each window's columns and one span of that fraction of its frames."""
    window_count, padded_frame_count, column_count = windows.shape
    windows *= rng.random((window_count, 1, column_count)) >= fraction
    mask_starts = rng.random(window_count) * frame_counts
    offsets = np.arange(padded_frame_count) - mask_starts[:, None]
    windows[(offsets >= 0) & (offsets < (fraction * frame_counts)[:, None])] = 0
