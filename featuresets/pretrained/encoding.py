"""Inference with a pretrained checkpoint on waveforms of at most 30 s."""

from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np
import torch
import transformers
from torch import Tensor
from torch.nn.functional import layer_norm

from benchcore.frames import Waveform
from featuresets.pretrained.checkpoints import SAMPLE_RATE, InferenceSettings
from featuresets.pretrained.loading import load_network, load_padding_states
from featuresets.pretrained.whisper import HOP_SAMPLES


@torch.inference_mode()
def compute_layer_states(settings: InferenceSettings, waveforms: Sequence[Waveform]) -> Iterator[list[Tensor]]:
    """Yield, layer by layer, the float32 hidden states of each of `waveforms`, with shape (frame_count, width).

    The frames of any padding are not returned. The model's last layer is its output. The others are layer-normalised,
    since a few frames would otherwise dominate.
    """
    min_sample_count = round(settings.pad * SAMPLE_RATE)
    padded = [np.pad(waveform, (0, max(0, min_sample_count - len(waveform)))) for waveform in waveforms]
    frame_counts = [ceil(len(waveform) / HOP_SAMPLES) for waveform in waveforms]
    run_model = _run_whisper if settings.checkpoint.architecture == "whisper" else _run_wav2vec2
    for number, batch in enumerate(run_model(settings, padded), start=1):
        clip_states = [states[:count].float() for states, count in zip(batch, frame_counts, strict=True)]
        is_output = number == settings.checkpoint.layer_count
        yield clip_states if is_output else [layer_norm(states, states.shape[-1:]) for states in clip_states]


def _run_whisper(settings: InferenceSettings, waveforms: Sequence[Waveform]) -> Iterator[Tensor]:
    model = settings.checkpoint, settings.device, settings.precision
    padding_states = load_padding_states(*model) if settings.caches_padding else None
    tensors = [torch.from_numpy(waveform).float() for waveform in waveforms]
    return load_network(*model)(tensors, padding_states, settings.depth)


def _run_wav2vec2(settings: InferenceSettings, waveforms: Sequence[Waveform]) -> Iterator[Sequence[Tensor]]:
    """The waveforms are not batched: most of these models normalise over time, so padding would change their output."""
    model = load_network(settings.checkpoint, settings.device, settings.precision)
    preprocessor = transformers.Wav2Vec2FeatureExtractor(do_normalize=settings.checkpoint.do_normalize)
    clip_states = []
    for waveform in waveforms:
        samples = preprocessor(waveform, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_values
        output = model(samples.to(model.device, model.dtype), output_hidden_states=True)
        layers = (*output.hidden_states[1:-1], output.last_hidden_state)
        clip_states.append([layer[0] for layer in layers[: settings.depth]])
    return zip(*clip_states, strict=True)
