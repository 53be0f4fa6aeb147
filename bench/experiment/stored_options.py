"""The options as an experiment file or a run.json stores them: with a format version, and with relative paths."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bench.experiment.migrations import migrate_options
from bench.experiment.option_values import map_option_paths, parse_option
from bench.experiment.schema import PATH_OPTIONS, STORED_OPTIONS, Experiment
from bench.experiment.toml_file import check_path_escapes
from benchcore.errors import InputError

FORMAT = 4


def build_stored_options(experiment: Experiment, directory: Path) -> dict[str, Any]:
    """Return the options of `experiment` to store in a file in `directory`. Empty and false values are omitted."""
    stored: dict[str, Any] = {"format": FORMAT}
    for name in STORED_OPTIONS:
        value = getattr(experiment, name)
        if value in ("", ()) or value is False:
            continue
        stored[name] = map_option_paths(name, value, lambda path: _make_relative(path, directory))
    return stored


def parse_stored_options(stored: Mapping[str, Any], file: Path) -> dict[str, Any]:
    """Return the options `stored` in `file`, migrated and validated.

    Paths are resolved against the directory of `file`, even if `file` is a symbolic link.
    """
    values = dict(stored)
    format_version = values.pop("format", FORMAT)
    if not isinstance(format_version, int) or format_version < 1:
        raise InputError(f"{file}: format = {format_version!r} is not a format number. Write format = {FORMAT}.")
    if format_version > FORMAT:
        raise InputError(f"{file} was written by a newer serbench. Upgrade to run it.")
    if not values:
        raise InputError(f'{file} is empty: it sets no option. Add options, such as corpus = "PATH".')
    directory = file.parent.resolve()
    options = {}
    try:
        for key, value in values.items():
            name = key.replace("-", "_")
            options[name] = parse_option(name, value)
            if name in PATH_OPTIONS:
                check_path_escapes(key, options[name])
            options[name] = map_option_paths(name, options[name], lambda path: os.path.normpath(directory / path))
        return migrate_options(options, format_version)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _make_relative(path: Path, directory: Path) -> str:
    # A link to a file is not resolved: relative paths in the file start at the link, and the target may be in an annex.
    path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    directory = directory.resolve()
    if path.drive == directory.drive:
        path = Path(os.path.relpath(path, directory))
    return "./demo" if path.as_posix() == "demo" else path.as_posix()
