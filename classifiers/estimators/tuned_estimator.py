"""The wrapper of a plugin's scikit-learn estimator: scaling, class weights and tuning by speaker."""

from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.model_selection import ParameterGrid

from benchcore.context import Context
from benchcore.errors import InputError
from classifiers.fitting.per_target import PerTarget, accepts_class_weights
from classifiers.fitting.scaling import Scaler
from classifiers.fitting.tuning import search_grid
from classifiers.fitting.weighting import RowWeights, accepts_weights, select_weights


class TunedEstimator(BaseEstimator):
    """Fits `estimator` on standardised input, with the setting from `grid` that scores best on held-out speakers."""

    def __init__(self, estimator: Any, grid: Mapping[str, Sequence[Any]], context: Context) -> None:
        self.estimator = estimator
        self.grid = grid
        self.context = context

    def fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, row_weights: RowWeights = None) -> Self:
        task = self.context.task
        has_wrong_task = is_classifier(self.estimator) if task == "regression" else is_regressor(self.estimator)
        if has_wrong_task:
            raise InputError(f"{type(self.estimator).__name__} cannot do {task}. Choose the estimator by context.task.")
        candidates, y_column = list(ParameterGrid(dict(self.grid))), y[:, None].astype(float)

        def predict_grid(train: np.ndarray, validation: np.ndarray) -> Iterator[np.ndarray]:
            weights = select_weights(row_weights, train)
            scaler = Scaler(self.context.block_widths).fit(x[train], row_weights=weights)
            x_train, x_validation = scaler.transform(x[train]), scaler.transform(x[validation])
            for settings in candidates:
                model = self._build_candidate(settings).fit(x_train, y_column[train], groups[train], weights)
                yield model.predict(x_validation)[:, 0]

        settings, is_tuned = search_grid(candidates, predict_grid, y, groups, self.context, itemgetter(0), row_weights)
        self.scaler_ = Scaler(self.context.block_widths).fit(x, row_weights=row_weights)
        self.model_ = self._build_candidate(settings).fit(self.scaler_.transform(x), y_column, groups, row_weights)
        self.fit_info_ = {
            name: value if isinstance(value, int | float | str | None) else str(value)
            for name, value in settings.items()
        }
        if len(candidates) > 1:
            self.fit_info_["tuned"] = is_tuned
        if accepts_class_weights(self.estimator, task):
            self.fit_info_["class_weighted"] = True
        if row_weights is not None and not accepts_weights(self.estimator):
            self.fit_info_["resampled"] = True
        return self

    def refit_selected(self, x: np.ndarray, y: np.ndarray, **fit_parameters: Any) -> TunedEstimator:
        """Return a new estimator for other rows, with the selected setting."""
        return TunedEstimator(self.model_.estimator, {}, self.context).fit(x, y, **fit_parameters)

    def predict(self, x: np.ndarray) -> np.ndarray:
        y_pred = self.model_.predict(self.scaler_.transform(x))[:, 0]
        return y_pred.astype(int) if self.context.task == "classification" else y_pred

    def decision_function(self, x: np.ndarray) -> np.ndarray:
        return self.model_.predict_logits(self.scaler_.transform(x))[0]

    def _build_candidate(self, settings: dict[str, Any]) -> PerTarget:
        seeds = {
            name: self.context.seed
            for name, value in self.estimator.get_params().items()
            if name.endswith("random_state") and value is None
        }
        estimator = clone(self.estimator).set_params(**seeds | settings)
        return PerTarget(estimator, self.context.task)
