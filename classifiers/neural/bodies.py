"""Network bodies that map a window of fixed length to a vector of `output_size` values."""

from itertools import pairwise
from math import ceil

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d

from classifiers.neural.windows import WindowConfig


class FlattenBody(nn.Module):
    """Flattens a window of `config` into one vector."""

    def __init__(self, config: WindowConfig) -> None:
        super().__init__()
        self.output_size = config.step_count * config.width

    def forward(self, windows: Tensor, step_counts: Tensor) -> Tensor:
        return windows.flatten(1)


class ConvolutionalBody(nn.Module):
    """3×3 convolutions on the window as an image, each followed by max pooling and ReLU.

    Args:
        config: The dimensions of a window.
        filters: The number of output channels of each layer.
        pool: The columns and the time steps that are pooled after the first layer. Later layers pool 2×2.
    """

    def __init__(self, config: WindowConfig, filters: tuple[int, ...], pool: tuple[int, ...]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Conv2d(in_channels, out_channels, 3, padding=1) for in_channels, out_channels in pairwise((1, *filters))
        )
        # Without the limit, a narrow featureset would be pooled down to one column.
        first_pool = (pool[1], min(pool[0], ceil(config.width / 16)))
        self.pools = [first_pool] + [(2, 2)] * (len(filters) - 1)
        step_count, column_count = config.step_count, config.width
        for pooled_steps, pooled_columns in self.pools:
            step_count, column_count = ceil(step_count / pooled_steps), ceil(column_count / pooled_columns)
        self.output_size = filters[-1] * step_count * column_count
        self.to(memory_format=torch.channels_last)

    def forward(self, windows: Tensor, step_counts: Tensor) -> Tensor:
        # One clip's feature maps fit the processor's cache; a batch's take hundreds of megabytes.
        chunk_size = len(windows) if windows.is_cuda else max(1, 250_000 // windows[0].numel())
        images = windows[..., None].permute(0, 3, 1, 2)
        return torch.cat([self._compute_feature_maps(chunk) for chunk in images.split(chunk_size)])

    def _compute_feature_maps(self, images: Tensor) -> Tensor:
        for layer, pool in zip(self.layers, self.pools, strict=True):
            images = max_pool2d(layer(images), pool, ceil_mode=True).relu()  # ReLU is cheaper after pooling, and equal
        return images.permute(0, 2, 3, 1).flatten(1)
