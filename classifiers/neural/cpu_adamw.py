"""AdamW without torch.optim's classes, which import the compiler: that takes longer than a short fold trains."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class CpuAdamW:
    """The steps of `torch.optim.AdamW(..., fused=True)`, with the part of its interface that training uses."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        self._parameters = list(parameters)
        self.param_groups = [{"lr": lr, "weight_decay": weight_decay}]
        self._first_moments = [torch.zeros_like(values) for values in self._parameters]
        self._second_moments = [torch.zeros_like(values) for values in self._parameters]
        self._step_counts = [torch.zeros(()) for _ in self._parameters]

    @torch.no_grad()
    def step(self) -> None:
        """Update the parameters, each of which has a gradient."""
        (settings,) = self.param_groups
        gradients: list = [values.grad for values in self._parameters]
        adamw(
            self._parameters,
            gradients,
            self._first_moments,
            self._second_moments,
            [],
            self._step_counts,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=settings["lr"],
            weight_decay=settings["weight_decay"],
            eps=1e-8,
            maximize=False,
        )
