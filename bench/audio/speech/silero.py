"""The Silero voice activity detector (Silero Team, 2024), evaluated with NumPy.

Its makers' package requires PyTorch, which `predict` must not. silero_vad.npz has their 16 kHz weights, and
silero_vad.LICENSE their origin and licence.
"""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchcore.frames import Waveform

SAMPLE_RATE = 16000
FRAME_LENGTH = 512
FRAME_SECONDS = FRAME_LENGTH / SAMPLE_RATE
CONTEXT_LENGTH = 64  # samples of the previous frame that precede each frame, and that are reflected after it
FFT_LENGTH = 256
CONVOLUTION_STRIDES = (1, 2, 2, 1)
ENCODER_BATCH_SIZE = 128  # frames
STATE_SIZE = 128
INPUT_GATE, OUTPUT_GATE, FORGET_GATE, CANDIDATE = (slice(i * STATE_SIZE, (i + 1) * STATE_SIZE) for i in range(4))

type LstmState = tuple[np.ndarray, ...]  # the hidden state and the cell state

_HANN_WINDOW = np.hanning(FFT_LENGTH + 1)[:-1].astype(np.float32)
_PADDED_INDICES = np.pad(np.arange(CONTEXT_LENGTH + FRAME_LENGTH), (0, CONTEXT_LENGTH), "reflect")
_FFT_INDICES = sliding_window_view(_PADDED_INDICES, FFT_LENGTH)[:: FFT_LENGTH // 2]


def iterate_speech_probabilities(waveform: Waveform, batch_size: int) -> Iterator[np.ndarray]:
    """Yield the probability of speech in each complete frame of `waveform`, which is at `SAMPLE_RATE`.

    Each array has `batch_size` frames of `FRAME_LENGTH` samples, except the last. A caller may stop at any of them.
    """
    state: LstmState = (np.zeros(STATE_SIZE, np.float32),) * 2
    for gate_inputs in _iterate_gate_inputs(waveform, batch_size):
        probabilities, state = _run_lstm(gate_inputs, state)
        yield probabilities


def compute_local_probabilities(waveform: Waveform, memory_length: int) -> np.ndarray:
    """Return the probability of speech in each complete frame, given only 1 to 2 times `memory_length` earlier frames.

    With unlimited memory, the network takes noise that follows speech for more speech, for several seconds.
    """
    gate_inputs = np.concatenate(list(_iterate_gate_inputs(waveform, ENCODER_BATCH_SIZE)))
    frame_count = len(gate_inputs)
    # Each column is a sequence that starts from the initial state, and overlaps half of the previous one.
    indices = np.arange(2 * memory_length)[:, None] + np.arange(0, frame_count, memory_length)
    state = (np.zeros((indices.shape[1], STATE_SIZE), np.float32),) * 2
    probabilities, _ = _run_lstm(gate_inputs.take(indices, axis=0, mode="clip"), state)
    return np.append(probabilities[:memory_length, 0], probabilities[memory_length:].T)[:frame_count]


def _iterate_gate_inputs(waveform: Waveform, batch_size: int) -> Iterator[np.ndarray]:
    """Yield the convolutional encoder's contribution to the LSTM's gates, with shape (frames, 4 * STATE_SIZE)."""
    weights, padded = _load_weights(), np.concatenate([np.zeros(CONTEXT_LENGTH), waveform], dtype=np.float32)
    frame_starts = np.arange(len(waveform) // FRAME_LENGTH) * FRAME_LENGTH
    for first in range(0, len(frame_starts), batch_size):
        segments = padded[frame_starts[first : first + batch_size, None, None] + _FFT_INDICES]
        values = np.abs(np.fft.rfft(segments * _HANN_WINDOW))
        for layer, stride in enumerate(CONVOLUTION_STRIDES):
            values = _convolve(values, weights[f"conv{layer}"], weights[f"conv{layer}_bias"], stride)
        yield values[:, 0] @ weights["lstm_input"] + weights["lstm_bias"]


def _convolve(values: np.ndarray, kernel: np.ndarray, bias: np.ndarray, stride: int) -> np.ndarray:
    """Apply a `kernel` of width 3 and a ReLU to `values` of shape (frames, steps, channels)."""
    frame_count, step_count, channel_count = values.shape
    padded = np.zeros((frame_count, step_count + 2, channel_count), np.float32)
    padded[:, 1:-1] = values
    patches = padded[:, np.arange(0, step_count, stride)[:, None] + np.arange(3)]
    outputs = patches.reshape(-1, 3 * channel_count) @ kernel + bias
    return np.maximum(outputs, 0).reshape(frame_count, -1, len(bias))


def _run_lstm(gate_inputs: np.ndarray, state: LstmState) -> tuple[np.ndarray, LstmState]:
    """Return the probabilities along the first axis of `gate_inputs`, and the final state."""
    weights, (hidden, cell), outputs = _load_weights(), state, []
    for step_inputs in gate_inputs:
        gates = step_inputs + hidden @ weights["lstm_hidden"]
        openings = _compute_sigmoid(gates[..., : 3 * STATE_SIZE])
        cell = openings[..., FORGET_GATE] * cell + openings[..., INPUT_GATE] * np.tanh(gates[..., CANDIDATE])
        hidden = openings[..., OUTPUT_GATE] * np.tanh(cell)
        outputs.append(hidden)
    return _compute_sigmoid(np.maximum(outputs, 0) @ weights["output"] + weights["output_bias"]), (hidden, cell)


def _compute_sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 * np.tanh(0.5 * logits) + 0.5  # unlike exp, tanh cannot overflow


@cache
def _load_weights() -> dict[str, np.ndarray]:
    with files(__package__).joinpath("silero_vad.npz").open("rb") as file:
        return dict(np.load(file))
