"""`--augment standard`: random chains of the seven transforms, at random strengths."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from bench.audio.transforms.additive import NOISE_EXPONENTS, Babble, Noise, Silence
from bench.audio.transforms.base import Chain, Transform
from bench.audio.transforms.codecs import CODECS, Codec
from bench.audio.transforms.linear import Gain, Reverb, Telephone
from benchcore.component import declare_parameter
from benchcore.errors import InputError
from benchcore.frames import Waveform
from classifiers.steps import format_list

type Kind = Literal["gain", "noise", "babble", "telephone", "codec", "reverb", "silence"]

# Of being in a chain, in the order in which a recording passes them.
PROBABILITIES = {
    "silence": 0.3,
    "reverb": 0.35,
    "babble": 0.25,
    "noise": 0.35,
    "telephone": 0.35,
    "codec": 0.25,
    "gain": 0.5,
}


class Standard(Transform):
    """Random chains of the seven transforms, at random strengths."""

    kind = "standard"
    count: Annotated[int, Meta(ge=1, le=100)] = declare_parameter(4, "copies")
    exclude: tuple[Kind, ...] = declare_parameter((), "transforms to leave out, as reverb/codec")

    def __post_init__(self) -> None:
        if not self.list_kinds():
            raise InputError("standard:exclude names every transform. Use --augment none.")

    def list_copies(self) -> list[Transform]:
        return [replace(self, count=index + 1) for index in range(self.count)]

    def list_kinds(self) -> list[str]:
        return [kind for kind in PROBABILITIES if kind not in self.exclude]

    def get_seed_label(self) -> str:
        return f"standard {self.count}"

    def draw_chain(self, rng: np.random.Generator) -> Chain:
        """Return a chain of at least one transform."""
        kinds: list[str] = []
        while not kinds:
            kinds = [kind for kind in self.list_kinds() if rng.random() < PROBABILITIES[kind]]
        return Chain(transforms=tuple(draw_transform(kind, rng) for kind in kinds))

    def transform_waveform(self, waveform: Waveform, sample_rate: int, rng: np.random.Generator) -> Waveform:
        return self.draw_chain(rng).transform_waveform(waveform, sample_rate, rng)

    def describe_copy(self) -> str:
        return f"passed through a random chain of {format_list(self.list_kinds())} at random strengths"


def draw_transform(kind: str, rng: np.random.Generator) -> Transform:
    """Return a transform of `kind` with random parameters."""
    match kind:
        case "silence":
            return Silence(seconds=rng.uniform(0.1, 1.5), snr=rng.uniform(30, 60))
        case "reverb":
            return Reverb(rt60=rng.uniform(0.15, 0.9), drr=rng.uniform(-5, 10))
        case "babble":
            return Babble(snr=rng.uniform(5, 25), voices=int(rng.integers(3, 9)))
        case "noise":
            return Noise(snr=rng.uniform(3, 30), color=_draw_name(NOISE_EXPONENTS, rng))
        case "telephone":
            return Telephone(low=rng.uniform(80, 450), high=2800 * 2.5 ** rng.random() ** 2)
        case "codec":
            name = _draw_name(CODECS, rng, probabilities=[0.5, 0.2, 0.1, 0.2])
            bitrates = [bitrate for bitrate in CODECS[name].bitrates if bitrate <= 32] or CODECS[name].bitrates
            return Codec(name=name, bitrate=int(rng.choice(bitrates)))
    return Gain(db=rng.uniform(-24, 9))


def _draw_name(names: Iterable[str], rng: np.random.Generator, probabilities: list[float] | None = None) -> Any:
    return rng.choice(np.array(list(names)), p=probabilities).item()
