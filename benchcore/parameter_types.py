"""The declared types of a component's parameters, and conversion from text to them."""

import dataclasses
import math
from annotationlib import Format, ForwardRef
from collections.abc import Iterator
from typing import Any, TypeAliasType, get_args, get_origin, get_type_hints

import msgspec
from msgspec import inspect

from benchcore.errors import InputError

SEQUENCE_TYPES = (inspect.VarTupleType, inspect.TupleType)
# Text, as in layers=4/8/12 or a path, may contain a slash.
SCALAR_TYPES = (inspect.IntType, inspect.FloatType, inspect.BoolType, inspect.LiteralType, inspect.NoneType)


def get_parameter_types(cls: type) -> dict[str, Any]:
    """Return the annotation of each dataclass field of `cls`.

    Annotations are evaluated lazily, so a class with an undefined name in one imports without an error. This raises
    InputError for it.
    """
    annotations = get_type_hints(cls, include_extras=True, format=Format.FORWARDREF)
    types = {field.name: annotations[field.name] for field in dataclasses.fields(cls)}
    for name, annotation in types.items():
        try:
            _evaluate_annotation(annotation)
        except NameError as error:
            raise InputError(
                f"The annotation of {cls.__name__}.{name} uses {error.name!r}, which is not defined. Import it."
            ) from None
    return types


def parse_value(text: str, annotation: Any) -> Any:
    """Convert `text` to the type `annotation`. `/` separates the items of a tuple. Raises ValueError."""
    alternatives = list(_walk_types(inspect.type_info(annotation)))
    if text == "None" and inspect.NoneType() in alternatives:
        return None
    is_sequence = any(isinstance(alternative, SEQUENCE_TYPES) for alternative in alternatives)
    try:
        value = msgspec.convert(text.split("/") if is_sequence else text, annotation, strict=False)
    except msgspec.ValidationError as error:
        literals = [alternative for alternative in alternatives if isinstance(alternative, inspect.LiteralType)]
        choices = ", ".join(str(choice) for literal in literals for choice in literal.values)
        raise ValueError(f"choose from {choices}" if choices else str(error).lower().partition(" - at ")[0]) from None
    for item in value if is_sequence else [value]:
        if isinstance(item, float) and not math.isfinite(item):
            raise ValueError("expected a finite number")
    return value


def split_scalar_values(text: str, annotation: Any) -> list[str]:
    """Split `text` at each `/` if `annotation` is a number, a boolean or a choice. Otherwise it is one value."""
    alternatives = [info for info in _walk_types(inspect.type_info(annotation)) if type(info) is not inspect.UnionType]
    is_choice = any(isinstance(info, inspect.LiteralType) and text in info.values for info in alternatives)
    if is_choice or not all(isinstance(info, SCALAR_TYPES) for info in alternatives):
        return [text]
    return [value.strip() for value in text.split("/")]


def _evaluate_annotation(annotation: Any) -> None:
    """Raise NameError for the first undefined name in `annotation`, or in a `type` alias that it uses."""
    if isinstance(annotation, ForwardRef):
        annotation.evaluate()
    elif isinstance(annotation, TypeAliasType):
        _evaluate_annotation(annotation.__value__)
    elif origin := get_origin(annotation):
        for argument in (origin, *get_args(annotation)):
            _evaluate_annotation(argument)


def _walk_types(info: inspect.Type) -> Iterator[inspect.Type]:
    """Yield `info`, the members of a union and the item type of a tuple."""
    yield info
    if isinstance(info, inspect.UnionType):
        for member in info.types:
            yield from _walk_types(member)
    elif isinstance(info, inspect.VarTupleType):
        yield from _walk_types(info.item_type)
