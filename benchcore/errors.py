"""The error type for input that a user can correct, and the formatting of error messages."""

import linecache
import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from types import FrameType

from benchcore.plugin_files import is_built_in
from benchcore.plugin_imports import PLUGIN_PREFIX


class InputError(ValueError):
    """Invalid input or options. The message names the location, the cause and the remedy."""


def create_unknown_name_error(category: str, name: str, choices: Iterable[str], remedy: str = "") -> InputError:
    """Return the error for a `name` that is not among `choices`, with the closest match.

    `category` is a noun such as "featureset". `remedy` is the last sentence, by default a list of the choices.
    """
    valid_names = list(choices)
    matches = get_close_matches(name.lower(), valid_names, n=1)
    suggestion = f" Did you mean {matches[0]!r}?" if matches else ""
    listing = f"Choose from: {', '.join(valid_names)}." if valid_names else "There are none."
    return InputError(f"Unknown {category} {name!r}.{suggestion} {remedy or listing}")


def create_missing_extra_error(subject: object, library: str, extra: str) -> InputError:
    """Return the error for a `subject` that requires `library`, with the command that installs the `extra`."""
    installer = "pip" if find_spec("pip") else "uv pip"  # an environment that uv created has no pip
    return InputError(f'{subject} needs {library}. In the serbench directory, run: {installer} install ".[{extra}]"')


def format_error(error: BaseException) -> str:
    """Return `error` as one line. If it was raised under a plugin, append the plugin's file, line number and code."""
    message = " ".join(str(error).split())
    if isinstance(error, InputError):
        return message
    if isinstance(error, MemoryError):
        detail = f" ({message})" if message else ""
        return f"Out of memory{detail}. Lower --jobs, raise the memory limit, or cut long clips into segments."
    return f"{type(error).__name__}: {message}{_format_plugin_location(error)}"


def _format_plugin_location(error: BaseException) -> str:
    """Return " (file, line N: code)" for the innermost traceback entry in a plugin's file, or an empty string."""
    entries = list(traceback.walk_tb(error.__traceback__))
    plugin_paths = {frame.f_code.co_filename for frame, _ in entries if _is_plugin_frame(frame)}
    for frame, line_number in reversed(entries):
        path = frame.f_code.co_filename
        if path in plugin_paths:
            linecache.checkcache(path)
            return f" ({Path(path).name}, line {line_number}: {linecache.getline(path, line_number).strip()})"
    return ""


def _is_plugin_frame(frame: FrameType) -> bool:
    """Whether `frame` runs a plugin file, or a method that a user's subclass of a built-in class defines."""
    module_name = frame.f_globals.get("__name__", "")
    if module_name.startswith(PLUGIN_PREFIX):
        return True
    cls = type(frame.f_locals.get("self"))
    return module_name == cls.__module__ and not is_built_in(cls) and any(map(is_built_in, cls.__mro__))
