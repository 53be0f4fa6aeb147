"""The classifiers that take a clip's frames."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from msgspec import Meta

from benchcore.component import Count, Fraction, declare_parameter
from benchcore.context import Context
from benchcore.errors import InputError
from classifiers.base import Classifier
from classifiers.network_settings import (
    EPOCHS_DESCRIPTION,
    MASK_DESCRIPTION,
    READOUT_DESCRIPTIONS,
    Loss,
    Mask,
    NetworkSettings,
)
from classifiers.steps import CLASS_WEIGHTING, Step, Usage, format_layers
from classifiers.vector_classifiers import Mlp, Xgboost

if TYPE_CHECKING:
    from classifiers.neural.windows import WindowConfig

WINDOW_PERCENTILE = 90  # of the training clips' lengths


class Vote(Classifier):
    """Classifies each frame alone, then takes a vote, or the median of values."""

    input_type = "frames"
    cost = 10
    libraries = Xgboost.libraries
    rule: Literal["majority", "median"] = declare_parameter(
        "majority", "the majority of frames, or the highest median probability"
    )
    by: Literal["xgboost", "mlp"] = declare_parameter("xgboost", "the classifier of frames")
    frames: Count = declare_parameter(30_000, "training frames, drawn equally from every clip")

    def estimator(self, context: Context) -> Any:
        from classifiers.estimators.voting import FrameVote

        frame_estimator = self._build_frame_classifier().estimator(replace(context, block_widths=()))
        return FrameVote(frame_estimator, self.rule, self.frames, context.task)

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        yield from self._build_frame_classifier().describe_steps(replace(usage, is_fused=False))
        rules = {"majority": "the majority vote of its frames", "median": "the class of the highest median probability"}
        rule = rules[self.rule] if usage.task == "classification" else "the median over its frames"
        yield Step(
            "training",
            f"the model was fitted to about {self.frames:,} single frames, drawn equally from the training clips, "
            f"and a clip's prediction was {rule}",
        )

    def _build_frame_classifier(self) -> Classifier:
        return Xgboost(depth=6, trees=100, bins=64) if self.by == "xgboost" else Mlp(epochs=30)


class Network(NetworkSettings, Classifier):
    """The base class of PyTorch classifiers: a body that all targets share, and a head for each target."""

    input_type = "frames"
    cost = 100
    epochs: Count = declare_parameter(30, EPOCHS_DESCRIPTION)
    mask: Mask = declare_parameter(0.15, MASK_DESCRIPTION)
    frames: Annotated[int, Meta(ge=0)] = declare_parameter(0, "frames in a window; 0 covers 90% of the training clips")
    head: tuple[Count, ...] = declare_parameter((32,), "widths of each target's hidden layers")
    loss: Loss = declare_parameter("weighted", "whether rare values of a target weigh more")
    anneal: Fraction = declare_parameter(0.95, "each epoch multiplies the weights' excess over 1 by this")

    def build_model(self, context: Context) -> Any:
        from classifiers.neural.supervised import SupervisedLearner

        return SupervisedLearner(self, context)

    def estimate_memory(self, row_count: int, column_count: int) -> float:
        return 5e8 + 7e5 * column_count  # the cached frames, and a dense layer with Adam's state

    def get_window_config(self, lengths: Sequence[int]) -> tuple[int, int, bool, bool]:
        frame_count = self.frames or sorted(lengths)[len(lengths) * WINDOW_PERCENTILE // 100]
        return frame_count, 1, True, True

    def build_body(self, window_config: WindowConfig) -> tuple[Any, int]:
        """Return the torch module that maps a window of `window_config` to a vector, and the size of that vector."""
        raise NotImplementedError

    def describe_body(self) -> str:
        """Return a noun phrase that describes the body in the methods paragraph."""
        raise NotImplementedError

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        yield Step("classifier", f"{self.describe_body()}, then for each target {format_layers(self.head, 'hidden')}")
        length = f"{self.frames:,} frames" if self.frames else f"the {WINDOW_PERCENTILE}th percentile of clip length"
        yield Step("training", f"windows of {length} were cropped at random in training, and averaged in testing")
        yield from self.describe_training(usage.is_stratified)
        if usage.task == "classification" and self.loss == "weighted":
            annealing = f"the weights' excess over 1 was multiplied by {self.anneal:g} after each epoch"
            weighting = Step("training", f"the loss was weighted by inverse class frequency, and {annealing}")
            yield weighting if self.anneal < 1 else CLASS_WEIGHTING


class Dense(Network):
    """A separate dense network for each target, on the flattened frames."""

    def build_body(self, window_config: WindowConfig) -> tuple[Any, int]:
        from classifiers.neural.bodies import FlattenBody

        body = FlattenBody(window_config)
        return body, body.output_size

    def describe_body(self) -> str:
        return "A network that flattens a window of frames"


class Cnn(Network):
    """3×3 convolutions and max pooling, then a head for each target."""

    cost = 400
    epochs: Count = declare_parameter(15, EPOCHS_DESCRIPTION)
    filters: tuple[Count, ...] = declare_parameter((32,), "filters of each layer")
    pool: tuple[Count, ...] = declare_parameter(
        (16, 8), "values and frames pooled after the first layer; later ones pool 2×2"
    )

    def __post_init__(self) -> None:
        if len(self.pool) != 2:
            raise InputError(f"cnn: pool takes two numbers, as in pool=16/8, got {len(self.pool)}.")

    def build_body(self, window_config: WindowConfig) -> tuple[Any, int]:
        from classifiers.neural.bodies import ConvolutionalBody

        body = ConvolutionalBody(window_config, self.filters, self.pool)
        return body, body.output_size

    def describe_body(self) -> str:
        value_count, frame_count = self.pool
        pooling = f"max pooling over {frame_count} frames and at most {value_count} values"
        if len(self.filters) > 1:
            pooling += " after the first and 2×2 after the others"
        return f"A network with {format_layers(self.filters, 'convolutional', '3×3 filters')}, {pooling}"


class Gru(Network):
    """The final state of a GRU, then a head for each target."""

    readout: ClassVar[str] = "last"
    sizes: tuple[Count, ...] = declare_parameter((128,), "widths of the GRU layers")
    steps: Count = declare_parameter(100, "maximum time steps; adjacent frames of a longer window are stacked")

    def get_window_config(self, lengths: Sequence[int]) -> tuple[int, int, bool, bool]:
        frame_count, *_ = super().get_window_config(lengths)
        return frame_count, ceil(frame_count / self.steps), True, False

    def build_body(self, window_config: WindowConfig) -> tuple[Any, int]:
        from torch import nn

        from classifiers.neural.layers import RecurrentBody

        body = RecurrentBody(nn.GRU, window_config.width, self.sizes, self.readout)
        return body, body.output_size

    def describe_body(self) -> str:
        layers, readout = format_layers(self.sizes, "GRU"), READOUT_DESCRIPTIONS[self.readout]
        return f"A network with {layers} on frames stacked into at most {self.steps:,} steps, {readout}"


class Attention(Gru):
    """A GRU whose states are averaged by learnt attention, then a head for each target."""

    readout = "attention"
