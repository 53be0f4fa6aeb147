"""The caches of numba and matplotlib, where the home directory is read-only."""

import os
import sys
from pathlib import Path

import platformdirs

CACHE_VARIABLES = {"numba": "NUMBA_CACHE_DIR", "matplotlib": "MPLCONFIGDIR"}


def redirect_library_caches(cache_directory: str | Path | None = None) -> None:
    """Move each library's cache into serbench's if its default is not writable. Later workers inherit the setting.

    librosa cannot be imported without a writable numba cache, and matplotlib would index the fonts in every run.
    """
    for library, variable in CACHE_VARIABLES.items():
        if not os.environ.get(variable) and not _has_writable_home(library):
            _redirect_cache(library, cache_directory)


def _redirect_cache(library: str, cache_directory: str | Path | None) -> None:
    from bench.storage.cache import Cache
    from benchcore.errors import InputError

    try:
        os.environ[CACHE_VARIABLES[library]] = str(Cache(cache_directory).root / library)
    except InputError, RuntimeError:  # a command that needs the cache reports this itself
        return
    if numba_config := sys.modules.get("numba.core.config"):  # it read the environment when it was imported
        numba_config.reload_config()


def _has_writable_home(library: str) -> bool:
    try:
        directories = platformdirs.user_cache_path(library), platformdirs.user_config_path(library)
    except RuntimeError:  # the user has no home directory
        return False
    return all(map(_is_writable, directories))


def _is_writable(directory: Path) -> bool:
    """Whether `directory` is writable, or can be created."""
    if not directory.is_absolute():
        return False
    existing = next((path for path in (directory, *directory.parents) if os.access(path, os.F_OK)), directory)
    return existing.is_dir() and os.access(existing, os.W_OK)
