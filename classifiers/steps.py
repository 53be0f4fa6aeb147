"""The statements that components contribute to the methods paragraph, and those that several components share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from inspect import isfunction
from typing import Any, Literal

from benchcore.component import Component, format_value
from benchcore.context import FeatureType, Task
from benchcore.plugin_files import is_built_in
from benchcore.spec import parse_spec
from classifiers.constants import INNER_FOLDS, SCALING_LIMIT

# In the order of the methods paragraph.
type Topic = Literal[
    "augmentation",
    "preprocessing",
    "featureset",
    "extraction",
    "encoder",  # one that is fitted in each fold; a pretrained model is a "featureset"
    "classifier",
    "normalization",
    "scaling",
    "no-scaling",
    "estimator-scaling",  # a plugin's estimator got unscaled input, and may scale it
    "fusion",
    "training",
    "blocks",  # folds shared a scaler and hyperparameters
    "tuning",  # stored if some fold had a training speaker to hold out
    "no-tuning",  # stored if some fold had none
]


@dataclass(frozen=True)
class Step:
    """One statement of the methods paragraph. The report merges steps of equal `text`, and lists their names."""

    topic: Topic
    text: str  # a definition for the topics "featureset" and "classifier"; otherwise it continues "For NAME, "
    name: str = ""  # the component, as the user wrote it; empty in a stored step that applies to the whole cell


@dataclass(frozen=True)
class Usage:
    """How a cell uses a component."""

    name: str  # as the user wrote it
    task: Task = "classification"
    feature_type: FeatureType = "vector"  # requested from a featureset
    output_type: FeatureType | None = None  # returned by its `extract`, if known
    is_fused: bool = False  # a classifier's input joins several featuresets
    is_stratified: bool = False  # inner speaker folds balance the target
    steady_tuning: bool = False  # --tuning steady
    is_block_tuned: bool = False  # some fold was scaled and tuned with the others of its block
    row_count: int = 0  # of the largest training set
    is_class_weighted: bool = False  # a plugin's estimator accepted weights that balance the classes


IMPUTATION = f"with missing values set to the mean and values limited to ±{SCALING_LIMIT:g} standard deviations"
SCALING = Step("scaling", f"the input was standardised by the training speakers' statistics, {IMPUTATION}")
SPEAKER_NORMALIZATION = Step(
    "normalization",
    f"features were first standardised by each speaker's own statistics, {IMPUTATION}; "
    "this uses the test speaker's unlabelled audio",
)
NO_SCALING = Step("no-scaling", "no scaling or imputation was fitted to the training set")
VECTOR_FUSION = Step("fusion", "featuresets joined by + were concatenated and weighted to count equally")
CLASS_WEIGHTING = Step("training", "the classes were weighted to count equally")


def collect_steps(component: Component, base: Any, usage: Usage) -> list[Step]:
    """Return the steps of `component`, an instance of the extension point `base`, each with a name.

    A plugin that overrides methods of a built-in class may do anything, so it gets the default description of `base`.
    """
    describing_class = base
    for cls in type(component).__mro__:
        if "describe_steps" in vars(cls):
            describing_class = cls
            break
        method_names = [name for name, member in vars(cls).items() if isfunction(member) and not name.startswith("__")]
        if method_names and not is_built_in(cls):
            break
    return [replace(step, name=step.name or usage.name) for step in describing_class.describe_steps(component, usage)]


def filter_tuning_steps(steps: Iterable[Step], fit_infos: Iterable[dict[str, Any]]) -> list[Step]:
    """Keep "tuning" steps only if some fit had validation speakers, and "no-tuning" steps only if some had none."""
    tuning_states = set(map(_get_tuning_state, fit_infos))
    is_applicable = {"tuning": True in tuning_states, "no-tuning": False in tuning_states}
    return [step for step in steps if is_applicable.get(step.topic, True)]


def _get_tuning_state(fit_info: dict[str, Any]) -> bool | None:
    """Return whether a fit had validation speakers, or None if it has nothing to tune."""
    if "curves" in fit_info:
        return bool(fit_info["curves"]["held_out_score"])
    return fit_info.get("tuned")


def define_component(component: Component) -> str:
    """Return the first line of the component's docstring, with the value of each parameter."""
    summary = component.get_summary().rstrip(".") or f"The class {type(component).__name__}"
    settings = ", ".join(f"{key}={value}" for key, value in component.get_settings().items())
    return f"{summary} ({settings})" if settings else summary


def describe_scaler(usage: Usage) -> Iterator[Step]:
    """Describe the `Scaler` in front of an estimator on vectors."""
    yield SCALING
    if usage.is_fused:
        yield VECTOR_FUSION


def describe_class_weights(usage: Usage) -> Iterator[Step]:
    """Describe the balancing of classes, unless `usage.task` is regression."""
    if usage.task == "classification":
        yield CLASS_WEIGHTING


def describe_grid_search(usage: Usage, grids: Iterable[Sequence[object]], fallback: str) -> Iterator[Step]:
    """Describe a search over the product of `grids`. `fallback` names the values used without validation speakers."""
    if any(len(values) > 1 for values in grids):
        yield Step("tuning", f"the hyperparameters were chosen {format_inner_validation(usage)}")
        yield describe_fallback(fallback)


def describe_fallback(fallback: str) -> Step:
    """Return the step for folds without validation speakers. `fallback` names what they use instead."""
    return Step("no-tuning", f"folds with too few training speakers to hold one out used {fallback}")


def split_spec(spec: str) -> list[str]:
    """Split `rmfcc:order=12+is10` into the name of each component, with its parameters."""
    return [":".join([name, *map("=".join, settings.items())]) for name, settings in parse_spec(spec)]


def format_inner_validation(usage: Usage) -> str:
    """Return the adverbial phrase that describes the inner speaker folds of `usage`."""
    splits = "stratified splits" if usage.is_stratified else "splits"
    return f"{format_tuning_scope(usage)} on held-out training speakers (at most {INNER_FOLDS} {splits})"


def format_tuning_scope(usage: Usage) -> str:
    return "for each block of folds" if usage.is_block_tuned else "in each fold"


def format_grid(name: str, values: Sequence[object]) -> str:
    """Return "C from {1, 10}", or "C = 1" for a single value."""
    texts = ", ".join(map(format_value, values))
    return f"{name} from {{{texts}}}" if len(values) > 1 else f"{name} = {texts}"


def format_layers(sizes: Sequence[int], layer_type: str, unit: str = "units") -> str:
    """Return "2 LSTM layers of 512 and 256 units"."""
    noun = "layer" if len(sizes) == 1 else "layers"
    return f"{len(sizes)} {layer_type} {noun} of {format_list(map(str, sizes))} {unit}"


def format_list(items: Iterable[str]) -> str:
    """Return "a, b and c"."""
    *leading, last = items
    return f"{', '.join(leading)} and {last}" if leading else last
