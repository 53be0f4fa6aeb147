"""Python source as data that depends on neither comments, layout nor the Python version."""

import ast
import inspect
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import FunctionType
from typing import Any, TypeGuard

MUTATING_METHODS = {"append", "add", "extend", "setdefault", "update"}
EXISTENCE_TESTS = {"exists", "is_file", "isfile"}
FILE_ERRORS = {"FileNotFoundError", "IOError", "OSError", "Exception"}
EMPTY_CONTAINER = r"(\w+\.)?((dict|list|set|deque|Counter|OrderedDict)\(\)|defaultdict\(\w*\))"
EMPTY_VALUE = re.compile(r"None|False|0|0\.0|\[0?\]|\{\}|" + EMPTY_CONTAINER)
FILE_PATTERN = re.compile(r"(.*/)?[^*/]+\*[^/]*\.\w+")  # has a prefix and a suffix, as weights_*.npy

type FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class SourceIndex:
    """The functions and assignments of one file, or of one cell of a notebook."""

    def __init__(self, source: str) -> None:
        self.functions: dict[int, list[FunctionNode]] = {}  # by first line
        self.assignments: dict[str, list[ast.expr]] = {}  # the values that a name is given, in any scope
        tree = parse_source(source)
        self.handles_missing_files = handles_missing_files(tree)
        self._filled_names = set(list_mutated_names(_walk_top_level(tree)))
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
                first_node = next(iter(getattr(node, "decorator_list", ())), node)
                self.functions.setdefault(first_node.lineno, []).append(node)
            elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                for name in list_names(node, ast.Store):
                    self.assignments.setdefault(name, []).append(node.value)

    def starts_empty(self, name: str) -> bool:
        """Whether `name` is assigned an empty value, to which no statement outside a function adds."""
        if name in self._filled_names:
            return False
        return any(EMPTY_VALUE.fullmatch(ast.unparse(value)) for value in self.assignments.get(name, ()))


_index_source = lru_cache(maxsize=64)(SourceIndex)


def get_source_index(function: FunctionType) -> SourceIndex:
    """Return the index of the source that defines `function`. It is empty for code from `exec` or from a pipe."""
    try:
        return _index_source("".join(inspect.findsource(function)[0]))
    except OSError:
        return _index_source("")


def parse_source(source: str | bytes) -> ast.Module:
    """Return the syntax tree of `source`, or an empty one if it is invalid."""
    try:
        return ast.parse(source)
    except SyntaxError, ValueError:
        return ast.Module()


def normalize_syntax(node: Any) -> Any:
    """Return `node` as JSON data, without docstrings and `__main__` blocks.

    Unlike `ast.dump`, it omits every field that is unset, such as those that a later Python version adds.
    """
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, list):
        return [normalize_syntax(item) for item in node if not _is_inert(item)]
    if not isinstance(node, ast.AST):
        return node
    fields = {name: normalize_syntax(value) for name, value in ast.iter_fields(node)}
    return [type(node).__name__, {name: value for name, value in fields.items() if value}]


def _is_inert(node: object) -> bool:
    return is_main_block(node) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def is_main_block(node: object) -> TypeGuard[ast.If]:
    """Whether `node` is `if __name__ == "__main__":` without an `else`."""
    return isinstance(node, ast.If) and not node.orelse and ast.unparse(node.test) == "__name__ == '__main__'"


def list_names(tree: ast.AST, context: type[ast.expr_context]) -> list[str]:
    """Return the variables that `tree` reads (`ast.Load`) or assigns (`ast.Store`)."""
    return [node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, context)]


def list_strings(tree: ast.AST) -> Iterator[str]:
    """Yield the string literals of `tree`, and a glob pattern for each f-string that looks like a file name."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and "*" not in node.value:
            yield node.value
        elif isinstance(node, ast.JoinedStr):
            pattern = "".join(str(part.value) if isinstance(part, ast.Constant) else "*" for part in node.values)
            if FILE_PATTERN.fullmatch(pattern):
                yield pattern


def list_literal_names(trees: Iterable[ast.Module]) -> set[str]:
    """Return the variables and class attributes that are assigned one literal, and no other value, outside functions.

    Their values cannot depend on the host. An empty container is omitted, since it is likely to be filled.
    """
    statements = [statement for tree in trees for statement in tree.body if not is_main_block(statement)]
    nodes = list(_walk_top_level(ast.Module(statements)))
    counts = Counter(node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            is_literal = not list_names(node.value, ast.Load) and ast.unparse(node.value) not in {"[]", "{}"}
            names.update(name for name in list_names(node, ast.Store) if is_literal and counts[name] == 1)
    return names - set(list_mutated_names(nodes))


def _walk_top_level(tree: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, without the functions in `tree`."""
    yield tree
    for child in ast.iter_child_nodes(tree):
        if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            yield from _walk_top_level(child)


def list_mutated_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Yield the non-local variables and the attributes that `nodes` assign or add items to."""
    for node in nodes:
        target: ast.AST | None = None
        if isinstance(node, ast.Global | ast.Nonlocal):
            yield from node.names
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            target = node
        elif isinstance(node, ast.Subscript):
            target = node.value if isinstance(node.ctx, ast.Store) else None
        elif isinstance(node, ast.Attribute) and node.attr in MUTATING_METHODS:
            target = node.value
        if isinstance(target, ast.Name | ast.Attribute):
            yield target.id if isinstance(target, ast.Name) else target.attr


def handles_missing_files(tree: ast.AST) -> bool:
    """Whether `tree` tests for the existence of a file, or catches an exception that opening one can raise."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr in EXISTENCE_TESTS:
            return True
        if isinstance(node, ast.ExceptHandler) and (not node.type or FILE_ERRORS & {*list_names(node.type, ast.Load)}):
            return True
    return False
