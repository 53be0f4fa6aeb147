"""The SVM for training sets whose kernel matrix would not fit in memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel

from benchcore.context import Context
from classifiers.constants import NYSTROEM_LANDMARKS
from classifiers.fitting.scaling import Scaler
from classifiers.fitting.tuning import search_grid, select_default_setting
from classifiers.fitting.weighting import RowWeights, compute_sample_weights, select_weights
from classifiers.solvers.least_squares import decode_outputs, encode_ridge_targets, solve_ridge_path
from classifiers.solvers.shared_rows import SharedRidge

type SharedState = tuple[dict[str, Any], Scaler, NystroemMap, SharedRidge]
TUNING_ROWS = 9000
TUNING_LANDMARKS = 1000
CHUNK_ROWS = 4096


@dataclass
class NystroemMap:
    """A feature map whose inner products approximate the RBF kernel with the coefficient `gamma`."""

    landmarks: np.ndarray  # (landmarks, columns)
    normalization: np.ndarray  # (landmarks, landmarks)
    gamma: float

    def map_rows(self, x: np.ndarray) -> np.ndarray:
        return rbf_kernel(x, self.landmarks, gamma=self.gamma) @ self.normalization.T


class ApproximateSvm(BaseEstimator):
    """A least-squares SVM (Suykens and Vandewalle, 1999) on a Nyström map. The parameters are those of `TunedSvm`."""

    def __init__(self, penalties: tuple[float, ...], gammas: tuple[float, ...], context: Context) -> None:
        self.penalties = penalties
        self.gammas = gammas
        self.context = context

    def fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights = None) -> Self:
        """Tune on held-out `groups` in a sample of the rows, then fit on all rows."""
        self._fit_map(x, self._select_settings(x, y, groups, row_weights), row_weights)
        task, alpha = self.context.task, convert_penalty(self.fit_info_["C"])
        targets, weights = encode_ridge_targets(y, task), compute_sample_weights(y, task, row_weights)
        self.coef_, self.intercept_ = next(solve_ridge_path(self._compute_features(x), targets, weights, [alpha]))
        return self

    def fit_shared(
        self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights, settings: dict[str, Any]
    ) -> SharedState:
        """Return the settings, the scaler, the map and the solver of the rows that a block of folds shares."""
        self._fit_map(x, settings or self._select_settings(x, y, groups, row_weights), row_weights)
        shared = SharedRidge(self._compute_features(x), y, self.context.task, row_weights)
        return self.fit_info_, self.scaler_, self.feature_map_, shared

    def fit_extended(
        self, state: SharedState, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights = None
    ) -> Self:
        """Fit on all rows, which begin with those of `state`, with its settings, its scaler and its map."""
        self.fit_info_, self.scaler_, self.feature_map_, shared = state
        features, alpha = self._compute_features(x[shared.row_count :]), convert_penalty(self.fit_info_["C"])
        self.coef_, self.intercept_ = shared.solve_extended(features, y, groups, row_weights, alpha)
        return self

    def refit_selected(self, x: np.ndarray, y: np.ndarray, **fit_parameters: Any) -> ApproximateSvm:
        """Return a new estimator for other rows, with the selected penalty and kernel width."""
        estimator = ApproximateSvm((self.fit_info_["C"],), (self.fit_info_["gamma"],), self.context)
        return estimator.fit(x, y, **fit_parameters)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return decode_outputs(self.decision_function(x), self.context.task)

    def decision_function(self, x: np.ndarray) -> np.ndarray:
        return self._compute_features(x) @ self.coef_ + self.intercept_

    def _fit_map(self, x: np.ndarray, settings: dict[str, Any], row_weights: RowWeights) -> None:
        """Fit the scaler and the feature map."""
        self.scaler_ = Scaler(self.context.block_widths).fit(x, row_weights=row_weights)
        self.feature_map_ = self._fit_feature_map(self.scaler_.transform(x), settings["gamma"], NYSTROEM_LANDMARKS)
        method = f"a least-squares SVM on a Nyström kernel of {len(self.feature_map_.landmarks):,} landmarks"
        self.fit_info_ = settings | {"approximation": method}

    def _select_settings(
        self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights
    ) -> dict[str, Any]:
        task, alphas = self.context.task, list(map(convert_penalty, self.penalties))
        targets = encode_ridge_targets(y, task)
        sample = np.sort(np.random.default_rng(self.context.seed).permutation(len(y))[:TUNING_ROWS])

        def predict_grid(train: np.ndarray, validation: np.ndarray) -> Iterator[np.ndarray]:
            train, validation = sample[train], sample[validation]
            scaler = Scaler(self.context.block_widths).fit(x[train], row_weights=select_weights(row_weights, train))
            x_train, x_validation = scaler.transform(x[train]), scaler.transform(x[validation])
            weights = compute_sample_weights(y[train], task, select_weights(row_weights, train))
            for gamma in self.gammas:
                feature_map = self._fit_feature_map(x_train, gamma, TUNING_LANDMARKS)
                validation_features = feature_map.map_rows(x_validation)
                solutions = solve_ridge_path(feature_map.map_rows(x_train), targets[train], weights, alphas)
                for coefficients, intercepts in solutions:
                    yield decode_outputs(validation_features @ coefficients + intercepts, task)

        grid = list(product(self.gammas, self.penalties))
        (gamma, penalty), is_tuned = search_grid(
            grid,
            predict_grid,
            y[sample],
            groups[sample],
            self.context,
            select_default_setting,
            select_weights(row_weights, sample),
        )
        return {"C": penalty, "gamma": gamma, "tuned": is_tuned}

    def _fit_feature_map(self, x_scaled: np.ndarray, gamma: float, max_landmarks: int) -> NystroemMap:
        row_count, column_count = x_scaled.shape
        nystroem = Nystroem(
            gamma=gamma / column_count, n_components=min(max_landmarks, row_count), random_state=self.context.seed
        ).fit(x_scaled)
        return NystroemMap(nystroem.components_, nystroem.normalization_, nystroem.gamma)

    def _compute_features(self, x: np.ndarray) -> np.ndarray:
        features = np.empty((len(x), len(self.feature_map_.landmarks)), np.float32)
        for start in range(0, len(x), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            features[rows] = self.feature_map_.map_rows(self.scaler_.transform(x[rows]))
        return features


def convert_penalty(penalty: float) -> float:
    """Return the ridge penalty alpha for an SVM's C, or C for alpha."""
    return 1 / (2 * penalty)
