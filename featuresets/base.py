"""The base class of featuresets."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from benchcore.component import Component
from benchcore.context import Context, FeatureType
from benchcore.frames import Waveform
from classifiers.steps import Step, Usage, define_component

if TYPE_CHECKING:
    from featuresets.learned.encoders import Encoder


class Featureset(Component):
    """Computes features from the waveform of one clip. Subclasses implement `extract`.

    A featureset receives no label and no other clip, so its output is cached and shared by all folds.

    Example:
        class Loudness(Featureset):
            '''Log energy of each 10 ms frame.'''

            floor: float = 1e-10

            def extract(self, waveform):
                frames = waveform[: len(waveform) // 160 * 160].reshape(-1, 160)
                return np.log((frames**2).mean(axis=1, keepdims=True) + self.floor)

    Use it as `--plugin loudness.py --features loudness:floor=1e-4`, and test it with `check_featureset`. Annotated
    attributes are parameters, as `Component` describes. The first line of the docstring appears in `bench list` and
    in the methods paragraph. `columns` and `extract_batch` are optional.

    Class attributes:
        rate: The sample rate in Hz to which clips are resampled.
        hop: The seconds between frames, used to locate silent ones. If None, the frames span the clip evenly.
        output_type: "frames" or "vector". If None, it is inferred from the shape that `extract` returns.
        peak_bytes_per_second: The approximate memory of `extract` per second of audio, which limits the number of
            parallel jobs.
        libraries: The distributions whose versions are part of the cache key.
        needs_torch: If true, extraction runs in threads of one process, so that a large model is loaded once.
            PyTorch must then be installed.
    """

    rate: ClassVar[int] = 16000
    output_type: ClassVar[FeatureType | None] = None
    hop: ClassVar[float | None] = None
    peak_bytes_per_second: ClassVar[float] = 2e6

    def extract(self, waveform: Waveform) -> np.ndarray:
        """Return the features of one clip.

        Args:
            waveform: Mono float32 samples at `rate`, with full scale at 1.

        Returns:
            Frames of shape (frame_count, column_count), or a vector of shape (column_count,). `column_count` must be
            the same for all clips. NaN marks a value that cannot be measured. For a classifier on vectors, frames are
            pooled by summary statistics.
        """
        raise NotImplementedError

    def extract_batch(self, waveforms: Sequence[Waveform]) -> list[np.ndarray]:
        """Return the output of `extract` for each of `waveforms`, in order.

        Override this if a batch is faster. The values of a clip must not depend on the other clips.
        """
        return [self.extract(waveform) for waveform in waveforms]

    def columns(self, column_count: int) -> list[str]:
        """Return a unique name for each of the `column_count` values of a frame or vector. By default, its index."""
        return [str(index) for index in range(column_count)]

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        """Yield the statements of the methods paragraph for this instance, as a cell uses it in `usage`.

        By default those are the docstring's first line, the parameters, and the pooling or trimming of frames.
        """
        from featuresets.pooling import describe_frames

        yield Step("featureset", define_component(self))
        if usage.output_type != "vector":
            yield describe_frames(usage)

    def get_extractor(self, feature_type: FeatureType, context: Context) -> Featureset:
        """Return the featureset that is run and cached to obtain `feature_type`. By default, this one.

        Instances that differ only in `get_selected_columns` can return equal extractors, and share one extraction.
        `context` holds the device and the precision, if `needs_torch` is set.
        """
        return self

    def get_selected_columns(self) -> np.ndarray | None:
        """Return the indices of the columns to use from the extractor's vector, or None for all."""
        return None

    def get_selector(self) -> Encoder | None:
        """Return the `Encoder` that is fitted in each fold to select columns of the vector, or None."""
        return None

    def get_model_revisions(self) -> dict[str, str]:
        """Return the revision of each pretrained model that this loads, by name, for run.json and card.json."""
        return {}

    def describe_training_overlap(self, corpus_names: Sequence[str]) -> str:
        """Return a sentence if a model that this loads may have been trained on one of `corpus_names`, or else ""."""
        return ""

    def get_pinned_settings(self) -> dict[str, str]:
        """Return `get_settings()` with any revision or relative path resolved, for a saved model to store."""
        return self.get_settings()
