"""What a result depends on besides its data: parameters, code and library versions."""

import dataclasses
import hashlib
import inspect
import platform
from collections.abc import Iterable
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from bench.execution.fingerprints.tracking import get_plugin_key
from bench.storage.cache import compute_hash
from benchcore.component import Component
from benchcore.file_access import PROJECT_PACKAGES
from benchcore.plugin_files import is_built_in

SIGNAL_LIBRARIES = ("numpy", "scipy", "soundfile", "soxr")
COMMON_LIBRARIES = (*SIGNAL_LIBRARIES, "av")


def hash_component(component: Component) -> str:
    """Hash the class, parameters and libraries of `component`, and the project's source."""
    return compute_hash(_describe_value(component), hash_project_source(), get_versions(*COMMON_LIBRARIES))


def hash_augmentation(augmentation: Component) -> str:
    """Hash `augmentation` without the project's source. This seeds its noise, so a change here changes scores."""
    return compute_hash(_describe_value(augmentation), compute_hash([]), get_versions(*SIGNAL_LIBRARIES))


@cache
def hash_project_source() -> str:
    """Hash the name and content of every module of the project, so that no list of relevant files can go stale."""
    hasher = hashlib.sha256()
    for package in PROJECT_PACKAGES:
        directory = Path(inspect.getfile(import_module(package))).parent
        # The pattern excludes editors' lock files, such as .#cache.py.
        for name in sorted(path.relative_to(directory).as_posix() for path in directory.rglob("[!.]*.py")):
            hasher.update(f"\0{package}/{name}\0".encode())
            hasher.update((directory / name).read_bytes().replace(b"\r\n", b"\n"))
    return hasher.hexdigest()[:32]


def describe_environment(libraries: Iterable[str]) -> dict[str, str]:
    """Return what must be equal on every host that shares a run, by name.

    These are Python's minor version, the hash of the project's source, and the versions of the common libraries and of
    `libraries` (see `list_libraries`). A library that is not installed is omitted.
    """
    python_version = ".".join(platform.python_version_tuple()[:2])
    return {"Python": python_version, "serbench": hash_project_source()} | get_versions(*COMMON_LIBRARIES, *libraries)


def list_libraries(components: Iterable[Component]) -> list[str]:
    """Return the distributions whose version can change the output of `components`."""
    return sorted({name for component in components for name in component.libraries})


def hash_file(path: Path) -> str:
    """Return the SHA-256 of the content of `path`, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def get_versions(*distributions: str) -> dict[str, str]:
    """Return the version of each of `distributions` that is installed, by name."""
    return {name: version for name in sorted(set(distributions)) if (version := _get_version(name))}


def collect_software_versions(components: Iterable[Component], *distributions: str) -> dict[str, str]:
    """Return the versions that a run or a model records, with those of `components` and of `distributions`."""
    libraries = [*COMMON_LIBRARIES, *list_libraries(components), *distributions]
    return {"python": platform.python_version()} | get_versions("serbench", *libraries)


def _describe_value(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_describe_value(item) for item in value]
    if not dataclasses.is_dataclass(value):
        return value
    fields = [field.name for field in dataclasses.fields(value) if field.metadata.get("identity", True)]
    return [
        type(value).__qualname__,
        {name: _describe_value(getattr(value, name)) for name in fields},
        get_versions(*getattr(value, "libraries", ())),
        [] if is_built_in(type(value)) else [get_plugin_key(value)],
    ]


@cache
def _get_version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None
