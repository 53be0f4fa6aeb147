"""Estimators that run on a torch device. This module does not import torch."""

from dataclasses import replace

from sklearn.base import BaseEstimator

from benchcore.context import Context


class DeviceEstimator(BaseEstimator):
    """A network. Its fit holds out the speakers that `select_validation_speakers` marks, to select its best epoch."""

    context: Context

    def set_device(self, device: str, precision: str) -> None:
        """Predict on `device` in `precision` from now on."""
        self.context = replace(self.context, device=device, precision=precision)
