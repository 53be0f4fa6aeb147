"""`--sweep`: a row for each value of a parameter of the featuresets or the classifiers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bench.experiment.schema import Experiment
from bench.plugins import Catalogs
from benchcore.component import Component
from benchcore.errors import InputError, create_unknown_name_error
from benchcore.spec import parse_spec
from classifiers.steps import split_spec
from featuresets.catalog import list_branch_classes

type SweptSpecs = dict[str, dict[str, str]]  # by value of --features or --clf, the value of each swept parameter
type ClassFinder = Callable[[str], Sequence[type[Component]]]  # from the name of a term


class Sweep(NamedTuple):
    parameter: str  # as the user wrote it: KEY or NAME:KEY
    values: list[str]

    @property
    def key(self) -> str:
        return self.parameter.rpartition(":")[2]

    @property
    def component_name(self) -> str:
        """The only featureset or classifier that it applies to, or ""."""
        return self.parameter.rpartition(":")[0].lower()


def expand_sweeps(experiment: Experiment, catalogs: Catalogs) -> tuple[SweptSpecs, SweptSpecs]:
    """Return the featuresets and the classifiers of `experiment`, with a copy for each swept value.

    One that lacks the parameter, or sets it, keeps its single row. Raises InputError unless a sweep applies to either.
    """

    def find_feature_classes(name: str) -> Sequence[type[Component]]:
        return list_branch_classes(name, catalogs.featuresets)

    def find_classifier_classes(name: str) -> Sequence[type[Component]]:
        return [catalogs.classifiers[name.removesuffix("-late")]]

    features: SweptSpecs = {spec: {} for spec in experiment.features}
    classifiers: SweptSpecs = {spec: {} for spec in experiment.clf}
    for sweep in map(_parse_sweep, experiment.sweep):
        feature_keys = _list_free_parameters(features, sweep, find_feature_classes)
        classifier_keys = _list_free_parameters(classifiers, sweep, find_classifier_classes)
        if sweep.key in feature_keys and sweep.key in classifier_keys:
            raise InputError(
                f"--sweep {sweep.parameter}: both a featureset and a classifier have that parameter. "
                f"Name one of them, as in --sweep NAME:{sweep.key}={'/'.join(sweep.values)}."
            )
        if sweep.key not in (keys := feature_keys | classifier_keys):
            remedy = "It must be a parameter that --features or --clf leaves unset; `bench list` shows them all."
            raise create_unknown_name_error("--sweep parameter", sweep.parameter, sorted(keys), remedy)
        features = _apply_sweep(features, sweep, find_feature_classes)
        classifiers = _apply_sweep(classifiers, sweep, find_classifier_classes)
    return features, classifiers


def _parse_sweep(text: str) -> Sweep:
    parameter, _, value_list = text.partition("=")
    values = [value.strip() for value in value_list.split("/")]
    is_valid = all(value and ":" not in value for value in values) and 1 < len(values) == len(set(values))
    if not is_valid:
        raise InputError(f"--sweep {text}: write one parameter and at least 2 different values, as in order=8/12/16.")
    return Sweep(parameter.replace(" ", ""), values)


def _list_free_parameters(specs: Sequence[str] | SweptSpecs, sweep: Sweep, find_classes: ClassFinder) -> set[str]:
    """Return the parameters that are unset in those terms of `specs` that `sweep` may apply to."""
    return {
        key
        for spec in specs
        for name, settings in parse_spec(spec)
        if sweep.component_name in ("", name)
        for cls in find_classes(name)
        for key in cls.get_parameters().keys() - settings.keys()
    }


def _apply_sweep(specs: SweptSpecs, sweep: Sweep, find_classes: ClassFinder) -> SweptSpecs:
    expanded: SweptSpecs = {}
    for spec, swept_values in specs.items():
        terms = [(term, sweep.key in _list_free_parameters([term], sweep, find_classes)) for term in split_spec(spec)]
        if not any(is_swept for _, is_swept in terms):
            expanded.setdefault(spec, swept_values)
            continue
        for value in sweep.values:
            text = "+".join(f"{term}:{sweep.key}={value}" if is_swept else term for term, is_swept in terms)
            expanded[text] = swept_values | {sweep.parameter: value}
    return expanded
