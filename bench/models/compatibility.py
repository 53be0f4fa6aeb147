"""Checks that a model's plugins and libraries are still those that it was trained with."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from bench.execution.cache_keys import get_versions
from bench.execution.fingerprints.stored import find_change, find_file_change
from bench.models.trained_model import ModelCard, TrainedModel
from bench.plugins import Catalogs
from benchcore.errors import InputError, format_error

ESTIMATOR_LIBRARIES = ("scikit-learn", "xgboost", "xgboost-cpu")


def check_plugins(card: ModelCard, catalogs: Catalogs, path: object, allow_changes: bool) -> None:
    """Raise InputError if `catalogs` lacks a plugin of the model file `path`, or if one was edited after training."""
    for name, origin in card.plugins.items():
        if name not in catalogs.featuresets and name not in catalogs.classifiers:
            remedy = f"Add --plugin {origin}" if origin.endswith(".py") else f"Install or pass {origin}"
            raise InputError(f"{path} needs the plugin {name}. {remedy}.")
        if allow_changes or name not in card.plugin_digests:
            continue
        cls = catalogs.featuresets[name] if name in catalogs.featuresets else catalogs.classifiers[name]
        if change := find_change(card.plugin_digests[name], cls):
            raise _create_plugin_change_error(card, name, change)


def report_unchecked_plugins(card: ModelCard, path: object) -> None:
    """Print one note on stderr if the model file `path` has plugins without a digest, as all have in format 1."""
    origins = sorted({origin for name, origin in card.plugins.items() if name not in card.plugin_digests})
    if origins:
        print(
            f"Note: {path} was trained by a release that stored no plugin digests, so {', '.join(origins)} cannot be "
            "checked for edits. Use the code that it was trained with, or train again.",
            file=sys.stderr,
        )


def _create_plugin_change_error(card: ModelCard, name: str, change: str) -> InputError:
    return InputError(
        f"The plugin {name} ({card.plugins[name]}) was edited after the model was trained: {change} has changed. "
        "Restore it, or train again. If its output is the same, add --allow-plugin-changes, or call load_model with "
        "allow_plugin_changes=True."
    )


@contextmanager
def explain_version_mismatch(card: ModelCard, plugin_packages: Sequence[str]) -> Iterator[None]:
    """Turn a failure of a classifier plugin's estimator into InputError, if one of its libraries has another version.

    Such an estimator is saved with its library's private state, which another version may not accept.
    """
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        installed_versions = get_versions(*card.versions)
        changed_names = [
            name
            for name in installed_versions
            if name in ESTIMATOR_LIBRARIES and installed_versions[name] != card.versions[name]
        ]
        if not plugin_packages or not changed_names:
            raise
        name = changed_names[0]
        saved_version = card.versions[name]
        raise InputError(
            f"The estimator of {card.classifier} was saved with {name} {saved_version}, and the installed {name} "
            f"{installed_versions[name]} cannot use it ({format_error(error)}). Train the model again with "
            f"`bench train`, or predict in an environment with {name} {saved_version} and serbench "
            f"{card.versions['serbench']}."
        ) from None


def check_plugin_files(model: TrainedModel) -> None:
    """Raise InputError if a data file of a featureset plugin of `model` has changed.

    A loaded model keeps its plugins' code, but `extract` may read their data files at any time.
    """
    digests = {} if model.allow_plugin_changes else model.card.plugin_digests
    for branch, featureset in zip(model.card.parts, model.featuresets, strict=True):
        name = branch.name if branch.name in digests else branch.name.rpartition("-")[0]
        if name in digests and (change := find_file_change(digests[name], type(featureset))):
            raise _create_plugin_change_error(model.card, name, change)
