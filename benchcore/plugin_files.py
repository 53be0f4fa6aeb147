"""Importing a user's file, in this process and again in each worker."""

import hashlib
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from benchcore.file_access import PROJECT_PACKAGES, FileAccesses, get_accesses, is_unchanged, record_accesses
from benchcore.plugin_imports import PLUGIN_PREFIX, HelperImporter, find_sources

PLUGIN_MARK = "__serbench_plugin__"
_load_lock = threading.RLock()


class PluginFile(NamedTuple):
    path: Path
    digest: str  # of the file and of the files beside it that it imports


def is_built_in(cls: type) -> bool:
    """Whether `cls` is defined in one of this project's packages."""
    return cls.__module__.partition(".")[0] in PROJECT_PACKAGES


def get_plugin_file(cls: type) -> PluginFile | None:
    """Return the file that defines `cls`, as it was when it was loaded, if `load_plugin` loaded it."""
    return vars(cls).get(PLUGIN_MARK)


def load_plugin(path: Path) -> ModuleType:
    """Return the file as a module. It is executed again if it, a helper, or a file that it has read has changed."""
    with _load_lock:  # a worker's threads each rebuild the plugin
        return _load_plugin(path.resolve())


def _load_plugin(path: Path) -> ModuleType:
    sources = find_sources(path)
    plugin_file = PluginFile(path, hashlib.sha256(b"\0".join(sources.values())).hexdigest())
    name = PLUGIN_PREFIX + re.sub(r"\W", "_", path.stem)
    if getattr(sys.modules.get(name), PLUGIN_MARK, None) == plugin_file:
        inputs = get_accesses(name).inputs.copy()
        if all(is_unchanged(file, state) for file, state in inputs.items()):
            return sys.modules[name]
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    accesses = get_accesses(name)
    with _expose_helpers(HelperImporter(module, path.parent), accesses), record_accesses(accesses):
        exec(compile(sources[path], str(path), "exec"), vars(module))
    classes = [value for value in vars(module).values() if isinstance(value, type) and value.__module__ == name]
    for target in (module, *(cls for cls in classes if any(map(is_built_in, cls.__mro__)))):
        setattr(target, PLUGIN_MARK, plugin_file)
    return module


def rebuild_component(file: PluginFile, name: str, state: dict[str, Any]) -> Any:
    """Recreate a plugin's object in a worker. Sent by value, a class that uses Praat could not be pickled."""
    module = load_plugin(file.path)
    if getattr(module, PLUGIN_MARK) != file:
        raise RuntimeError(f"{file.path} was edited during the run. Run again.")
    component = object.__new__(getattr(module, name))
    vars(component).update(state)
    return component


@contextmanager
def _expose_helpers(importer: HelperImporter, accesses: FileAccesses) -> Iterator[None]:
    """Serve imports by public name: through `importlib`, or from a directory that the plugin adds to `sys.path`.

    The plugin keeps its references to those modules. They leave `sys.modules`, so that the next load imports them anew.
    """
    previous_modules, dont_write_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.meta_path.insert(0, importer)
    sys.dont_write_bytecode = True  # cached bytecode would miss an edit within one second
    try:
        yield
    finally:
        sys.dont_write_bytecode = dont_write_bytecode
        sys.meta_path.remove(importer)
        for name in sys.modules.keys() - previous_modules:
            namespace = getattr(sys.modules[name], "__dict__", {})
            is_alias = namespace.get("__name__", "").startswith(importer.package_name)
            if (is_alias or namespace.get("__file__") in accesses.inputs) and not name.startswith(PLUGIN_PREFIX):
                del sys.modules[name]
