"""The parameters that every torch network has."""

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from benchcore.component import Component, Count, Positive, declare_parameter
from classifiers.constants import HELD_OUT_PERCENT
from classifiers.steps import SCALING, Step, describe_fallback

type Mask = Annotated[float, Meta(ge=0, lt=1)]
type Loss = Literal["weighted", "unweighted"]

EPOCHS_DESCRIPTION = "passes over the training clips; the best on held-out speakers is kept"
MASK_DESCRIPTION = "fraction of the frames, and of the columns, that training sets to zero"
READOUT_DESCRIPTIONS = {
    "mean": "read out as the mean state",
    "last": "read out as the final state",
    "attention": "read out by attention over the states",
    "padded": "read out as the final state after zero padding",
}


class NetworkSettings(Component):
    """The training parameters that `Learner` reads, for classifiers and fitted encoders alike.

    Here `needs_torch` means that the network is trained on --device, in --precision.
    """

    needs_torch = True
    libraries: ClassVar[tuple[str, ...]] = ("scikit-learn", "torch")
    epochs: Count = declare_parameter(50, EPOCHS_DESCRIPTION)
    batch: Count = declare_parameter(32, "clips per batch")
    rate: Positive = declare_parameter(0.001, "initial learning rate")
    mask: Mask = declare_parameter(0.0, MASK_DESCRIPTION)

    def get_window_config(self, lengths: Sequence[int]) -> tuple[int, int, bool, bool]:
        """Return the fields of `WindowConfig` after the first, for training clips of `lengths` frames.

        Those are the frames in a window, the frames in a time step, whether all of a long clip is used, and whether
        the zero padding of a short clip counts as input.
        """
        raise NotImplementedError

    def describe_training(self, is_stratified: bool) -> Iterator[Step]:
        """Yield the steps that describe how `Learner` trains. `is_stratified` applies to the validation speakers."""
        yield SCALING
        masking = f" and {100 * self.mask:g}% time and feature masking" if self.mask else ""
        yield Step(
            "training",
            f"training ran for {self.epochs:,} epochs of AdamW in batches of {self.batch:,}, "
            f"with a cosine decay of the learning rate from {self.rate:g}{masking}",
        )
        stratification = ", stratified by the target" if is_stratified else ""
        held_out = f"{HELD_OUT_PERCENT}% of the training speakers (at least one{stratification})"
        yield Step("tuning", f"the best epoch was chosen on {held_out}, who were held out from training")
        yield describe_fallback("the last epoch")
