"""The digests of a plugin that experiment files and models store, to show later whether it was edited."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from bench.execution.fingerprints.file_sets import infer_listed_patterns, list_matches, list_optional_files
from bench.execution.fingerprints.source_files import DIGEST_LENGTH, get_source_path, hash_script
from bench.execution.fingerprints.tracking import find_class_dependencies, get_fingerprint, hash_code
from benchcore.component import Component
from benchcore.file_access import FileState, get_accesses, is_unchanged, read_file_state
from benchcore.plugin_files import get_plugin_file

PLUGIN_DIRECTORY = "{plugin}/"  # starts a path that moves with the plugin's file
MAX_TEXT_BYTES = 1_000_000


class PluginCard(Struct, omit_defaults=True):
    """The digests of a plugin. A path that starts with `PLUGIN_DIRECTORY` is relative to its file."""

    code: dict[str, str]  # digests by scheme
    files: dict[str, str]  # the digest of each data file, by path
    optional_files: list[str] | None = None  # the named files that existed, if its code handles a missing file
    listings: dict[str, list[str]] = {}  # the matching names in each directory that it listed, by DIRECTORY/PATTERN


def create_plugin_card(plugin: Component) -> PluginCard:
    """Describe `plugin` as its run has used it. Its data files are complete only after the run's last job."""
    cls = type(plugin)
    if not (fingerprint := get_fingerprint(plugin)):
        return PluginCard(hash_code(cls), {})
    source_paths = {path.resolve() for path in fingerprint.source_paths}
    inputs = {Path(name): state for name, state in fingerprint.recorder.log.list_inputs().items()}
    data_paths = [path for path in inputs if path.is_file() and path.resolve() not in source_paths]
    files = {_format_path(path, cls): _hash_data_file(path, inputs[path]) for path in data_paths}
    card = PluginCard(fingerprint.digests, dict(sorted(files.items())))
    dependencies = find_class_dependencies(cls)
    outputs = fingerprint.recorder.log.list_outputs()
    if dependencies.has_optional_files:
        paths = list_optional_files(dependencies, get_source_path(cls))
        # An output may be absent now, if every job was cached, and be written by a prediction.
        paths |= {path for path in map(Path, outputs) if path.name in dependencies.strings}
        card.optional_files = sorted(_format_path(path, cls) for path in paths)
    for pattern in infer_listed_patterns(inputs.keys() - source_paths, outputs, dependencies.glob_patterns):
        card.listings[_format_path(pattern, cls)] = list_matches(pattern)
    return card


def format_code_digests(card: PluginCard, cls: type) -> list[str]:
    """Return [SCHEME:]DIGEST for each digest of the code of `cls` that an experiment file needs."""
    digests = dict(card.code)
    digests.pop("constants", None)  # "source" covers them
    if get_plugin_file(cls):
        digests = {scheme: digests[scheme] for scheme in digests.keys() & {"", "syntax"}}  # nothing patches it
    return [f"{scheme}:{value}".removeprefix(":") for scheme, value in digests.items()]


def find_change(card: PluginCard, cls: type) -> str:
    """Return what differs between `cls` and the plugin that `card` describes, or "" if nothing does."""
    digests = hash_code(cls)
    # "source" covers values that may depend on the host, so it serves only a class from a script.
    schemes = [scheme for scheme in ("syntax", *digests) if scheme in digests and scheme in card.code]
    if schemes and digests[schemes[0]] != card.code[schemes[0]]:
        return "its code"
    if "constants" in schemes and digests["constants"] != card.code["constants"]:
        return "a variable that was assigned after its import"
    return find_file_change(card, cls)


def find_file_change(card: PluginCard, cls: type) -> str:
    """Like `find_change`, for the data files alone."""
    outputs = get_accesses(cls.__module__).list_overwritten_paths()
    for name, expected_digest in card.files.items():
        path = _parse_path(name, cls)
        state = None if os.path.realpath(path) in outputs else read_file_state(str(path))
        if state and _hash_data_file(path, state) != expected_digest:
            return f"its file {path}"
    if path_and_event := next(_list_added_and_deleted_files(card, cls), None):
        return "the set of its files ({} was {})".format(*path_and_event)
    return ""


def _list_added_and_deleted_files(card: PluginCard, cls: type) -> Iterator[tuple[Path, str]]:
    """Yield each path with "added" or "deleted". Files outside the plugin's directory may be a host's downloads."""
    if not (plugin_path := get_source_path(cls)):
        return
    if card.optional_files is not None:
        expected_paths = {_parse_path(name, cls) for name in card.optional_files}
        input_paths = {_parse_path(name, cls) for name in card.files}
        outputs = set(map(os.path.realpath, get_accesses(cls.__module__).write_counts.copy()))
        for path in sorted(list_optional_files(find_class_dependencies(cls), plugin_path) - expected_paths):
            if os.path.realpath(path) not in outputs:
                yield path, "added"
        yield from ((path, "deleted") for path in sorted(expected_paths & input_paths) if not path.exists())
    for name, expected_names in card.listings.items():
        pattern = _parse_path(name, cls)
        if name.startswith(PLUGIN_DIRECTORY) or pattern.parent.is_dir():
            for file_name in sorted(set(list_matches(pattern)) ^ set(expected_names)):
                yield pattern.with_name(file_name), "deleted" if file_name in expected_names else "added"


def _format_path(path: Path, cls: type) -> str:
    """Return `path` as a card stores it: relative to the file of `cls`, if it is below that file's directory."""
    plugin_path = get_source_path(cls)
    if plugin_path and path.is_relative_to(plugin_path.parent):
        return PLUGIN_DIRECTORY + path.relative_to(plugin_path.parent).as_posix()
    return str(path)


def _parse_path(name: str, cls: type) -> Path:
    plugin_path = get_source_path(cls)
    return Path(name.replace(PLUGIN_DIRECTORY, f"{plugin_path.parent}{os.sep}") if plugin_path else name)


def _hash_data_file(path: Path, state: FileState) -> str:
    """Return the digest of the content that had `state`, without the line endings of text, which Git may convert."""
    with suppress(OSError):
        if path.stat().st_size <= MAX_TEXT_BYTES and is_unchanged(str(path), state):
            content = path.read_bytes()
            if path.suffix == ".py":
                return hash_script(content)
            if b"\0" not in content:
                return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:DIGEST_LENGTH]
    return state.digest[:DIGEST_LENGTH]
