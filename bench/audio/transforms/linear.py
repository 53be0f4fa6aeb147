"""Transforms that scale or filter the speech."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from bench.audio.preprocessing import MAX_SAMPLE, measure_speech_power
from bench.audio.transforms.base import RecordedTransform, Transform
from bench.audio.transforms.signals import apply_response, convolve_signals, limit_peak
from benchcore.component import declare_parameter
from benchcore.errors import InputError
from benchcore.frames import Waveform

BUTTERWORTH_ORDER = 8
REFLECTION_DELAY_SECONDS = 0.003


class Gain(Transform):
    """A change of level. Samples beyond full scale are clipped."""

    kind = "gain"
    db: Annotated[float, Meta(ge=-60, le=60)] = declare_parameter(-12.0, "decibels")

    def transform_waveform(self, waveform: Waveform, sample_rate: int, rng: np.random.Generator) -> Waveform:
        return (waveform * 10 ** (self.db / 20)).clip(-1, MAX_SAMPLE)

    def describe_copy(self) -> str:
        return f"with a gain of {self.db:g} dB"


class Telephone(Transform):
    """The pass band of a telephone line."""

    kind = "telephone"
    low: Annotated[float, Meta(ge=20, le=2000)] = declare_parameter(300.0, "lower edge at -3 dB, Hz")
    high: Annotated[float, Meta(ge=500, le=8000)] = declare_parameter(3400.0, "upper edge at -3 dB, Hz")

    def __post_init__(self) -> None:
        if self.low >= self.high:
            raise InputError(f"telephone: set low ({self.low:g}) below high ({self.high:g}).")

    def transform_waveform(self, waveform: Waveform, sample_rate: int, rng: np.random.Generator) -> Waveform:
        return limit_peak(apply_response(waveform, sample_rate, self._compute_gains, padding_seconds=0.2))

    def describe_copy(self) -> str:
        return f"band-passed from {self.low:g} to {self.high:g} Hz"

    def _compute_gains(self, frequencies: np.ndarray) -> np.ndarray:
        high_pass_term = (frequencies / self.low) ** BUTTERWORTH_ORDER
        low_pass_term = (frequencies / self.high) ** BUTTERWORTH_ORDER
        return high_pass_term / (np.hypot(1, high_pass_term) * np.hypot(1, low_pass_term))


class Reverb(RecordedTransform):
    """A synthetic room, or your own impulse responses. The clip keeps its length and speech level."""

    kind = "reverb"
    rt60: Annotated[float, Meta(ge=0.05, le=5)] = declare_parameter(0.5, "reverberation time, seconds")
    drr: Annotated[float, Meta(ge=-30, le=30)] = declare_parameter(0.0, "direct-to-reverberant energy ratio, dB")
    directory: str = declare_parameter("", "of impulse responses, which replace the synthetic room")

    def transform_waveform(self, waveform: Waveform, sample_rate: int, rng: np.random.Generator) -> Waveform:
        if self.recordings:
            response = self.recordings.draw_impulse_response(sample_rate, rng)
            delay = int(np.abs(response).argmax())
        else:
            response, delay = self.synthesize_response(sample_rate, rng), 0
        reverberant = convolve_signals(waveform, response)[delay : delay + len(waveform)]
        power_ratio = measure_speech_power(waveform, sample_rate) / measure_speech_power(reverberant, sample_rate)
        return limit_peak(reverberant * power_ratio**0.5)

    def synthesize_response(self, sample_rate: int, rng: np.random.Generator) -> Waveform:
        """Return a unit impulse followed by exponentially decaying noise (Polack, 1993)."""
        times = np.arange(round(self.rt60 * sample_rate), dtype=np.float32) / sample_rate
        response = rng.standard_normal(len(times), np.float32) * 10 ** (-3 * times / self.rt60)
        response[times < REFLECTION_DELAY_SECONDS] = 0
        response *= 10 ** (-self.drr / 20) / np.linalg.norm(response)
        response[0] = 1
        return response

    def describe_copy(self) -> str:
        if self.recordings:
            return f"convolved with an impulse response from {self.recordings.root.name}"
        return (
            f"in a synthetic room with a reverberation time of {self.rt60:g} s "
            f"and a direct-to-reverberant ratio of {self.drr:g} dB"
        )
