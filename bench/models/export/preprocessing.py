"""`--preprocess` as ONNX nodes. Each function mirrors its namesake in bench/audio/preprocessing.py."""

from collections.abc import Sequence

import numpy as np

from bench.audio import preprocessing as reference
from bench.models.export.graph import FLOAT, Tensor
from featuresets.pretrained.checkpoints import SAMPLE_RATE

FRAME_LENGTH = SAMPLE_RATE // reference.FRAMES_PER_SECOND


def add_preprocessing(waveform: Tensor, steps: Sequence[str]) -> Tensor:
    """Return `waveform` limited to full scale, as decoding does, and then after each of `steps`."""
    waveform = waveform / waveform.apply("Abs").apply("ReduceMax").apply("Max", 1.0)
    waveform = waveform.apply("Min", reference.MAX_SAMPLE)
    for name in steps:
        waveform = {"trim": _trim_pauses, "loudness": _normalize_loudness}[name](waveform)
    return waveform


def _trim_pauses(waveform: Tensor) -> Tensor:
    powers = _compute_frame_powers(_convolve(waveform, reference.design_speech_filter(SAMPLE_RATE), "SAME_UPPER"))
    powers = _convolve(powers, np.ones(reference.SMOOTHING_FRAME_COUNT), "SAME_UPPER")
    levels = (powers + reference.MIN_POWER).apply("Log") * (10 / np.log(10))
    levels = levels - levels.apply("ReduceMax")
    is_active = levels.apply("GreaterOrEqual", _select_threshold(levels)).apply("Cast", to=FLOAT)
    is_active = is_active.pad_to(waveform.graph.add_constant([reference.WINDOW_FRAME_COUNT]))
    active_counts = _convolve(is_active, np.ones(reference.WINDOW_FRAME_COUNT), "VALID")
    min_count = active_counts.apply("ReduceMax").apply("Min", float(reference.MIN_ACTIVE_FRAME_COUNT))
    is_speech = active_counts.apply("GreaterOrEqual", min_count).apply("Cast", to=FLOAT)
    start = (is_speech.apply("ArgMax") - reference.PADDING_FRAME_COUNT) * FRAME_LENGTH
    last_window = is_speech.apply("ArgMax", select_last_index=1)
    stop = (last_window + (reference.WINDOW_FRAME_COUNT + reference.PADDING_FRAME_COUNT)) * FRAME_LENGTH
    return waveform.slice_axis(start.apply("Max", 0), stop)


def _select_threshold(levels: Tensor) -> Tensor:
    frame_count = levels.get_length()
    sorted_levels, _ = levels.graph.add_multi_output_node("TopK", 2, levels, frame_count, largest=0)
    lower, noise_floor, upper = (
        sorted_levels.apply("Gather", frame_count * percent / 100) for percent in reference.NOISE_PERCENTILES
    )
    margin = (upper - lower) * float(reference.MARGIN_PER_SPREAD)
    margin = margin.apply("Clip", *map(float, reference.MARGIN_RANGE_DB))
    margin = margin.apply("Min", noise_floor * -reference.MAX_MARGIN_FRACTION)
    return (noise_floor + margin).apply("Clip", *map(float, reference.THRESHOLD_RANGE_DB))


def _normalize_loudness(waveform: Tensor) -> Tensor:
    powers = _compute_frame_powers(waveform)
    min_active_power = powers.apply("ReduceMax") * 10 ** (reference.ACTIVE_RANGE_DB / 10)
    is_active = powers.apply("GreaterOrEqual", min_active_power).apply("Cast", to=FLOAT)
    speech_power = (powers * is_active).apply("ReduceSum") / is_active.apply("ReduceSum")
    speech_level = speech_power.apply("Max", reference.MIN_POWER).apply("Sqrt")
    return (waveform / speech_level * 10 ** (reference.TARGET_LEVEL_DB / 20)).apply("Clip", -1.0, reference.MAX_SAMPLE)


def _compute_frame_powers(waveform: Tensor) -> Tensor:
    frames = waveform.slice_axis(0, waveform.get_length() / FRAME_LENGTH * FRAME_LENGTH)
    frames = frames.apply("Reshape", [-1, FRAME_LENGTH])
    return (frames - frames.apply("ReduceMean", [1])).apply("ReduceSumSquare", [1], keepdims=0) / float(FRAME_LENGTH)


def _convolve(signal: Tensor, taps: np.ndarray, padding: str) -> Tensor:
    """`taps` are symmetric, so ONNX's correlation equals NumPy's convolution."""
    filtered = signal.apply("Reshape", [1, 1, -1]).apply("Conv", taps[None, None], auto_pad=padding)
    return filtered.apply("Reshape", [-1])
