"""The suffixes of --features: transforms from frames to one vector, fitted on each fold's training speakers."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from benchcore.component import Component, Count, Positive, declare_parameter
from benchcore.context import Context, FeatureType
from classifiers.constants import GMM_TRAINING_FRAMES
from classifiers.network_settings import MASK_DESCRIPTION, READOUT_DESCRIPTIONS, Loss, Mask, NetworkSettings
from classifiers.steps import SCALING, Step, Usage, define_component, describe_class_weights, format_layers, format_list

if TYPE_CHECKING:
    from classifiers.neural.windows import WindowConfig

type Readout = Literal["mean", "last", "attention", "padded"]
READOUT_HELP = "mean or last state over the unpadded frames, attention over them, or the last state after padding"
PAPER_RECIPE = {"frames": "200", "stride": "1", "crop": "start", "mask": "0", "readout": "padded", "rate": "0.001"}


class Encoder(Component):
    """A factory of transformers that are fitted in each fold, between a featureset and the classifier.

    This is neither a frozen pretrained model, which is a `Featureset`, nor the encoding half of a network.

    Class attributes:
        input_type: The feature type that the transformer takes. Its output is always one vector per clip.
        cost: The approximate duration of a fit relative to the SVM's. Long jobs are started first.
        supervised: Whether it is fitted to the labels of the training speakers, apart from its validation speakers.
    """

    input_type: ClassVar[FeatureType] = "frames"
    cost: ClassVar[float] = 1
    supervised: ClassVar[bool] = False

    def build_transformer(self, context: Context) -> Any:
        """Return an unfitted transformer with `fit(x, y, groups)` and `transform(x)`.

        One that only selects columns has their indices in `columns_`, so that its output need not be stored.
        """
        raise NotImplementedError

    def get_rating_columns(self) -> tuple[str, ...]:
        """Return the names of the corpus's numeric columns that the transformer's `fit` also takes, as `ratings`."""
        return ()

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        """Yield the statements of the methods paragraph for this instance, as a cell uses it in `usage`."""
        yield describe_encoder(define_component(self))


def describe_encoder(output: str) -> Step:
    """Return the step for an encoder that is fitted in each fold. `output` is a noun phrase for its vector."""
    return Step("encoder", f"an encoder was fitted to each fold's training speakers, and gave {output}")


class Lstm(NetworkSettings, Encoder):
    """The base class of the fitted encoders that run LSTM layers over windows of frames."""

    frames: Count = declare_parameter(200, "frames in a window, after the silence at both ends is trimmed")
    stride: Count = declare_parameter(4, "frames stacked into one step")
    crop: Literal["random", "start"] = declare_parameter(
        "random", "random: train on random windows, and average all of them"
    )
    readout: Readout = declare_parameter("mean", READOUT_HELP)

    def get_window_config(self, lengths: Sequence[int]) -> tuple[int, int, bool, bool]:
        return self.frames, self.stride, self.crop == "random", self.readout == "padded"

    def describe_training(self, is_stratified: bool) -> Iterator[Step]:
        window = f"{self.frames:,} frames, {self.stride} to a step,"
        if self.crop == "random":
            yield Step("training", f"windows of {window} were cropped at random in training, and averaged in encoding")
        else:
            yield Step("training", f"only the first {window} were used")
        yield from super().describe_training(is_stratified)


class Autoencoder(Lstm):
    """The state of an LSTM encoder, trained with a decoder to rebuild the frames."""

    cost = 5
    rate: Positive = declare_parameter(0.003, "initial learning rate")
    readout: Readout = declare_parameter("last", READOUT_HELP)
    recipes: ClassVar = {"paper": PAPER_RECIPE}
    sizes: tuple[Count, ...] = declare_parameter(
        (256,), "widths of the encoding LSTM layers; the last is the output size"
    )

    def build_transformer(self, context: Context) -> Any:
        from classifiers.neural.autoencoding import AutoencodingLearner

        return AutoencodingLearner(self, context)

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        layers = f"{format_layers(self.sizes, 'LSTM')}, {READOUT_DESCRIPTIONS[self.readout]}"
        yield describe_encoder(f"the output of {layers} and trained with an LSTM decoder to reconstruct the frames")
        yield from self.describe_training(is_stratified=False)  # it never sees the labels


class Embedding(Lstm):
    """The last hidden layer of stacked LSTMs that are trained to predict the target."""

    cost = 15
    supervised = True
    recipes: ClassVar = {"paper": PAPER_RECIPE | {"loss": "unweighted"}}
    head: ClassVar = ()
    anneal: ClassVar = 1.0
    mask: Mask = declare_parameter(0.15, MASK_DESCRIPTION)
    sizes: tuple[Count, ...] = declare_parameter((512, 256), "widths of the LSTM layers")
    size: Count = declare_parameter(256, "width of the dense layer, which is the vector")
    loss: Loss = declare_parameter("weighted", "whether the loss balances the classes")
    dimensions: bool = declare_parameter(False, "also learn the corpus's valence, arousal and dominance")

    def build_transformer(self, context: Context) -> Any:
        from classifiers.neural.supervised import SupervisedLearner

        return SupervisedLearner(self, context)

    def get_rating_columns(self) -> tuple[str, ...]:
        return ("valence", "arousal", "dominance") if self.dimensions else ()

    def build_body(self, window_config: WindowConfig) -> tuple[Any, int]:
        """Return the torch module that maps a window of `window_config` to the embedding, and the embedding's size."""
        from classifiers.neural.networks import EmbeddingBody

        return EmbeddingBody(window_config.width, self.sizes, self.readout, self.size), self.size

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        layers = f"{format_layers(self.sizes, 'LSTM')}, {READOUT_DESCRIPTIONS[self.readout]}"
        targets = format_list(["the target", *self.get_rating_columns()])
        yield describe_encoder(f"the {self.size:,} ReLU units after {layers} and trained to predict {targets}")
        yield from self.describe_training(usage.is_stratified)
        if self.loss == "weighted":
            yield from describe_class_weights(usage)


class Gmm(Encoder):
    """How far a clip moves the means of a Gaussian mixture that is fitted to all training frames."""

    libraries = ("scikit-learn",)
    components: Count = declare_parameter(16, "Gaussians in the background model")
    relevance: Positive = declare_parameter(16.0, "MAP relevance factor: the frame count that moves a mean half way")

    def build_transformer(self, context: Context) -> Any:
        from featuresets.learned.supervectors import Supervectors

        return Supervectors(self.components, self.relevance, context.seed)

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        yield describe_encoder(
            f"the MAP shifts (relevance factor {self.relevance:g}) of the means of {self.components:,} diagonal "
            f"Gaussians, estimated on about {GMM_TRAINING_FRAMES:,} frames"
        )
        yield SCALING
