"""Pooling of frames into one vector by summary statistics, and the detection of silent frames."""

import numpy as np

from benchcore.frames import Waveform
from classifiers.steps import Step, Usage

SILENCE_DB = -40  # levels are relative to the clip's loudest frame
LOUD_DB = -12  # mostly the stressed vowels
PERCENTILES = (1, 25, 50, 75, 99)
SLOW_DELTA_LAG = 4  # frames
STATISTICS = (
    *("mean", "std", *(f"p{percent}" for percent in PERCENTILES)),
    *("delta_std", "slow_delta_std", "slow_delta_abs", "loud_mean", "loud_std", "start", "middle", "end"),
)


def compute_frame_levels(waveform: Waveform, sample_rate: int, frame_count: int, hop: float | None) -> np.ndarray:
    """Return the level of each frame in dB relative to the loudest, with shape (frame_count,).

    The frames are `hop` seconds apart and centred in `waveform`. If `hop` is None, they span it evenly.
    """
    hop_samples = hop * sample_rate if hop else len(waveform) / frame_count
    centers = len(waveform) / 2 + (np.arange(frame_count) - (frame_count - 1) / 2) * hop_samples
    starts = np.clip(centers - hop_samples / 2, 0, len(waveform) - 1).astype(int)
    ends = np.clip(centers + hop_samples / 2 + 1, starts + 1, len(waveform)).astype(int)
    sums = np.concatenate([[0], np.cumsum(waveform, dtype=float)])
    square_sums = np.concatenate([[0], np.cumsum(waveform**2, dtype=float)])
    # The variance, so that a DC offset does not count as signal.
    lengths = ends - starts
    power = (square_sums[ends] - square_sums[starts]) / lengths - ((sums[ends] - sums[starts]) / lengths) ** 2
    levels = 10 * np.log10(power.clip(min=1e-20))
    return levels - levels.max()


def pool_frames(frames: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return each of `STATISTICS` over the audible `frames`, with shape (len(STATISTICS) * column_count,).

    `levels` is the output of `compute_frame_levels`. NaN values are ignored.
    """
    is_audible = levels > SILENCE_DB
    audible_frames, loud_frames = frames[is_audible], frames[levels > LOUD_DB]
    delta = _compute_deltas(frames, is_audible, 1)
    slow_delta = _compute_deltas(frames, is_audible, SLOW_DELTA_LAG)
    mean, std = compute_mean_and_std(audible_frames)
    delta_statistics = (
        compute_mean_and_std(delta)[1],
        compute_mean_and_std(slow_delta)[1],
        _compute_mean(np.abs(slow_delta)),
    )
    third_offsets = (_compute_mean(third) - mean for third in np.array_split(audible_frames, 3))
    return np.concatenate(
        [
            mean,
            std,
            *_compute_percentiles(audible_frames),
            *delta_statistics,
            *compute_mean_and_std(loud_frames),
            *third_offsets,
        ]
    )


def _compute_deltas(frames: np.ndarray, is_audible: np.ndarray, lag: int) -> np.ndarray:
    """Return the differences of frames `lag` apart. A transition into a pause is excluded: both must be audible."""
    return (frames[lag:] - frames[:-lag])[is_audible[lag:] & is_audible[:-lag]]


def _compute_mean(frames: np.ndarray) -> np.ndarray:
    """Return np.nanmean of each column, without its warning for a column that is all NaN."""
    is_missing = np.isnan(frames)
    if len(frames) and not is_missing.any():
        return frames.sum(axis=0) / len(frames)
    with np.errstate(invalid="ignore"):
        return np.where(is_missing, 0, frames).sum(axis=0) / (len(frames) - is_missing.sum(axis=0)).astype(frames.dtype)


def compute_mean_and_std(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return both for each column of `frames`, ignoring NaN."""
    mean = _compute_mean(frames)
    return mean, np.sqrt(_compute_mean((frames - mean) ** 2))


def _compute_percentiles(frames: np.ndarray) -> np.ndarray:
    """Return np.nanpercentile of each column at `PERCENTILES`. That function loops over columns, and is slower."""
    sorted_frames, column_indices = np.sort(frames, axis=0), np.arange(frames.shape[1])
    valid_counts = (~np.isnan(frames)).sum(axis=0)
    ranks = np.outer(np.divide(PERCENTILES, 100), valid_counts - 1)
    lower = sorted_frames[np.floor(ranks).astype(int), column_indices]
    upper = sorted_frames[np.ceil(ranks).astype(int), column_indices]
    return lower + (upper - lower) * (ranks % 1)


def name_pooled_columns(columns: list[str]) -> list[str]:
    """Return the names of the values of `pool_frames`, for frames with these `columns`."""
    return [f"{column}_{statistic}" for statistic in STATISTICS for column in columns]


def trim_silence(frames: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return `frames` from the first audible one to the last, according to `levels` in dB."""
    first, last = np.flatnonzero(levels > SILENCE_DB)[[0, -1]]
    return frames[first : last + 1]


def describe_frames(usage: Usage) -> Step:
    """Describe `trim_silence` if `usage` requests frames, and otherwise `pool_frames`."""
    silence = f"more than {-SILENCE_DB} dB below a clip's loudest"
    if usage.feature_type == "frames":
        return Step("extraction", f"to give a sequence, leading and trailing frames {silence} were trimmed")
    subject = "frames" if usage.output_type else "any frames"
    pooling = f"pooled by {len(STATISTICS)} statistics, without those {silence}"
    return Step("extraction", f"to give a vector, {subject} were {pooling}")
