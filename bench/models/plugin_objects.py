"""A classifier plugin's objects, which have no schema. skops stores them as a list, in one member of the model's file.

A built-in step inside such an object, for example its `Context`, is replaced by a placeholder and stored like any
other step, so that the member names no class of this project.
"""

import warnings
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from types import ModuleType
from typing import Any

from sklearn.exceptions import InconsistentVersionWarning

from bench.models.compatibility import explain_version_mismatch
from bench.models.schema import find_tag
from bench.models.trained_model import ModelCard
from benchcore.errors import InputError, format_error
from benchcore.plugin_files import is_built_in

PLUGIN_MEMBER = "plugin.skops"


def list_plugin_packages(classifier_classes: Iterable[type]) -> list[str]:
    """Return the top-level package of each plugin among `classifier_classes`. Types from these are trusted."""
    return [cls.__module__.partition(".")[0] for cls in classifier_classes if not is_built_in(cls)]


def dump_plugin_values(values: list[Any], plugin_packages: Sequence[str]) -> bytes:
    """Return `values` as a skops archive. Raise InputError unless `load_plugin_values` would accept it."""
    import skops.io

    try:
        content = skops.io.dumps(values)
    except Exception as error:
        raise InputError(
            f"The model cannot be saved without pickle, which could run code. {format_error(error)}"
        ) from None
    if type_name := _find_untrusted_type(skops.io.get_untrusted_types(data=content), plugin_packages):
        raise InputError(f"The model cannot be saved: it holds a {type_name}, which would not be safe to load.")
    return content


def load_plugin_values(content: bytes, card: ModelCard, plugin_packages: Sequence[str], path: object) -> list[Any]:
    """Return the values in the skops archive `content` of the model file `path`, if all their types are trusted."""
    import skops.io

    type_names = skops.io.get_untrusted_types(data=content)
    if type_name := _find_untrusted_type(type_names, plugin_packages):
        raise InputError(f"{path} holds a {type_name}, which serbench does not load, since that could run code.")
    with (
        explain_version_mismatch(card, plugin_packages),
        warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning),
    ):
        return skops.io.loads(content, trusted=type_names)


def format_placeholder(index: int) -> str:
    """Return the text that stands for the built-in step `index` of a plugin's object."""
    return f"<serbench step {index}>"


def extract_steps(value: Any) -> tuple[Any, list[Any]]:
    """Return `value` with a placeholder for each built-in step in it, and those steps. `value` is not modified."""
    steps = []

    def replace_step(item: Any) -> Any:
        if not find_tag(item):
            return item
        steps.append(item)
        return format_placeholder(len(steps) - 1)

    return _replace_nested(value, replace_step, {}), steps


def insert_steps(value: Any, steps: Sequence[Any]) -> Any:
    """Invert `extract_steps`."""
    steps_by_placeholder = {format_placeholder(index): step for index, step in enumerate(steps)}

    def replace_placeholder(item: Any) -> Any:
        return steps_by_placeholder.get(item, item) if isinstance(item, str) else item

    return _replace_nested(value, replace_placeholder, {}) if steps else value


def _replace_nested(value: Any, replace_item: Callable[[Any], Any], results_by_id: dict[int, Any]) -> Any:
    """Apply `replace_item` to `value` and, recursively, to its items and attributes. Copy only what changes."""
    if id(value) in results_by_id:
        return results_by_id[id(value)]
    result = results_by_id[id(value)] = replace_item(value)
    if result is not value:
        return result
    changes = {}
    for key, child in _get_children(value).items():
        if (replacement := _replace_nested(child, replace_item, results_by_id)) is not child:
            changes[key] = replacement
    if changes and type(value) in (list, tuple):
        result = type(value)(changes.get(index, item) for index, item in enumerate(value))
    elif changes:
        result = copy(value)
        _get_children(result).update(changes)
    results_by_id[id(value)] = result
    return result


def _get_children(value: Any) -> dict[Any, Any]:
    if type(value) in (list, tuple):
        return dict(enumerate(value))
    if isinstance(value, dict):
        return value
    return {} if isinstance(value, type | ModuleType) else getattr(value, "__dict__", {})


def _find_untrusted_type(type_names: Sequence[str], plugin_packages: Sequence[str]) -> str | None:
    """A classifier plugin that the user has named may use its own classes, scikit-learn's and XGBoost's."""
    trusted_packages = {*plugin_packages, "sklearn", "xgboost"} if plugin_packages else set()
    return next((name for name in type_names if name.partition(".")[0] not in trusted_packages), None)
