"""Component classes by name, each imported on first use."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from pkgutil import resolve_name

from benchcore.component import Component
from benchcore.errors import InputError, create_unknown_name_error, format_error


class Registry[C: Component]:
    """A read-only mapping from names to component classes.

    Args:
        category: A noun for error messages, such as "featureset".
        entries: For each name, the class or its import path as "module:attribute".
        group: The entry point group in which installed packages register further names, if any.
    """

    def __init__(self, category: str, entries: Mapping[str, str | type[C]], group: str = "") -> None:
        self._category = category
        self._entries = dict(entries)
        self._group = group

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self._entries, *self._installed]))

    def __contains__(self, name: str) -> bool:
        return name in self._entries or name in self._installed

    def __getitem__(self, name: str) -> type[C]:
        if name not in self:
            plugin_remedy = f" A custom {self._category} needs --plugin." if self._group else ""
            raise create_unknown_name_error(self._category, name, self, f"`bench list` shows them all.{plugin_remedy}")
        entry = self._entries.get(name) or self._installed[name]
        try:
            return resolve_name(entry) if isinstance(entry, str) else entry
        except Exception as error:
            cause = format_error(error)
            raise InputError(f"The {self._category} {name} ({entry}) cannot be imported. {cause}") from None

    def find_name(self, cls: type) -> str:
        """Return the name of the built-in or installed class `cls`, or an empty string if it has none."""
        for name, entry in (self._installed | self._entries).items():
            if entry == f"{cls.__module__}:{cls.__name__}":
                return name
            # A package may export its class from another module than the one that defines it.
            if str(entry).endswith(f":{cls.__name__}") and self[name] is cls:
                return name
        return ""

    def extend_with(self, classes: Mapping[str, type[C]], replaceable: Collection[str] = ()) -> Registry[C]:
        """Return a registry that also has `classes`. Raises InputError for a name in use, unless `replaceable`."""
        for name in classes:
            if name in self._entries and name not in replaceable:
                raise InputError(f"There already is a {self._category} named {name!r}. Rename yours.")
        return Registry(self._category, self._entries | dict(classes), self._group)

    @cached_property
    def _installed(self) -> dict[str, str]:
        """The import path of each class that an installed package registers, by name."""
        from importlib.metadata import entry_points

        if not self._group:
            return {}
        return {entry_point.name.lower(): entry_point.value for entry_point in entry_points(group=self._group)}


def format_class_name(cls: type) -> str:
    """Return the name of `cls` in snake case: SpectralTilt is spectral_tilt."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()
