"""A user's module that has the name of one of serbench's top-level packages."""

from importlib.util import find_spec
from pathlib import Path

SIBLING_PACKAGES = ("benchcore", "classifiers", "featuresets")


def find_shadowing_path() -> Path | None:
    """Return the file or directory that Python would import instead of one of `SIBLING_PACKAGES`."""
    for name in SIBLING_PACKAGES:
        spec = find_spec(name)
        if spec and spec.origin:
            path = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
            if path.resolve() != Path(__file__).parent.with_name(name).resolve():
                return path
    return None


def check_shadowing() -> None:
    """Raise ImportError if a sibling package is shadowed. Overriding the user's module would break their imports."""
    if path := find_shadowing_path():
        raise ImportError(f"{path} shadows serbench's package {path.stem!r}. Rename it, for example to my_{path.name}.")
