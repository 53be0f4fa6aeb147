"""The fingerprint of each plugin of a run, and the recording of the files that its jobs read."""

import dataclasses
import os
import sys
import uuid
import weakref
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bench.execution.fingerprints.data_files import InputLog, find_named_files, open_input_log
from bench.execution.fingerprints.dependencies import Dependencies
from bench.execution.fingerprints.patches import PatchSet, apply_patches, store_patches
from bench.execution.fingerprints.source_files import (
    DIGEST_LENGTH,
    get_source_path,
    hash_source_bytes,
    hash_syntax,
    list_helper_strings,
    read_sources,
)
from bench.execution.fingerprints.syntax import list_literal_names, parse_source
from bench.storage.cache import Cache, compute_hash
from benchcore.component import Component
from benchcore.file_access import FileAccesses, FileState, get_accesses, is_unchanged, read_file_state, record_accesses
from benchcore.plugin_files import is_built_in

PROCESS_ID = uuid.uuid4().hex  # unlike a pid, unique across hosts


class Recorder(NamedTuple):
    """What a job needs to run a plugin as it is in the main process, and to log the files that it reads."""

    module: str
    log: InputLog
    named_files: dict[str, FileState]
    optional_patterns: frozenset[str]  # of the names of files that it may create if they are absent
    patches: PatchSet | None
    main_process_id: str


class Fingerprint(NamedTuple):
    """A plugin when its run starts, since its files may be edited while the run goes on."""

    key: str  # covers code, values and data files; valid in one cache
    digests: dict[str, str]  # by scheme; see `hash_code`
    source_paths: list[Path]
    recorder: Recorder


_fingerprints: dict[int, Fingerprint] = {}  # by id, since components are unhashable


def track_plugins(components: Iterable[Component], cache: Cache) -> None:
    """Take the fingerprint of each plugin among `components`. Call this before any cache key is computed."""
    for component in {id(component): component for component in components}.values():
        if not is_built_in(type(component)):
            _fingerprints[id(component)] = _compute_fingerprint(component, cache)
            weakref.finalize(component, _fingerprints.pop, id(component), None)


def get_fingerprint(component: object) -> Fingerprint | None:
    """Return the fingerprint that `track_plugins` took of `component`, if any."""
    return _fingerprints.get(id(component))


def get_plugin_key(plugin: object) -> str:
    """Return the part of a cache key that covers the code of `plugin` and, if it is tracked, its data files."""
    if fingerprint := get_fingerprint(plugin):
        return fingerprint.key
    return _compute_code_key(_find_dependencies(plugin), read_sources(type(plugin)))


def hash_code(cls: type) -> dict[str, str]:
    """Return digests of `cls` to store, by scheme. Only equal schemes can be compared.

    "" covers the bytes of its files and "syntax" their code; a script has neither. "source" covers the functions and
    values that the class uses, wherever it is defined. "constants" covers the current values of those variables to
    which its files assign a literal, so it shows an assignment after the import.
    """
    dependencies = find_class_dependencies(cls)
    scheme = "source" if dependencies.has_source else sys.implementation.cache_tag
    digests = {scheme: dependencies.digest[:DIGEST_LENGTH]}
    if sources := read_sources(cls):
        digests |= {"": hash_source_bytes(cls), "syntax": hash_syntax(*sources.values())}
        digests["constants"] = _hash_constants(dependencies, sources)
    return digests


def find_class_dependencies(cls: type) -> Dependencies:
    """Return the portable dependencies of `cls`, without the parameters of any instance."""
    return Dependencies(cls, _list_packages(cls), portable=True)


def list_recorders(component: Component) -> tuple[Recorder, ...]:
    """Return a recorder for `component` if it is a tracked plugin, or for each plugin that it fuses."""
    members = getattr(component, "members", [component]) if is_built_in(type(component)) else [component]
    return tuple(fingerprint.recorder for member in members if (fingerprint := get_fingerprint(member)))


def track_job[T](component: Component, work: Callable[[], T]) -> Callable[[], T]:
    """Wrap `work`, which runs the code of `component` in any process, so that its data files are logged."""
    recorders = list_recorders(component)
    return partial(call_recorded, recorders, work) if recorders else work


