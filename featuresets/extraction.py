"""Running a featureset, and converting its output to the feature type that a classifier takes."""

from collections.abc import Sequence

import numpy as np

from benchcore.context import FeatureType
from benchcore.errors import InputError
from benchcore.frames import Waveform
from featuresets.base import Featureset
from featuresets.pooling import compute_frame_levels, pool_frames, trim_silence


def extract_features(
    featureset: Featureset, waveforms: Sequence[Waveform], feature_types: Sequence[FeatureType]
) -> list[dict[FeatureType, np.ndarray]]:
    """Run `featureset` once on each of `waveforms`, and return for each a float32 array by feature type.

    "vector" is the output itself, or the pooled frames if `feature_types` requests it. "frames" is present whenever
    `extract` returned frames, with leading and trailing silence trimmed. Infinite values become NaN.

    Raises:
        InputError: If the output is complex, has an invalid shape, or is a vector although frames are requested.
    """
    copies = [waveform.copy() for waveform in waveforms]  # a plugin may modify its input
    outputs = featureset.extract_batch(copies)
    return [
        _convert_output(featureset, output, waveform, feature_types)
        for output, waveform in zip(outputs, waveforms, strict=True)
    ]


def _convert_output(
    featureset: Featureset, output: np.ndarray, waveform: Waveform, feature_types: Sequence[FeatureType]
) -> dict[FeatureType, np.ndarray]:
    if np.iscomplexobj(output):  # the cast would discard the imaginary part
        raise InputError("extract returned complex values. Return real ones, such as np.abs(values).")
    values = np.array(output, dtype=np.float32, order="C")
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(f"extract returned the shape {values.shape}. It must return (frames, dims) or (dims,).")
    values[np.isinf(values)] = np.nan
    if values.ndim == 1:
        if "frames" in feature_types:
            raise InputError("extract returned one vector, and frames are needed. Use a classifier on vectors.")
        return {"vector": values}
    levels = compute_frame_levels(waveform, featureset.rate, len(values), featureset.hop)
    features: dict[FeatureType, np.ndarray] = {"frames": trim_silence(values, levels)}
    if "vector" in feature_types:
        features["vector"] = pool_frames(values, levels).astype(np.float32)
    return features
