"""XGBoost, configured for few clips and many columns."""

import sys
from types import ModuleType
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from benchcore.context import Context
from benchcore.errors import InputError
from classifiers.fitting.scaling import compute_block_weights


class BoostingEstimator(BaseEstimator):
    """Gradient-boosted trees. Each tree samples `row_fraction` of the rows, and at most `max_columns` columns."""

    def __init__(
        self,
        round_count: int,
        max_depth: int,
        learning_rate: float,
        bin_count: int,
        max_columns: int,
        row_fraction: float,
        context: Context,
    ) -> None:
        self.round_count = round_count
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.bin_count = bin_count
        self.max_columns = max_columns
        self.row_fraction = row_fraction
        self.context = context

    @property
    def serialized_booster_(self) -> bytes:
        """The trees in XGBoost's UBJSON model format, which its later versions promise to read."""
        return bytes(self.booster_.get_booster().save_raw("ubj"))

    @serialized_booster_.setter
    def serialized_booster_(self, content: bytes) -> None:
        self.booster_ = self._create_booster()
        self.booster_.load_model(bytearray(content))

    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        block_widths = self.context.block_widths
        self.booster_ = self._create_booster(
            n_estimators=self.round_count,
            max_depth=self.max_depth,
            learning_rate=self.learning_rate,
            max_bin=self.bin_count,
            colsample_bytree=min(self.max_columns / x.shape[1], 0.5),
            feature_weights=compute_block_weights(block_widths) if len(block_widths) > 1 else None,
            subsample=self.row_fraction,
            random_state=self.context.seed,
        ).fit(x, y, sample_weight=sample_weight)
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.booster_.predict(x)

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        return self.booster_.predict_proba(x)

    def _create_booster(self, **settings: Any) -> Any:
        xgboost = import_xgboost()
        cls = xgboost.XGBClassifier if self.context.task == "classification" else xgboost.XGBRegressor
        return cls(n_jobs=1, **settings)


def import_xgboost() -> ModuleType:
    """Return the module. Raise InputError with the remedy if it or its native library cannot be loaded."""
    try:
        import xgboost
    except (ImportError, OSError, ValueError) as error:  # XGBoostError is a ValueError
        # The distributions xgboost and xgboost-cpu install the same files, so removing either breaks the other.
        remedy = "run `pip uninstall xgboost xgboost-cpu`, then `pip install xgboost`"
        if sys.platform == "darwin" and "libomp" in str(error):
            remedy = "install the OpenMP runtime with `brew install libomp`"
        cause = str(error).strip().rpartition("\n")[2]
        raise InputError(f"XGBoost cannot be loaded. To fix that, {remedy}. The cause: {cause}") from None
    return xgboost
