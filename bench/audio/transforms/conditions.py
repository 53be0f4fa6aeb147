"""`--test-conditions`: the named chains of transforms that degrade the test clips."""

from collections.abc import Sequence

from bench.audio.transforms.base import Chain, Transform
from bench.audio.transforms.catalog import TRANSFORMS, parse_chains
from benchcore.errors import InputError, create_unknown_name_error
from benchcore.spec import parse_spec


def parse_conditions(texts: Sequence[str]) -> dict[str, Chain]:
    """Return the chain of each condition that `texts` name, by name. Raises InputError.

    Conditions that differ only in strength have the same seed, so a curve over them varies nothing else.
    """
    conditions: dict[str, Chain] = {}
    for text in texts:
        for name, transforms in _parse_text(text).items():
            seed_label = "condition " + "+".join(transform.kind for transform in transforms)
            conditions[name] = Chain(transforms=transforms, seed_label=seed_label)
    return conditions


def _parse_text(text: str) -> dict[str, tuple[Transform, ...]]:
    (name, settings), *chained_terms = parse_spec(text)
    if name == "standard" and not chained_terms:
        if settings:
            raise InputError(f"--test-conditions {text}: standard has no parameters. Name a transform, as noise:snr=5.")
        return {kind: (TRANSFORMS[kind](),) for kind in TRANSFORMS}
    if name not in TRANSFORMS and name != "standard":
        raise create_unknown_name_error("test condition", name, [*TRANSFORMS, "standard"])
    return parse_chains(text)
