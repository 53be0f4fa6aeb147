"""The base class of featuresets, fitted encoders and classifiers: typed parameters that can be set from text."""

import annotationlib
import dataclasses
from collections.abc import Mapping
from contextlib import nullcontext
from importlib.util import find_spec
from typing import Annotated, Any, ClassVar, Self, SupportsIndex, dataclass_transform

from msgspec import Meta

from benchcore.errors import InputError, create_missing_extra_error, create_unknown_name_error, format_error
from benchcore.file_access import get_accesses, record_accesses
from benchcore.parameter_types import get_parameter_types, parse_value
from benchcore.plugin_files import get_plugin_file, is_built_in, rebuild_component
from benchcore.subclassing import check_attributes, override_defaults

DEEP_LEARNING_LIBRARIES = ("torch", "transformers")
type Count = Annotated[int, Meta(ge=1)]
type Positive = Annotated[float, Meta(gt=0)]
type Fraction = Annotated[float, Meta(gt=0, le=1)]


def declare_parameter(default: Any, description: str) -> Any:
    """Declare a parameter of a component, as in `order: int = declare_parameter(16, "order of the filter")`.

    Args:
        default: The value that is used unless the user writes `:key=value`.
        description: The text that `bench list` shows beside the parameter.

    Returns:
        A dataclass field.
    """
    return dataclasses.field(default=default, metadata={"about": description})


@dataclass_transform(kw_only_default=True)
class Component:
    """A configuration with typed parameters and no fitted state. Subclass `Featureset` or `Classifier`, not this.

    Every subclass is a keyword-only dataclass, and must not define `__init__`. Each annotated attribute, such as
    `order: int = 16`, is a parameter: users set it with `NAME:order=8`, and it is part of the cache key. Its type is
    int, float, bool, str, a Literal, or a tuple of one of those. An assignment without an annotation changes the
    default of an inherited parameter. `__post_init__` may validate the values.

    A parameter cannot have the name of a method or class attribute of its built-in base class: defining the class
    then raises InputError. Import slow libraries inside methods, so that a cached run does not load them.

    Class attributes:
        libraries: The distributions whose versions are part of the cache key.
        needs_torch: If true, the run resolves --device and --precision with PyTorch, which must be installed, and
            passes the results in the component's `Context`. `Featureset` documents a further effect on extraction.
        recipes: Named sets of parameter values, as text, which users select with `:recipe=NAME`.
    """

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]
    libraries: ClassVar[tuple[str, ...]] = ()
    needs_torch: ClassVar[bool] = False
    recipes: ClassVar[Mapping[str, Mapping[str, str]]] = {}

    def __init_subclass__(cls) -> None:
        if "__init__" in vars(cls):  # its attributes would be in neither the cache key nor a saved model
            raise InputError(f"{cls.__name__} defines __init__. Declare parameters instead, as in `order: int = 16`.")
        cls.__doc__ = cls.__doc__ or " "  # otherwise dataclass sets it to the signature
        override_defaults(cls)
        try:
            dataclasses.dataclass(cls, kw_only=True)
        except ValueError as error:
            # An unimported ClassVar makes its attribute look like a field. This raises the NameError for it.
            annotationlib.get_annotations(cls)
            raise InputError(f"{cls.__name__}: {error}. Remove the annotation if it is not a parameter.") from None
        if not is_built_in(cls):
            check_attributes(cls)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if plugin_file := get_plugin_file(type(self)):
            return rebuild_component, (plugin_file, type(self).__name__, vars(self))
        return super().__reduce_ex__(protocol)

    def uses_seed(self, row_count: int) -> bool:
        """Return whether a fit on at most `row_count` rows may depend on --seed. If not, all seeds share one fit."""
        return True

    def get_settings(self) -> dict[str, str]:
        """Return the value of each parameter as text that `from_text` accepts. Empty values are omitted."""
        return {key: text for key in self.get_parameters() if (text := format_value(getattr(self, key)))}

    @classmethod
    def get_summary(cls) -> str:
        """Return the first line of the class docstring, which `bench list` and the methods paragraph show."""
        return (cls.__doc__ or "").strip().partition("\n")[0]

    @classmethod
    def get_parameters(cls) -> dict[str, dataclasses.Field[Any]]:
        """Return the dataclass field of each parameter, by name."""
        return {field.name: field for field in dataclasses.fields(cls)}

    @classmethod
    def from_text(cls, name: str, settings: Mapping[str, str]) -> Self:
        """Build the component that a user wrote as `name:key=value`.

        Args:
            name: The component's name, for error messages.
            settings: The text of each parameter value, and optionally a "recipe".

        Raises:
            InputError: If a key is unknown, a value is invalid or missing, or a required library is not installed.
        """
        values = _parse_settings(cls, name, _expand_recipe(cls, name, settings))
        for library in DEEP_LEARNING_LIBRARIES:
            if library in cls.libraries and not find_spec(library):
                raise create_missing_extra_error(name, library, "deep")
        for key, field in cls.get_parameters().items():
            is_required = field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
            if is_required and key not in values:
                raise InputError(f"{name} needs a value for {key}, as in {name}:{key}=VALUE.")
        try:
            # The files that a plugin reads in `__post_init__` are part of its cache key.
            with nullcontext() if is_built_in(cls) else record_accesses(get_accesses(cls.__module__)):
                return cls(**values)
        except Exception as error:
            raise InputError(format_error(error)) from None


def _expand_recipe(cls: type[Component], name: str, settings: Mapping[str, str]) -> Mapping[str, str]:
    """Replace the key "recipe" with that recipe's settings. The other `settings` take precedence."""
    if not cls.recipes or "recipe" not in settings:
        return settings
    explicit_settings = dict(settings)
    recipe = explicit_settings.pop("recipe")
    if recipe not in cls.recipes:
        raise create_unknown_name_error(f"{name} recipe", recipe, cls.recipes)
    return {**cls.recipes[recipe], **explicit_settings}


def _parse_settings(cls: type[Component], name: str, settings: Mapping[str, str]) -> dict[str, Any]:
    """Convert each of `settings` to the type of its parameter."""
    types = get_parameter_types(cls)
    values = {}
    for key, text in settings.items():
        if key not in types:
            constant = vars(cls).get(key)
            if isinstance(constant, int | float | str):
                raise InputError(f"To make {key} a parameter of {name}, write `{key}: {type(constant).__name__} = …`.")
            raise create_unknown_name_error(f"{name} parameter", key, types)
        try:
            values[key] = parse_value(text, types[key])
        except ValueError as error:
            raise InputError(f"{name}:{key}={text} is not valid: {error}.") from None
    return values


def format_value(value: object) -> str:
    """Return a parameter's `value` in the syntax of `:key=value`, such as "1/10" or "true"."""
    if isinstance(value, tuple):
        return "/".join(map(format_value, value))
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value).lower() if isinstance(value, bool) else str(value)
