"""The training loop of every network."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from benchcore.context import Context, progress_callback
from benchcore.errors import InputError
from classifiers.neural.capture_gate import CaptureGate
from classifiers.neural.cpu_adamw import CpuAdamW
from classifiers.neural.devices import enable_autocast

type Batch = tuple[np.ndarray, ...]
type Curves = dict[str, list[float]]

WEIGHT_DECAY = 0.05
# On a GPU the folds are threads. Seeding a network and replaying a graph both use a global generator.
GENERATOR_LOCK = threading.Lock()
CAPTURE_GATE = CaptureGate()
IDLE_STREAMS: list[torch.cuda.Stream] = []


def build_network(create_network: Callable[[], nn.Module], context: Context) -> nn.Module:
    """Return `create_network()` on `context.device`, with initial weights that depend only on `context.seed`."""
    with GENERATOR_LOCK, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(context.seed)
        return create_network().to(context.device)


@contextmanager
def isolate_execution(context: Context) -> Iterator[None]:
    """Run on one CPU thread or one CUDA stream, so that results do not depend on the number of concurrent folds."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _lease_stream() if context.device == "cuda" else nullcontext():
            yield
    finally:
        torch.set_num_threads(thread_count)


@contextmanager
def _lease_stream() -> Iterator[None]:
    """Run on a CUDA stream that no other thread uses.

    PyTorch allocates from 32 streams round-robin, so a new one could be that of a fold that is still training.
    """
    with CAPTURE_GATE.share_device():
        try:
            stream = IDLE_STREAMS.pop()
        except IndexError:
            stream = torch.cuda.Stream()
        try:
            with torch.cuda.stream(stream):
                yield
        finally:
            IDLE_STREAMS.append(stream)


def train_network(
    network: nn.Module,
    iterate_batches: Callable[[int], Iterable[Batch]],
    validate_epoch: Callable[[], tuple[float, float]] | None,
    max_batch_shape: tuple[int, int],
    epoch_count: int,
    learning_rate: float,
    context: Context,
) -> tuple[Curves, int]:
    """Minimise `network.compute_loss(*batch)`, and leave `network` with the weights of its best epoch.

    Args:
        network: The module to train, in place.
        iterate_batches: Returns the batches of the epoch with the given index.
        validate_epoch: Returns the loss and the score on held-out speakers. If None, the last epoch is kept.
        max_batch_shape: The maximum numbers of windows and of time steps in a batch.
        epoch_count: The number of epochs.
        learning_rate: The initial learning rate, which decays to a tenth along a cosine.
        context: The device and the precision.

    Returns:
        The learning curves, and the epoch that was kept, counted from 1.
    """
    optimizer: Any
    if context.device == "cuda" or context.precision == "float16":  # GradScaler needs the stock class
        optimizer = torch.optim.AdamW(network.parameters(), learning_rate, weight_decay=WEIGHT_DECAY, fused=True)
    else:
        optimizer = CpuAdamW(network.parameters(), learning_rate, WEIGHT_DECAY)
    scaler = torch.amp.GradScaler(context.device, 1024, enabled=context.precision == "float16")
    compute_gradients = (
        CudaGraphStep(network, scaler, context, max_batch_shape)
        if context.device == "cuda"
        else EagerStep(network, scaler, context)
    )
    curves: Curves = {"loss": [], "held_out_loss": [], "held_out_score": []}
    best_result = (-math.inf, -math.inf)  # the score, and to break ties the negated loss
    best_epoch, best_weights = epoch_count, None
    for epoch in range(epoch_count):
        optimizer.param_groups[0]["lr"] = learning_rate * (0.55 + 0.45 * math.cos(math.pi * epoch / epoch_count))
        losses = []
        for batch in iterate_batches(epoch):
            losses.append(compute_gradients(batch))
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            scaler.step(optimizer)
            scaler.update()
        curves["loss"].append(torch.stack(losses).mean().item())
        if not math.isfinite(curves["loss"][-1]):
            raise InputError(f"Training diverged in epoch {epoch + 1}. Set :rate below {learning_rate:g}.")
        if validate_epoch:
            loss, score = validate_epoch()
            curves["held_out_loss"].append(loss)
            curves["held_out_score"].append(score)
            if (score, -loss) > best_result:
                best_result, best_epoch = (score, -loss), epoch + 1
                best_weights = {name: values.clone() for name, values in network.state_dict().items()}
        progress_callback.get()((epoch + 1) / epoch_count)
    if best_weights:
        network.load_state_dict(best_weights)
    return curves, best_epoch


class EagerStep:
    """A callable that stores a batch's gradients in `network`, and returns its loss."""

    def __init__(self, network: nn.Module, scaler: torch.amp.GradScaler, context: Context) -> None:
        self.network, self.scaler, self.context = network, scaler, context

    def __call__(self, batch: Batch) -> Tensor:
        return self._run_backward_pass([torch.from_numpy(values) for values in batch])

    def _run_backward_pass(self, tensors: list[Tensor]) -> Tensor:
        self.network.zero_grad()
        with enable_autocast(self.context):
            loss = self.network.compute_loss(*tensors)  # type: ignore[operator]
        self.scaler.scale(loss).backward()
        return loss.detach()


class CudaGraphStep(EagerStep):
    """Runs the step by replaying a CUDA graph: launching an LSTM's kernels takes longer than running them."""

    def __init__(
        self, network: nn.Module, scaler: torch.amp.GradScaler, context: Context, max_batch_shape: tuple[int, int]
    ) -> None:
        super().__init__(network, scaler, context)
        self.max_batch_shape = max_batch_shape
        self.inputs: list[Tensor] = []

    def __call__(self, batch: Batch) -> Tensor:
        tensors = [torch.from_numpy(values) for values in pad_batch(batch, *self.max_batch_shape)]
        CAPTURE_GATE.wait_for_captures()
        if not self.inputs:
            with CAPTURE_GATE.reserve_device():
                self._capture_graph(tensors)
        torch.cuda.current_stream().synchronize()  # wait here, not while holding the lock
        with GENERATOR_LOCK:
            for static_input, values in zip(self.inputs, tensors, strict=True):
                static_input.copy_(values, non_blocking=True)
            self.graph.replay()
            return self.loss.clone()

    def _capture_graph(self, tensors: list[Tensor]) -> None:
        self.inputs = [values.cuda() for values in tensors]
        for _ in range(3):  # the libraries initialise on first use, which a graph must not record
            self._run_backward_pass(self.inputs)
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph, stream=torch.cuda.current_stream()):
            self.loss = self._run_backward_pass(self.inputs)


def pad_batch(batch: Batch, window_count: int, step_count: int) -> Batch:
    """Return `batch` padded to the fixed shape of a graph. Added windows have no steps and no weight in the loss."""
    windows, *other_arrays = batch
    padding_count = window_count - len(windows)
    padded = np.pad(windows, [(0, padding_count), (0, step_count - windows.shape[1]), (0, 0)])
    return padded, *(np.pad(values, [(0, padding_count)] + [(0, 0)] * (values.ndim - 1)) for values in other_arrays)
