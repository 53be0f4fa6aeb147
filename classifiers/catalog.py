"""The classifiers by name."""

from benchcore.errors import InputError
from benchcore.registry import Registry
from benchcore.spec import parse_spec
from classifiers.base import Classifier
from classifiers.vector_classifiers import FusedClassifier

CLASSIFIERS = Registry[Classifier](
    "classifier",
    {
        "svm": "classifiers.vector_classifiers:Svm",
        "xgboost": "classifiers.vector_classifiers:Xgboost",
        "mlp": "classifiers.vector_classifiers:Mlp",
        "ridge": "classifiers.vector_classifiers:Ridge",
        "kernel-ridge": "classifiers.vector_classifiers:KernelRidge",
        "random": "classifiers.vector_classifiers:Random",
        "vote": "classifiers.frame_classifiers:Vote",
        "dense": "classifiers.frame_classifiers:Dense",
        "cnn": "classifiers.frame_classifiers:Cnn",
        "gru": "classifiers.frame_classifiers:Gru",
        "attention": "classifiers.frame_classifiers:Attention",
    },
    "serbench.classifiers",
)


def parse_classifier(spec: str, registry: Registry[Classifier] = CLASSIFIERS) -> Classifier:
    """Return the classifier of a `spec` like `svm:C=1/10`, `svm+ridge` or `ridge-late`, named in `registry`."""
    terms = parse_spec(spec)
    members = tuple(registry[name.removesuffix("-late")].from_text(name, settings) for name, settings in terms)
    is_late = tuple(name.endswith("-late") for name, _ in terms)
    if is_late == (False,):
        return members[0]
    if any(member.input_type == "frames" for member in members):
        raise InputError(f"{spec}: only classifiers on vectors can be fused. Compare the others with a comma.")
    return FusedClassifier(members=members, late=is_late)
