"""Which data files exist, for a plugin that lists a directory or uses a default for a missing file."""

import os
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from bench.execution.fingerprints.data_files import find_named_files
from bench.execution.fingerprints.dependencies import Dependencies


def list_optional_files(dependencies: Dependencies, plugin_path: Path | None) -> set[Path]:
    """Return the existing files beside or below `plugin_path` that a string of `dependencies` names in full."""
    if not plugin_path:
        return set()
    strings = [string for string in dependencies.strings if "*" not in string]
    paths = map(Path, find_named_files(strings, plugin_path))
    return {path for path in paths if path.is_relative_to(plugin_path.parent)}


def infer_listed_patterns(
    inputs: Collection[Path], outputs: Collection[str], glob_patterns: Collection[str]
) -> Iterator[Path]:
    """Yield DIRECTORY/PATTERN for the files that a plugin looks for in each directory among its `inputs`.

    A whole listing would not do, since the model or a run's results may be saved there. PATTERN is one of the
    plugin's `glob_patterns` that matches a file that it read there, or else has that file's suffix. A pattern that
    matches one of the real paths in `outputs` is omitted.
    """
    for directory in filter(Path.is_dir, inputs):
        patterns = set()
        for path in inputs:
            if path.parent == directory and path.suffix and path.is_file():
                matching = [pattern for pattern in glob_patterns if fnmatchcase(path.name, pattern)]
                patterns.update(matching or [f"*{path.suffix}"])
        for pattern in sorted(patterns):
            if not any(os.path.realpath(path) in outputs for path in directory.glob(pattern)):
                yield directory / pattern


def list_matches(pattern: Path) -> list[str]:
    """Return the names that match DIRECTORY/PATTERN, without hidden files."""
    return sorted(path.name for path in pattern.parent.glob(pattern.name) if not path.name.startswith("."))
