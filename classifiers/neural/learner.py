"""The steps that all networks share: standardisation, validation speakers, training, and averaging over windows."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from benchcore.context import Context
from benchcore.frames import Frames
from classifiers.fitting.devices import DeviceEstimator
from classifiers.fitting.scaling import Scaler
from classifiers.fitting.weighting import RowWeights
from classifiers.neural.devices import enable_autocast
from classifiers.neural.training import Batch, build_network, isolate_execution, train_network
from classifiers.neural.windows import WindowConfig, WindowLoader

if TYPE_CHECKING:
    from classifiers.network_settings import NetworkSettings


class Learner(DeviceEstimator):
    """The network that `settings` describes. `weights_` holds NumPy arrays, so a fitted one is bound to no device."""

    def __init__(self, settings: NetworkSettings, context: Context) -> None:
        self.settings = settings
        self.context = context

    def _create_network(self) -> nn.Module:
        raise NotImplementedError

    def _fit_network(
        self,
        x: Frames,
        is_validation: np.ndarray,
        get_targets: Callable[[int], tuple[np.ndarray, ...]],
        validate_epoch: Callable[[Any, WindowLoader, np.ndarray], tuple[float, float]],
        row_weights: RowWeights = None,
    ) -> Self:
        """Train on the rows of `x` that `is_validation` does not mark.

        `get_targets(epoch)` returns the loss's arguments after the input, for all rows.
        `validate_epoch(network, windows, rows)` returns the loss and the score on the validation rows.
        `row_weights` apply to the standardisation.
        """
        settings = self.settings
        train_rows, validation_rows = np.flatnonzero(~is_validation), np.flatnonzero(is_validation)
        clip_lengths = [len(clip) for clip in x]
        frame_weights = None
        if row_weights is not None:
            frame_weights = (np.full(clip_lengths[row], row_weights[row]) for row in train_rows)
        self.scaler_ = Scaler().fit_chunks(x[train_rows], frame_weights)
        self.window_config_ = WindowConfig(len(self.scaler_.mean_), *settings.get_window_config(clip_lengths))
        windows = WindowLoader(x, self.scaler_, self.window_config_)
        rng = np.random.default_rng(self.context.seed)

        def generate_batches(epoch: int) -> Iterator[Batch]:
            targets = get_targets(epoch)
            for rows, values, step_counts in windows.iterate_training_batches(
                train_rows, settings.batch, settings.mask, rng
            ):
                yield values, step_counts, *(target[rows] for target in targets)

        with isolate_execution(self.context):
            network = build_network(self._create_network, self.context)
            validator = partial(validate_epoch, network, windows, validation_rows) if len(validation_rows) else None
            max_batch_shape = (settings.batch, self.window_config_.step_count)
            curves, best_epoch = train_network(
                network, generate_batches, validator, max_batch_shape, settings.epochs, settings.rate, self.context
            )
            self.weights_ = {name: values.cpu().numpy() for name, values in network.state_dict().items()}
        rounded_curves = {name: np.round(values, 4).tolist() for name, values in curves.items()}
        self.fit_info_: Any = [{"epoch": best_epoch, "clips": len(train_rows), "curves": rounded_curves}]
        return self

    def _apply_network(self, x: Frames, method: Callable[..., Tensor]) -> np.ndarray:
        """Return the output of the fitted network's unbound `method`, averaged over each clip's windows."""
        with isolate_execution(self.context):
            network = build_network(self._create_network, self.context)
            network.load_state_dict({name: torch.tensor(values) for name, values in self.weights_.items()})
            windows = WindowLoader(x, self.scaler_, self.window_config_)
            return self._average_over_windows(partial(method, network), windows, np.arange(len(x)))

    def _average_over_windows(
        self, function: Callable[..., Tensor], windows: WindowLoader, rows: np.ndarray
    ) -> np.ndarray:
        batch_indices, batch_outputs = [], []
        with torch.no_grad(), enable_autocast(self.context):
            for batch_rows, *arrays in windows.iterate_inference_batches(rows, self.settings.batch):
                batch_indices.append(np.searchsorted(rows, batch_rows))
                tensors = [torch.from_numpy(array).to(self.context.device) for array in arrays]
                batch_outputs.append(function(*tensors))
        clip_indices = np.concatenate(batch_indices)
        outputs = torch.cat(batch_outputs).float().cpu().numpy()
        sums = np.zeros((len(rows), *outputs.shape[1:]), np.float32)
        np.add.at(sums, clip_indices, outputs)
        return (sums.T / np.bincount(clip_indices)).T.astype(np.float32)
