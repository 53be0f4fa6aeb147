"""Converting the value of one option to its declared type, and transforming the paths in it."""

import os
import re
from collections.abc import Callable
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec

from bench.experiment.schema import (
    OPTION_TYPES,
    OPTIONS,
    PATH_OPTIONS,
    TRANSFORM_OPTIONS,
    Seed,
    StringTuple,
    format_flag,
)
from benchcore.errors import InputError, create_unknown_name_error

DIRECTORY_PARAMETER = re.compile(r"(:\s*directory\s*=\s*)((?:[^:+]|:(?=[\\/]))+)")  # a colon may follow a drive letter


def parse_option(name: str, value: Any) -> Any:
    """Return `value` converted to the type of the option `name`. Raises InputError if either is invalid."""
    if name not in OPTIONS:
        # Tables name the column `classifier`, which is spelt more like `classes` than like `clf`.
        remedy = "Write clf." if name.startswith("classifier") else ""
        raise create_unknown_name_error("option", name, () if remedy else OPTIONS, remedy)
    option_type, is_path = OPTION_TYPES[name], name in PATH_OPTIONS
    if option_type == StringTuple and isinstance(value, str | os.PathLike | list | tuple):
        items = [str(item) for item in value] if isinstance(value, list | tuple) else [str(value)]
        if not is_path and name != "sources":  # a file name may contain a comma
            items = [token.strip() for item in items for token in item.split(",")]
        if name in ("preprocess", "compare", *TRANSFORM_OPTIONS) and "none" in items:
            if len(items) > 1:
                raise InputError(f"{format_flag(name)} none cannot be combined with other values. Omit it or them.")
            return ()
        return tuple(item for item in items if item)
    if name == "seed":
        return _parse_seeds(value)
    if name == "positive_class" and isinstance(value, Integral):  # labels such as 1 and True are text
        return str(value)
    if name == "auxiliary_weight" and isinstance(value, Real):
        return str(value)
    if is_path and not isinstance(value, str | os.PathLike):
        raise InputError(f"{format_flag(name)} requires a path, got a {type(value).__name__}.")
    if get_origin(option_type) is Literal and value not in get_args(option_type):
        raise create_unknown_name_error(f"value of --{name}", str(value), get_args(option_type))
    return _convert_value(name, value, option_type)


def _convert_value(name: str, value: Any, option_type: Any) -> Any:
    try:
        return msgspec.convert(os.fspath(value) if isinstance(value, os.PathLike) else value, option_type, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{format_flag(name)} {value} is not valid: {str(error).lower()}.") from None


def _parse_seeds(value: Any) -> int | tuple[int, ...]:
    """Return one seed, or several in ascending order, from a number, a sequence or comma-separated text."""
    if isinstance(value, str):
        value = [item.strip() for item in value.split(",")]
    items = value if isinstance(value, list | tuple | range) else [value]
    seeds = sorted(_convert_value("seed", item, Seed) for item in items)
    if not seeds:
        raise InputError("--seed is empty. Give it a value, or omit it.")
    if len(set(seeds)) < len(seeds):
        raise InputError(f"--seed names {max(seeds, key=seeds.count)} twice. Remove the duplicate.")
    return tuple(seeds) if len(seeds) > 1 else seeds[0]


def is_local_path(value: str) -> bool:
    """Return whether `value` of a path option is a path, and not empty, the demo corpus or an audb name."""
    return value not in ("", "demo") and not value.startswith("audb:")


def map_option_paths(name: str, value: Any, transform: Callable[[Path], str]) -> Any:
    """Return the `value` of the option `name` with `transform` applied to each local path in it, if it has any."""

    def map_directory(match: re.Match[str]) -> str:
        return match[1] + transform(Path(os.path.expanduser(match[2].strip())))  # noqa: PTH111

    if name in TRANSFORM_OPTIONS:
        return tuple(DIRECTORY_PARAMETER.sub(map_directory, item) for item in value)
    return map_paths(value, transform) if name in PATH_OPTIONS else value


def map_paths(value: str | StringTuple, transform: Callable[[Path], str]) -> str | StringTuple:
    """Return the `value` of a path option with `transform` applied to each local path in it."""
    if isinstance(value, tuple):
        return tuple(str(map_paths(item, transform)) for item in value)
    if not is_local_path(value):
        return value
    return transform(Path(os.path.expanduser(value)))  # noqa: PTH111  (Path.expanduser raises for an unknown user)
