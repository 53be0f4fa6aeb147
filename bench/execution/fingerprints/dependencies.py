"""The code and the values that a plugin's class can reach in this process, whatever its files hold by now."""

import ast
import dis
import os
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from bench.execution.fingerprints.syntax import (
    SourceIndex,
    get_source_index,
    list_mutated_names,
    list_names,
    list_strings,
    normalize_syntax,
)
from bench.execution.fingerprints.values import ValueDescriber
from bench.storage.cache import compute_hash
from benchcore.file_access import PROJECT_PACKAGES, is_library_file

NO_SOURCE = SourceIndex("")


class Binding(NamedTuple):
    """A global variable, a class attribute or a variable of a closure."""

    owner: Any  # the module's namespace, the class or the cell
    name: str
    value: Any
    source: SourceIndex  # of the code that uses it


class Dependencies(ValueDescriber):
    """Follows functions, their global variables and their imports from `root`, and stops at libraries."""

    def __init__(self, root: object, packages: set[str], *, portable: bool = False) -> None:
        super().__init__(packages, portable=portable)
        self.bindings: list[Binding] = []
        self.has_source = True  # of every function; if not, even a portable digest covers bytecode
        self.has_optional_files = False  # whether any of its source files handles a missing file
        self.glob_patterns: set[str] = set()  # of file names with a suffix, such as "epoch*.txt"
        self._modules: list[ModuleType] = []
        self._used_names: set[str] = set()
        self.mutated_names: set[str] = set()  # by its functions
        self._pending: deque[Binding] = deque()
        self._queued: set[tuple[int, str]] = set()
        descriptions = [self.describe_value(root), *map(self._describe_binding, self._iterate_bindings())]
        self.digest = compute_hash(descriptions)

    def describe_user_code(self, value: FunctionType | type | ModuleType) -> Any:
        if isinstance(value, ModuleType):
            self._modules.append(value)
            return "module"
        return self._describe_class(value) if isinstance(value, type) else self._describe_function(value)

    def _iterate_bindings(self) -> Iterator[Binding]:
        """Yield each binding, except the plugin's state: what starts empty and is filled by its code."""
        possible_state: deque[Binding] = deque()
        while True:
            if not self._pending:
                for module in self._modules:
                    self._queue_globals(vars(module), self._used_names, NO_SOURCE)
            if self._pending:
                binding = self._pending.popleft()
                if binding.source.starts_empty(binding.name):
                    possible_state.append(binding)
                else:
                    yield binding
            elif not possible_state:
                return
            elif (binding := possible_state.popleft()).name not in self.mutated_names:
                yield binding

    def _describe_binding(self, binding: Binding) -> list[Any]:
        self.bindings.append(binding)
        previous_opaque_count = self.opaque_count
        description = [binding.name, self.describe_value(binding.value)]
        is_opaque = self.opaque_count > previous_opaque_count
        namespace = binding.owner if isinstance(binding.owner, dict) else {}
        expressions = binding.source.assignments.get(binding.name, [])
        for expression in expressions:
            self.strings.update(list_strings(expression))
            operands = [namespace.get(name) for name in list_names(expression, ast.Load)]
            self.strings.update(str(operand) for operand in operands if isinstance(operand, str | Path))
            if is_opaque:  # the expression that created the value stands in for it
                description.append(normalize_syntax(expression))
                self._queue_globals(namespace, set(list_names(expression, ast.Load)), binding.source)
        if is_opaque and not expressions and not self.portable and namespace.get("__name__") == "__main__":
            description += [os.getpid(), id(binding.value)]  # created in another cell of a notebook
        return description

    def _describe_class(self, cls: type) -> list[Any]:
        methods = [member for name, member in vars(cls).items() if _is_written_method(name, member)]
        source = get_source_index(methods[0]) if methods else NO_SOURCE
        for name, member in sorted(vars(cls).items()):
            is_generated = name == "_abc_impl" or (name.startswith("_") and name.endswith("_"))
            if not is_generated or _is_written_method(name, member):
                self._queue_binding(Binding(cls, name, member, source))
        return [cls.__name__, self.describe_value(cls.__bases__)]

    def _describe_function(self, function: FunctionType) -> list[Any]:
        code, source = function.__code__, get_source_index(function)
        nodes = source.functions.get(code.co_firstlineno, [])
        self.has_source &= bool(nodes)
        self.has_optional_files |= source.handles_missing_files
        global_names = set()
        for inner_code in _walk_code(code):
            strings = [constant for constant in inner_code.co_consts if isinstance(constant, str)]
            self._used_names.update(inner_code.co_names, strings)
            self.strings.update(string for string in strings if "*" not in string)
            file_names = [string.rpartition("/")[2] for string in strings]
            self.glob_patterns.update(name for name in file_names if "*" in name and Path(name).suffix)
            for instruction in dis.get_instructions(inner_code):
                if instruction.opname in {"LOAD_GLOBAL", "LOAD_NAME"}:
                    global_names.add(instruction.argval)
        self._queue_globals(function.__globals__, global_names, source)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # an empty cell
                self._queue_binding(Binding(cell, name, cell.cell_contents, source))
        for node in nodes:
            self.strings.update(list_strings(node))
            self.mutated_names.update(list_mutated_names(ast.walk(node)))
            for module in _import_user_modules(function, node):
                self.describe_value(module)
        uses_syntax = self.portable and nodes
        body = normalize_syntax(nodes) if uses_syntax else list(map(_describe_bytecode, _walk_code(code)))
        return [body, self.describe_value((function.__defaults__, function.__kwdefaults__))]

    def _queue_globals(self, namespace: dict[str, Any], names: set[str], source: SourceIndex) -> None:
        for name in sorted(names & namespace.keys()):
            if name == "__file__" or not name.startswith("__"):
                self._queue_binding(Binding(namespace, name, namespace[name], source))

    def _queue_binding(self, binding: Binding) -> None:
        if (id(binding.owner), binding.name) not in self._queued:
            self._queued.add((id(binding.owner), binding.name))
            self._pending.append(binding)


