"""The extractors that are run and cached for a pretrained checkpoint."""

from collections.abc import Iterator, Sequence
from itertools import batched
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from benchcore.context import Context
from benchcore.frames import Waveform
from featuresets.base import Featureset
from featuresets.pretrained.checkpoints import InferenceSettings

WINDOW_SECONDS = 30  # Whisper's maximum input length
GPU_BATCH_SIZE = 16  # windows; on a CPU one window already saturates the matrix units


class AudioWindow(NamedTuple):
    clip_index: int
    window_index: int  # within the clip
    samples: Waveform


class LayerExtractor(Featureset):
    """Runs a model on windows of a clip. Subclasses reduce the hidden states.

    Here `needs_torch` means that extraction runs in threads that share one copy of the model.
    """

    needs_torch = True
    libraries = ("torch", "transformers", "onnxruntime")
    settings: InferenceSettings

    def extract(self, waveform: Waveform) -> np.ndarray:
        return self.extract_batch([waveform])[0]

    def extract_batch(self, waveforms: Sequence[Waveform]) -> list[np.ndarray]:
        outputs: list[dict[int, np.ndarray]] = [{} for _ in waveforms]  # for each clip, by window index
        for window, reduced in self._reduce_windows(waveforms):
            outputs[window.clip_index][window.window_index] = reduced
        return [self._merge_windows([by_index[index] for index in sorted(by_index)]) for by_index in outputs]

    def _reduce_windows(self, waveforms: Sequence[Waveform]) -> Iterator[tuple[AudioWindow, np.ndarray]]:
        """Split each waveform into equal windows, and yield each window with its reduced states, shortest first."""
        from classifiers.neural.training import isolate_execution
        from featuresets.pretrained.encoding import compute_layer_states

        windows = []
        for clip_index, waveform in enumerate(waveforms):
            window_count = ceil(len(waveform) / WINDOW_SECONDS / self.rate)
            for window_index, samples in enumerate(np.array_split(waveform, window_count)):
                windows.append(AudioWindow(clip_index, window_index, samples))
        windows.sort(key=lambda window: len(window.samples))
        batch_size = GPU_BATCH_SIZE if self.settings.device == "cuda" else 1
        with isolate_execution(Context(device=self.settings.device)):
            for batch in batched(windows, batch_size, strict=False):
                layers = compute_layer_states(self.settings, [window.samples for window in batch])
                for window, reduced in zip(batch, self._reduce_layers(layers), strict=True):
                    yield window, reduced.cpu().numpy()

    def _reduce_layers(self, layers: Iterator[list[Any]]) -> list[Any]:
        """Return a tensor for each window, from each layer's list of their states (frame_count, width).

        The layers arrive one by one, so that a large model's states are never all in memory.
        """
        raise NotImplementedError

    def _merge_windows(self, windows: list[np.ndarray]) -> np.ndarray:
        """Combine the reduced `windows` of one clip, which are in temporal order."""
        raise NotImplementedError


class LayerStatistics(LayerExtractor):
    """The mean and the standard deviation of every layer over time, flattened from (layer_count, 2, width)."""

    output_type = "vector"

    def _reduce_layers(self, layers: Iterator[list[Any]]) -> list[Any]:
        import torch

        moments = [[torch.stack(torch.var_mean(states, dim=0, correction=0)) for states in layer] for layer in layers]
        return [torch.stack(window_moments, dim=1) for window_moments in zip(*moments, strict=True)]

    def _merge_windows(self, windows: list[np.ndarray]) -> np.ndarray:
        variances, means = np.stack(windows, axis=1)
        return np.stack([means.mean(0), np.sqrt(variances.mean(0) + means.var(0))], axis=1).ravel()


class LayerFrames(LayerExtractor):
    """The mean of `layers`, frame by frame."""

    output_type = "frames"
    layers: tuple[int, ...]  # counted from 1

    def _reduce_layers(self, layers: Iterator[list[Any]]) -> list[Any]:
        import torch

        selected = [layer for number, layer in enumerate(layers, start=1) if number in self.layers]
        return [torch.stack(window_states).mean(0) for window_states in zip(*selected, strict=True)]

    def _merge_windows(self, windows: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(windows)
