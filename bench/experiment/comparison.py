"""The differences between experiments: in their options, their folds, and their plugins and tables."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bench.experiment.option_values import is_local_path, map_option_paths
from bench.experiment.schema import DIGEST_OPTIONS, PATH_OPTIONS, STORED_OPTIONS, Experiment


def find_changed_options(first: Experiment, second: Experiment) -> list[str]:
    """Return the names of the options that differ between `first` and `second`, and can change a prediction."""
    names = [name for name in STORED_OPTIONS if name not in ("baseline", "compare", *DIGEST_OPTIONS)]
    return [name for name in names if _get_resolved_value(first, name) != _get_resolved_value(second, name)]


def find_dangling_options(experiment: Experiment) -> list[str]:
    """Return the names of the options of `experiment` that contain a path that does not exist."""
    names = []
    for name in PATH_OPTIONS:
        value = getattr(experiment, name)
        paths = [value] if isinstance(value, str) else value
        if any(is_local_path(path) and not Path(path).exists() for path in paths):
            names.append(name)
    return names


def find_edited_sources(experiments: Iterable[Experiment]) -> list[str]:
    """Return the names of the plugins and tables whose digests differ among the `experiments` that use them."""
    digests: dict[tuple[str, str], set[str]] = {}  # by name and scheme, since only equal schemes are comparable
    names_without_syntax_digest: set[str] = set()
    for experiment in experiments:
        entries = [_parse_source(entry) for entry in experiment.sources]
        for name, scheme, digest in entries:
            digests.setdefault((name, scheme), set()).add(digest)
        names_with_syntax_digest = {name for name, scheme, _ in entries if scheme == "syntax"}
        names_without_syntax_digest |= {name for name, _, _ in entries} - names_with_syntax_digest
    differing_keys = [key for key, distinct_digests in digests.items() if len(distinct_digests) > 1]
    # The unnamed scheme also covers comments, so it decides only where a "syntax" digest is missing.
    return sorted({name for name, scheme in differing_keys if scheme or name in names_without_syntax_digest})


def have_folds_changed(earlier: Experiment, later: Experiment) -> bool:
    """Return whether the same clips and protocol gave different folds, as after an edit to the split column."""
    earlier_scheme, later_scheme = (experiment.fold_digest.rpartition(":")[0] for experiment in (earlier, later))
    is_comparable = earlier.digest == later.digest and earlier_scheme == later_scheme
    return is_comparable and earlier.fold_digest != later.fold_digest


def _parse_source(entry: str) -> tuple[str, str, str]:
    """Split NAME=SCHEME:DIGEST or NAME=DIGEST, whose scheme is empty."""
    name, _, value = entry.rpartition("=")
    scheme, _, digest = value.rpartition(":")
    return name, scheme, digest


def _get_resolved_value(experiment: Experiment, name: str) -> Any:
    return map_option_paths(name, getattr(experiment, name), os.path.realpath)