def _is_written_method(name: str, member: object) -> bool:
    """Whether `member` is a function from a class body, unlike the `__init__` that a dataclass generates."""
    if not isinstance(member, FunctionType):
        return False
    return member.__code__.co_name == name and "__create_fn__" not in member.__code__.co_qualname


def _walk_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _walk_code(constant)


def _describe_bytecode(code: CodeType) -> list[Any]:
    constants = [
        sorted(map(repr, constant)) if isinstance(constant, frozenset) else repr(constant)
        for constant in code.co_consts
        if not isinstance(constant, CodeType)
    ]
    return [code.co_code.hex(), code.co_exceptiontable.hex(), code.co_names, code.co_varnames, constants]


def _import_user_modules(function: FunctionType, tree: ast.AST) -> list[ModuleType]:
    """Execute the import statements inside `function` that name a module of the user."""
    modules, directory = [], Path(function.__code__.co_filename).parent
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            imports = [(node.module or "", tuple(alias.name for alias in node.names), node.level)]
        elif isinstance(node, ast.Import):
            imports = [(alias.name, (), 0) for alias in node.names]
        else:
            continue
        for name, members, level in imports:
            with suppress(Exception):  # the function reports it, if it gets there
                if level or _is_user_module(name.partition(".")[0], directory):
                    # mypy omits `__builtins__` from its cache, so only an incremental check needs this suppression.
                    import_name = function.__builtins__["__import__"]  # type: ignore[attr-defined,unused-ignore]
                    modules.append(import_name(name, function.__globals__, None, members, level))
    return modules


def _is_user_module(name: str, directory: Path) -> bool:
    if name in PROJECT_PACKAGES or name in sys.stdlib_module_names:
        return False
    if (directory / f"{name}.py").is_file() or not (spec := find_spec(name)):
        return True
    return not is_library_file(spec.origin or next(iter(spec.submodule_search_locations or ()), ""))
