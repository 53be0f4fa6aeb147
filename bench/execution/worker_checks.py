"""What a cluster's worker must have in common with the host that submits its jobs."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from bench.execution.cache_keys import describe_environment, list_libraries
from bench.storage.cache import CacheError
from benchcore.component import Component
from benchcore.errors import InputError


class Requirements(NamedTuple):
    """Workers store results under keys that hash the submitting host's software, so theirs must be the same."""

    libraries: list[str]
    environment: dict[str, str]
    cache_directory: Path
    files: list[str]  # which must be readable


class WorkerMismatchError(InputError):
    """Its arguments are the worker's address and the mismatch."""

    def __str__(self) -> str:
        return "--cluster: the worker {} {}.".format(*self.args)


def collect_requirements(components: Iterable[Component], cache_directory: Path, files: Iterable[str]) -> Requirements:
    """Return what a worker needs to run `components`: this host's software, `cache_directory` and `files`."""
    libraries = list_libraries(components)
    return Requirements(libraries, describe_environment(libraries), cache_directory, list(files))


@contextmanager
def create_marker(cache_directory: Path) -> Iterator[Path]:
    """Yield a new temporary file, which only a worker that shares `cache_directory` can find."""
    try:
        with tempfile.NamedTemporaryFile(dir=cache_directory, delete=False) as file:
            marker = Path(file.name)
    except OSError as error:
        raise CacheError(cache_directory, error.strerror) from None
    try:
        yield marker
    finally:
        marker.unlink(missing_ok=True)


def find_mismatch(requirements: Requirements, marker: Path) -> str:
    """On a worker, describe the first requirement that it does not meet. `marker` is a new file in the cache."""
    environment = describe_environment(requirements.libraries)
    for name, expected in requirements.environment.items():
        if environment.get(name) != expected:
            actual = f"{name} {environment[name]}" if name in environment else f"no {name}"
            return f"has {actual}, and this host has {name} {expected}. Use the same environment on every host"
    if not os.access(marker, os.W_OK):
        directory = requirements.cache_directory
        return f"does not share the cache {directory}. Set --cache to a directory that every host mounts at that path"
    for file in requirements.files:
        if not os.access(file, os.R_OK):
            return f"cannot read {file}. Every host needs the corpus and the plugins at the same paths"
    return ""
