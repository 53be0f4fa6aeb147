"""Fusion of featuresets by concatenating their columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchcore.errors import InputError, format_error
from benchcore.frames import Frames, Inputs, Waveform
from classifiers.steps import Step
from featuresets.base import Featureset
from featuresets.learned.encoders import Encoder
from featuresets.pooling import STATISTICS, name_pooled_columns

FRAME_FUSION = Step("fusion", "the frames of featuresets joined by + were concatenated at the frame rate of the first")


@dataclass(frozen=True)
class FeatureBranch:
    """One term of a fusion: a featureset, and the encoder that is fitted to its output in each fold, if any."""

    name: str
    featureset: Featureset
    encoder: Encoder | None = None
    # With tuned parameters, a branch for each setting. `featureset` is the first one's, and `encoder` selects one.
    candidates: tuple[FeatureBranch, ...] = ()


def fuse_blocks(blocks: Sequence[Inputs]) -> Inputs:
    """Concatenate the columns of `blocks`, which are all vectors or all frames, of the same clips.

    Frames are resampled by nearest neighbour to the frame count of the first block.
    """
    if len(blocks) == 1:
        return blocks[0]
    if isinstance(blocks[0], np.ndarray):
        return np.hstack([np.asarray(block) for block in blocks])

    def load_fused_clip(row: int) -> np.ndarray:
        clips = [block[row] for block in blocks]
        return np.hstack([resample_frames(clip, len(clips[0])) for clip in clips])

    return Frames(load_fused_clip, np.arange(len(blocks[0])))


def resample_frames(frames: np.ndarray, frame_count: int) -> np.ndarray:
    """Return `frame_count` of `frames`, by nearest neighbour."""
    centers = (np.arange(frame_count) + 0.5) / frame_count
    return frames[(centers * len(frames)).astype(int)]


def get_column_names(branch: FeatureBranch, width: int, waveform: Waveform | None) -> list[str]:
    """Return the names of the `width` columns of the vector of `branch`, each prefixed with the branch's name.

    `waveform` is any clip. It may be None if the featureset declares its `output_type`, and is then unused.
    """
    shape = _infer_output_shape(branch.featureset, width, waveform)
    column_count = shape[-1]
    try:
        names = list(branch.featureset.columns(column_count))
    except Exception as error:
        raise InputError(f"{branch.name}: {format_error(error)}") from None
    if len(names) != column_count or len(set(names)) != column_count:
        raise InputError(f"{branch.name}: `columns` must give {column_count} different names.")
    if len(shape) == 2:
        names = name_pooled_columns(names)
    return [f"{branch.name}_{name}" for name in names]


def _infer_output_shape(featureset: Featureset, width: int, waveform: Waveform | None) -> tuple[int, ...]:
    """Return a shape that `extract` could return. Calling it would import the featureset's library in this process."""
    if featureset.output_type == "vector" or featureset.get_selected_columns() is not None:
        return (width,)
    if featureset.output_type == "frames":
        return 1, width // len(STATISTICS)
    assert waveform is not None
    return np.shape(featureset.extract(waveform))
