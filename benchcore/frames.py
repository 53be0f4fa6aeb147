"""The frames of many clips, loaded one clip at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import overload

import numpy as np


class Frames:
    """A lazy sequence of clips, indexed like the rows of an array. It caches nothing: a corpus can take gigabytes.

    Args:
        load_clip: Returns the frames of one row, with shape (frame_count, column_count).
        rows: The row that `load_clip` receives for each index.
    """

    def __init__(self, load_clip: Callable[[int], np.ndarray], rows: np.ndarray) -> None:
        self._load_clip = load_clip
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self._load_clip, self._rows.tolist())

    @overload
    def __getitem__(self, rows: int) -> np.ndarray: ...
    @overload
    def __getitem__(self, rows: np.ndarray) -> Frames: ...
    def __getitem__(self, rows: int | np.ndarray) -> np.ndarray | Frames:
        """Return the frames of one clip for an integer, or a subset of the clips for an index array or a mask."""
        if isinstance(rows, np.ndarray):
            return Frames(self._load_clip, self._rows[rows])
        return self._load_clip(self._rows[rows])

    def sample_frames(self, frame_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return about `frame_count` frames, equally many per clip and evenly spaced, and the clip index of each."""
        count_per_clip = max(1, frame_count // len(self))
        centers = np.arange(count_per_clip) + 0.5
        samples = [clip[(centers * len(clip) / count_per_clip).astype(int)] for clip in self]
        return np.concatenate(samples), np.repeat(np.arange(len(self)), count_per_clip)


type Waveform = np.ndarray  # mono float32 samples in [-1, 1)
type Inputs = np.ndarray | Frames
type FeatureLoader = Callable[[], Inputs]


def concatenate_rows(blocks: Sequence[Inputs]) -> Inputs:
    """Return the rows of each of `blocks` in turn, which are all arrays or all Frames."""
    if isinstance(blocks[0], np.ndarray):
        return np.concatenate([np.asarray(block) for block in blocks])
    boundaries = np.cumsum([0, *map(len, blocks)])
    return Frames(partial(_load_concatenated, blocks, boundaries), np.arange(boundaries[-1]))


def _load_concatenated(blocks: Sequence[Inputs], boundaries: np.ndarray, row: int) -> np.ndarray:
    index = int(boundaries.searchsorted(row, side="right")) - 1
    return blocks[index][int(row - boundaries[index])]
