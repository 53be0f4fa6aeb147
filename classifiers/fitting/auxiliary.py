"""Training on the rows of auxiliary corpora too: at the main corpus's scale, and with a weight that is tuned."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from benchcore.component import format_value
from benchcore.context import Context
from benchcore.frames import Frames, Inputs, concatenate_rows
from classifiers.fitting.calibration import HeldOutFit, refit_model
from classifiers.fitting.devices import DeviceEstimator
from classifiers.fitting.scaling import Scaler
from classifiers.fitting.selection import describe_selection, score_held_out_fits
from classifiers.fitting.tuning import AUXILIARY_GROUP, select_validation_speakers, split_inner_folds
from classifiers.fitting.weighting import RowWeights, fit_weighted, select_weights

FALLBACK_WEIGHT = 0.1  # the nearest of the weights is used if no speaker can be held out


class TrainingRows(NamedTuple):
    """The arguments of `fit_weighted`."""

    x: Inputs
    y: np.ndarray  # (rows, targets)
    groups: np.ndarray  # the speaker, or AUXILIARY_GROUP
    row_weights: RowWeights

    def select_rows(self, rows: np.ndarray) -> TrainingRows:
        return TrainingRows(self.x[rows], self.y[rows], self.groups[rows], select_weights(self.row_weights, rows))

    def apply_weight(self, weight: float) -> TrainingRows:
        """Return these rows with `weight` as a factor on the auxiliary ones, or for 0 without those."""
        is_main = self.groups != AUXILIARY_GROUP
        if not weight:
            return self.select_rows(np.flatnonzero(is_main))
        factors = np.where(is_main, 1, weight)
        return self._replace(row_weights=factors if self.row_weights is None else factors * self.row_weights)


def align_corpora(rows: TrainingRows, corpus_indices: np.ndarray, context: Context) -> TrainingRows:
    """Give each auxiliary corpus the mean and the deviation of the main one, in each column and each rating.

    That equals standardising each corpus by its own statistics, and leaves the main rows, and so a model's input, as
    they are. `corpus_indices` is 0 for the main corpus, and must be ascending.
    """
    main = rows.select_rows(np.flatnonzero(corpus_indices == 0))
    x_blocks, y_blocks = [main.x], [main.y]
    for index in np.unique(corpus_indices)[1:]:
        x, y, _, _ = rows.select_rows(np.flatnonzero(corpus_indices == index))
        reference = main.x
        if context.task == "regression":
            y = np.column_stack([_rescale_ratings(*columns) for columns in zip(y.T, main.y.T, strict=True)])
        elif y.shape[1] == 1 and (is_shared := np.isin(main.y[:, 0], y)).any():
            reference = main.x[np.flatnonzero(is_shared)]  # a class that only one corpus has would shift its mean
        rescale = partial(_rescale_features, _fit_scaler(x), _fit_scaler(reference))
        is_frames = isinstance(x, Frames)
        x_blocks.append(Frames(partial(_load_rescaled, rescale, x), np.arange(len(x))) if is_frames else rescale(x))
        y_blocks.append(y)
    return rows._replace(x=concatenate_rows(x_blocks), y=np.concatenate(y_blocks))


def fit_with_auxiliary_rows(
    build_model: Callable[[int], Any], rows: TrainingRows, weights: Sequence[float], context: Context
) -> tuple[Any, TrainingRows]:
    """Fit a model with the first of `weights` that scores best on held-out speakers of the main corpus.

    Args:
        build_model: Returns an unfitted model of all targets for a number of rows.
        rows: The result of `align_corpora`.
        weights: The candidate weights of an auxiliary row, ascending.
        context: The settings of the fit.

    Returns:
        The model, whose `fit_info_` records the selection, and the weighted rows that it was fitted on.
    """

    @cache
    def fit_model(weight: float) -> Any:
        weighted = rows.apply_weight(weight)
        return fit_weighted(build_model(len(weighted.y)), *weighted)

    scores = np.full(len(weights), np.nan)
    if len(weights) > 1:
        model = build_model(len(rows.y))
        if isinstance(model, DeviceEstimator):  # it has validation speakers already, and is slow to refit
            validation = np.flatnonzero(select_validation_speakers(rows.groups, rows.y, context))
            all_fits: Any = [[(fit_model(weight), validation)] if len(validation) else [] for weight in weights]
        else:
            # The classifier's hyperparameters are tuned again only for the selected weight.
            fit_weighted(model, *rows.apply_weight(0))
            all_fits = [_refit_on_inner_folds(model, rows, weight, context) for weight in weights]
        scores[:] = [score_held_out_fits(fits, rows.x, rows.y, context.task, rows.row_weights) for fits in all_fits]
    is_tuned = not np.isnan(scores).any()
    index = int(scores.argmax() if is_tuned else np.abs(np.array(weights) - FALLBACK_WEIGHT).argmin())
    model, fit_info = fit_model(weights[index]), {"auxiliary_weight": weights[index]}
    if len(weights) > 1:
        fit_info |= describe_selection([f"weight={format_value(weight)}" for weight in weights], scores.tolist(), index)
    model.fit_info_ = [target_info | fit_info for target_info in model.fit_info_]
    return model, rows.apply_weight(weights[index])


def _refit_on_inner_folds(model: Any, rows: TrainingRows, weight: float, context: Context) -> Iterator[HeldOutFit]:
    """The splits are the same for every `weight`."""
    for train, validation in split_inner_folds(rows.groups, rows.y, context, rows.row_weights):
        training_rows = rows.select_rows(train)
        has_unrated_target = np.isnan(training_rows.y[training_rows.groups != AUXILIARY_GROUP]).all(axis=0).any()
        if not has_unrated_target:
            yield refit_model(model, *training_rows.apply_weight(weight), retune=False), validation


def _fit_scaler(x: Inputs) -> Scaler:
    return Scaler().fit_chunks(x) if isinstance(x, Frames) else Scaler().fit(x)


def _rescale_features(source: Scaler, destination: Scaler, x: Any) -> np.ndarray:
    inverse_scale = destination.inverse_scale_
    deviation = np.divide(1, inverse_scale, out=np.zeros_like(inverse_scale), where=inverse_scale > 0)
    return np.where(np.isnan(x), np.float32("nan"), source.transform(x) * deviation + destination.mean_)


def _load_rescaled(rescale: Callable[[np.ndarray], np.ndarray], clips: Inputs, row: int) -> np.ndarray:
    return rescale(clips[row])


def _rescale_ratings(ratings: np.ndarray, main_ratings: np.ndarray) -> np.ndarray:
    if np.isnan(ratings).all() or np.isnan(main_ratings).all():
        return np.full_like(ratings, np.nan)
    standard_scores = (ratings - np.nanmean(ratings)) / (np.nanstd(ratings) or 1)
    return standard_scores * np.nanstd(main_ratings) + np.nanmean(main_ratings)