def call_recorded[T](recorders: tuple[Recorder, ...], work: Callable[[], T]) -> T:
    """Call `work`, and log the files that the plugins of `recorders` have read before its result can be stored."""
    if not recorders:
        return work()
    recipients = list(map(_add_named_files, recorders))
    with record_accesses(*recipients):
        for recorder in recorders:
            if recorder.patches and recorder.main_process_id != PROCESS_ID:
                apply_patches(recorder.patches)
        result = work()
    for recorder, accesses in zip(recorders, recipients, strict=True):
        _add_created_files(recorder, accesses)
        recorder.log.append_entries(accesses.list_entries())
    return result


def _compute_fingerprint(component: Component, cache: Cache) -> Fingerprint:
    cls = type(component)
    with record_accesses(get_accesses(cls.__module__)):  # this imports the helpers that its functions import
        dependencies = _find_dependencies(component)
    sources = read_sources(cls)
    code_key = _compute_code_key(dependencies, sources)
    strings = {*dependencies.strings, *list_helper_strings(cls, sources)}
    paths = find_named_files(strings, get_source_path(cls))
    optional_patterns = frozenset(Path(string).name for string in strings if dependencies.has_optional_files)
    named_files = {path: state for path in paths if (state := read_file_state(path))}
    log = open_input_log(cache, code_key, named_files)
    patches = store_patches(dependencies, cache, compute_hash(cls.__module__, code_key))
    recorder = Recorder(cls.__module__, log, named_files, optional_patterns, patches, PROCESS_ID)
    # What was read while the component was created reaches the workers as its state.
    inputs = _add_named_files(recorder).inputs.copy()
    log.append_entries({path: state for path, state in inputs.items() if is_unchanged(path, state)})
    return Fingerprint(compute_hash(code_key, log.path.stem), hash_code(cls), list(sources), recorder)


def _add_named_files(recorder: Recorder) -> FileAccesses:
    """Return the accesses of the plugin's module, with its named files as read: native code may hold their content."""
    accesses = get_accesses(recorder.module)
    for path in recorder.named_files.keys() - accesses.write_counts.keys():
        accesses.inputs.setdefault(path, recorder.named_files[path])
    return accesses


def _add_created_files(recorder: Recorder, accesses: FileAccesses) -> None:
    """Count each file as read that the plugin has created because it was absent: a later process will read it."""
    for path, write_count in accesses.write_counts.copy().items():
        if write_count > 1 or path in accesses.inputs:
            continue
        if not any(fnmatchcase(Path(path).name, pattern) for pattern in recorder.optional_patterns):
            continue
        # A file that was absent at the start of the run may have been created by two workers at once.
        is_new = os.path.realpath(path) not in map(os.path.realpath, recorder.named_files)
        if is_new or path in accesses.created_paths:
            accesses.add_read(path)


def _find_dependencies(plugin: Any) -> Dependencies:
    parameters = [getattr(plugin, field.name) for field in dataclasses.fields(plugin)]
    return Dependencies((type(plugin), parameters), _list_packages(type(plugin)))


def _hash_constants(dependencies: Dependencies, sources: dict[Path, bytes]) -> str:
    names = list_literal_names(map(parse_source, sources.values())) - dependencies.mutated_names
    values = {
        (binding.name, Dependencies(binding.value, dependencies.packages, portable=True).digest)
        for binding in dependencies.bindings
        if binding.name in names
    }
    return compute_hash(sorted(values))[:DIGEST_LENGTH]


def _compute_code_key(dependencies: Dependencies, sources: dict[Path, bytes]) -> str:
    """Cover the code as it is loaded, and its files too: workers import those."""
    return compute_hash(dependencies.digest, [source.decode("latin-1") for source in sources.values()])


def _list_packages(cls: type) -> set[str]:
    plugin_classes = [base for base in cls.__mro__ if issubclass(base, Component) and not is_built_in(base)]
    return {base.__module__.partition(".")[0] for base in plugin_classes}
