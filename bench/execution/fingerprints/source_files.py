"""The files that define a plugin's class, and their digests."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.execution.fingerprints.syntax import is_main_block, list_strings, normalize_syntax, parse_source
from bench.storage.cache import compute_hash
from benchcore.plugin_files import get_plugin_file
from benchcore.plugin_imports import find_sources

DIGEST_LENGTH = 12  # of a digest that an experiment file or a model stores


def is_in_script(cls: type) -> bool:
    """Whether `cls` shares its file with the code that runs it, as in a script, a notebook or a function."""
    if get_plugin_file(cls):
        return False
    return cls.__module__ == "__main__" or "<locals>" in cls.__qualname__ or not get_source_path(cls)


def get_source_path(cls: type) -> Path | None:
    """Return the file of the module that defines `cls`, if it has one."""
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return Path(file).absolute() if file and Path(file).is_file() else None


def read_sources(cls: type, *, namespace_packages: bool = True) -> dict[Path, bytes]:
    """Return the content of the whole package of `cls`, or of its file and helpers; nothing for a script."""
    path = get_source_path(cls)
    if not path or is_in_script(cls):
        return {}
    package_file = Path(getattr(sys.modules.get(cls.__module__.partition(".")[0]), "__file__", None) or path)
    if package_file.stem == "__init__" and not get_plugin_file(cls):
        return {file: file.read_bytes() for file in sorted(package_file.parent.rglob("*.py")) if file.is_file()}
    return find_sources(path, namespace_packages=namespace_packages)


def hash_source_bytes(cls: type) -> str:
    """Return the digest that format-1 experiment files store for a class outside a script. It must not change."""
    contents = read_sources(cls, namespace_packages=False).values()
    if get_plugin_file(cls):
        return hashlib.sha256(b"\0".join(contents)).hexdigest()[:DIGEST_LENGTH]
    return compute_hash([content.decode("latin-1") for content in contents])[:DIGEST_LENGTH]


def hash_syntax(*sources: bytes) -> str:
    """Return a digest of Python `sources` that ignores comments, docstrings, layout and line endings."""
    return compute_hash([normalize_syntax(parse_source(source)) for source in sources])[:DIGEST_LENGTH]


def hash_script(source: bytes) -> str:
    """Like `hash_syntax`, but it covers the `__main__` blocks too, since `source` may run in a child process."""
    tree = parse_source(source)
    statements = [inner for outer in tree.body for inner in (outer.body if is_main_block(outer) else [outer])]
    return compute_hash([normalize_syntax(ast.Module(statements))])[:DIGEST_LENGTH]


def list_helper_strings(cls: type, sources: dict[Path, bytes]) -> Iterator[str]:
    """Yield the strings with which the helpers of `cls` compute their global variables."""
    for path, source in sources.items():
        if path != get_source_path(cls):
            for statement in parse_source(source).body:
                if isinstance(statement, ast.Assign | ast.AnnAssign):
                    yield from list_strings(statement)
