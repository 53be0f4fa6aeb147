"""Whisper's encoder on the frames of a clip alone, instead of on 30 s of input.

The stock encoder pads each clip with silence to 30 s, and every frame attends to that padding. Its keys and values
hardly depend on the clip, so those of one synthetic clip can stand in for them.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad, scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence
from transformers import WhisperFeatureExtractor

HOP_SAMPLES = 320  # between the encoder's frames
REFERENCE_FRAME_COUNT = 25  # of the synthetic clip: 0.5 s
MARGIN_FRAME_COUNT = 10  # the first frames of padding depend on the clip, so they are computed with it

# Maps queries, keys and values, each of shape (clips, heads, frames, head width), to the output of attention.
type Attention = Callable[[Tensor, Tensor, Tensor], Tensor]


class WhisperNetwork(nn.Module):
    """Calls the layers of transformers' `encoder` directly: its `forward` requires 30 s of input and ignores masks."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder
        extractor = WhisperFeatureExtractor(encoder.config.num_mel_bins)
        self.fft_size, self.fft_hop = extractor.n_fft, extractor.hop_length
        self.mel_filters = torch.from_numpy(extractor.mel_filters).float()
        self.max_frame_count = encoder.config.max_source_positions

    def forward(
        self, waveforms: Sequence[Tensor], padding_states: Sequence[Tensor] | None, layer_count: int
    ) -> Iterator[Tensor]:
        """Yield the output of each of the first `layer_count` layers, with shape (clips, frames, width).

        Args:
            waveforms: Float32 samples at 16 kHz on the CPU, at most 30 s each. The frames after a clip's end are to be
                discarded.
            padding_states: The result of `compute_padding_states`, or None to attend to no padding.
            layer_count: The number of layers to run.
        """
        embedded = [self._embed_waveform(waveform, padding_states is not None) for waveform in waveforms]
        states = pad_sequence(embedded, batch_first=True)
        is_computed = pad_sequence([frames.new_ones(len(frames)) for frames in embedded], batch_first=True) > 0
        for index, layer in enumerate(self.encoder.layers[:layer_count]):
            if padding_states is None:
                mask = is_computed[:, None, None, :] if len(waveforms) > 1 else None
                attend = partial(scaled_dot_product_attention, attn_mask=mask, scale=1.0)
            else:
                attend = partial(_attend_with_padding, padding_states[index], is_computed)
            states = _run_layer(layer, states, attend)
            yield self.encoder.layer_norm(states) if layer is self.encoder.layers[-1] else states

    def compute_padding_states(self) -> list[Tensor]:
        """Return each layer's keys and values for the synthetic clip, padded as stock Whisper pads it.

        Each tensor has the shape (2, heads, max_frame_count, head width), in float16 to halve its memory.
        """
        attention = self.encoder.layers[0].self_attn
        shape = (len(self.encoder.layers), 2, attention.num_heads, self.max_frame_count, attention.head_dim)
        # One allocation: one for each layer, between the large activations, would fragment the heap.
        padding_states = list(torch.empty(shape, dtype=torch.float16, device=self.encoder.conv1.weight.device))

        def attend_and_record(output: Tensor, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            output[0], output[1] = keys[0], values[0]
            return scaled_dot_product_attention(queries, keys, values, scale=1.0)

        waveform = _synthesize_reference_clip()
        waveform = pad(waveform, (0, self.max_frame_count * HOP_SAMPLES - len(waveform)))
        states = self._embed_waveform(waveform, has_margin=False)[None]
        for layer, output in zip(self.encoder.layers, padding_states, strict=True):
            states = _run_layer(layer, states, partial(attend_and_record, output))
        return padding_states

    def _embed_waveform(self, waveform: Tensor, has_margin: bool) -> Tensor:
        """Return the input of the first layer, with shape (frames, width)."""
        frame_count = padded_count = (len(waveform) + HOP_SAMPLES - 1) // HOP_SAMPLES
        if has_margin:
            frame_count = min(max(frame_count, REFERENCE_FRAME_COUNT) + MARGIN_FRAME_COUNT, self.max_frame_count)
            # The convolutions read past the last frame, where stock Whisper has more silence.
            padded_count = min(frame_count + 1, self.max_frame_count)
        spectrogram = self._compute_log_mel(pad(waveform, (0, padded_count * HOP_SAMPLES - len(waveform))))
        encoder = self.encoder
        hidden = gelu(encoder.conv1(spectrogram[None].to(encoder.conv1.weight)))
        frames = gelu(encoder.conv2(hidden))[0].T
        return frames[:frame_count] + encoder.embed_positions.weight[:frame_count]

    def _compute_log_mel(self, waveform: Tensor) -> Tensor:
        """Return Whisper's input, with shape (mel bins, frames): 80 dB of range, scaled to about ±1."""
        window = torch.hann_window(self.fft_size)
        spectrum = torch.stft(waveform, self.fft_size, self.fft_hop, window=window, return_complex=True)
        power = spectrum[:, :-1].abs().square().contiguous()
        log_mel = (self.mel_filters.T @ power).clamp(min=1e-10).log10()
        return (torch.maximum(log_mel, log_mel.max() - 8) + 4) / 4


def _run_layer(layer: Any, states: Tensor, attend: Attention) -> Tensor:
    """Apply one WhisperEncoderLayer to `states`, with `attend` in place of its attention."""
    attention = layer.self_attn
    normalized = layer.self_attn_layer_norm(states)
    queries, keys, values = (
        projection(normalized).unflatten(-1, (attention.num_heads, attention.head_dim)).transpose(1, 2)
        for projection in (attention.q_proj, attention.k_proj, attention.v_proj)
    )
    attended = attend(queries * attention.scaling, keys.contiguous(), values.contiguous())
    states = states + attention.out_proj(attended.transpose(1, 2).flatten(2))
    states = states + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(states))))
    if states.dtype == torch.float16:  # as stock Whisper does, since a few units can overflow
        limit = torch.finfo(torch.float16).max - 1000
        states = states.clamp(-limit, limit)
    return states


def _attend_with_padding(padding: Tensor, is_computed: Tensor, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Attend to all positions: those where `is_computed` (clips, frames) is false, or after it, come from `padding`."""
    clip_count, frame_count = is_computed.shape

    def complete_positions(computed: Tensor, cached: Tensor) -> Tensor:
        cached = cached.to(computed.dtype).expand(clip_count, -1, -1, -1)
        leading = torch.where(is_computed[:, None, :, None], computed, cached[:, :, :frame_count])
        return torch.cat([leading, cached[:, :, frame_count:]], dim=2)

    keys, values = complete_positions(keys, padding[0]), complete_positions(values, padding[1])
    return scaled_dot_product_attention(queries, keys, values, scale=1.0)


def _synthesize_reference_clip() -> Tensor:
    """Return a vowel-like tone at the level of speech, which sets the floor of its spectrogram."""
    seconds = np.arange(REFERENCE_FRAME_COUNT * HOP_SAMPLES) / 16000
    harmonics = np.arange(1, 30)[:, None]
    tone = (np.sin(2 * np.pi * 140 * harmonics * seconds) / harmonics).sum(axis=0)
    return torch.from_numpy(0.1 * tone * np.hanning(len(tone))).float()
