"""The tag and the keys under which a model file stores each kind of step.

Tags and keys are part of the format: changing one needs a new format number and a migration. Module, class and
attribute names are not, and only this table refers to them.
"""

import math
from annotationlib import Format
from collections.abc import Mapping
from inspect import signature
from pkgutil import resolve_name
from typing import Any, NamedTuple


class StepSchema(NamedTuple):
    address: str  # module:class; imported only if a model has such a step
    setting_keys: tuple[str, ...] | None  # in the constructor's order; None for a component's released parameters
    state_attributes: Mapping[str, str] = {}  # the fitted attribute for each key

    def get_setting_attributes(self) -> dict[str, str]:
        """Return the constructor's parameter for each key."""
        names = list(signature(resolve_name(self.address), annotation_format=Format.FORWARDREF).parameters)
        return dict(zip(self.setting_keys or names, names, strict=True))


class StoredStep(NamedTuple):
    """A step under the names of the format. Values may be other steps."""

    tag: str
    settings: dict[str, Any]
    state: dict[str, Any]  # empty if the step is not fitted


_FIT_INFO = {"fit_info": "fit_info_"}
_SCALED = {"scaler": "scaler_", **_FIT_INFO}
_LINEAR = {"coefficients": "coef_", "intercepts": "intercept_", **_SCALED}
_NETWORK = {"window": "window_config_", "weights": "weights_", **_SCALED}

