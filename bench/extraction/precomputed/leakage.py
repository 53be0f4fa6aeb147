"""Columns of a --table that reveal the label without measuring the audio."""

from collections.abc import Mapping

import numpy as np

MIN_ROW_COUNT = 8  # fewer values can show any pattern by chance
MAX_SHUFFLED_COUNTERS = 3  # more such columns are rank-transformed features
MAX_MEAN_COUNTER_STEP = 10  # of a rescaled counter; any rounded measurement lies on a finer grid
SAMPLE_SIZE = 256  # clips on which most columns are ruled out
MAX_CONFLICT_FRACTION = 0.06  # of clips: a copy may have a few edited cells
MAX_FILL_FRACTION = 0.2  # of clips: a copy may have one value, such as -1 or the mean, in place of a missing label
MIN_EVIDENCE_PER_CONFLICT = 5
MAX_RATING_LEVELS = 30  # on a finer scale, a column that separates all levels is the rating before it was rounded
MIN_SQUARED_CORRELATION = 0.9998  # of a linear function of the rating, allowing for rounding


def find_row_counters(columns: Mapping[str, np.ndarray]) -> list[str]:
    """Return the names of the `columns`, in the file's row order, that number its rows.

    Files are often listed by class, so a row number predicts the label.
    """
    ordered_names, shuffled_names = [], []
    for name, column in columns.items():
        numbers = _recover_integers(column) if column.ndim == 1 else None
        if numbers is None:
            continue
        steps = np.diff(numbers)
        if (steps > 0).all() or (steps < 0).all() or (steps == 1).mean() > 0.75:  # with gaps, or with restarts
            ordered_names.append(name)
        elif len(np.unique(numbers)) == len(numbers):
            expected_collision_count = len(numbers) ** 2 / (2 * np.ptp(numbers))  # if they were measurements
            if expected_collision_count > 12 or np.ptp(numbers) == len(numbers) - 1:
                shuffled_names.append(name)
    if len(shuffled_names) > MAX_SHUFFLED_COUNTERS:
        return ordered_names
    return ordered_names + shuffled_names


def _recover_integers(column: np.ndarray) -> np.ndarray | None:
    """Return the finite values of `column` as integers, undoing any linear scaling, or None if they are on no grid."""
    numbers = column[np.isfinite(column)].astype(float)
    if len(numbers) < max(MIN_ROW_COUNT, len(column) / 2):
        return None
    if (numbers == numbers.round()).all():
        return numbers
    levels = np.unique(numbers)
    gaps = np.diff(levels)
    if len(gaps) == 0 or gaps.mean() > MAX_MEAN_COUNTER_STEP * gaps.min():
        return None
    steps = gaps / gaps.min()
    if not np.allclose(steps, steps.round(), rtol=0, atol=0.2):
        return None
    return np.cumsum([0, *steps.round()])[np.searchsorted(levels, numbers)]


def find_label_copy(values: np.ndarray, labels: np.ndarray, speakers: np.ndarray, is_rating: bool) -> int | None:
    """Return the index of a column of `values` that recodes `labels`, or None.

    `values` has the shape (clip_count, column_count). `labels` are numbers, with NaN for no label, and `speakers` are
    integer codes. A code has one value for each class, and a rescaled rating preserves the ratings' order, or is linear
    in them for each speaker. A measurement does neither, however well it predicts.
    """
    # Shuffled, since a value that is constant for each speaker would agree between adjacent clips.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(labels)))
    sample_rows = rows[:SAMPLE_SIZE][np.argsort(labels[rows[:SAMPLE_SIZE]], kind="stable")]
    rows = rows[np.argsort(labels[rows], kind="stable")]
    is_continuous = is_rating and len(np.unique(labels[rows])) > min(MAX_RATING_LEVELS, len(rows) / 2)
    for index in _find_candidates(values[sample_rows], labels[sample_rows], is_continuous):
        present = rows[~np.isnan(values[rows, index])]
        column, present_labels = values[present, index], labels[present]
        if len(present) < MIN_ROW_COUNT:
            continue
        if is_continuous:
            is_copy = _is_monotonic(column, present_labels)
        else:
            is_copy = _is_code(column, present_labels) and (
                not is_rating or _has_monotonic_medians(column, present_labels)
            )
        if is_copy:
            return int(index)
    return _find_speaker_rescaled_copy(values, labels, speakers) if is_rating else None


