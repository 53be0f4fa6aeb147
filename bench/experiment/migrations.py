"""Migrations of experiment files, so that a file of an earlier format repeats its run."""

import re
from typing import Any

from benchcore.spec import TERM_SEPARATOR, parse_spec

# For each format, the values that it implied for options that the next format added.
IMPLIED_OPTIONS: dict[int, dict[str, Any]] = {
    1: {"stratify": "none"},
    2: {"tuning": "best"},
    3: {"tuning_scope": "fold"},
}
IMPLIED_NAMES = tuple(name for implied in IMPLIED_OPTIONS.values() for name in implied)
UNPADDED_SUFFIX = ":padding=none"
# The featuresets that could name a Whisper checkpoint in formats 1 and 2, where it attended to no padding.
UNPADDED_NAME = re.compile(r"(whisper-(tiny|base|small|large-v3)|hf)(-(autoencoder|embedding|gmm))?")


def migrate_options(options: dict[str, Any], format_version: int) -> dict[str, Any]:
    """Return the parsed `options` of a file of `format_version`, as the current format writes them."""
    for version, implied in IMPLIED_OPTIONS.items():
        if format_version <= version:
            options = implied | options
    if format_version <= 2 and "features" in options:
        options["features"] = tuple(map(disable_padding, options["features"]))
    return options


def disable_padding(features: str) -> str:
    """Return the specification `features` with `UNPADDED_SUFFIX` on each term that `UNPADDED_NAME` matches."""
    terms = []
    for term, (name, settings) in zip(TERM_SEPARATOR.split(features), parse_spec(features), strict=True):
        is_affected = UNPADDED_NAME.fullmatch(name) and "padding" not in settings
        terms.append(term.rstrip() + UNPADDED_SUFFIX if is_affected else term)
    return "+".join(terms)
