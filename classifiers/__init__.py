"""Classifiers and regressors. To add one, subclass `Classifier`."""

from typing import TYPE_CHECKING, Any

from benchcore.context import Context

if TYPE_CHECKING:
    from classifiers.base import Classifier

__all__ = ["Classifier", "Context"]


def __getattr__(name: str) -> Any:
    # Imported lazily, so that classifiers.neural imports nothing but torch, numpy and scikit-learn.
    if name != "Classifier":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from classifiers.base import Classifier

    return Classifier