def _find_candidates(values: np.ndarray, labels: np.ndarray, is_continuous: bool) -> np.ndarray:
    """Return the indices of the columns that could be a copy. Here and below, the rows are sorted by `labels`."""
    is_same_label = labels[1:] == labels[:-1]
    steps = np.diff(values, axis=0)[~is_same_label if is_continuous else is_same_label]
    rise_counts, fall_counts = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    # An edited or filled cell reverses one step of a rating, and changes two steps of a code.
    conflict_counts = np.minimum(rise_counts, fall_counts) if is_continuous else (rise_counts + fall_counts) / 2
    return np.flatnonzero(conflict_counts <= 2 + (MAX_CONFLICT_FRACTION + MAX_FILL_FRACTION) * len(steps))


def _is_code(column: np.ndarray, labels: np.ndarray) -> bool:
    """Whether `column` has one value for each label, and not the same for all."""
    modes, mode_counts = zip(*map(_find_mode, _split_by_label(column, labels)), strict=True)
    _, fill_count = _find_mode(column[~np.isin(column, modes)])
    if fill_count > MAX_FILL_FRACTION * len(column):
        return False
    conflict_count = len(column) - sum(mode_counts) - fill_count
    # A nearly constant column has few conflicts too, so only repeats of other values than its mode are evidence.
    repeats = np.repeat(modes, np.array(mode_counts) - 1)
    evidence_count = len(repeats) - _find_mode(repeats)[1] - fill_count
    return _has_enough_evidence(evidence_count, conflict_count, len(column))


def _has_monotonic_medians(column: np.ndarray, labels: np.ndarray) -> bool:
    """Where each speaker has one rating, any attribute of the speakers is a code of it, but in another order."""
    steps = np.diff([np.median(level) for level in _split_by_label(column, labels)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_monotonic(column: np.ndarray, labels: np.ndarray) -> bool:
    """Whether `column` rises or falls with `labels`, apart from its mode if that can be a fill value."""
    mode, mode_count = _find_mode(column)
    if 1 < mode_count <= MAX_FILL_FRACTION * len(column) and len(column) - mode_count >= MIN_ROW_COUNT:
        column, labels = column[column != mode], labels[column != mode]
    return _preserves_order(column, labels) or _preserves_order(-column, labels)


def _preserves_order(column: np.ndarray, labels: np.ndarray) -> bool:
    """Whether `column` rises with `labels`, and does not fall."""
    steps = np.diff(column[np.lexsort((column, labels))])[labels[1:] != labels[:-1]]
    rise_count, fall_count = int((steps > 0).sum()), int((steps < 0).sum())
    if (rise_count, fall_count) == (1, 0):  # a threshold, such as a median split
        return len(column) - _find_mode(column)[1] >= MIN_ROW_COUNT
    return _has_enough_evidence(rise_count, fall_count, len(column))


def _find_speaker_rescaled_copy(values: np.ndarray, ratings: np.ndarray, speakers: np.ndarray) -> int | None:
    """Return the index of a column that is linear in `ratings` for each speaker, as their z-scores are, or None."""
    indices = np.arange(values.shape[1])  # of the columns that are linear so far
    evidence_counts = np.zeros(len(indices), int)
    for speaker in np.unique(speakers):
        rows = np.flatnonzero((speakers == speaker) & ~np.isnan(ratings))
        if len(indices) == 0 or len(rows) < 3 or np.ptp(ratings[rows]) == 0:
            continue
        x = np.ma.masked_invalid(values[np.ix_(rows, indices)].astype(float))
        y = np.ma.array(np.broadcast_to(ratings[rows, None], x.shape), mask=x.mask)
        is_testable = (y.max(axis=0) > y.min(axis=0)).filled(False)
        covariances = (x.anom(axis=0) * y.anom(axis=0)).mean(axis=0)
        is_linear = (covariances**2 > MIN_SQUARED_CORRELATION * x.var(axis=0) * y.var(axis=0)).filled(False)
        evidence_counts[indices] += is_testable * (x.count(axis=0) - 2)  # a line fits any two points
        indices = indices[is_linear | ~is_testable]
    return next((int(index) for index in indices if evidence_counts[index] >= MIN_ROW_COUNT), None)


def _has_enough_evidence(evidence_count: int, conflict_count: int, row_count: int) -> bool:
    has_few_conflicts = conflict_count <= max(2, MAX_CONFLICT_FRACTION * row_count)
    return has_few_conflicts and evidence_count >= MIN_EVIDENCE_PER_CONFLICT * conflict_count + 2


def _split_by_label(column: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    return np.split(column, np.flatnonzero(np.diff(labels)) + 1)


def _find_mode(values: np.ndarray) -> tuple[float, int]:
    """Return the most frequent of `values` and its count, or (NaN, 0) if there is none."""
    distinct_values, counts = np.unique(values, return_counts=True)
    return (distinct_values[counts.argmax()], int(counts.max())) if len(values) else (np.nan, 0)
