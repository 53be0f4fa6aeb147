"""The run settings that a fit receives, and the callback through which it reports progress."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

type Task = Literal["classification", "regression"]
type FeatureType = Literal["vector", "frames"]

# A long fit calls this with the completed fraction of its work.
progress_callback: ContextVar[Callable[[float], None]] = ContextVar("progress", default=lambda fraction: None)


@dataclass(frozen=True)
class Context:
    """The settings that a fit depends on, besides its data and its parameters. `Classifier.estimator` receives one.

    Attributes:
        task: "classification", for single-label and multi-label targets alike, or "regression".
        seed: The value of --seed, from which every random number of the fit must be derived.
        device: "cpu" or "cuda". It follows --device only for a component that sets `needs_torch`.
        precision: "float32", "bfloat16" or "float16". It follows --precision under the same condition.
            Only a featureset's `get_extractor` can also receive "int8".
        row_count: The number of rows of the training set.
        block_widths: The number of input columns that each fused featureset contributes, in order.
        stratify: Whether inner speaker folds balance the target.
        steady_tuning: Whether `--tuning` is "steady", which ridge regression and layer selection follow.
    """

    task: Task = "classification"
    seed: int = 0
    device: str = "cpu"
    precision: str = "float32"
    row_count: int = 0
    block_widths: tuple[int, ...] = ()
    stratify: bool = True
    steady_tuning: bool = True
