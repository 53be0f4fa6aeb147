"""Complete networks. Each maps windows to vectors, and has `compute_loss` for the training loop.

The attribute names of submodules are the keys of stored weights.
"""

import torch
from torch import Tensor, nn

from benchcore.context import Task
from classifiers.neural.layers import Heads, RecurrentBody, create_step_mask
from classifiers.neural.losses import compute_weighted_loss

TIME_ENCODING_SIZE = 8  # cosines of the relative position in the window


class SupervisedNetwork(nn.Module):
    """A `body` that outputs a vector, `heads` that predict the targets from it, and optional heads for ratings."""

    def __init__(self, body: nn.Module, heads: Heads, task: Task, rating_heads: Heads | None = None) -> None:
        super().__init__()
        self.body, self.heads, self.task, self.rating_heads = body, heads, task, rating_heads

    def forward(self, windows: Tensor, step_counts: Tensor) -> Tensor:
        return self.body(windows, step_counts)

    def predict_outputs(self, windows: Tensor, step_counts: Tensor) -> Tensor:
        """Return class probabilities or ratings, with shape (window_count, target_count, output_count)."""
        outputs = self.heads(self(windows, step_counts))
        return outputs.softmax(-1) if self.task == "classification" else outputs

    def compute_loss(
        self, windows: Tensor, step_counts: Tensor, y: Tensor, weights: Tensor, *ratings: Tensor
    ) -> Tensor:
        """Return the weighted loss of `y`. With `rating_heads`, add that of `ratings`: their values and weights."""
        vectors = self(windows, step_counts)
        loss = compute_weighted_loss(self.heads(vectors), y, weights, self.task)
        if self.rating_heads:
            rating_values, rating_weights = ratings
            loss = loss + compute_weighted_loss(self.rating_heads(vectors), rating_values, rating_weights, "regression")
        return loss


class EmbeddingBody(nn.Module):
    """Stacked LSTMs and a dense layer with ReLU."""

    def __init__(self, width: int, sizes: tuple[int, ...], readout: str, embedding_size: int) -> None:
        super().__init__()
        self.recurrent = RecurrentBody(nn.LSTM, width, sizes, readout)
        self.dense = nn.Linear(sizes[-1], embedding_size)

    def forward(self, windows: Tensor, step_counts: Tensor) -> Tensor:
        return self.dense(self.recurrent(windows, step_counts)).relu()


class AutoencoderNetwork(nn.Module):
    """An LSTM autoencoder. The input of its decoder is only the latent vector and the position in the window."""

    def __init__(self, width: int, sizes: tuple[int, ...], readout: str) -> None:
        super().__init__()
        self.encoder = RecurrentBody(nn.LSTM, width, sizes, readout)
        self.decoder = nn.LSTM(sizes[-1] + TIME_ENCODING_SIZE, sizes[-1], batch_first=True)
        self.output = nn.Linear(sizes[-1], width)

    def forward(self, windows: Tensor, step_counts: Tensor) -> Tensor:
        return self.encoder(windows, step_counts)

    def compute_errors(self, windows: Tensor, step_counts: Tensor) -> Tensor:
        """Return two mean squared errors for each window, with shape (window_count, 2).

        The first is that of the reconstruction. The second is that of the mean training frame, as a baseline.
        """
        vectors = self(windows, step_counts).float()[:, None].expand(-1, windows.shape[1], -1)
        positions = torch.arange(windows.shape[1], device=windows.device) / step_counts.clamp(min=1)[:, None]
        frequencies = torch.arange(1, TIME_ENCODING_SIZE + 1, device=windows.device)
        time_encoding = torch.cos(torch.pi * positions[..., None] * frequencies)
        states, _ = self.decoder(torch.cat([vectors, time_encoding], -1))
        reconstruction = self.output(states).float()
        squared_errors = torch.stack([(reconstruction - windows).square().mean(-1), windows.square().mean(-1)], -1)
        return (squared_errors * create_step_mask(windows, step_counts)).sum(1) / step_counts.clamp(min=1)[:, None]

    def compute_loss(self, windows: Tensor, step_counts: Tensor) -> Tensor:
        """Return the mean reconstruction error of the windows that are not padding."""
        return self.compute_errors(windows, step_counts)[:, 0].sum() / (step_counts > 0).sum()
