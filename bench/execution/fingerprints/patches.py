"""Carrying an imported plugin's variables to the workers, which import its file and would miss a later assignment."""

import pickle
import sys
from argparse import Namespace
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from types import FunctionType, SimpleNamespace
from typing import NamedTuple

import numpy as np

from bench.execution.fingerprints.dependencies import Binding, Dependencies
from bench.storage.cache import Cache, compute_hash
from benchcore.plugin_imports import PLUGIN_PREFIX

# An instance of another library class, such as a loaded network, is left to the worker's own import.
DATA_TYPES = (int, float, complex, str, bytes, tuple, list, dict, set, frozenset, range, slice, type(None))
TRANSFERRED_TYPES = (*DATA_TYPES, np.ndarray, np.generic, PurePath, SimpleNamespace, Namespace, FunctionType, partial)


class PatchSet(NamedTuple):
    """A cache entry that lists patches: the pickle of an owner, a name and a value, with the digest of the value."""

    cache: Cache
    key: str
    packages: frozenset[str]


_applied_keys: dict[frozenset[str], str] = {}  # the last in this worker, by the plugin's packages


def store_patches(dependencies: Dependencies, cache: Cache, plugin_key: str) -> PatchSet | None:
    """Store the bindings of `dependencies` that belong to a module or class which workers import by name."""
    bindings = [
        binding
        for binding in dependencies.bindings
        if isinstance(binding.value, TRANSFERRED_TYPES) or dependencies.is_user_code(type(binding.value))
        if _get_importable_owner(binding)
    ]
    if not bindings:
        return None
    key = compute_hash("patches", plugin_key)
    if cache.load_entry(key) is None:
        import cloudpickle

        patches = []
        for binding in bindings:
            with suppress(Exception):  # not picklable
                content = cloudpickle.dumps((_get_importable_owner(binding), binding.name, binding.value))
                patches.append((content, Dependencies(binding.value, dependencies.packages).digest))
        cache.store_entry(key, patches)
    return PatchSet(cache, key, frozenset(dependencies.packages))


def apply_patches(patch_set: PatchSet) -> None:
    """Assign each variable that has another value in this process."""
    if _applied_keys.get(patch_set.packages) == patch_set.key:
        return
    if (patches := patch_set.cache.load_entry(patch_set.key)) is None:
        raise RuntimeError("The cache was damaged during the run. Run again.")
    for content, expected_digest in patches:
        with suppress(ImportError):  # the plugin reports it, if it needs the module
            owner, name, value = pickle.loads(content)
            if Dependencies(vars(owner).get(name), set(patch_set.packages)).digest != expected_digest:
                setattr(owner, name, value)
    _applied_keys[patch_set.packages] = patch_set.key


def _get_importable_owner(binding: Binding) -> object:
    owner = binding.owner
    if isinstance(owner, dict):
        module_name = owner.get("__name__", "")
        owner = sys.modules.get(module_name)
    elif isinstance(owner, type) and "<locals>" not in owner.__qualname__:
        module_name = owner.__module__
    else:
        return None
    return None if module_name == "__main__" or module_name.startswith(PLUGIN_PREFIX) else owner
