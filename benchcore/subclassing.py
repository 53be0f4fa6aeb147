"""The interpretation of a subclass's attributes: new parameters, new defaults, or name conflicts."""

import dataclasses
from annotationlib import Format, get_annotations
from collections.abc import Mapping
from contextlib import suppress
from typing import get_type_hints

import msgspec

from benchcore.errors import InputError
from benchcore.plugin_files import is_built_in


def override_defaults(cls: type) -> None:
    """Make `order = 20` the default of an inherited parameter. A dataclass ignores it, since it has no annotation."""
    annotations = get_annotations(cls, format=Format.FORWARDREF)
    overridden_types = {}
    fields: dict[str, dataclasses.Field[object]] = {}
    for base in reversed(cls.__mro__[1:]):
        fields |= _get_fields(base)
    for name, field in fields.items():
        value = getattr(cls, name, field.default)
        if name in annotations or value is field.default or isinstance(value, property):
            continue
        overridden_types[name] = get_type_hints(cls, include_extras=True, format=Format.FORWARDREF)[name]
        if not isinstance(value, dataclasses.Field):
            try:
                with suppress(TypeError, NameError):  # a type that msgspec cannot check
                    value = msgspec.convert(value, overridden_types[name])
            except msgspec.ValidationError as error:
                raise InputError(f"{cls.__name__}.{name} = {value!r} is not valid: {str(error).lower()}.") from None
            setattr(cls, name, dataclasses.field(default=value, metadata=field.metadata))
    if overridden_types:
        cls.__annotations__ = annotations | overridden_types


def check_attributes(cls: type) -> None:
    """Raise InputError if an attribute of the plugin `cls` shadows one that a run uses, or would be ignored.

    The reserved names are the methods and class attributes of the nearest built-in base class, so they follow its code.
    """
    base = next(filter(is_built_in, cls.__mro__))
    parameters, inherited_parameters = _get_fields(cls), _get_fields(base)
    for name in dir(base):
        if name.startswith("__") or name in inherited_parameters:
            continue
        value = getattr(cls, name)
        is_method = callable(getattr(base, name))
        is_conflicting_parameter = name in parameters and not _is_frame_setting(name, value)
        if is_conflicting_parameter or (is_method and not callable(value)):
            alternative = "" if is_method else f" To set {base.__name__}.{name}, remove the annotation."
            raise InputError(
                f"{cls.__name__}.{name} cannot be a parameter: {base.__name__} reserves the name {name!r}. "
                f"Rename it, as in `{name}_value`.{alternative}"
            )
    if not hasattr(base, "grid") and _is_parameter_grid(getattr(cls, "grid", None)):
        raise InputError(
            f"{cls.__name__} defines `grid`, but only a classifier's grid is tuned. Remove it, and compare the values "
            "of a parameter as cells: --features NAME:order=8,NAME:order=16."
        )


def _get_fields(cls: type) -> dict[str, dataclasses.Field[object]]:
    return {field.name: field for field in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else {}


def _is_frame_setting(name: str, default: object) -> bool:
    """Whether a parameter has the meaning of the reserved name: a sample rate in Hz, or a hop in seconds."""
    if name == "rate":
        return isinstance(default, int) and default >= 1000
    return name == "hop" and isinstance(default, float) and default < 1


def _is_parameter_grid(value: object) -> bool:
    grids = value if isinstance(value, list | tuple) else [value]
    return any(isinstance(grid, Mapping) and grid for grid in grids)
