"""The modules beside a plugin file: finding those that it imports, and importing them under private names.

With private names, two plugins can each have a `utils.py`, and an import inside a function works at any time.
"""

import ast
import builtins
import sys
from collections.abc import Iterator, Sequence
from functools import cache, partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from benchcore.file_access import PROJECT_PACKAGES, is_library_file

PLUGIN_PREFIX = "serbench_plugin_"


def find_sources(path: Path, *, namespace_packages: bool = True) -> dict[Path, bytes]:
    """Return the content of `path`, and of the modules and packages beside it that it imports, transitively.

    Experiment files store a digest of the result without `namespace_packages`, so its order must not change.
    """
    sources: dict[Path, bytes] = {}

    def add_file(file: Path) -> None:
        if file in sources or not file.is_file():
            return
        sources[file] = file.read_bytes()
        for parts in _list_imports(sources[file]):
            candidates = [module for name in parts for module in _list_module_files(file.parent / name)]
            if namespace_packages:
                prefixes = [Path(*parts[:length]) for length in range(1, len(parts) + 1)]
                modules = [root / prefix for root in (path.parent, file.parent) for prefix in prefixes]
                candidates += [module_file for module in modules for module_file in _list_module_files(module)]
            for candidate in candidates:
                add_file(candidate)

    add_file(path)
    return sources


def _list_imports(source: bytes) -> Iterator[list[str]]:
    """Yield the parts of each imported name, in the order of the source."""
    try:
        nodes = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)]
    except SyntaxError, ValueError:  # importing the file reports it
        return
    for node in sorted(nodes, key=lambda node: node.lineno):
        module = node.module.split(".") if isinstance(node, ast.ImportFrom) and node.module else []
        for alias in node.names:
            yield [*module, *alias.name.split(".")]


def _list_module_files(module: Path) -> list[Path]:
    package_files = sorted(module.rglob("*.py")) if (module / "__init__.py").is_file() else []
    return [module.with_suffix(".py"), *package_files]


class HelperImporter(MetaPathFinder, Loader):
    """Imports the modules in `directory` as submodules of `PLUGIN.helpers`, for the import statements of `plugin`.

    While it is on `sys.meta_path`, `importlib` and `pickle` get the same modules under their public names.
    """

    def __init__(self, plugin: ModuleType, directory: Path) -> None:
        self.package_name = f"{plugin.__name__}.helpers"
        self.is_helper = cache(partial(_is_helper, directory=directory))
        for name in [name for name in sys.modules if name.startswith(f"{self.package_name}.")]:
            del sys.modules[name]
        spec = ModuleSpec(self.package_name, None, is_package=True)
        spec.submodule_search_locations = [str(directory)]
        sys.modules[self.package_name] = module_from_spec(spec)
        sys.path_importer_cache.pop(str(directory), None)
        vars(plugin)["__builtins__"] = vars(builtins) | {"__import__": self.import_name}
        if not any(isinstance(finder, HelperFinder) for finder in sys.meta_path):
            sys.meta_path.insert(0, HelperFinder())

    def import_name(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        # C code, such as pickle's, passes a list and then looks up the public name in sys.modules.
        if level or isinstance(fromlist, list) or not self.is_helper(name.partition(".")[0]):
            return builtins.__import__(name, globals, locals, fromlist, level)
        return builtins.__import__(name, {"__package__": self.package_name}, None, fromlist, 1)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if self.is_helper(name.partition(".")[0]) else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(f"{self.package_name}.{module.__name__}")


def _is_helper(name: str, directory: Path) -> bool:
    """Whether `name` is a module in `directory`. It shadows neither a library nor this project."""
    if name in PROJECT_PACKAGES or name in sys.stdlib_module_names:
        return False
    if not (spec := PathFinder.find_spec(name, [str(directory)])):
        return False
    other_spec = PathFinder.find_spec(name, [entry for entry in sys.path if Path(entry).resolve() != directory])
    if not other_spec or not other_spec.origin:
        return True
    return bool(spec.origin) and not (name in sys.modules and is_library_file(other_spec.origin))


class HelperFinder(MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(PLUGIN_PREFIX) and path else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = HelperLoader(name, spec.loader.path)
        return spec


class HelperLoader(SourceFileLoader):
    def get_code(self, name: str) -> CodeType:
        """Compile the source, since cached bytecode would miss an edit within one second."""
        return self.source_to_code(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        plugin = sys.modules[self.name.partition(".")[0]]
        vars(module)["__builtins__"] = vars(plugin)["__builtins__"]
        super().exec_module(module)
