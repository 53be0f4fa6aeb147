"""Networks that are trained on labels: as classifiers, and as the source of an embedding."""

from typing import Any, Self

import numpy as np
import torch
from torch import nn

from benchcore.frames import Frames
from classifiers.fitting.per_target import TargetCoder
from classifiers.fitting.tuning import compute_mean_score, select_validation_speakers
from classifiers.fitting.weighting import RowWeights, select_weights
from classifiers.neural.layers import Heads
from classifiers.neural.learner import Learner
from classifiers.neural.losses import anneal_weights, compute_balancing_weights, compute_weighted_loss
from classifiers.neural.networks import SupervisedNetwork
from classifiers.neural.windows import WindowLoader


class SupervisedLearner(Learner):
    """A body that all targets share, and a head for each."""

    settings: Any  # NetworkSettings with `build_body`, `head`, `loss` and `anneal`

    def fit(
        self,
        x: Frames,
        y: np.ndarray,
        groups: np.ndarray,
        ratings: np.ndarray | None = None,
        row_weights: RowWeights = None,
    ) -> Self:
        """`y` and `ratings` are (clips, targets), with NaN where unrated. `ratings` adds a second loss."""
        task = self.context.task
        self.coders_ = [TargetCoder(task).fit(column, row_weights) for column in y.T]
        y_encoded = _encode_targets(y, self.coders_)
        y_filled = np.nan_to_num(y_encoded)
        if task == "classification" and self.settings.loss == "weighted":
            weights = compute_balancing_weights(y_encoded, row_weights)
        else:
            weights = (~np.isnan(y)).astype(np.float32)
        self.rating_count_ = 0 if ratings is None else ratings.shape[1]
        factors = np.ones((len(y), 1), np.float32) if row_weights is None else row_weights[:, None].astype(np.float32)
        rating_targets = () if ratings is None else _encode_ratings(ratings, factors)

        def get_targets(epoch: int) -> tuple[np.ndarray, ...]:
            return y_filled, anneal_weights(weights, self.settings.anneal, epoch) * factors, *rating_targets

        def validate_epoch(network: SupervisedNetwork, windows: WindowLoader, rows: np.ndarray) -> tuple[float, float]:
            outputs = self._average_over_windows(network.predict_outputs, windows, rows)
            loss_input = np.log(outputs + 1e-9) if task == "classification" else outputs
            loss_weights = torch.tensor(weights[rows] * factors[rows])
            loss = compute_weighted_loss(torch.tensor(loss_input), torch.tensor(y_filled[rows]), loss_weights, task)
            y_pred = np.column_stack(self._select_predictions(outputs))
            return loss.item(), compute_mean_score(y_encoded[rows], y_pred, task, select_weights(row_weights, rows))

        is_validation = select_validation_speakers(groups, y, self.context)
        return self._fit_network(x, is_validation, get_targets, validate_epoch, row_weights)

    def predict(self, x: Frames) -> np.ndarray:
        """Return class codes or values, (clips, targets)."""
        columns = self._select_predictions(self._apply_network(x, SupervisedNetwork.predict_outputs))
        return np.column_stack(
            [coder.decode_values(column) for coder, column in zip(self.coders_, columns, strict=True)]
        )

    def predict_logits(self, x: Frames) -> list[np.ndarray]:
        """Return for each target the log-probabilities (clips, training classes)."""
        return self._split_by_target(np.log(self._apply_network(x, SupervisedNetwork.predict_outputs) + 1e-9))

    def transform(self, x: Frames) -> np.ndarray:
        """Return the body's vector for each clip."""
        return self._apply_network(x, SupervisedNetwork.forward)

    def _select_predictions(self, outputs: np.ndarray) -> list[np.ndarray]:
        if self.context.task == "regression":
            return list(outputs[..., 0].T)
        return [probabilities.argmax(1) for probabilities in self._split_by_target(outputs)]

    def _split_by_target(self, outputs: np.ndarray) -> list[np.ndarray]:
        """All heads have as many outputs as the target with the most classes. Drop the unused ones."""
        return [outputs[:, index, : len(coder.classes_)] for index, coder in enumerate(self.coders_)]

    def _create_network(self) -> nn.Module:
        body, body_size = self.settings.build_body(self.window_config_)
        task = self.context.task
        output_count = max(len(coder.classes_) for coder in self.coders_) if task == "classification" else 1
        rating_heads = Heads(body_size, (), self.rating_count_, 1) if self.rating_count_ else None
        heads = Heads(body_size, self.settings.head, len(self.coders_), output_count)
        return SupervisedNetwork(body, heads, task, rating_heads)


def _encode_targets(y: np.ndarray, coders: list[TargetCoder]) -> np.ndarray:
    encoded = np.column_stack([coder.encode_values(column) for coder, column in zip(coders, y.T, strict=True)])
    return np.where(np.isnan(y), np.nan, encoded).astype(np.float32)


def _encode_ratings(ratings: np.ndarray, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the standardised `ratings`, and their weights in the loss: 0 where unrated, otherwise `factors`."""
    standardized = _encode_targets(ratings, [TargetCoder("regression").fit(column) for column in ratings.T])
    return np.nan_to_num(standardized), ~np.isnan(ratings) * factors
