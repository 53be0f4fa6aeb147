"""A multi-layer perceptron on standardised float32, trained by scikit-learn."""

import warnings
from typing import Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from benchcore.context import Context
from classifiers.fitting.scaling import Scaler
from classifiers.fitting.weighting import RowWeights


class MlpEstimator(BaseEstimator):
    """ReLU layers of `layer_sizes`, with the L2 penalty `alpha`.

    There is no early stopping: scikit-learn would validate on speakers that it also trains on.
    """

    def __init__(self, layer_sizes: tuple[int, ...], alpha: float, max_epochs: int, context: Context) -> None:
        self.layer_sizes = layer_sizes
        self.alpha = alpha
        self.max_epochs = max_epochs
        self.context = context

    def fit(
        self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None, row_weights: RowWeights = None
    ) -> Self:
        is_classifier = self.context.task == "classification"
        network = (MLPClassifier if is_classifier else MLPRegressor)(
            hidden_layer_sizes=self.layer_sizes,
            alpha=self.alpha,
            max_iter=self.max_epochs,
            tol=1e-3,
            random_state=self.context.seed,
        )
        self.scaler_ = Scaler(self.context.block_widths).fit(x, row_weights=row_weights)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # reaching `max_epochs` is expected
            # On Ctrl-C, scikit-learn warns and returns a partly trained model, which must not be cached.
            warnings.filterwarnings("error", "Training interrupted")
            try:
                network.fit(self.scaler_.transform(x), y if is_classifier else y.astype(np.float32), sample_weight)
            except UserWarning:
                raise KeyboardInterrupt from None
        self.weights_, self.biases_ = network.coefs_, network.intercepts_
        self.classes_ = network.classes_ if is_classifier else np.empty(0, int)
        self.fit_info_ = {"epochs": network.n_iter_}
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        if self.context.task == "regression":
            return self._compute_outputs(x)[:, 0]
        return self.classes_[self.predict_proba(x).argmax(axis=1)]

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        logits = self._compute_outputs(x)
        if logits.shape[1] > 1:
            return softmax(logits, axis=1)
        positive = expit(logits[:, 0])  # two classes have one output
        return np.array([1 - positive, positive]).T

    def _compute_outputs(self, x: np.ndarray) -> np.ndarray:
        activations = self.scaler_.transform(x)
        for weights, biases in zip(self.weights_[:-1], self.biases_[:-1], strict=True):
            activations = np.maximum(activations @ weights + biases, 0)
        return activations @ self.weights_[-1] + self.biases_[-1]
