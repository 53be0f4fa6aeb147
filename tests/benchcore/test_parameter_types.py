from pathlib import Path
from typing import Annotated, Literal

import pytest
from msgspec import Meta

from benchcore.errors import InputError
from benchcore.parameter_types import parse_value
from featuresets import Featureset

type Sizes = tuple[int, ...]
type Many[T] = tuple[T, ...]
type Mode = Literal["mean", "peak"]
type MaybeSizes = Sizes | None


@pytest.mark.parametrize(
    ("annotation", "text", "expected"),
    [
        (Sizes, "3/4", (3, 4)),
        (Sizes, "3", (3,)),
        (Many[float], "0.5/2", (0.5, 2.0)),
        (Many[Mode], "peak/mean", ("peak", "mean")),
        (MaybeSizes, "3/4", (3, 4)),
        (MaybeSizes, "None", None),
        (Annotated[Sizes, Meta(max_length=2)], "3/4", (3, 4)),
        (tuple[int, float], "3/4", (3, 4.0)),
        (Literal[8, 16], "16", 16),
        (str, "a/b", "a/b"),
        (str, "None", "None"),
    ],
)
def test_text_is_parsed_through_aliases_and_unions(annotation, text, expected):
    assert parse_value(text, annotation) == expected


@pytest.mark.parametrize(
    ("annotation", "text", "message"),
    [
        (Mode, "max", "choose from mean, peak"),
        (Many[Mode], "mean/max", "choose from"),
        (Many[float], "1/inf", "finite"),
    ],
)
def test_invalid_text_is_refused(annotation, text, message):
    with pytest.raises(ValueError, match=message):
        parse_value(text, annotation)


@pytest.mark.parametrize("command", [["list"], ["run", "--features", "custom"]])
@pytest.mark.parametrize(
    ("declaration", "name"),
    [
        ("mode: Literal['a'] = 'a'", "Literal"),
        ("rate: ClassVar[int] = 8000", "ClassVar"),
        ("bands: ClassVar[list] = []", "ClassVar"),
        ("sizes: tuple[Size, ...] = ()", "Size"),
        ("mode: Alias = 'a'", "Literal"),
    ],
)
def test_undefined_name_in_plugin_annotation_is_named(run_cli, command, declaration, name):
    header = "from featuresets import Featureset\ntype Alias = Literal['a']\n"
    Path("custom.py").write_text(f"{header}class Custom(Featureset):\n    {declaration}\n")
    status, _, errors = run_cli(*command, "--plugin", "custom.py")
    assert status == 2
    assert f"'{name}'" in errors
    assert "not defined" in errors


def test_class_variable_annotation_may_use_undefined_name():
    from typing import ClassVar

    class Custom(Featureset):
        network: ClassVar[torch.nn.Module | None] = None  # noqa: F821
        sizes: Sizes = (1,)

    assert Custom.from_text("custom", {"sizes": "3/4"}).sizes == (3, 4)
    with pytest.raises(InputError, match="not valid"):
        Custom.from_text("custom", {"sizes": "3/x"})
