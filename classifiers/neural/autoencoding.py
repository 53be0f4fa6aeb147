"""A network that is trained to reconstruct its input."""

from typing import Any, Self

import numpy as np
from torch import nn

from benchcore.frames import Frames
from classifiers.fitting.tuning import select_validation_speakers
from classifiers.neural.learner import Learner
from classifiers.neural.networks import AutoencoderNetwork
from classifiers.neural.windows import WindowLoader


class AutoencodingLearner(Learner):
    """An LSTM autoencoder, used as a transformer."""

    settings: Any  # NetworkSettings with `sizes` and `readout`

    def fit(self, x: Frames, y: object, groups: np.ndarray) -> Self:
        """Train on `x`, and select the best epoch on some of the speakers in `groups`. `y` is ignored."""

        def validate_epoch(network: AutoencoderNetwork, windows: WindowLoader, rows: np.ndarray) -> tuple[float, float]:
            error, baseline_error = self._average_over_windows(network.compute_errors, windows, rows).mean(0).tolist()
            return error, 1 - error / max(baseline_error, 1e-9)

        is_validation = select_validation_speakers(groups, None, self.context)
        return self._fit_network(x, is_validation, lambda epoch: (), validate_epoch)

    def transform(self, x: Frames) -> np.ndarray:
        """Return the encoder's vector for each clip."""
        return self._apply_network(x, AutoencoderNetwork.forward)

    def _create_network(self) -> nn.Module:
        return AutoencoderNetwork(self.window_config_.width, self.settings.sizes, self.settings.readout)
