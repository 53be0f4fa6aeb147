"""The ctypes binding and the configuration files of the opensmile package, which takes a second to import."""

import locale
import os
import sys
from functools import cache
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from benchcore.errors import InputError


def get_config_path(name: str) -> Path:
    """Return the path of the configuration file `name` that openSMILE ships."""
    return _find_core_directory() / "config" / name


@cache
def load_binding() -> Any:
    """Return a copy of the module `opensmile.core.lib`, which needs nothing else of its package."""
    spec: Any = spec_from_file_location("opensmile_binding", _find_core_directory() / "lib.py")
    binding: Any = module_from_spec(spec)
    spec.loader.exec_module(binding)
    # It encodes the paths of its own files as ASCII, and so fails when installed under /home/josé.
    binding.bytes = lambda text, encoding: encode_path(text)
    return binding


def encode_path(path: str) -> bytes:
    """Encode `path` for the C function fopen, which on Windows expects the ANSI code page and not UTF-8."""
    if sys.platform != "win32":
        return os.fsencode(path)
    try:
        return path.encode(locale.getencoding())
    except UnicodeEncodeError:
        raise InputError(
            f"openSMILE cannot open {path}: the Windows code page {locale.getencoding()} lacks a character of that "
            "path. Create the Python environment in a directory with an ASCII path, such as C:\\envs\\serbench."
        ) from None


def _find_core_directory() -> Path:
    spec = find_spec("opensmile")
    if not (spec and spec.origin):
        raise ModuleNotFoundError("No module named 'opensmile'", name="opensmile")
    return Path(spec.origin).with_name("core")
