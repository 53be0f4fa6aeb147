"""Conversion between values and JSON, with arrays in separate members of the model's zip file.

JSON's scalars and lists stand for themselves. Each JSON object is one of:

    {"array": MEMBER}   a .npy member
    {"bytes": MEMBER}
    {"tuple": [...]}
    {"mapping": {...}}
    {"step": TAG, "settings": {...}, "state": {...}}   see schema.py
    {"plugin": INDEX, "steps": [...]}                  see plugin_objects.py
"""

import io
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from bench.models.plugin_objects import insert_steps
from bench.models.schema import StoredStep, restore_step

PIPELINE_MEMBER = "pipeline.json"


class PluginObject(NamedTuple):
    """A value that only skops can store."""

    value: Any  # with a placeholder for each built-in step in it
    steps: list[Any]


@dataclass
class ValueEncoder:
    """Converts values to JSON data, and collects what that data refers to."""

    convert_object: Callable[[Any], StoredStep | PluginObject]  # called for each value that is not plain data
    members: dict[str, bytes] = field(default_factory=dict)
    plugin_values: list[Any] = field(default_factory=list)

    def encode_value(self, value: Any) -> Any:
        """Return `value` as JSON data."""
        cls = type(value)
        if value is None or cls in (bool, int, str) or (cls is float and math.isfinite(value)):
            return value
        if cls is list:
            return [self.encode_value(item) for item in value]
        if cls is tuple:
            return {"tuple": self.encode_value(list(value))}
        if cls is dict and all(type(key) is str for key in value):
            return {"mapping": self._encode_items(value)}
        if cls is bytes:
            return {"bytes": self._add_member(value, ".bin")}
        if cls is float or isinstance(value, np.generic) or (cls is np.ndarray and not value.dtype.hasobject):
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            return {"array": self._add_member(buffer.getvalue(), ".npy")}
        stored = value if cls is StoredStep else self.convert_object(value)
        if isinstance(stored, StoredStep):
            settings, state = self._encode_items(stored.settings), self._encode_items(stored.state)
            return {"step": stored.tag, "settings": settings, "state": state}
        self.plugin_values.append(stored.value)
        return {"plugin": len(self.plugin_values) - 1, "steps": self.encode_value(stored.steps)}

    def _encode_items(self, items: Mapping[str, Any]) -> dict[str, Any]:
        return {key: self.encode_value(value) for key, value in items.items()}

    def _add_member(self, content: bytes, suffix: str) -> str:
        name = f"data/{len(self.members)}{suffix}"
        self.members[name] = content
        return name


@dataclass
class ValueDecoder:
    """Inverts `ValueEncoder`."""

    members: Mapping[str, bytes]
    plugin_values: Sequence[Any]

    def decode_value(self, data: Any) -> Any:
        """Return the value that the JSON `data` describes."""
        match data:
            case list():
                return [self.decode_value(item) for item in data]
            case {"tuple": items}:
                return tuple(self.decode_value(items))
            case {"mapping": items}:
                return self._decode_items(items)
            case {"bytes": name}:
                return self.members[name]
            case {"array": name}:
                return read_array(self.members[name])
            case {"step": tag, "settings": settings, "state": state}:
                return restore_step(StoredStep(tag, self._decode_items(settings), self._decode_items(state)))
            case {"plugin": index, "steps": steps}:
                return insert_steps(self.plugin_values[index], self.decode_value(steps))
            case dict():
                raise ValueError(f"{PIPELINE_MEMBER} has an object with the unknown keys {list(data)}")
        return data

    def _decode_items(self, items: Mapping[str, Any]) -> dict[str, Any]:
        return {key: self.decode_value(data) for key, data in items.items()}


def read_array(content: bytes) -> Any:
    """Return the array, or the NumPy scalar, in the .npy file `content`. Pickled data is refused."""
    array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    return array if array.ndim else array[()]
