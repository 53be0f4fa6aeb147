"""Selecting one of the audio tracks of a recording."""

from functools import lru_cache

import numpy as np

from bench.audio.mixing import FRAME_SECONDS, MIN_ACTIVITY, compute_activity, compute_band_power
from bench.audio.reader import get_file_version, open_track
from benchcore.errors import InputError

EXCERPT_SECONDS = 4
MAX_EXCERPT_COUNT = 30
MIN_RELATIVE_POWER = 10 ** (-50 / 10)  # a track further below the loudest one is silent
MIN_DUPLICATE_CORRELATION = 0.9


def select_track(path: str, tracks: list[int]) -> int:
    """Return which of `tracks` in the file `path` has speech, for all segments. Raises InputError if several do."""
    candidates = _find_candidates(path, get_file_version(path), tuple(tracks))
    if len(candidates) == 1:
        return candidates[0]
    descriptions = []
    for track in candidates:
        with open_track(path, track) as reader:
            descriptions.append(f"{track} ({reader.describe_track()})")
    raise InputError(
        f"different content on the audio tracks {', '.join(descriptions)}; "
        "choose one with a track column in a manifest, counted from 0"
    )


@lru_cache(maxsize=1024)
def _find_candidates(path: str, file_version: tuple[int, ...], tracks: tuple[int, ...]) -> list[int]:
    """Exclude silent tracks, stationary noise and duplicates. `file_version` is part of the cache key."""
    envelopes = {track: _compute_envelope(path, track) for track in tracks}
    power = {track: envelope.mean() for track, envelope in envelopes.items()}
    audible = [track for track in tracks if power[track] > MIN_RELATIVE_POWER * max(power.values())]
    active = [track for track in audible if compute_activity(envelopes[track]) >= MIN_ACTIVITY]
    first, *others = active or audible or tracks[:1]
    return [first, *(track for track in others if not _is_duplicate(envelopes[first], envelopes[track]))]


def _compute_envelope(path: str, track: int) -> np.ndarray:
    """Return the speech-band power of the frames of evenly spaced excerpts, which cover a short track entirely."""
    envelopes = []
    with open_track(path, track, keep_open=True) as reader:
        sample_rate, sample_count = reader.sample_rate, reader.count_samples()
        # Whole seconds, so that tracks of nearly equal length have the same excerpts.
        step_seconds = max(EXCERPT_SECONDS, sample_count // sample_rate // MAX_EXCERPT_COUNT)
        for start in range(0, sample_count, step_seconds * sample_rate):
            channels = np.nan_to_num(reader.read_samples(start, start + EXCERPT_SECONDS * sample_rate))
            if len(channels) > 2 * FRAME_SECONDS * sample_rate:
                envelopes.append(compute_band_power(channels, sample_rate).frames.max(axis=0) / sample_rate**2)
    return np.concatenate(envelopes) if envelopes else np.zeros(1)


def _is_duplicate(first: np.ndarray, second: np.ndarray) -> bool:
    """Smoothing makes the comparison tolerate the delay between two codecs."""
    length = min(len(first), len(second))
    amplitudes = [np.convolve(np.sqrt(envelope[:length]), np.ones(4), "valid") for envelope in (first, second)]
    if not all(map(np.ptp, amplitudes)):
        return False
    return float(np.corrcoef(np.stack(amplitudes)).min()) > MIN_DUPLICATE_CORRELATION
