"""Conversion of a model file from format 1 to format 2.

Format 1 is card.json and steps.skops, which holds serbench 0.1.0's objects under their module paths and attribute
names, with scikit-learn's private state. The names here are those of the two formats, so no rename applies to them.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import msgspec
import numpy as np

from bench.models.encoding import PIPELINE_MEMBER, PluginObject, ValueEncoder
from bench.models.plugin_objects import PLUGIN_MEMBER, format_placeholder
from bench.models.schema import StoredStep
from bench.models.skops_archive import SkopsArchive, SkopsObject, create_string_node

TAGS_BY_CLASS = {
    "classifiers.boosting.Boosting": "xgboost",
    "classifiers.chance.Chance": "random",
    "classifiers.context.Context": "context",
    "classifiers.mlp.Perceptron": "mlp",
    "classifiers.neural.autoencoding.AutoencodingLearner": "autoencoding-network",
    "classifiers.neural.supervised.SupervisedLearner": "supervised-network",
    "classifiers.neural.windows.Shape": "window",
    "classifiers.nystroem.ApproximateSvm": "nystroem-svm",
    "classifiers.on_frames.Attention": "attention",
    "classifiers.on_frames.Cnn": "cnn",
    "classifiers.on_frames.Dense": "dense",
    "classifiers.on_frames.Gru": "gru",
    "classifiers.per_target.PerTarget": "per-target",
    "classifiers.per_target.TargetCoder": "target-coder",
    "classifiers.ridge.TunedRidge": "ridge",
    "classifiers.scaling.Scaler": "scaler",
    "classifiers.stacking.ScoreSum": "score-sum",
    "classifiers.svm.TunedSvm": "svm",
    "classifiers.voting.FrameVote": "frame-vote",
    "classifiers.wrapping.Wrapped": "tuned-estimator",
    "featuresets.learned.Autoencoder": "autoencoder",
    "featuresets.learned.Embedding": "embedding",
    "featuresets.pretrained.selection.LayerSelection": "layer-selection",
    "featuresets.supervectors.Supervectors": "supervectors",
}
# The key of each format-1 attribute. Any other attribute's key is its name, without the trailing underscore.
COMMON_KEYS = {
    "answers_": "population",
    "blocks": "block_widths",
    "chosen_": "fit_info",
    "coef_": "coefficients",
    "constant_": "is_constant",
    "gain_": "inverse_scale",
    "intercept_": "intercepts",
    "settings": "architecture",
    "shape_": "window",
    "spans": "column_spans",
}
KEYS_BY_TAG = {
    "context": {"rows": "row_count"},
    "frame-vote": {"frames": "frame_count"},
    "layer-selection": {"layers": "layer_count"},
    "mlp": {"sizes": "layer_sizes", "epochs": "max_epochs"},
    "supervectors": {"components": "component_count"},
    "window": {"dims": "frame_width", "frames": "frame_count", "whole": "covers_clip", "padded": "is_padded"},
    "xgboost": {
        "trees": "round_count",
        "depth": "max_depth",
        "rate": "learning_rate",
        "bins": "bin_count",
        "columns": "max_columns",
        "rows": "row_fraction",
    },
}
NO_CLASSES = np.empty(0, int)


def migrate_format_1(members: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the format-2 members for the format-1 `members`. Neither includes the card."""
    archive = SkopsArchive(members["steps.skops"])
    steps = archive.read_value(archive.root)
    encoder = ValueEncoder(partial(_convert_object, archive))
    document = {
        "encoders": encoder.encode_value(steps["encoders"]),
        "encoder_input_types": [_get_input_type(step) if step else None for step in steps["encoders"]],
        "classifier": encoder.encode_value(steps["model"]),
        "inverse_temperatures": encoder.encode_value(steps["sharpness"]),
    }
    migrated = {PIPELINE_MEMBER: msgspec.json.encode(document)} | encoder.members
    if encoder.plugin_values:
        migrated[PLUGIN_MEMBER] = archive.dump_nodes(encoder.plugin_values)
    return migrated


def _find_tag(value: SkopsObject) -> str | None:
    return TAGS_BY_CLASS.get(value.class_name or "")


def _get_input_type(encoder: SkopsObject) -> str:
    return "vector" if _find_tag(encoder) == "layer-selection" else "frames"


def _convert_object(archive: SkopsArchive, value: SkopsObject) -> StoredStep | PluginObject:
    if not (tag := _find_tag(value)):
        steps: list[SkopsObject] = []
        return PluginObject(_extract_steps(value.node, steps), steps)
    step, keys = StoredStep(tag, {}, {}), COMMON_KEYS | KEYS_BY_TAG.get(tag, {})
    for name, attribute in archive.read_attributes(value).items():
        section = step.state if name.endswith("_") else step.settings
        section[keys.get(name, name.removesuffix("_"))] = attribute
    if tag in ("context", "score-sum"):
        step.settings.setdefault("stratify", False)
    if step.state:
        _convert_state(archive, tag, step.state)
    return step


def _convert_state(archive: SkopsArchive, tag: str, state: dict[str, Any]) -> None:
    """Replace each scikit-learn estimator in `state` by its arrays, and add the keys that format 2 requires."""
    match tag:
        case "target-coder":
            for key, default in {"classes": np.empty(0), "mean": 0.0, "scale": 1.0}.items():
                state.setdefault(key, default)
        case "svm":
            solver = archive.read_attributes(state.pop("machine"))
            solution = {
                "classes": solver.get("classes_", NO_CLASSES),
                "support_counts": solver["_n_support"] if "classes_" in solver else NO_CLASSES,
                "coefficients": solver["dual_coef_"],
                "intercepts": solver["intercept_"],
            }
            training_rows = state.pop("clips")
            state["is_support"] = np.isin(np.arange(len(training_rows)), solver["support_"])
            state["support_vectors"] = training_rows[state["is_support"]]
            state["solution"] = StoredStep("dual-solution", solution, {})
        case "nystroem-svm":
            nystroem = archive.read_attributes(state.pop("kernel"))
            feature_map = {
                "landmarks": nystroem["components_"],
                "normalization": nystroem["normalization_"],
                "gamma": nystroem["gamma"],
            }
            state["feature_map"] = StoredStep("nystroem-map", feature_map, {})
        case "mlp":
            network = archive.read_attributes(state.pop("network"))
            state["weights"], state["biases"] = network["coefs_"], network["intercepts_"]
            state["classes"] = network.get("classes_", NO_CLASSES)
        case "supervectors":
            mixture = archive.read_attributes(state.pop("mixture"))
            state.update(weights=mixture["weights_"], means=mixture["means_"], variances=mixture["covariances_"])


def _extract_steps(data: Any, steps: list[SkopsObject]) -> Any:
    """Return the skops schema `data` with a placeholder for each built-in step, which is appended to `steps`."""
    if isinstance(data, list):
        return [_extract_steps(item, steps) for item in data]
    if not isinstance(data, dict):
        return data
    if "__loader__" in data and _find_tag(SkopsObject(data)):
        steps.append(SkopsObject(data))
        return create_string_node(format_placeholder(len(steps) - 1))
    step_count = len(steps)
    node = {key: _extract_steps(item, steps) for key, item in data.items()}
    if len(steps) > step_count and "__loader__" in node:
        node.pop("__id__", None)  # skops would reuse the node in another object, whose steps have other indices
    return node
