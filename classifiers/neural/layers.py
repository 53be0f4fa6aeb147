"""Layers that several networks use.

`windows` has shape (window_count, step_count, width), and `step_counts` holds each window's length without padding.
The attribute names of submodules are the keys of stored weights.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn


def create_step_mask(windows: Tensor, step_counts: Tensor) -> Tensor:
    """Return a mask of shape (window_count, step_count, 1) that is false where a window is padding."""
    return (torch.arange(windows.shape[1], device=windows.device) < step_counts[:, None])[..., None]


class RecurrentBody(nn.Module):
    """Stacked LSTM or GRU layers, reduced to one vector that does not depend on the steps beyond `step_counts`.

    Args:
        layer_class: nn.LSTM or nn.GRU.
        width: The number of values in a time step.
        sizes: The hidden size of each layer. The last is `output_size`.
        readout: "mean" or "attention" to average the states, or "last" or "padded" for the final one.
    """

    def __init__(self, layer_class: type[nn.LSTM | nn.GRU], width: int, sizes: tuple[int, ...], readout: str) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layer_class(input_size, size) for input_size, size in pairwise((width, *sizes)))
        self.readout, self.output_size = readout, sizes[-1]
        if readout == "attention":
            self.attention = nn.Sequential(nn.Linear(self.output_size, 64), nn.Tanh(), nn.Linear(64, 1))

    def forward(self, windows: Tensor, step_counts: Tensor) -> Tensor:
        # Time first and contiguous, so that the inputs of all steps are projected by one matrix product.
        states = windows.transpose(0, 1).contiguous()
        step_counts = step_counts.clamp(min=1)
        for layer in self.layers:
            states = layer(states)[0]
        states = states.transpose(0, 1)
        if self.readout in ("last", "padded"):
            last_indices = (step_counts - 1)[:, None, None].expand(-1, 1, self.output_size)
            return states.gather(1, last_indices)[:, 0]
        step_mask = create_step_mask(windows, step_counts)
        if self.readout == "mean":
            return (states * step_mask).sum(1, dtype=torch.float32) / step_counts[:, None]
        attention_logits = self.attention(states).float().masked_fill(~step_mask, -torch.inf)
        return (states * attention_logits.softmax(1)).sum(1)


class Heads(nn.Module):
    """A separate dense network for each target, computed together.

    Maps (window_count, width) to (window_count, target_count, output_count), through layers of `hidden_sizes`.
    """

    def __init__(self, width: int, hidden_sizes: tuple[int, ...], target_count: int, output_count: int) -> None:
        super().__init__()
        sizes = (*hidden_sizes, output_count)
        self.target_count = target_count
        self.first = nn.Linear(width, target_count * sizes[0])
        # With one position and a group per target, a convolution is a dense layer per target.
        self.later = nn.ModuleList(
            nn.Conv1d(target_count * input_size, target_count * size, 1, groups=target_count)
            for input_size, size in pairwise(sizes)
        )
        # Adam moves every weight by about the learning rate, so one step on a very wide input could zero every ReLU.
        self.gain = min(1.0, (256 / width) ** 0.5)

    def forward(self, vectors: Tensor) -> Tensor:
        values = self.first(vectors)[..., None] * self.gain
        for layer in self.later:
            values = layer(values.relu())
        return values.reshape(len(vectors), self.target_count, -1).float()
