"""The syntax of --pattern."""

import re

from bench.audio.formats import SUFFIXES
from bench.corpora.corpus import LOCATION_COLUMNS
from benchcore.errors import InputError

AUDIO_SUFFIX = re.compile("(?i)(?:" + "|".join(map(re.escape, [*SUFFIXES, ".*"])) + ")$")
FIELD_OR_WILDCARD = re.compile(r"(\{[^{}]*\}|\*\*/|\*+|\?)")
FIELD = re.compile(r"\{([A-Za-z]\w*)(?::([1-9]\d?))?\}", re.ASCII)
ANY_WIDTH = "+?"


def compile_pattern(pattern: str) -> str:
    """Return the regular expression for `pattern`, which matches a path without its suffix.

    `{name}` becomes a named group, and `{name:2}` one of 2 characters. `*`, `?` and `**/` are as in a glob.
    """
    body = AUDIO_SUFFIX.sub("", pattern.replace("\\", "/")).removeprefix("./").lstrip("/")
    expression, names = "", set()
    for token in FIELD_OR_WILDCARD.split(body):
        if field := FIELD.fullmatch(token):
            name, width = field[1].lower(), field[2]
            if name in LOCATION_COLUMNS:
                raise InputError(f"--pattern {pattern}: {{{name}}} is a reserved name. Choose another, or write *.")
            if not width and expression.endswith(f"{ANY_WIDTH})"):
                raise InputError(
                    f"--pattern {pattern}: two fields are adjacent. Give one a width, as in {{speaker:2}}."
                )
            quantifier = "{" + width + "}" if width else ANY_WIDTH
            expression += f"(?P={name})" if name in names else f"(?P<{name}>[^/]{quantifier})"
            names.add(name)
        elif "{" in token or "}" in token:
            raise InputError(f"--pattern {pattern}: write a field as {{speaker}}, or with a width as {{speaker:2}}.")
        elif token == "**/":
            expression += "(?:.*/)?"
        elif token == "?":
            expression += "[^/]"
        elif "*" in token:
            expression += "[^/]*?"
        else:
            expression += re.escape(token)
    if not names:
        raise InputError(f"--pattern {pattern} has no field. Write, for example, '{{speaker}}_{{emotion}}_*.wav'.")
    return expression
