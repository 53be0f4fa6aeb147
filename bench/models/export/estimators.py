"""The fitted classifier as ONNX nodes. Each function mirrors the estimator that it takes."""

from functools import reduce
from operator import add
from typing import Any

import numpy as np

from bench.evaluation.pipeline import Pipeline
from bench.models.export.graph import FLOAT, Tensor
from bench.models.export.trees import add_trees
from bench.models.trained_model import ModelCard
from classifiers.constants import SCALING_LIMIT
from classifiers.estimators.boosting import BoostingEstimator
from classifiers.estimators.kernel_ridge import TunedKernelRidge
from classifiers.estimators.mlp import MlpEstimator
from classifiers.estimators.nystroem import ApproximateSvm
from classifiers.estimators.ridge import TunedRidge
from classifiers.estimators.svm import TunedSvm
from classifiers.fitting.centring import ModelAverage
from classifiers.fitting.per_target import PROBABILITY_FLOOR
from classifiers.fitting.scaling import Scaler, compute_block_weights

ESTIMATOR_TYPES = (TunedSvm, ApproximateSvm, TunedRidge, TunedKernelRidge, MlpEstimator, BoostingEstimator)
SELF_MARGIN = 1e30  # of a class over itself, which no minimum selects


def add_classifier(features: Tensor, pipeline: Pipeline, card: ModelCard) -> Tensor:
    """Return a row for each of `features`: the probability of each class or binary label, or each rating."""
    graph, columns, models = features.graph, [], list_averaged_models(pipeline.classifier)
    for index, coder in enumerate(pipeline.classifier.coders_):
        estimators = [model.estimators_[index] for model in models]
        outputs_by_model = [_add_outputs(features, estimator) for estimator in estimators]
        estimator, outputs = estimators[0], outputs_by_model[0]
        if card.kind == "regression":
            columns.append(outputs * coder.scale_ + coder.mean_)
            continue
        offsets = pipeline.logit_offsets[index] if pipeline.logit_offsets else None
        logits = reduce(add, (_add_logits(values, estimator, len(coder.classes_)) for values in outputs_by_model))
        logits = logits * (1 / len(models)) - (0.0 if offsets is None else offsets)
        probabilities = (logits * (pipeline.inverse_temperatures[index] or 1.0)).apply("Softmax")
        if isinstance(estimator, TunedSvm) and len(coder.classes_) > 2 and offsets is None:
            probabilities = _swap_with_vote_winner(probabilities, outputs, len(coder.classes_))
        class_columns = np.eye(len(card.classes))[coder.classes_.astype(int)]
        columns.append(probabilities @ (class_columns if card.kind == "single-label" else class_columns[:, 1:]))
    return graph.concatenate(columns, axis=1)


def list_averaged_models(classifier: Any) -> list[Any]:
    return classifier.models if isinstance(classifier, ModelAverage) else [classifier]


def _add_outputs(features: Tensor, estimator: Any) -> Tensor:
    """Return (rows, outputs): the pairwise margins of an SVM, or the last layer before any activation."""
    if estimator is None:  # the target was constant in training
        return features.slice_axis(0, 1, axis=1).apply("IsNaN").apply("Cast", to=FLOAT) * 0.0
    if isinstance(estimator, BoostingEstimator):
        return add_trees(features, estimator.booster_.get_booster())
    x = _add_scaler(features, estimator.scaler_)
    match estimator:
        case TunedSvm(solution_=solution, support_vectors_=vectors):
            weights = solution.compute_margins(np.eye(len(vectors))) - solution.intercepts
            return _add_kernel(x, vectors, estimator.gamma_ / vectors.shape[1]) @ weights + solution.intercepts
        case ApproximateSvm(feature_map_=feature_map):
            kernel = _add_kernel(x, feature_map.landmarks, feature_map.gamma)
            return kernel @ (feature_map.normalization.T.astype(float) @ estimator.coef_) + estimator.intercept_
        case TunedKernelRidge(vectors_=vectors):
            x = _add_kernel(x, vectors, estimator.fit_info_["gamma"] / vectors.shape[1])
        case MlpEstimator():
            for weights, biases in zip(estimator.weights_[:-1], estimator.biases_[:-1], strict=True):
                x = (x @ weights + biases).apply("Relu")
            return x @ estimator.weights_[-1] + estimator.biases_[-1]
    return x @ estimator.coef_ + estimator.intercept_


def _add_scaler(features: Tensor, scaler: Scaler) -> Tensor:
    scaled = (features - scaler.mean_) * scaler.inverse_scale_
    scaled = scaled.apply("IsNaN").apply("Where", 0.0, scaled).apply("Clip", -1.0 * SCALING_LIMIT, 1.0 * SCALING_LIMIT)
    return scaled * np.sqrt(compute_block_weights(scaler.block_widths)) if len(scaler.block_widths) > 1 else scaled


def _add_kernel(x: Tensor, vectors: np.ndarray, gamma: float) -> Tensor:
    """Return the RBF kernel between the rows of `x` and of `vectors`."""
    distances = x.apply("ReduceSumSquare", [1]) - x @ (2 * vectors.T) + np.square(vectors, dtype=float).sum(axis=1)
    return (distances * -float(gamma)).apply("Exp")


def _add_logits(outputs: Tensor, estimator: Any, class_count: int) -> Tensor:
    """Return (rows, class_count), as `PerTarget.predict_logits` does. For two classes, most have one output."""
    if isinstance(estimator, MlpEstimator | BoostingEstimator):
        probabilities = (outputs * [0.0, 1.0] if class_count == 2 else outputs).apply("Softmax")
        return (probabilities + PROBABILITY_FLOOR).apply("Log")
    if not isinstance(estimator, TunedSvm):
        return outputs
    if class_count == 2:
        return outputs * [-1.0, 1.0]
    first, second = np.triu_indices(class_count, 1)
    pair_indices, signs = np.zeros((class_count, class_count), int), np.zeros((class_count, class_count))
    pair_indices[first, second] = pair_indices[second, first] = np.arange(len(first))
    signs[first, second], signs[second, first] = 1, -1
    margins = outputs.apply("Gather", pair_indices, axis=1) * signs + SELF_MARGIN * np.eye(class_count)
    return margins.apply("ReduceMin", [2], keepdims=0)


def _swap_with_vote_winner(probabilities: Tensor, pair_margins: Tensor, class_count: int) -> Tensor:
    """As in `predict_calibrated`, the class with the most pairwise votes gets the largest probability."""
    first, second = (np.eye(class_count)[indices] for indices in np.triu_indices(class_count, 1))
    votes = pair_margins.apply("Greater", 0.0).apply("Cast", to=FLOAT) @ (first - second) + second.sum(axis=0)
    is_winner, is_largest = votes.apply("Hardmax"), probabilities.apply("Hardmax")
    difference = ((is_largest - is_winner) * probabilities).apply("ReduceSum", [1])
    return probabilities + (is_winner - is_largest) * difference
