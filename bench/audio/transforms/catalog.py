"""The transforms by name, and the grammar that `--augment` and `--test-conditions` share with `--features`."""

from collections.abc import Iterator, Mapping
from itertools import product

from bench.audio.transforms.additive import Babble, Noise, Silence
from bench.audio.transforms.base import Transform
from bench.audio.transforms.codecs import Codec
from bench.audio.transforms.linear import Gain, Reverb, Telephone
from benchcore.errors import InputError
from benchcore.registry import Registry
from benchcore.spec import parse_spec

TRANSFORMS = Registry[Transform](
    "transform", {cls.kind: cls for cls in (Gain, Noise, Babble, Telephone, Codec, Reverb, Silence)}
)
SYNTHETIC_PARAMETERS = ("color", "rt60", "drr")  # which a `directory` replaces
UNCHAINABLE_NAMES = ("standard", "speed", "none")


def parse_chains(text: str) -> dict[str, tuple[Transform, ...]]:
    """Return the transforms of `text` by name, once for each combination of its values.

    `reverb+noise:snr=5/10` gives the chains "reverb+noise:snr=5" and "reverb+noise:snr=10". Raises InputError.
    """
    terms = parse_spec(text)
    for name, _ in terms:
        if len(terms) > 1 and name in UNCHAINABLE_NAMES:
            raise InputError(f"{text}: {name} cannot be chained with +. Separate it with a comma.")
    chains = {}
    for combination in product(*(_parse_term(name, settings) for name, settings in terms)):
        names, transforms = zip(*combination, strict=True)
        chains["+".join(names)] = transforms
    return chains


def _parse_term(name: str, settings: Mapping[str, str]) -> Iterator[tuple[str, Transform]]:
    """Yield the name and the transform for each combination of the values in `settings`."""
    cls = TRANSFORMS[name]
    if "directory" in settings and (ignored_keys := [key for key in SYNTHETIC_PARAMETERS if key in settings]):
        raise InputError(f"{name}:{ignored_keys[0]} does not apply to the recordings of a directory. Omit one of them.")
    value_lists = [[value] if key == "directory" else value.split("/") for key, value in settings.items()]
    for values in product(*value_lists):
        single_settings = dict(zip(settings, values, strict=True))
        yield ":".join([name, *map("=".join, single_settings.items())]), cls.from_text(name, single_settings)
