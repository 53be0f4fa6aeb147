"""Any Python value as JSON data that is equal in every process in which the value is equal."""

import copyreg
import hashlib
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping
from enum import Enum
from functools import cached_property, partial
from pathlib import PurePath
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from benchcore.file_access import PROJECT_PACKAGES, is_library_file

DECIMALS = 6  # of an array relative to its peak, in a portable description


class ValueDescriber:
    """Describes data. A subclass describes the user's functions, classes and modules.

    A `portable` description is also equal under another Python version, on another processor and in another directory.
    """

    def __init__(self, packages: set[str], *, portable: bool) -> None:
        self.packages = packages  # top-level packages that are the user's, even if they are installed
        self.portable = portable
        self.strings: set[str] = set()  # any of them may name a file
        self.opaque_count = 0  # of the values whose state the description lacks
        self._visited: dict[int, tuple[int, object]] = {}  # the reference keeps the id from being reused

    def describe_value(self, value: Any) -> Any:
        """Return `value` as JSON data. An object that was described before is given by its index."""
        if isinstance(value, Enum):
            return [value.name, self.describe_value(value.value)]
        if isinstance(value, str | PurePath):
            return self._describe_string(str(value))
        if isinstance(value, float):
            return f"{value:.12g}" if self.portable else value.hex()
        if value is None or isinstance(value, int | complex | range | slice):
            return repr(value)
        if isinstance(value, bytes | bytearray):
            return hashlib.sha256(value).hexdigest()
        if isinstance(value, tuple):
            return [self.describe_value(item) for item in value]
        if isinstance(value, set | frozenset):
            return ["set", sorted((self.describe_value(item) for item in value), key=repr)]
        if id(value) in self._visited:
            return ["reference", self._visited[id(value)][0]]
        self._visited[id(value)] = (len(self._visited), value)
        return self._describe_object(value)

    def describe_user_code(self, value: FunctionType | type | ModuleType) -> Any:
        raise NotImplementedError

    def is_user_code(self, value: object) -> bool:
        """Whether `value` is a function, class or module from neither a library nor this project."""
        if isinstance(value, FunctionType):
            namespace = value.__globals__
        elif isinstance(value, ModuleType):
            namespace = vars(value)
        elif isinstance(value, type):
            namespace = getattr(sys.modules.get(value.__module__), "__dict__", {})
        else:
            return False
        package = namespace.get("__name__", "").partition(".")[0]
        if package == "__main__" or package in self.packages:
            return True
        if package in PROJECT_PACKAGES or package in sys.stdlib_module_names:
            return False
        return not is_library_file(namespace.get("__file__") or next(iter(namespace.get("__path__", ())), ""))

    def _describe_string(self, text: str) -> str:
        self.strings.add(text)
        return "absolute path" if self.portable and PurePath(text).is_absolute() else f"'{text}'"

    def _describe_object(self, value: Any) -> Any:
        if isinstance(value, FunctionType | type | ModuleType) and self.is_user_code(value):
            return self.describe_user_code(value)
        if isinstance(value, ModuleType | type):
            return self._describe_library_member(value)
        if isinstance(value, list):
            return ["list", *map(self.describe_value, value)]
        if isinstance(value, dict):
            return ["dict", *map(self.describe_value, value.items())]
        if isinstance(value, np.ndarray | np.generic):
            return self._describe_array(np.asarray(value))
        if (members := _unwrap_callable(value)) is not None:
            return self.describe_value(members)
        if isinstance(value, SimpleNamespace | Namespace):
            return self.describe_value(vars(value))
        if callable(value) and hasattr(value, "__qualname__") and "<locals>" not in value.__qualname__:
            return self._describe_library_member(value)
        return [self.describe_value(type(value)), self._describe_state(value)]

    def _describe_library_member(self, value: Any) -> list[str]:
        module = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None) or ""
        package = module.partition(".")[0]
        if self.portable:
            return [package, value.__name__]
        version = getattr(sys.modules.get(package), "__dict__", {}).get("__version__", "")
        return [module, getattr(value, "__qualname__", ""), str(version)]

    def _describe_array(self, array: np.ndarray) -> Any:
        if array.dtype.hasobject:
            return self.describe_value(array.tolist())
        peak = 1.0
        if self.portable and array.dtype.kind in "fc":
            peak = float(np.abs(array[np.isfinite(array)]).max(initial=0)) or 1.0
            array = (array / peak).round(DECIMALS) + 0.0  # the sum turns -0.0 into 0.0
        return [str(array.dtype), array.shape, f"{peak:.6g}", self.describe_value(array.tobytes())]

    def _describe_state(self, value: Any) -> Any:
        """Describe what pickle would store. For a library's class that depends on its version, so is not portable."""
        try:
            if self.portable and not self.is_user_code(type(value)):
                self.opaque_count += 1
                return self._describe_array(np.asarray(value)) if hasattr(value, "__array__") else None
            if self.portable:
                return self.describe_value(object.__getstate__(value))
            if hasattr(value, "detach") and hasattr(value, "__array__"):  # a tensor's pickle holds an address
                return self._describe_array(np.asarray(value.detach().cpu()))
            if isinstance(value, Mapping):
                return self.describe_value(dict(value))
            reduce = copyreg.dispatch_table.get(type(value))
            reduced: Any = reduce(value) if reduce else value.__reduce_ex__(4)
            return [self.describe_value(list(item) if isinstance(item, Iterator) else item) for item in reduced]
        except Exception:  # native state, such as a lock or an inference session
            self.opaque_count += 1
            return None


def _unwrap_callable(value: Any) -> tuple[Any, ...] | None:
    """Return what a method, a property or a decorated function is made of, or None for any other value."""
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, BuiltinMethodType) and not isinstance(value.__self__, ModuleType | None):
        return value.__name__, value.__self__
    if isinstance(value, property):
        return (value.fget,)
    if isinstance(value, cached_property):
        return (value.func,)
    if isinstance(value, staticmethod | classmethod) or (callable(value) and hasattr(value, "__wrapped__")):
        return (value.__wrapped__,)
    return None
