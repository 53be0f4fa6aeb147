"""Transforms that add a signal to the speech, or around it."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from bench.audio.preprocessing import MIN_POWER
from bench.audio.transforms.base import RecordedTransform, Transform
from bench.audio.transforms.signals import limit_peak, scale_to_snr, synthesize_noise
from bench.audio.transforms.voices import draw_voice
from benchcore.component import declare_parameter
from benchcore.frames import Waveform

type Snr = Annotated[float, Meta(ge=-20, le=100)]

NOISE_EXPONENTS = {"white": 0, "pink": 1, "brown": 2}


class Noise(RecordedTransform):
    """Stationary noise, or segments of your own recordings."""

    kind = "noise"
    snr: Snr = declare_parameter(10.0, "signal-to-noise ratio over the speech, dB")
    color: Literal["white", "pink", "brown"] = declare_parameter("brown", "white, pink or brown")
    directory: str = declare_parameter("", "of noise recordings, which replace the synthetic noise")

    def transform_waveform(self, waveform: Waveform, sample_rate: int, rng: np.random.Generator) -> Waveform:
        if self.recordings:
            noise = self.recordings.draw_segment(len(waveform), sample_rate, rng)
        else:
            noise = synthesize_noise(len(waveform), sample_rate, NOISE_EXPONENTS[self.color], rng)
        return limit_peak(waveform + scale_to_snr(noise, waveform, sample_rate, self.snr))

    def describe_copy(self) -> str:
        source = f"noise recorded in {self.recordings.root.name}" if self.recordings else f"{self.color} noise"
        return f"with {source} at a signal-to-noise ratio of {self.snr:g} dB"


class Babble(RecordedTransform):
    """Several voices at once: synthetic ones, or your own recordings of other speakers."""

    kind = "babble"
    snr: Snr = declare_parameter(10.0, "signal-to-noise ratio over the speech, dB")
    voices: Annotated[int, Meta(ge=1, le=50)] = declare_parameter(6, "simultaneous voices")
    directory: str = declare_parameter("", "of speech by speakers who are not in the corpus")

    def transform_waveform(self, waveform: Waveform, sample_rate: int, rng: np.random.Generator) -> Waveform:
        draw_segment = self.recordings.draw_segment if self.recordings else draw_voice
        babble = np.zeros_like(waveform)
        for _ in range(self.voices):
            voice = draw_segment(len(waveform), sample_rate, rng)
            babble += voice / max(float(voice.var()), MIN_POWER) ** 0.5
        return limit_peak(waveform + scale_to_snr(babble, waveform, sample_rate, self.snr))

    def describe_copy(self) -> str:
        source = f"voices recorded in {self.recordings.root.name}" if self.recordings else "synthetic voices"
        return f"with babble of {self.voices} {source} at a signal-to-noise ratio of {self.snr:g} dB"


class Silence(Transform):
    """A pause before and after the clip, filled with faint white noise."""

    kind = "silence"
    seconds: Annotated[float, Meta(ge=0.01, le=10)] = declare_parameter(1.0, "at each end")
    snr: Snr = declare_parameter(45.0, "level of the speech over that of the pauses, dB")

    def transform_waveform(self, waveform: Waveform, sample_rate: int, rng: np.random.Generator) -> Waveform:
        noise = rng.standard_normal(2 * round(self.seconds * sample_rate), np.float32)
        leading_pause, trailing_pause = np.split(scale_to_snr(noise, waveform, sample_rate, self.snr), 2)
        return limit_peak(np.concatenate([leading_pause, waveform, trailing_pause]))

    def describe_copy(self) -> str:
        return f"with a pause of {self.seconds:g} s at each end, {self.snr:g} dB below the speech"
