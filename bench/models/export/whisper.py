"""Whisper's pooled layers as ONNX nodes. It mirrors whisper.py and layers.py of featuresets/pretrained."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.models.export.graph import FLOAT, Tensor
from benchcore.errors import InputError
from featuresets.pretrained.checkpoints import SAMPLE_RATE, InferenceSettings
from featuresets.pretrained.layers import WINDOW_SECONDS
from featuresets.pretrained.loading import load_network, load_padding_states
from featuresets.pretrained.whisper import HOP_SAMPLES, MARGIN_FRAME_COUNT, REFERENCE_FRAME_COUNT, WhisperNetwork

LAYER_NORM_EPSILON = 1e-5  # torch's default


def add_layer_statistics(waveform: Tensor, settings: InferenceSettings, columns: np.ndarray) -> Tensor:
    """Return the `columns` of the vector of `LayerStatistics`, as one row. The layers after them are omitted."""
    layer_count = int(columns.max()) // (2 * settings.checkpoint.width) + 1
    sample_count = waveform.get_length()
    window_count = _divide_rounding_up(sample_count, WINDOW_SECONDS * SAMPLE_RATE)
    min_length, remainder = sample_count / window_count, sample_count.apply("Mod", window_count)

    def get_window_start(index: Tensor) -> Tensor:
        return index * min_length + index.apply("Min", remainder)  # as in np.array_split

    def compute_window_moments(index: Tensor) -> Tensor:
        window = waveform.slice_axis(get_window_start(index), get_window_start(index + 1))
        layers = _add_layer_states(window, settings, layer_count)
        return waveform.graph.concatenate([moment for states in layers for moment in _add_moments(states)])

    moments = waveform.graph.stack_iterations(window_count, compute_window_moments)
    moments = moments.apply("Reshape", [-1, layer_count, 2, settings.checkpoint.width])
    mean, variance_of_means = _add_moments(moments.slice_axis(0, 1, axis=2))
    variance = moments.slice_axis(1, 2, axis=2).apply("ReduceMean", [0]) + variance_of_means
    vector = waveform.graph.concatenate([mean, variance.apply("Sqrt")], axis=2).apply("Reshape", [1, -1])
    return vector.apply("Gather", columns, axis=1)


def _add_moments(values: Tensor) -> tuple[Tensor, Tensor]:
    """Return the mean and the variance over the first axis, which keeps the size 1."""
    mean = values.apply("ReduceMean", [0])
    deviations = values - mean
    return mean, (deviations * deviations).apply("ReduceMean", [0])


def _add_layer_states(window: Tensor, settings: InferenceSettings, layer_count: int) -> Iterator[Tensor]:
    """Yield the normalised states (frames, width) of each layer, without the frames of any padding."""
    model = settings.checkpoint, "cpu", "float32"
    network = load_network(*model)
    encoder = network.encoder
    if encoder.config.activation_function != "gelu":
        raise InputError(f"Export covers Whisper with gelu, and this has {encoder.config.activation_function}.")
    padding_states = load_padding_states(*model) if settings.caches_padding else None
    own_frame_count = _divide_rounding_up(window.get_length(), HOP_SAMPLES)
    window = window.pad_to(window.graph.add_constant([round(settings.pad * SAMPLE_RATE)]))
    states = _add_embedding(window, network, settings.caches_padding)
    for index, layer in enumerate(encoder.layers[:layer_count]):
        padding = padding_states[index].numpy() if padding_states else None
        states = states + _add_attention(_add_layer_norm(states, layer.self_attn_layer_norm), layer.self_attn, padding)
        hidden = _add_gelu(_add_linear(_add_layer_norm(states, layer.final_layer_norm), layer.fc1))
        states = states + _add_linear(hidden, layer.fc2)
        own_states = states.slice_axis(0, own_frame_count)
        if layer is encoder.layers[-1]:
            yield _add_layer_norm(own_states, encoder.layer_norm)
        else:
            yield own_states.apply("LayerNormalization", np.ones(settings.checkpoint.width), epsilon=LAYER_NORM_EPSILON)


def _add_embedding(window: Tensor, network: WhisperNetwork, has_margin: bool) -> Tensor:
    frame_count = padded_count = _divide_rounding_up(window.get_length(), HOP_SAMPLES)
    if has_margin:
        frame_count = frame_count.apply("Max", REFERENCE_FRAME_COUNT) + MARGIN_FRAME_COUNT
        frame_count = frame_count.apply("Min", network.max_frame_count)
        padded_count = (frame_count + 1).apply("Min", network.max_frame_count)
    hidden, encoder = _add_log_mel(window.pad_to(padded_count * HOP_SAMPLES), network), network.encoder
    for layer in (encoder.conv1, encoder.conv2):
        hidden = hidden.apply("Conv", layer.weight.numpy(), layer.bias.numpy(), strides=layer.stride, pads=[1, 1])
        hidden = _add_gelu(hidden)
    frames = hidden.apply("Squeeze", [0]).apply("Transpose", perm=[1, 0])
    positions = window.graph.add_constant(encoder.embed_positions.weight.numpy())
    return frames.slice_axis(0, frame_count) + positions.slice_axis(0, frame_count)


def _add_log_mel(waveform: Tensor, network: WhisperNetwork) -> Tensor:
    """Return (1, mel bins, frames). The Fourier transform is a convolution, which every runtime has."""
    size, bin_count = network.fft_size, network.fft_size // 2 + 1
    basis = np.fft.rfft(np.diag(np.hanning(size + 1)[:-1]), axis=0)
    padded = waveform.apply("Pad", [size // 2, size // 2], mode="reflect").apply("Reshape", [1, 1, -1])
    spectrum = padded.apply("Conv", np.vstack([basis.real, basis.imag])[:, None], strides=[network.fft_hop])
    squares = (spectrum * spectrum).slice_axis(0, -1, axis=2)
    power = squares.slice_axis(0, bin_count, axis=1) + squares.slice_axis(bin_count, 2 * bin_count, axis=1)
    mel_power = waveform.graph.add_constant(network.mel_filters.numpy().T) @ power
    log_mel = mel_power.apply("Max", 1e-10).apply("Log") / np.log(10)
    return (log_mel.apply("Max", log_mel.apply("ReduceMax") - 8.0) + 4.0) / 4.0


def _add_attention(states: Tensor, attention: Any, padding: np.ndarray | None) -> Tensor:
    """`padding` has the cached keys and values, with shape (2, heads, positions, head width)."""
    head_shape = [-1, attention.num_heads, attention.head_dim]
    queries, keys, values = (
        _add_linear(states, projection).apply("Reshape", head_shape).apply("Transpose", perm=[1, 0, 2])
        for projection in (attention.q_proj, attention.k_proj, attention.v_proj)
    )
    if padding is not None:
        keys, values = (
            _append_padding(computed, cached, states.get_length())
            for computed, cached in zip((keys, values), padding, strict=True)
        )
    weights = ((queries * attention.scaling) @ keys.apply("Transpose", perm=[0, 2, 1])).apply("Softmax")
    attended = (weights @ values).apply("Transpose", perm=[1, 0, 2]).apply("Flatten", axis=1)
    return _add_linear(attended, attention.out_proj)


def _append_padding(computed: Tensor, cached: np.ndarray, frame_count: Tensor) -> Tensor:
    all_positions = computed.graph.add_constant(cached).apply("Cast", to=FLOAT)
    return computed.graph.concatenate([computed, all_positions.slice_axis(frame_count, cached.shape[1], 1)], axis=1)


def _add_linear(states: Tensor, linear: Any) -> Tensor:
    outputs = states @ linear.weight.numpy().T
    return outputs if linear.bias is None else outputs + linear.bias.numpy()


def _add_layer_norm(states: Tensor, norm: Any) -> Tensor:
    return states.apply("LayerNormalization", norm.weight.numpy(), norm.bias.numpy(), epsilon=norm.eps)


def _add_gelu(values: Tensor) -> Tensor:
    return values * ((values / np.sqrt(2)).apply("Erf") + 1.0) * 0.5


def _divide_rounding_up(count: Tensor, divisor: int) -> Tensor:
    return (count + (divisor - 1)) / divisor
