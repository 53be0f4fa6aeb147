"""The floating-point precision of PyTorch models."""

from contextlib import AbstractContextManager

import torch

from benchcore.context import Context


def enable_autocast(context: Context) -> AbstractContextManager:
    """Return a context manager that computes in `context.precision`, and has no effect for float32."""
    is_half_precision = context.precision != "float32"
    dtype = getattr(torch, context.precision) if is_half_precision else None
    # A CUDA graph cannot cache casts.
    return torch.autocast(context.device, dtype, enabled=is_half_precision, cache_enabled=False)
