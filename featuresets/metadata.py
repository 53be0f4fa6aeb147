"""The featureset of manifest columns."""

from collections.abc import Iterator

import numpy as np

from benchcore.component import declare_parameter
from benchcore.errors import InputError
from benchcore.frames import Waveform
from classifiers.steps import Step, Usage, format_list
from featuresets.base import Featureset

NOT_FROM_AUDIO = (
    "metadata is read from a manifest, and cannot be computed from audio. It applies to `bench run` only: omit it."
)


class Metadata(Featureset):
    """Columns of the manifest, such as age and sex: a baseline, or a part of a fusion."""

    output_type = "vector"
    # The parameter hides the method `columns`, which only names extracted features.
    columns: tuple[str, ...] = declare_parameter(("age", "sex"), "numbers or categories")  # type: ignore[assignment]

    def __post_init__(self) -> None:
        if not self.columns or len({name.casefold() for name in self.columns}) < len(self.columns):
            raise InputError("metadata needs distinct column names, as in metadata:columns=age/sex.")

    def extract(self, waveform: Waveform) -> np.ndarray:
        raise InputError(NOT_FROM_AUDIO)

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        yield Step("featureset", f"The manifest's {format_list(self.columns)}, with categories as indicator variables")
