"""The steps of a cell whose record has none, reconstructed from the behaviour of the components of format 1."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bench.scoring.record import CellRecord, RunRecord
from bench.scoring.scored_run import ScoredRun
from benchcore.spec import parse_spec
from classifiers.steps import (
    CLASS_WEIGHTING,
    NO_SCALING,
    SCALING,
    SPEAKER_NORMALIZATION,
    VECTOR_FUSION,
    Step,
    Usage,
    describe_fallback,
    describe_grid_search,
    filter_tuning_steps,
    format_grid,
    format_list,
    split_spec,
)

FRAME_FEATURESETS = ("mfcc", "lpcc", "rmfcc", "logmel", "spectral")
FRAME_CLASSIFIERS = ("vote", "dense", "cnn", "gru", "attention")
SCALED_VECTOR_CLASSIFIERS = ("svm", "ridge", "mlp")
WEIGHTED_CLASSIFIERS = (*SCALED_VECTOR_CLASSIFIERS, "xgboost", "vote")
GRID_UNITS = {
    "svm": {"C": "", "gamma": " divided by the number of features"},
    "ridge": {"alpha": " times the number of features"},
}


def reconstruct_steps(results: ScoredRun, cell: CellRecord) -> Iterator[Step]:
    """Yield the steps that the names and the stored parameters of `cell` establish, and no others."""
    record, experiment = results.record, results.experiment
    feature_specs = split_spec(cell.features)
    for spec in feature_specs:
        yield from (replace(step, name=spec) for step in _describe_featureset(record, cell, spec))
    member_parameters = cell.parameters.get("members", [cell.parameters])
    fit_infos = [fit_info for fold in cell.chosen.values() for fit_info in fold]
    for spec, parameters in zip(split_spec(cell.classifier), member_parameters, strict=True):
        name = _get_first_name(spec)
        steps = filter_tuning_steps(_describe_classifier(record, name.removesuffix("-late"), parameters), fit_infos)
        if len(feature_specs) > 1 and name in SCALED_VECTOR_CLASSIFIERS:
            steps.append(VECTOR_FUSION)
        yield from (replace(step, name=spec) for step in steps)
    if len(fit_infos[0].get("weights", ())) > 1:
        yield Step("fusion", "the outputs of separate classifiers were summed with weights", cell.classifier)
    if experiment.normalize == "speaker":
        yield SPEAKER_NORMALIZATION
    if experiment.augment:
        yield Step("augmentation", f"training clips were augmented ({format_list(experiment.augment)}), never tested")


def _get_first_name(spec: str) -> str:
    name, _ = parse_spec(spec)[0]
    return name


def _describe_featureset(record: RunRecord, cell: CellRecord, spec: str) -> Iterator[Step]:
    ((name, settings),) = parse_spec(spec)
    base_name, _, suffix = name.rpartition("-")
    has_suffix = name in cell.encoders and f"-{suffix}" in record.glossary
    definition = record.glossary.get(base_name if has_suffix else name)
    if definition and "model" not in settings:  # the definition is that of the default checkpoint
        yield Step("featureset", definition)
    if has_suffix:
        yield Step("featureset", record.glossary[f"-{suffix}"])
        yield Step("encoder", "the encoder was fitted to each fold's training speakers")
        yield SCALING
    is_frame_classifier = _get_first_name(cell.classifier) in FRAME_CLASSIFIERS
    has_pooling = any("pooled by 15" in sentence for sentence in record.steps)
    if name in FRAME_FEATURESETS and has_pooling and not is_frame_classifier:
        yield Step("extraction", "frames were pooled by 15 statistics, without the silent ones")


def _describe_classifier(record: RunRecord, name: str, parameters: dict[str, Any]) -> Iterator[Step]:
    units = GRID_UNITS.get(name, {})
    definition = record.glossary.get(name, f"The {name} classifier")
    if grids := [format_grid(key, parameters[key]) + unit for key, unit in units.items()]:
        definition += f", with {format_list(grids)}"
    yield Step("classifier", definition)
    is_unscaled = name in ("xgboost", "random") or (name == "vote" and parameters["by"] == "xgboost")
    yield NO_SCALING if is_unscaled else SCALING
    if name in WEIGHTED_CLASSIFIERS and record.kind != "regression":
        yield CLASS_WEIGHTING
    if units:
        yield from describe_grid_search(Usage(name), [parameters[key] for key in units], "the values nearest 1")
    elif name not in ("xgboost", "mlp", "random", "vote"):  # a network's epoch, or a plugin's grid
        yield Step("tuning", "settings were chosen in each fold on held-out training speakers")
        yield describe_fallback("default settings")
