"""Hyperparameter selection on held-out training speakers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from benchcore.context import Context, Task
from benchcore.metrics import compute_class_scores, compute_regression_scores, count_confusions, sum_moments
from classifiers.constants import HELD_OUT_PERCENT, INNER_FOLDS
from classifiers.fitting.stratification import stratify_folds
from classifiers.fitting.weighting import RowWeights, select_weights

type Split = tuple[np.ndarray, np.ndarray]

# The group of a row that a supervised encoder was trained on. Validating on it would overestimate every setting.
ENCODER_TRAINING_GROUP = -1
# The group of a row of --auxiliary-corpus. Settings are selected for the main corpus, so it is only trained on.
AUXILIARY_GROUP = -2
ROUNDING_MARGIN = 1e-9  # of a sum of scores


def split_inner_folds(
    groups: np.ndarray, y: np.ndarray, context: Context, row_weights: RowWeights = None
) -> list[Split]:
    """Return pairs of training and validation rows with no speaker of `groups` in common; none for one speaker.

    If `context.stratify` is set, the folds balance the targets `y`. They have similar row counts, or with
    `row_weights` similar speaker counts.
    """
    if (is_auxiliary := groups == AUXILIARY_GROUP).any():
        main, auxiliary = np.flatnonzero(~is_auxiliary), np.flatnonzero(is_auxiliary)
        splits = split_inner_folds(groups[main], y[main], context, select_weights(row_weights, main))
        return [(np.union1d(main[train], auxiliary), main[validation]) for train, validation in splits]
    is_seen = groups == ENCODER_TRAINING_GROUP
    if is_seen.any():
        return [] if is_seen.all() else [(np.flatnonzero(is_seen), np.flatnonzero(~is_seen))]
    speakers, speaker_indices = np.unique(groups, return_inverse=True)
    fold_count = min(INNER_FOLDS, len(speakers))
    if fold_count < 2:
        return []
    fold_indices = np.arange(len(speakers)) % fold_count
    fold_sizes = np.bincount(fold_indices)
    if row_weights is None:
        from sklearn.model_selection import GroupKFold  # slow to import, and kernel ridge regression does without

        for index, (_, validation) in enumerate(GroupKFold(fold_count).split(groups, groups=groups)):
            fold_indices[speaker_indices[validation]] = index
    row_folds = _stratify_rows(fold_indices, speaker_indices, y, context, fold_sizes)
    return [(np.flatnonzero(row_folds != index), np.flatnonzero(row_folds == index)) for index in range(fold_count)]


def list_speaker_folds(groups: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """Return the rows of each speaker in `groups` who may be validated on, and without whom `y` still varies."""
    speakers = np.setdiff1d(groups, [ENCODER_TRAINING_GROUP, AUXILIARY_GROUP])
    return [np.flatnonzero(groups == speaker) for speaker in speakers if len(np.unique(y[groups != speaker])) > 1]


def select_validation_speakers(groups: np.ndarray, y: np.ndarray | None, context: Context) -> np.ndarray:
    """Return a mask of the rows on which a network's best epoch is selected; all False for one speaker.

    They are those of `HELD_OUT_PERCENT` of the speakers in `groups`, stratified by `y` if `context.stratify` is set.
    """
    if not (is_main := groups != AUXILIARY_GROUP).all():
        is_validation = np.zeros(len(groups), bool)
        is_validation[is_main] = select_validation_speakers(groups[is_main], None if y is None else y[is_main], context)
        return is_validation
    speakers, speaker_indices = np.unique(groups, return_inverse=True)
    if len(speakers) < 2:
        return np.zeros(len(groups), bool)
    validation_count = max(1, round(len(speakers) * HELD_OUT_PERCENT / 100))
    fold_sizes = np.array([validation_count, len(speakers) - validation_count])
    shuffled_ranks = np.random.default_rng(context.seed).permutation(len(speakers)).argsort()
    fold_indices = np.repeat([0, 1], fold_sizes)
    return _stratify_rows(fold_indices, shuffled_ranks[speaker_indices], y, context, fold_sizes) == 0


def mark_encoder_speakers(groups: np.ndarray, y: np.ndarray, context: Context) -> np.ndarray:
    """Return `groups` with a supervised encoder's training speakers marked, so that tuning validates on the others."""
    keeps_group = select_validation_speakers(groups, y, context) | (groups == AUXILIARY_GROUP)
    return np.where(keeps_group, groups, ENCODER_TRAINING_GROUP)


def _stratify_rows(
    fold_indices: np.ndarray, speaker_indices: np.ndarray, y: np.ndarray | None, context: Context, sizes: np.ndarray
) -> np.ndarray:
    """Return the fold index of each row."""
    if context.stratify and y is not None:
        fold_indices = stratify_folds(fold_indices, speaker_indices, y.reshape(len(y), -1), context.task, sizes)
    return fold_indices[speaker_indices]


