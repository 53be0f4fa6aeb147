"""The job that refits one cell on one fold, for a range of permutations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.evaluation.config import FitConfig, Labels
from bench.evaluation.fold_jobs import BranchInput
from bench.evaluation.pipeline import FittedEncoder, Pipeline, fit_encoder, needs_centring
from bench.labels.targets import Target
from bench.scoring.aggregation import average_by_group
from bench.splitting.fold import Fold
from bench.splitting.permutation import PermutationScheme
from benchcore.context import progress_callback
from benchcore.frames import Inputs
from benchcore.memoization import job_memo
from classifiers.base import Classifier
from featuresets.learned.encoders import Encoder


@dataclass(frozen=True)
class PermutedFold:
    classifier: Classifier
    config: FitConfig
    inputs: Sequence[BranchInput]
    refitted_encoders: Sequence[Encoder | None]  # for each branch, its encoder if that depends on the labels
    follows_supervised_encoder: bool
    labels: Labels  # of the clips and their augmented copies
    fold: Fold
    target: Target
    scheme: PermutationScheme
    calibrates: bool  # the run does; a refit skips it where it cannot change a prediction

    def score_permutations(self, indices: range) -> np.ndarray:
        """Return the additive statistics (permutations, targets, ...) of the fold's test rows."""
        from classifiers.fitting.scaled_splits import reuse_splits

        report_progress, statistics = progress_callback.get(), []
        train_features = [branch.features[self.fold.train] for branch in self.inputs]
        test_features = [branch.features[self.fold.test] for branch in self.inputs]
        train_labels, test_labels = self.labels.select_rows(self.fold.train), self.labels.select_rows(self.fold.test)
        class_count = 0 if test_labels.aggregation_groups is None else len(self.target.classes)
        clip_indices = self.fold.train % len(self.scheme.unit_indices)
        is_auxiliary = train_labels.is_auxiliary[:, None]  # those rows keep their labels
        pipeline = None
        with reuse_splits() as register_input, progress_callback.set(lambda fraction: None):
            for index in indices:
                y = self.scheme.permute_labels(self.config.context.seed, index)
                labels = train_labels._replace(y=np.where(is_auxiliary, train_labels.y, y[clip_indices]))
                if pipeline is None or any(self.refitted_encoders):
                    pipeline = Pipeline(
                        self._fit_encoders(train_features, labels), None, self.config.normalizes_speakers
                    )
                    x_train, widths = pipeline.transform_with_widths(train_features, labels.normalization_groups)
                    x_test = pipeline.transform(test_features, test_labels.normalization_groups)
                    register_input(x_train)
                pipeline.fit_classifier(
                    self.classifier,
                    self.config,
                    x_train,
                    widths,
                    labels,
                    follows_supervised_encoder=self.follows_supervised_encoder,
                    calibrate=self.calibrates and needs_centring(labels),
                    shared_count=self.fold.shared_count,
                )
                y_pred, probabilities = pipeline.predict_transformed(x_test, class_count)
                statistics.append(self._accumulate(test_labels._replace(y=y[self.fold.test]), y_pred, probabilities))
                report_progress(len(statistics) / len(indices))
        return np.array(statistics)

    def _fit_encoders(self, features: Sequence[Inputs], labels: Labels) -> list[FittedEncoder | None]:
        return [
            fit_encoder(encoder, self.config, block, labels) if encoder else branch.encoder
            for encoder, block, branch in zip(self.refitted_encoders, features, self.inputs, strict=True)
        ]

    def _accumulate(self, labels: Labels, y_pred: np.ndarray, probabilities: np.ndarray | None) -> np.ndarray:
        rows, target_indices = np.nonzero(~np.isnan(labels.y))
        y_true, y_pred = labels.y[rows, target_indices], y_pred[rows, target_indices]
        if labels.aggregation_groups is not None and len(rows):
            keys = labels.aggregation_groups[rows] * labels.y.shape[1] + target_indices
            _, first_rows, group_indices = np.unique(keys, return_index=True, return_inverse=True)
            if probabilities is None:
                y_pred = average_by_group(y_pred, group_indices)
            else:
                y_pred = average_by_group(probabilities[rows, target_indices], group_indices).argmax(axis=1)
            y_true, target_indices = y_true[first_rows], target_indices[first_rows]
        return self.target.accumulate_encoded(y_true, y_pred, target_indices, np.zeros(len(y_true), int), 1)[0]


def score_folds(folds: Sequence[PermutedFold], indices: range) -> np.ndarray:
    """Return the statistics (folds, permutations, ...) of one fold, or of the `folds` of a tuning block."""
    if len(folds) == 1:
        return folds[0].score_permutations(indices)[None]
    report_progress, statistics = progress_callback.get(), []
    with job_memo.set({}), progress_callback.set(lambda fraction: None):
        for index in indices:  # the outer loop, so that the block is tuned once for each permutation
            statistics.append([fold.score_permutations(range(index, index + 1))[0] for fold in folds])
            report_progress(len(statistics) / len(indices))
    return np.array(statistics).swapaxes(0, 1)
