"""The featuresets and classifiers of one run: the built-in ones, installed ones, and the user's own."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bench.execution.cache_keys import hash_file
from bench.execution.fingerprints.source_files import DIGEST_LENGTH
from bench.execution.fingerprints.stored import PluginCard, create_plugin_card, format_code_digests
from bench.experiment.options import get_table_name
from bench.extraction.precomputed.feature_tables import create_table_featureset
from bench.storage.cache import compute_hash
from benchcore.component import Component, format_value
from benchcore.errors import InputError, format_error
from benchcore.parameter_types import get_parameter_types
from benchcore.plugin_files import get_plugin_file, is_built_in, load_plugin
from benchcore.registry import Registry, format_class_name
from classifiers.base import Classifier
from classifiers.catalog import CLASSIFIERS
from featuresets.base import Featureset
from featuresets.catalog import FEATURESETS

DATA_SCHEME = "data"


class Catalogs(NamedTuple):
    featuresets: Registry[Featureset]
    classifiers: Registry[Classifier]


def load_catalogs(plugins: Sequence[str] = (), tables: Sequence[str] = (), classes: Iterable[type] = ()) -> Catalogs:
    """Return the built-in and installed featuresets and classifiers, with the user's.

    `plugins` are Python files, `tables` are files of precomputed features, and `classes` come from the Python API.
    """
    entries: list[tuple[str, Any]] = [(format_class_name(cls), cls) for cls in (*_load_classes(plugins), *classes)]
    entries += [(get_table_name(file), create_table_featureset(Path(file))) for file in tables]
    featuresets, classifiers = FEATURESETS, CLASSIFIERS
    for name, cls in dict.fromkeys(entries):
        get_parameter_types(cls)  # raises InputError for an annotation with an undefined name
        if issubclass(cls, Featureset):
            # Stored experiments may have a --table metadata.csv, which takes precedence over the built-in.
            is_built_in_metadata = featuresets["metadata"] is FEATURESETS["metadata"]
            featuresets = featuresets.extend_with({name: cls}, ["metadata"] if is_built_in_metadata else [])
        else:
            classifiers = classifiers.extend_with({name: cls})
    return Catalogs(featuresets, classifiers)


def convert_objects(options: Mapping[str, Any]) -> tuple[dict[str, Any], list[type]]:
    """Return the Python API's `options` with each component as its spec, and the plugin classes among them."""
    converted = dict(options)
    classes: list[type] = []
    for option in {"features", "clf", "plugin"} & options.keys():
        items = options[option] if isinstance(options[option], list | tuple) else [options[option]]
        converted[option] = []
        for item in items:
            if isinstance(item, str | os.PathLike):
                converted[option].append(os.fspath(item))
                continue
            cls = item if isinstance(item, type) else type(item)
            if not issubclass(cls, Featureset | Classifier):
                raise InputError(f"{option} takes names, or subclasses of Featureset and Classifier, not {item!r}.")
            if not is_built_in(cls):
                classes.append(cls)
            if option != "plugin":
                converted[option].append(_format_spec(cls() if item is cls else item))
    return converted, classes


def _format_spec(component: Component) -> str:
    """Return NAME:KEY=VALUE, with each parameter of `component` that differs from its default."""
    cls = type(component)
    name = _find_registered_name(cls) if is_built_in(cls) else format_class_name(cls)
    settings = [
        f"{field.name}={format_value(getattr(component, field.name))}"
        for field in dataclasses.fields(cls)
        if getattr(component, field.name) != field.default
    ]
    return ":".join([name, *settings])


def get_plugin_origins(components: Iterable[Component]) -> dict[str, str]:
    """Return the file or the package of each plugin among `components`, by the plugin's name."""
    return {name: _get_origin(type(plugin)) for name, plugin in _list_plugins(components)}


def create_plugin_cards(components: Iterable[Component]) -> dict[str, PluginCard]:
    """Return the digests of each plugin among `components`, by its name, once all of its jobs have ended."""
    cards: dict[str, PluginCard] = {}
    for name, plugin in _list_plugins(components):
        card = create_plugin_card(plugin)
        merged = cards.setdefault(name, card)  # other parameters may name other files
        merged.files |= card.files
        merged.listings |= card.listings
    return cards


def hash_sources(components: Iterable[Component], tables: Iterable[str] = ()) -> tuple[str, ...]:
    """Return NAME=[SCHEME:]DIGEST for each of `tables`, and each plugin among `components` and its data files.

    A plugin's code is described as it was at `track_plugins`. Its data files are complete once its jobs have ended.
    """
    entries = {f"{Path(table).name}={hash_file(Path(table).expanduser())[:DIGEST_LENGTH]}" for table in tables}
    file_digests: dict[str, set[str]] = {}
    for component in components:
        cls = type(component)
        if not is_built_in(cls):
            card = create_plugin_card(component)
            entries |= {f"{_get_origin(cls)}={value}" for value in format_code_digests(card, cls)}
            for path, value in card.files.items():
                file_digests.setdefault(Path(path).name, set()).add(value)
    for name, values in file_digests.items():
        entries.add(f"{name}={DATA_SCHEME}:{compute_hash(sorted(values))[:DIGEST_LENGTH]}")
    return tuple(sorted(entries))


def complete_sources(early_sources: Iterable[str], components: Iterable[Component]) -> tuple[str, ...]:
    """Return `early_sources`, from the start of a run, with the data files that its plugins have read since."""
    plugins = [plugin for _, plugin in _list_plugins(components)]
    entries = {entry for entry in early_sources if f"={DATA_SCHEME}:" not in entry}
    return tuple(sorted(entries.union(hash_sources(plugins))))


def _list_plugins(components: Iterable[Component]) -> list[tuple[str, Component]]:
    plugins = [component for component in components if not is_built_in(type(component))]
    return [(_find_registered_name(type(plugin)) or format_class_name(type(plugin)), plugin) for plugin in plugins]


def _get_origin(cls: type) -> str:
    file = get_plugin_file(cls)
    return file.path.name if file else f"{cls.__module__}.{cls.__name__}"


def _find_registered_name(cls: type) -> str:
    return (FEATURESETS if issubclass(cls, Featureset) else CLASSIFIERS).find_name(cls)


def _load_classes(files: Sequence[str]) -> Iterable[type]:
    """Yield the public featuresets and classifiers that each of `files` defines."""
    paths = [Path(file).expanduser() for file in files]
    if len({path.stem for path in paths}) < len(paths):
        raise InputError("Two --plugin files have the same name. Rename one.")
    for path in paths:
        if not path.is_file():
            raise InputError(f"--plugin {path}: no such file.")
        try:
            module = load_plugin(path)
        except Exception as error:
            raise InputError(f"--plugin {path} cannot be imported. {format_error(error)}") from None
        classes = [
            value
            for name, value in vars(module).items()
            if isinstance(value, type) and issubclass(value, Featureset | Classifier)
            if value.__module__ == module.__name__ and not name.startswith("_")
        ]
        if not classes:
            raise InputError(
                f"--plugin {path} defines no subclass of featuresets.Featureset or classifiers.Classifier."
            )
        yield from classes
