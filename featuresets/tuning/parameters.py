"""A scalar parameter with several values, as in `rmfcc:order=8/12/16`, of which each fold selects one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from benchcore.component import Component
from benchcore.context import Context, FeatureType
from benchcore.errors import InputError
from benchcore.parameter_types import get_parameter_types, split_scalar_values
from classifiers.steps import Step, Usage, collect_steps, describe_fallback, format_inner_validation, format_list
from featuresets.base import Featureset
from featuresets.fusion import FeatureBranch
from featuresets.learned.encoders import Encoder


class TunedParameters(Encoder):
    """The encoder of a branch with `candidates`. Its input has the columns of all of them, and it selects one's."""

    libraries = ("scikit-learn",)
    settings: tuple[dict[str, str], ...]  # the tuned parameters of each candidate
    encoders: tuple[Encoder | None, ...]  # of each candidate
    column_spans: tuple[tuple[int, int], ...] = ()  # of each candidate; known after extraction

    @property
    def input_type(self) -> FeatureType:  # type: ignore[override]
        return self.encoders[0].input_type if self.encoders[0] else "vector"

    @property
    def supervised(self) -> bool:  # type: ignore[override]
        return any(encoder and encoder.supervised for encoder in self.encoders)

    @property
    def needs_torch(self) -> bool:  # type: ignore[override]
        return any(encoder and encoder.needs_torch for encoder in self.encoders)

    @property
    def cost(self) -> float:  # type: ignore[override]
        return sum(encoder.cost if encoder else 1 for encoder in self.encoders)

    def uses_seed(self, row_count: int) -> bool:
        return any(encoder and encoder.uses_seed(row_count) for encoder in self.encoders)

    def get_rating_columns(self) -> tuple[str, ...]:
        return max((encoder.get_rating_columns() for encoder in self.encoders if encoder), key=len, default=())

    def build_transformer(self, context: Context) -> Any:
        from featuresets.tuning.selection import CandidateSelection

        labels = [format_settings(settings) for settings in self.settings]
        return CandidateSelection(labels, self.encoders, self.column_spans, context)

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        names, metric = list(self.settings[0]), "UAR" if usage.task == "classification" else "CCC"
        selection = f"{format_list(names)} {'was' if len(names) == 1 else 'were'} chosen by the {metric} of ridge"
        yield Step("tuning", f"{selection} regression {format_inner_validation(usage)}")
        yield describe_fallback(format_settings(self.settings[0]))


def list_candidate_settings(
    name: str, classes: Sequence[type[Component]], settings: Mapping[str, str]
) -> list[dict[str, str]]:
    """Return each combination of the values of the scalar parameters that have several in `settings`; [{}] if none.

    A parameter belongs to the first of `classes` that has it. `name` is for the error message.
    """
    types = {key: annotation for cls in reversed(classes) for key, annotation in get_parameter_types(cls).items()}
    grid = {}
    for key, text in settings.items():
        if key in types and len(values := split_scalar_values(text, types[key])) > 1:
            if len(set(values)) < len(values) or "" in values:
                raise InputError(f"{name}:{key}={text} has a repeated or empty value. Write different values.")
            grid[key] = values
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def format_settings(settings: Mapping[str, str]) -> str:
    """Return text such as "order=8:coefficients=13"."""
    return ":".join(f"{key}={value}" for key, value in settings.items())


def label_candidates(branch: FeatureBranch) -> list[str]:
    """Return the result of `format_settings` for each candidate of `branch`."""
    return list(map(format_settings, branch.encoder.settings)) if isinstance(branch.encoder, TunedParameters) else []


def describe_candidates(branch: FeatureBranch, usage: Usage) -> Iterator[Step]:
    """Yield the steps of the candidates of `branch`, if it has any. One that they do not share names its candidate."""
    if not isinstance(branch.encoder, TunedParameters):
        return
    all_settings, steps_by_candidate = branch.encoder.settings, []
    for candidate in branch.candidates:
        steps = collect_steps(candidate.featureset, Featureset, usage)
        steps += collect_steps(candidate.encoder, Encoder, usage) if candidate.encoder else []
        steps_by_candidate.append([_list_all_values(step, all_settings) for step in steps])
    for settings, steps in zip(all_settings, steps_by_candidate, strict=True):
        for step in steps:
            if not all(step in other_steps for other_steps in steps_by_candidate):
                yield replace(step, name=f"{branch.name}:{format_settings(settings)}")
            elif settings is all_settings[0]:
                yield step


def _list_all_values(step: Step, all_settings: Sequence[Mapping[str, str]]) -> Step:
    """Replace `order=8` in a list of parameters with `order=8/12/16`."""
    text = step.text
    for key in all_settings[0]:
        values = "/".join(dict.fromkeys(settings[key] for settings in all_settings))
        text = re.sub(rf"\b{key}=[^,)]+", f"{key}={values}", text)
    return replace(step, text=text)