# By tag, the settings that format 3 added, with the values that earlier formats imply.
IMPLIED_SETTINGS: dict[str, dict[str, Any]] = {
    "outlier-detector": {"score_threshold": math.inf},
    "context": {"steady_tuning": False},
}
SCHEMAS = {
    "context": StepSchema(
        "benchcore.context:Context",
        ("task", "seed", "device", "precision", "row_count", "block_widths", "stratify", "steady_tuning"),
    ),
    "scaler": StepSchema(
        "classifiers.fitting.scaling:Scaler", ("block_widths",), {"mean": "mean_", "inverse_scale": "inverse_scale_"}
    ),
    "target-coder": StepSchema(
        "classifiers.fitting.per_target:TargetCoder",
        ("task",),
        {"is_constant": "is_constant_", "classes": "classes_", "mean": "mean_", "scale": "scale_"},
    ),
    "per-target": StepSchema(
        "classifiers.fitting.per_target:PerTarget",
        ("estimator", "task"),
        {"coders": "coders_", "estimators": "estimators_", **_FIT_INFO},
    ),
    "svm": StepSchema(
        "classifiers.estimators.svm:TunedSvm",
        ("penalties", "gammas", "context"),
        {
            "gamma": "gamma_",
            "is_support": "is_support_",
            "support_vectors": "support_vectors_",
            "solution": "solution_",
            **_SCALED,
        },
    ),
    "dual-solution": StepSchema(
        "classifiers.estimators.dual_solution:DualSolution", ("classes", "support_counts", "coefficients", "intercepts")
    ),
    "nystroem-svm": StepSchema(
        "classifiers.estimators.nystroem:ApproximateSvm",
        ("penalties", "gammas", "context"),
        {"feature_map": "feature_map_", **_LINEAR},
    ),
    "nystroem-map": StepSchema("classifiers.estimators.nystroem:NystroemMap", ("landmarks", "normalization", "gamma")),
    "ridge": StepSchema("classifiers.estimators.ridge:TunedRidge", ("alphas", "context"), _LINEAR),
    "kernel-ridge": StepSchema(
        "classifiers.estimators.kernel_ridge:TunedKernelRidge",
        ("alphas", "gammas", "context"),
        {"vectors": "vectors_", **_LINEAR},
    ),
    "mlp": StepSchema(
        "classifiers.estimators.mlp:MlpEstimator",
        ("layer_sizes", "alpha", "max_epochs", "context"),
        {"weights": "weights_", "biases": "biases_", "classes": "classes_", **_SCALED},
    ),
    "xgboost": StepSchema(
        "classifiers.estimators.boosting:BoostingEstimator",
        ("round_count", "max_depth", "learning_rate", "bin_count", "max_columns", "row_fraction", "context"),
        {"booster": "serialized_booster_"},
    ),
    "random": StepSchema(
        "classifiers.estimators.random_baseline:RandomBaseline",
        ("context",),
        {"population": "population_", "seed": "seed_"},
    ),
    "score-sum": StepSchema(
        "classifiers.estimators.stacking:ScoreSum",
        ("models", "column_spans", "task", "stratify"),
        {"models": "models_", "weights": "weights_", **_FIT_INFO},
    ),
    "model-average": StepSchema("classifiers.fitting.centring:ModelAverage", ("models", "fit_info")),
    "frame-vote": StepSchema(
        "classifiers.estimators.voting:FrameVote",
        ("estimator", "rule", "frame_count", "task"),
        {"estimator": "estimator_"},
    ),
    "tuned-estimator": StepSchema(
        "classifiers.estimators.tuned_estimator:TunedEstimator",
        ("estimator", "grid", "context"),
        {"model": "model_", **_SCALED},
    ),
    "supervectors": StepSchema(
        "featuresets.learned.supervectors:Supervectors",
        ("component_count", "relevance", "seed"),
        {"weights": "weights_", "means": "means_", "variances": "variances_", **_SCALED},
    ),
    "layer-selection": StepSchema(
        "featuresets.pretrained.selection:LayerSelection",
        ("layer_count", "context"),
        {"columns": "columns_", **_FIT_INFO},
    ),
    "supervised-network": StepSchema(
        "classifiers.neural.supervised:SupervisedLearner",
        ("architecture", "context"),
        {"coders": "coders_", "rating_count": "rating_count_", **_NETWORK},
    ),
    "autoencoding-network": StepSchema(
        "classifiers.neural.autoencoding:AutoencodingLearner", ("architecture", "context"), _NETWORK
    ),
    "window": StepSchema(
        "classifiers.neural.windows:WindowConfig", ("frame_width", "frame_count", "stride", "covers_clip", "is_padded")
    ),
    "outlier-detector": StepSchema(
        "bench.models.outliers:OutlierDetector",
        ("scaler", "components", "variances", "residual_variance", "threshold", "score_threshold"),
    ),
    "training-audio": StepSchema(
        "bench.models.training_audio:TrainingAudio",
        ("speaker_ids", "digests", "anchor_counts", "anchor_times", "anchor_powers", "anchor_codes"),
    ),
    "dense": StepSchema("classifiers.frame_classifiers:Dense", None),
    "cnn": StepSchema("classifiers.frame_classifiers:Cnn", None),
    "gru": StepSchema("classifiers.frame_classifiers:Gru", None),
    "attention": StepSchema("classifiers.frame_classifiers:Attention", None),
    "autoencoder": StepSchema("featuresets.learned.encoders:Autoencoder", None),
    "embedding": StepSchema("featuresets.learned.encoders:Embedding", None),
}
_TAGS_BY_ADDRESS = {schema.address: tag for tag, schema in SCHEMAS.items()}


def find_tag(value: object) -> str | None:
    """Return the tag of the exact class of `value`, or None if it is no built-in step."""
    return _TAGS_BY_ADDRESS.get(f"{type(value).__module__}:{type(value).__qualname__}")


def export_step(step: object, tag: str) -> StoredStep:
    """Return the settings and the fitted state of `step`, whose tag is `tag`."""
    schema = SCHEMAS[tag]
    settings = {key: getattr(step, name) for key, name in schema.get_setting_attributes().items()}
    is_fitted = any(name.endswith("_") for name in vars(step))
    state = {key: getattr(step, name) for key, name in schema.state_attributes.items()} if is_fitted else {}
    return StoredStep(tag, settings, state)


def restore_step(stored: StoredStep) -> Any:
    """Return the object that `stored` describes. Raise KeyError for an unknown tag or a missing key."""
    schema = SCHEMAS[stored.tag]
    stored_settings = IMPLIED_SETTINGS.get(stored.tag, {}) | stored.settings
    settings = {name: stored_settings[key] for key, name in schema.get_setting_attributes().items()}
    step = resolve_name(schema.address)(**settings)
    if stored.state:
        for key, name in schema.state_attributes.items():
            setattr(step, name, stored.state[key])
    return step
