"""The grammar of `--features` and `--clf`: `+` fuses, and `:key=value` sets a parameter."""

import re

from benchcore.errors import InputError

TERM_SEPARATOR = re.compile(r"(?<!\de)\+|\+(?!\d)")  # not the plus of 1e+3
PARAMETER_SEPARATOR = re.compile(r":(?![\\/])")  # not the colon of C:\models


def parse_spec(spec: str) -> list[tuple[str, dict[str, str]]]:
    """Split `rmfcc:order=12+is10` into [("rmfcc", {"order": "12"}), ("is10", {})]."""
    return [_parse_term(term.strip(), spec) for term in TERM_SEPARATOR.split(spec)]


def _parse_term(term: str, spec: str) -> tuple[str, dict[str, str]]:
    name, *pairs = (token.strip() for token in PARAMETER_SEPARATOR.split(term))
    if not name:
        raise InputError(f"{spec!r} lacks a name. Write, for example, rmfcc:order=12+is10.")
    settings: dict[str, str] = {}
    for pair in pairs:
        key, _, value = (token.strip() for token in pair.partition("="))
        if not key or not value:
            raise InputError(f"In {spec!r}, write the parameter {pair!r} as key=value.")
        if key in settings:
            raise InputError(f"{spec!r} sets {key} twice. To compare two values, name {name} twice with a comma.")
        settings[key] = value
    return name.lower(), settings
