"""The jobs of one fold: fit on its training rows, then encode or predict."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bench.evaluation.config import FitConfig, Labels
from bench.evaluation.feature_groups.permuting import FeatureGroup, predict_permuted
from bench.evaluation.pipeline import FittedEncoder, fit_encoder, fit_pipeline
from bench.splitting.fold import Fold
from benchcore.frames import FeatureLoader, Inputs
from classifiers.base import Classifier
from featuresets.learned.encoders import Encoder


class BranchInput(NamedTuple):
    """One branch's features of all rows, and the fitted encoder that is yet to be applied to them."""

    features: Inputs
    encoder: FittedEncoder | None = None
    condition_loaders: Sequence[FeatureLoader] = ()  # of the test rows alone, for each test condition


class EncodingResult(NamedTuple):
    """An encoder fitted on one fold. Frames are slow to encode, so their vectors are kept instead of the encoder."""

    vectors: np.ndarray | None  # for all rows; NaN outside the fold
    encoder: FittedEncoder | None
    fit_info: list[dict[str, Any]]  # the selected settings
    seconds: float
    condition_vectors: Sequence[np.ndarray] = ()  # with `vectors`: of the test rows, for each test condition


class Predictions(NamedTuple):
    y_pred: np.ndarray  # (test rows, targets)
    probabilities: np.ndarray | None  # (test rows, targets, classes)


class FoldResult(NamedTuple):
    y_pred: np.ndarray  # (test rows, targets)
    fit_info: list[dict[str, Any]]  # the selected settings, for each target
    seconds: float
    probabilities: np.ndarray | None = None  # (test rows, targets, classes)
    has_offsets: bool = False  # calibration has moved the decision threshold
    is_calibrated: bool = True  # false if there are probabilities, and no speaker could be held out for them
    conditions: Sequence[Predictions] = ()  # for each test condition
    permuted: Mapping[str, np.ndarray] = {}  # the result of `predict_permuted`


def encode_fold(
    encoder: Encoder,
    config: FitConfig,
    features: Inputs,
    labels: Labels,
    fold: Fold,
    condition_loaders: Sequence[FeatureLoader] = (),
) -> EncodingResult:
    """Fit `encoder` on the training rows of `fold`. `condition_loaders` are as in `BranchInput`."""
    start_time = time.perf_counter()
    fitted = fit_encoder(encoder, config, features[fold.train], labels.select_rows(fold.train))
    fit_info = fitted.estimator.fit_info_
    if fitted.input_type == "vector":
        return EncodingResult(None, fitted, fit_info, time.perf_counter() - start_time)
    train_vectors, test_vectors = (
        fitted.encode_rows(features[rows], labels.normalization_groups[rows], config.normalizes_speakers)
        for rows in (fold.train, fold.test)
    )
    vectors = np.full((len(features), train_vectors.shape[1]), np.nan, np.float32)
    vectors[fold.train], vectors[fold.test] = train_vectors, test_vectors
    seconds, test_groups = time.perf_counter() - start_time, labels.normalization_groups[fold.test]
    condition_vectors = [
        fitted.encode_rows(load_features(), test_groups, config.normalizes_speakers)
        for load_features in condition_loaders
    ]
    return EncodingResult(vectors, None, fit_info, seconds, condition_vectors)


def predict_fold(
    classifier: Classifier,
    config: FitConfig,
    inputs: Sequence[BranchInput],
    labels: Labels,
    fold: Fold,
    follows_supervised_encoder: bool,
    class_count: int = 0,
    feature_groups: Sequence[FeatureGroup] = (),
) -> FoldResult:
    """Fit the pipeline on the training rows of `fold`, and predict its test rows, clean and under each condition.

    Unless `class_count` is 0, the pipeline is calibrated, and the result has that many probabilities for each row.
    Each of `feature_groups` is also permuted among the test rows.
    """
    start_time = time.perf_counter()
    pipeline = fit_pipeline(
        classifier,
        config,
        [branch.encoder for branch in inputs],
        [branch.features[fold.train] for branch in inputs],
        labels.select_rows(fold.train),
        follows_supervised_encoder=follows_supervised_encoder,
        calibrate=class_count > 0,
        shared_count=fold.shared_count,
    )

    def predict_test_rows(features: Sequence[Inputs]) -> Predictions:
        x_test = pipeline.transform(features, labels.normalization_groups[fold.test])
        return Predictions(*pipeline.predict_transformed(x_test, class_count))

    test_features = [branch.features[fold.test] for branch in inputs]
    y_pred, probabilities = predict_test_rows(test_features)
    seconds = time.perf_counter() - start_time
    conditions = [
        predict_test_rows([load_features() for load_features in loaders])
        for loaders in zip(*(branch.condition_loaders for branch in inputs), strict=True)
    ]
    is_calibrated = None not in pipeline.inverse_temperatures
    result = FoldResult(
        y_pred, pipeline.classifier.fit_info_, seconds, probabilities, pipeline.has_offsets, is_calibrated, conditions
    )
    if not feature_groups:
        return result
    test_labels = labels.select_rows(fold.test)
    return result._replace(permuted=predict_permuted(pipeline, test_features, test_labels, feature_groups, class_count))
