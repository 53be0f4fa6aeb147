"""The public conformance check for featuresets."""

import numpy as np

from benchcore.frames import Waveform
from benchcore.parameter_types import get_parameter_types
from featuresets.base import Featureset


def check_featureset(featureset: Featureset | type[Featureset]) -> None:
    """Check that a featureset meets the requirements of a run, on synthetic audio.

    `extract` must return frames or a vector that agrees with `output_type`, with at least one finite value. The number
    of columns must be the same for a long clip, a clip of 0.1 s and a clip with digital silence, and none of those may
    give an infinite value. `columns` must return a unique name for each column. A second call must return equal
    values, and `extract_batch` the same within a tolerance of 0.1%.

    Args:
        featureset: An instance, or a class, which is instantiated with its default parameters.

    Raises:
        AssertionError: For the first requirement that is not met. The message names it.
        InputError: If the annotation of a parameter uses an undefined name.
    """
    featureset = featureset() if isinstance(featureset, type) else featureset
    get_parameter_types(type(featureset))  # raises for an undefined name
    name = type(featureset).__name__

    def assert_requirement(condition: object, requirement: str) -> None:
        if not condition:
            raise AssertionError(f"{name} must {requirement}.")

    def extract_values(samples: Waveform, case: str) -> np.ndarray:
        try:
            return np.asarray(featureset.extract(samples.copy()), dtype=float)
        except Exception as error:
            raise AssertionError(f"{name} must work on {case}, but raised {error!r}.") from error

    waveform = make_probe_signal(featureset.rate)
    values = extract_values(waveform, "a voiced signal")
    assert_requirement(
        values.ndim in (1, 2) and values.size, f"return (frames, dims) or (dims,), not the shape {values.shape}"
    )
    assert_requirement(np.isfinite(values).any(), "return a finite value for a voiced signal")
    output_type = "vector" if values.ndim == 1 else "frames"
    assert_requirement(
        featureset.output_type in (None, output_type),
        f"return what output_type={featureset.output_type!r} declares, not the shape {values.shape}",
    )

    column_count = values.shape[-1]
    column_names = featureset.columns(column_count)
    assert_requirement(
        len(column_names) == column_count, f"give {column_count} names in `columns`, not {len(column_names)}"
    )
    assert_requirement(len(set(column_names)) == column_count, "name each column differently")

    long_waveform = np.tile(waveform, 3) * 1.9
    cases = {
        "a longer clip": long_waveform,
        "a clip of 0.1 s": waveform[: featureset.rate // 10 + 1],
        "a clip with digital silence": np.pad(waveform, featureset.rate // 2),
    }
    for case, samples in cases.items():
        case_values = extract_values(samples, case)
        assert_requirement(
            case_values.size and (case_values.ndim, case_values.shape[-1]) == (values.ndim, column_count),
            f"give {column_count} values a row for {case} too, not the shape {case_values.shape}",
        )
        assert_requirement(
            not np.isinf(case_values).any(), f"give no infinite value for {case}; NaN marks a missing one"
        )

    repeated_values = extract_values(waveform, "a second call")
    assert_requirement(np.array_equal(repeated_values, values, equal_nan=True), "give the same values every time")
    batch_values = np.asarray(featureset.extract_batch([long_waveform, waveform.copy()])[1])
    assert_requirement(
        batch_values.shape == values.shape
        and np.allclose(batch_values, values, rtol=1e-3, atol=1e-3 * np.nanstd(values), equal_nan=True),
        "give a clip the same values in a batch as alone",
    )


def make_probe_signal(sample_rate: int) -> Waveform:
    """Return 1 s of a sawtooth that sweeps from 120 to 160 Hz, with weak white noise from a fixed seed."""
    phase = np.cumsum(np.linspace(120, 160, sample_rate)) / sample_rate
    noise = np.random.default_rng(0).normal(0, 0.01, sample_rate)
    return (0.6 * (phase % 1 - 0.5) + noise).astype(np.float32)