def search_grid[Setting](
    grid: Sequence[Setting],
    predict_grid: Callable[[np.ndarray, np.ndarray], Iterable[np.ndarray]],
    y: np.ndarray,
    groups: np.ndarray,
    context: Context,
    select_fallback: Callable[[Sequence[Setting]], Setting],
    row_weights: RowWeights = None,
    score_predictions: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
    *,
    break_tie: Callable[[list[Any]], Any] = itemgetter(0),
    stops_early: bool = False,
) -> tuple[Setting, bool]:
    """Select the setting with the best mean score on inner speaker folds.

    Args:
        grid: The candidate settings.
        predict_grid: Given training and validation rows, yields the predictions of each setting in turn, so that the
            settings can share intermediate results.
        y: The class code or value of each row.
        groups: The speaker of each row.
        context: The task, and whether the folds are stratified.
        select_fallback: Selects a setting from `grid` if no speaker can be held out.
        row_weights: The weight of each row in a score.
        score_predictions: Given the validation rows and the predictions of all settings, returns a score for each
            setting. By default, `compute_scores`.
        break_tie: Selects one of the settings with the best score. By default, the first.
        stops_early: On the last split, ask for no more predictions once no remaining setting could win with a score
            of 1. That does not change the result.

    Returns:
        The setting, and False if it is the fallback.
    """
    if len(grid) == 1:
        return grid[0], True

    def score_by_metric(rows: np.ndarray, y_pred: np.ndarray) -> np.ndarray:
        return compute_scores(y[rows], y_pred, context.task, select_weights(row_weights, rows))

    score_split = score_predictions or score_by_metric
    splits = [split for split in split_inner_folds(groups, y, context, row_weights) if len(np.unique(y[split[0]])) > 1]
    if not splits:
        return select_fallback(grid), False
    scores = np.full((len(splits), len(grid)), -np.inf)
    for index, (train, validation) in enumerate(splits):
        predictions = predict_grid(train, validation)
        if stops_early and index == len(splits) - 1:
            predictions = _stop_when_decided(predictions, partial(score_split, validation), scores[:-1].sum(axis=0))
        y_pred = np.array(list(predictions))
        scores[index, : len(y_pred)] = score_split(validation, y_pred)
    mean_scores = scores.mean(axis=0)
    tied_indices = np.union1d(np.flatnonzero(mean_scores == mean_scores.max()), mean_scores.argmax())  # even with NaN
    return break_tie([grid[index] for index in tied_indices.tolist()]), True


def _stop_when_decided(
    predictions: Iterable[np.ndarray], score_split: Callable[[np.ndarray], np.ndarray], earlier_sums: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield `predictions` while a later setting could reach the best sum, given its `earlier_sums` of scores."""
    best_sum = -np.inf
    for index, y_pred in enumerate(predictions):
        yield y_pred
        best_sum = max(best_sum, earlier_sums[index] + score_split(y_pred[None])[0])
        if (earlier_sums[index + 1 :] + 1 < best_sum - ROUNDING_MARGIN).all():
            return


def compute_scores(y_true: np.ndarray, y_pred: np.ndarray, task: Task, row_weights: RowWeights = None) -> np.ndarray:
    """Return the `compute_score` of each setting. `y_pred` is (settings, rows)."""
    setting_count, row_count = y_pred.shape
    setting_indices, rows = np.divmod(np.arange(y_pred.size), row_count)
    weights, y_pred = select_weights(row_weights, rows), y_pred.ravel()
    if task == "classification":
        # Recall depends only on whether a prediction is correct, so every error is counted as the next class. Classes
        # that `y_true` lacks then stay out of the sum, where their zeros would alter its rounding, and so break ties.
        classes, true_codes = np.unique(y_true, return_inverse=True)
        class_count, true_codes = max(len(classes), 2), true_codes[rows]
        predicted_codes = (true_codes + (y_pred != y_true[rows])) % class_count
        matrices = count_confusions(true_codes, predicted_codes, class_count, setting_indices, setting_count, weights)
        return compute_class_scores(matrices)["unweighted_recall"]
    origin = y_true.mean(dtype=float)  # raw moments lose precision far from 0
    moments = sum_moments(y_true[rows] - origin, y_pred - origin, setting_indices, setting_count, weights)
    return np.nan_to_num(compute_regression_scores(moments)["ccc"])


def compute_score(y_true: np.ndarray, y_pred: np.ndarray, task: Task, row_weights: RowWeights = None) -> float:
    """Return the UAR over the classes in `y_true`, or the CCC, which counts as 0 where it is undefined."""
    return float(compute_scores(y_true, y_pred[None], task, row_weights)[0])


def compute_mean_score(y_true: np.ndarray, y_pred: np.ndarray, task: Task, row_weights: RowWeights = None) -> float:
    """Return the mean of `compute_score` over the targets. The arrays are (rows, targets); NaN means unrated."""
    scores = [
        compute_score(y_true[is_rated, index], y_pred[is_rated, index], task, select_weights(row_weights, is_rated))
        for index, is_rated in enumerate(~np.isnan(y_true.T))
        if is_rated.any()
    ]
    return float(np.mean(scores)) if scores else 0.0


def select_default_setting(grid: Sequence[Any]) -> Any:
    """Return the setting nearest 1 on a logarithmic scale, from a `grid` of numbers or of tuples of numbers."""
    return min(grid, key=lambda setting: np.abs(np.log(setting)).sum())
