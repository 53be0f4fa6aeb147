"""The one fitted pipeline: encoders, fusion, normalisation and a classifier.

A fold and `bench train` both call `fit_encoder` and `fit_pipeline`, on training rows alone, and a saved model holds the
result. Encoders are fitted first and passed in, so that a run can cache them and share them between classifiers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import starmap, zip_longest
from typing import Any, NamedTuple

import numpy as np

from bench.evaluation.config import FitConfig, Labels
from benchcore.context import FeatureType
from benchcore.frames import Frames, Inputs
from classifiers.base import Classifier
from featuresets.fusion import fuse_blocks
from featuresets.learned.encoders import Encoder


class FittedEncoder(NamedTuple):
    estimator: Any
    input_type: FeatureType  # an encoder of vectors only selects columns

    def encode_rows(self, features: Inputs, groups: np.ndarray, normalizes_speakers: bool) -> np.ndarray:
        """Return a vector for each row of `features`, whose normalisation groups are `groups`."""
        # Selected columns are normalised later, together with the other blocks.
        if normalizes_speakers and self.input_type == "frames":
            features = normalize_groups(features, groups)
        return self.estimator.transform(features)


@dataclass
class Pipeline:
    """Methods take `features`, an array or Frames for each fused branch, and each row's normalisation group."""

    encoders: Sequence[FittedEncoder | None]  # for each branch
    classifier: Any  # has `predict` and `predict_logits` for all targets
    normalizes_speakers: bool
    inverse_temperatures: list[float | None] = field(default_factory=list)  # for each target, if it was calibrated
    logit_offsets: list[np.ndarray | None] = field(default_factory=list)  # for each target that needs them

    def encode_branches(self, features: Sequence[Inputs], groups: np.ndarray) -> list[Inputs]:
        return [
            encoder.encode_rows(block, groups, self.normalizes_speakers) if encoder else block
            for encoder, block in zip(self.encoders, features, strict=True)
        ]

    def fuse_and_normalize(self, blocks: Sequence[Inputs], groups: np.ndarray) -> Inputs:
        fused = fuse_blocks(blocks)
        return normalize_groups(fused, groups) if self.normalizes_speakers else fused

    def transform(self, features: Sequence[Inputs], groups: np.ndarray) -> Inputs:
        """Return the classifier's input."""
        return self.transform_with_widths(features, groups)[0]

    def transform_with_widths(self, features: Sequence[Inputs], groups: np.ndarray) -> tuple[Inputs, tuple[int, ...]]:
        """Return the classifier's input, and the number of its columns that each branch contributes."""
        blocks = self.encode_branches(features, groups)
        return self.fuse_and_normalize(blocks, groups), tuple(block[0].shape[-1] for block in blocks)

    def fit_classifier(
        self,
        classifier: Classifier,
        config: FitConfig,
        x: Inputs,
        widths: tuple[int, ...],
        labels: Labels,
        *,
        follows_supervised_encoder: bool,
        calibrate: bool,
        shared_count: int = 0,
    ) -> None:
        """Fit `classifier` on the output of `transform_with_widths`. With `calibrate`, also fit its probabilities.

        In a tuning block, the scaler, the hyperparameters and the temperatures come from the first `shared_count` rows.
        """
        from classifiers.fitting.auxiliary import TrainingRows, align_corpora, fit_with_auxiliary_rows
        from classifiers.fitting.tuning import AUXILIARY_GROUP, mark_encoder_speakers
        from classifiers.fitting.weighting import fit_weighted

        context = config.restrict_to(classifier).context

        def build_model(row_count: int) -> Any:
            return classifier.build_model(replace(context, row_count=row_count, block_widths=widths))

        speakers = np.where(labels.is_auxiliary, AUXILIARY_GROUP, labels.speakers)
        if follows_supervised_encoder:
            speakers = mark_encoder_speakers(speakers, labels.y, context)
        rows = TrainingRows(x, labels.y, speakers, labels.compute_row_weights())
        is_calibrated = calibrate and context.task == "classification"
        is_centred = is_calibrated and needs_centring(labels)
        shared_fit, inner_fits = None, []
        if labels.corpus_indices is None:
            model = build_model(len(speakers))
            shared_fit = _find_shared_fit(model, x, labels, shared_count) if shared_count else None
            inner_fits = list(shared_fit.fit_inner_models(*rows)) if shared_fit and is_centred else []
            if not inner_fits:  # otherwise they predict, and a model of all rows is not needed
                model = (shared_fit.fit_model if shared_fit else fit_weighted)(model, *rows)
        else:
            rows = align_corpora(rows, labels.corpus_indices, context)
            model, rows = fit_with_auxiliary_rows(build_model, rows, config.auxiliary_weights, context)
        self.classifier, (x, y, speakers, row_weights) = model, rows
        calibrations: list[Any] = []
        if is_calibrated:
            from classifiers.fitting.calibration import fit_temperatures
            from classifiers.fitting.centring import average_inner_models, fit_centred_model

            if inner_fits:
                self.classifier, calibrations = average_inner_models(inner_fits, inner_fits[0][0].fit_info_, *rows)
            elif is_centred:
                self.classifier, calibrations = fit_centred_model(model, x, y, speakers, context, row_weights)
            elif shared_fit:
                calibrations = shared_fit.calibrations
            else:
                calibrations = fit_temperatures(model, x, y, speakers, context, row_weights)
        self.inverse_temperatures = [calibration.inverse_temperature for calibration in calibrations]
        self.logit_offsets = [calibration.offsets for calibration in calibrations]

    @property
    def has_offsets(self) -> bool:
        """Whether calibration has moved the decision threshold of some target."""
        return any(offsets is not None for offsets in self.logit_offsets)

    def predict(self, features: Sequence[Inputs], groups: np.ndarray) -> np.ndarray:
        """Return class codes or ratings, of shape (rows, targets)."""
        return self.predict_transformed(self.transform(features, groups), class_count=0)[0]

    def predict_with_probabilities(
        self, features: Sequence[Inputs], groups: np.ndarray, class_count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return class codes (rows, targets), and calibrated probabilities (rows, targets, class_count)."""
        return self._predict_calibrated(self.transform(features, groups), class_count)

    def predict_transformed(self, x: Inputs, class_count: int) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the predictions for the output of `transform`, and their probabilities unless `class_count` is 0."""
        if class_count:
            return self._predict_calibrated(x, class_count)
        if self.has_offsets:
            largest_code = max(coder.classes_.max() for coder in self.classifier.coders_)
            return self._predict_calibrated(x, int(largest_code) + 1)[0], None
        return self.classifier.predict(x), None

    def _predict_calibrated(self, x: Inputs, class_count: int) -> tuple[np.ndarray, np.ndarray]:
        from classifiers.fitting.calibration import Calibration, predict_calibrated

        calibrations = list(starmap(Calibration, zip_longest(self.inverse_temperatures, self.logit_offsets)))
        return predict_calibrated(self.classifier, x, calibrations, class_count)

    def list_networks(self) -> list[Any]:
        """Return the steps that run on a torch device."""
        from classifiers.fitting.devices import DeviceEstimator

        estimators = [*(encoder.estimator for encoder in self.encoders if encoder), self.classifier]
        return [estimator for estimator in estimators if isinstance(estimator, DeviceEstimator)]


def fit_encoder(encoder: Encoder, config: FitConfig, features: Inputs, labels: Labels) -> FittedEncoder:
    """Fit `encoder` on one branch's `features` of the training rows, without the auxiliary ones."""
    from classifiers.fitting.weighting import fit_weighted

    if labels.is_auxiliary.any():
        rows = np.flatnonzero(~labels.is_auxiliary)
        features, labels = features[rows], labels.select_rows(rows)
    if config.normalizes_speakers:
        features = normalize_groups(features, labels.normalization_groups)
    ratings = {"ratings": labels.ratings} if encoder.get_rating_columns() else {}
    estimator = encoder.build_transformer(config.restrict_to(encoder).context)
    fitted = fit_weighted(estimator, features, labels.y, labels.speakers, labels.compute_row_weights(), **ratings)
    return FittedEncoder(fitted, encoder.input_type)


def fit_pipeline(
    classifier: Classifier,
    config: FitConfig,
    encoders: Sequence[FittedEncoder | None],
    features: Sequence[Inputs],
    labels: Labels,
    *,
    follows_supervised_encoder: bool,
    calibrate: bool = False,
    shared_count: int = 0,
) -> Pipeline:
    """Fit `classifier` after `encoders` on the training rows. With `calibrate`, also fit its probabilities."""
    pipeline = Pipeline(encoders, None, config.normalizes_speakers)
    x, widths = pipeline.transform_with_widths(features, labels.normalization_groups)
    pipeline.fit_classifier(
        classifier,
        config,
        x,
        widths,
        labels,
        follows_supervised_encoder=follows_supervised_encoder,
        calibrate=calibrate,
        shared_count=shared_count,
    )
    return pipeline


def needs_centring(labels: Labels) -> bool:
    """Return whether the training `labels` of some target belong to speakers or groups, and not to clips."""
    from classifiers.fitting.centring import belongs_to_speakers

    is_aggregated = labels.aggregation_groups is not None
    y, speakers = labels.y[~labels.is_auxiliary], labels.speakers[~labels.is_auxiliary]
    return is_aggregated or any(belongs_to_speakers(column, speakers) for column in y.T)


def normalize_groups(x: Inputs, groups: np.ndarray) -> Inputs:
    """Standardise the rows of each of `groups` by their own statistics."""
    from classifiers.fitting.scaling import Scaler

    rows_by_group = {group: np.flatnonzero(groups == group) for group in np.unique(groups)}
    if isinstance(x, Frames):
        scalers = {group: Scaler().fit_chunks(x[rows]) for group, rows in rows_by_group.items()}
        return Frames(lambda row: scalers[groups[row]].transform(x[row]), np.arange(len(x)))
    scaled = np.empty_like(x)
    for rows in rows_by_group.values():
        scaled[rows] = Scaler().fit_transform(x[rows])
    return scaled


def _find_shared_fit(model: Any, x: Inputs, labels: Labels, shared_count: int) -> Any:
    """Return the `SharedFit` of the first `shared_count` rows, or None if `model` must be fitted without one."""
    from classifiers.fitting.blocks import find_shared_fit

    shared = labels.select_rows(np.arange(shared_count))
    shared_fit = find_shared_fit(
        model, np.asarray(x)[:shared_count], shared.y, shared.speakers, shared.compute_row_weights()
    )
    return shared_fit if shared_fit and shared_fit.can_extend(labels.y) else None
