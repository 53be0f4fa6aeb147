"""Augmented copies of training clips. Each keeps its source's speaker and label, and is never in a test set."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from msgspec import Meta

from bench.audio.transforms.base import Chain, Transform
from bench.audio.transforms.catalog import TRANSFORMS, parse_chains
from bench.audio.transforms.standard import Standard
from benchcore.component import Count, declare_parameter
from benchcore.errors import InputError, create_unknown_name_error
from benchcore.frames import Waveform
from benchcore.registry import Registry
from benchcore.spec import parse_spec


# The class names and field names of Speed and Noise seed their random numbers, so renaming one changes scores.
class Speed(Transform):
    """Played slower and faster, which also moves pitch and formants as another voice would."""

    kind = "speed"
    factors: tuple[Annotated[float, Meta(ge=0.5, le=1.5)], ...] = declare_parameter((0.9, 1.1), "one copy for each")

    def list_copies(self) -> list[Transform]:
        return [replace(self, factors=(factor,)) for factor in self.factors]

    def transform_waveform(self, waveform: Waveform, sample_rate: int, rng: np.random.Generator) -> Waveform:
        import soxr

        return soxr.resample(waveform, sample_rate * self.factors[0], sample_rate)

    def describe_copy(self) -> str:
        return f"at {self.factors[0]:g} times the speed"


class Noise(Transform):
    """White noise, at a level drawn for each clip."""

    kind = "noise"
    low: float = declare_parameter(15.0, "lowest signal-to-noise ratio, dB")
    high: float = declare_parameter(30.0, "highest signal-to-noise ratio, dB")
    count: Count = declare_parameter(1, "copies")

    def __post_init__(self) -> None:
        if not -20 <= self.low <= self.high:
            raise InputError(f"noise: set low ({self.low:g}) between -20 and high ({self.high:g}).")

    def list_copies(self) -> list[Transform]:
        return [replace(self, count=index + 1) for index in range(self.count)]

    def transform_waveform(self, waveform: Waveform, sample_rate: int, rng: np.random.Generator) -> Waveform:
        snr_db = rng.uniform(self.low, self.high)
        return waveform + rng.normal(0, waveform.std() * 10 ** (-snr_db / 20), len(waveform))

    def describe_copy(self) -> str:
        return f"with white noise at a signal-to-noise ratio drawn from {self.low:g} to {self.high:g} dB"


AUGMENTATIONS = Registry[Transform]("augmentation", {cls.kind: cls for cls in (Standard, Speed, Noise)})


def parse_augmentation(text: str) -> list[Transform]:
    """Parse `text`, such as `speed:factors=0.9/1.1` or `reverb+noise:snr=5`, into a transform for each copy."""
    (name, settings), *chained_terms = parse_spec(text)
    if name not in AUGMENTATIONS and name not in TRANSFORMS:
        raise create_unknown_name_error("augmentation", name, dict.fromkeys([*AUGMENTATIONS, *TRANSFORMS, "none"]))
    has_fixed_level = name == "noise" and bool(settings.keys() & TRANSFORMS[name].get_parameters())
    if has_fixed_level and settings.keys() & Noise.get_parameters():
        raise InputError(f"--augment {text}: low, high and count cannot be combined with snr, color or directory.")
    if name in AUGMENTATIONS and not chained_terms and not has_fixed_level:
        return AUGMENTATIONS[name].from_text(name, settings).list_copies()
    return [Chain(transforms=chain, seed_label=_label_copy(chain)) for chain in parse_chains(text).values()]


def _label_copy(transforms: tuple[Transform, ...]) -> str:
    """Return a seed label that differs between strengths, and does not depend on the location of a directory."""
    return "augmentation " + " ".join(transform.describe_copy() for transform in transforms)
