"""Validation and decoding of audio that is given as an array of samples."""

import math
from numbers import Real
from typing import Any

import numpy as np

from bench.audio.decoding import MAX_SECONDS, DecodedAudio, create_decoded_audio, create_too_long_error
from bench.audio.mixing import scale_samples
from benchcore.errors import InputError

MAX_CHANNEL_COUNT = 8
MIN_SAMPLE_RATE = 1000


class SampleArray:
    """The `samples` of one recording. Raises InputError, with `name`, for an invalid type, shape or `sample_rate`."""

    def __init__(self, name: str, samples: Any, sample_rate: Any) -> None:
        self._channels = _narrow_integers(_convert_to_channels(name, samples))
        if sample_rate is None:
            raise InputError(f"The sample rate of {name} is unknown. Pass it in Hz, as sample_rate=16000.")
        if not isinstance(sample_rate, Real) or not MIN_SAMPLE_RATE <= float(sample_rate) < math.inf:
            raise InputError(f"sample_rate must be a number of Hz, at least {MIN_SAMPLE_RATE}, got {sample_rate!r}.")
        self._sample_rate = round(float(sample_rate))

    def measure_duration(self) -> float:
        """Return the length in seconds."""
        return len(self._channels) / self._sample_rate

    def read_segment(self, start: float, end: float) -> DecodedAudio:
        """Return the samples from `start` to `end` seconds. Raises InputError with the cause if they are unusable."""
        end = min(end, self.measure_duration())
        if end - start > MAX_SECONDS:
            raise create_too_long_error(end - start)
        channels = self._channels[round(start * self._sample_rate) : round(end * self._sample_rate)]
        return create_decoded_audio(scale_samples(channels), self._sample_rate, "array")


def _convert_to_channels(name: str, samples: Any) -> np.ndarray:
    """Return `samples` with the shape (sample_count, channel_count)."""
    try:
        values = np.asarray(samples)
    except (ValueError, TypeError, RuntimeError) as error:  # ragged lists, or a tensor on a GPU
        raise InputError(f"{name} cannot be converted to a NumPy array: {error}") from None
    if values.dtype.kind not in "fiu" or not values.ndim:
        description = values.dtype if isinstance(samples, np.ndarray) else type(samples).__name__
        raise InputError(f"{name} has the type {description}. Pass integer or float samples, a path, or an open file.")
    if values.dtype == np.float16:
        values = values.astype(np.float32)
    if values.ndim == 1 or (values.ndim == 2 and 1 in values.shape):
        return values.reshape(values.size, 1)
    if values.ndim == 2 and 0 < values.shape[1] <= MAX_CHANNEL_COUNT < len(values):
        return values
    raise InputError(
        f"{name} has the ambiguous shape {values.shape}. A clip is (sample_count,) or (sample_count, channel_count). "
        "If the rows are channels, pass samples.T; if they are clips, pass list(samples)."
    )


def _narrow_integers(channels: np.ndarray) -> np.ndarray:
    """Return 32-bit or 64-bit integers as the narrowest PCM type that holds them, whose full scale then applies.

    `np.array` of Python integers is int64. At that type's full scale, 16-bit samples would be silence.
    """
    if channels.dtype.kind != "i" or channels.itemsize <= 2 or not channels.size:
        return channels
    low, high = channels.min(), channels.max()
    for dtype in (np.int16, np.int32):
        if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            return channels.astype(dtype, copy=False)
    return channels
