"""Reading a skops archive as plain data. Neither skops nor any class that the archive names is imported."""

import io
import json
import zipfile
from dataclasses import dataclass
from typing import Any

from bench.models.encoding import read_array

SCHEMA_MEMBER = "schema.json"

type Node = dict[str, Any]  # of the schema


@dataclass
class SkopsObject:
    """A value that is not plain data, such as an instance or a function."""

    node: Node

    @property
    def class_name(self) -> str | None:
        """The qualified name of the class, if this is an instance that is stored as its attributes."""
        if self.node["__loader__"] != "ObjectNode":
            return None
        return f"{self.node['__module__']}.{self.node['__class__']}"


class SkopsArchive:
    """The archive whose bytes are `content`. `root` is the node of the value that was dumped."""

    def __init__(self, content: bytes) -> None:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            self._members = {name: archive.read(name) for name in archive.namelist()}
        self.root: Node = json.loads(self._members.pop(SCHEMA_MEMBER))

    def read_value(self, node: Node) -> Any:
        """Return the value of `node`, with a `SkopsObject` for each part that is not plain data."""
        match node:
            case {"__loader__": "JsonNode"}:
                return json.loads(node["content"])
            case {"__loader__": "ListNode", "__class__": "list"}:
                return [self.read_value(item) for item in node["content"]]
            case {"__loader__": "TupleNode", "__class__": "tuple"}:
                return tuple(self.read_value(item) for item in node["content"])
            case {"__loader__": "DictNode", "__class__": "dict"} if _has_string_keys(node):
                return {key: self.read_value(item) for key, item in node["content"].items()}
            case {"__loader__": "NdArrayNode", "__module__": "numpy", "type": "numpy"}:
                return read_array(self._members[node["file"]])
            case {"__loader__": "BytesNode"}:
                return self._members[node["file"]]
        return SkopsObject(node)

    def read_attributes(self, instance: SkopsObject) -> dict[str, Any]:
        """Return the stored attributes of `instance`, by name."""
        return self.read_value(instance.node["content"])

    def dump_nodes(self, nodes: list[Node]) -> bytes:
        """Return a skops archive of the list of the values of `nodes`, which are parts of this archive."""
        header = {key: self.root[key] for key in ("protocol", "_skops_version")}
        root = {"__class__": "list", "__module__": "builtins", "__loader__": "ListNode", "content": nodes} | header
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in (self._members | {SCHEMA_MEMBER: json.dumps(root).encode()}).items():
                archive.writestr(name, content)
        return buffer.getvalue()


def create_string_node(text: str) -> Node:
    """Return the node that skops loads as `text`."""
    return {"__class__": "str", "__module__": "builtins", "__loader__": "JsonNode", "content": json.dumps(text)}


def _has_string_keys(node: Node) -> bool:
    return all(key_type["__class__"] == "str" for key_type in node["key_types"]["content"])
