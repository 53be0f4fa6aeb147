"""The featuresets of frozen pretrained models. In their summaries, "encoder" is the audio half of Whisper."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from benchcore.component import declare_parameter
from benchcore.context import Context, FeatureType
from benchcore.errors import InputError
from benchcore.frames import Waveform
from classifiers.steps import Step, Usage, describe_fallback, format_inner_validation, format_list
from featuresets.base import Featureset
from featuresets.learned.encoders import Encoder
from featuresets.pooling import describe_frames
from featuresets.pretrained import hub
from featuresets.pretrained.checkpoints import ARCHITECTURES, Checkpoint, InferenceSettings, find_checkpoint
from featuresets.pretrained.layers import WINDOW_SECONDS, LayerExtractor, LayerFrames, LayerStatistics
from featuresets.pretrained.training_data import describe_training_overlap

LAYERS_PATTERN = re.compile(r"upper|all|last|tuned|\d+(?:-\d+)?(?:/\d+(?:-\d+)?)*")


class Pretrained(Featureset):
    """Any Whisper, wav2vec2, HuBERT or WavLM checkpoint."""

    needs_torch = True  # `get_extractor` receives --device and --precision
    libraries = LayerExtractor.libraries
    model: str = declare_parameter("", "an id on the Hugging Face hub, or a directory")
    revision: str = declare_parameter("", "the hub's commit, branch or tag")
    layers: str = declare_parameter("upper", "upper (all but the first quarter), all, last, tuned, 4-12 or 4/8/12")
    pad: Annotated[float, Meta(ge=0, le=30)] = declare_parameter(
        0.0, "add silence up to these seconds; 30 is stock Whisper"
    )
    padding: Literal["auto", "cached", "none"] = declare_parameter(
        "auto", "cached: attend to precomputed keys and values of the rest of 30 s; auto: for Whisper only"
    )
    depth: Annotated[int, Meta(ge=0)] = declare_parameter(0, "run only this many layers, to save time; 0 runs all")

    def __post_init__(self) -> None:
        if not self.model:
            raise InputError("hf needs a checkpoint, as in hf:model=microsoft/wavlm-base-plus or hf:model=DIRECTORY.")
        if not LAYERS_PATTERN.fullmatch(self.layers):
            raise InputError(f"layers={self.layers} is not valid. Write upper, all, last, tuned, 4-12 or 4/8/12.")

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return find_checkpoint(self.model, self.revision)

    def extract(self, waveform: Waveform) -> np.ndarray:
        return self.extract_batch([waveform])[0]

    def extract_batch(self, waveforms: Sequence[Waveform]) -> list[np.ndarray]:
        """Return the mean and the standard deviation of each of `layers`, computed in float32 on the CPU."""
        vectors = self.get_extractor("vector", Context()).extract_batch(waveforms)
        return [vector[self.get_selected_columns()] for vector in vectors]

    def get_extractor(self, feature_type: FeatureType, context: Context) -> Featureset:
        settings = InferenceSettings(
            self.checkpoint, self._get_depth(), self.pad, self._caches_padding(), context.device, context.precision
        )
        if feature_type == "vector":
            return LayerStatistics(settings=settings)
        if self.layers == "tuned":
            raise InputError("layers=tuned selects among pooled layers. For frames, name the layers, as in layers=6-9.")
        layers = self._parse_layer_numbers()
        return LayerFrames(settings=replace(settings, depth=layers[-1]), layers=layers)

    def get_selected_columns(self) -> np.ndarray:
        return get_layer_columns(self._parse_layer_numbers(), self.checkpoint.width)

    def get_selector(self) -> Encoder | None:
        return TunedLayers(layers=self._get_depth()) if self.layers == "tuned" else None

    def get_model_revisions(self) -> dict[str, str]:
        return {self._get_model_name(): self.checkpoint.revision}

    def describe_training_overlap(self, corpus_names: Sequence[str]) -> str:
        if not Path(self.model).expanduser().is_dir():
            hub.fetch_card(self.model, self.checkpoint.directory)
        overlap = describe_training_overlap(self.model, self.checkpoint.directory, corpus_names)
        return overlap and f"By the card or configuration of {self._get_model_name()}, {overlap}."

    def get_pinned_settings(self) -> dict[str, str]:
        if Path(self.model).expanduser().is_dir():
            return self.get_settings() | {"model": str(self.checkpoint.directory)}
        return self.get_settings() | {"revision": self.checkpoint.revision}

    def columns(self, column_count: int) -> list[str]:
        units = range(self.checkpoint.width)
        return [
            f"layer{layer}_{name}{unit}"
            for layer in self._parse_layer_numbers()
            for name in ("mean", "std")
            for unit in units
        ]

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        checkpoint = self.checkpoint
        layers = "Tuned layers" if self.layers == "tuned" else _format_layer_numbers(self._parse_layer_numbers())
        model = f"{self.model}, a frozen {ARCHITECTURES[checkpoint.architecture]}"
        yield Step(
            "featureset", f"{layers} of {model} with {checkpoint.layer_count} layers of {checkpoint.width:,} units"
        )
        padding = f"padded with silence to {self.pad:g} s, whose frames were discarded" if self.pad else "not padded"
        if self._caches_padding():
            source = "keys and values that were computed once, from a synthetic clip"
            padding = f"{padding}, with" if self.pad else "given"
            padding = f"{padding} the rest of Whisper's {WINDOW_SECONDS} s of padding as {source}"
        normalization = ", standardised" if checkpoint.do_normalize else ""
        if usage.feature_type == "frames":
            reduction = "the layers were averaged frame by frame"
        else:
            reduction = "each layer was pooled by its mean and standard deviation over all frames"
        yield Step(
            "extraction",
            f"clips were cut into windows of at most {WINDOW_SECONDS} s{normalization} and {padding}; "
            f"after layer normalisation of the intermediate layers, {reduction}",
        )
        if usage.feature_type == "frames":
            yield describe_frames(usage)

    def _get_model_name(self) -> str:
        return self.model.replace("\\", "/").rstrip("/").rpartition("/")[2]

    def _get_depth(self) -> int:
        if self.depth > self.checkpoint.layer_count:
            raise InputError(f"depth={self.depth}: {self.model} has {self.checkpoint.layer_count} layers.")
        return self.depth or self.checkpoint.layer_count

    def _caches_padding(self) -> bool:
        is_whisper = self.checkpoint.architecture == "whisper"
        if self.padding == "cached" and not is_whisper:
            raise InputError(f"padding=cached applies to Whisper, and {self.model} has no padding. Omit it.")
        return is_whisper and self.padding != "none" and self.pad < WINDOW_SECONDS

    def _parse_layer_numbers(self) -> tuple[int, ...]:
        """Return the numbers that `layers` selects, counted from 1, in ascending order."""
        layer_count = self._get_depth()
        named_ranges = {
            "upper": f"{layer_count // 4 + 1}-{layer_count}",
            "last": str(layer_count),
            "all": f"1-{layer_count}",
            "tuned": f"1-{layer_count}",
        }
        numbers: set[int] = set()
        for layer_range in named_ranges.get(self.layers, self.layers).split("/"):
            first, last = int(layer_range.partition("-")[0]), int(layer_range.rpartition("-")[2])
            if not 1 <= first <= last <= layer_count:
                limit = f" with depth={self.depth}" if self.depth else ""
                raise InputError(f"layers={self.layers}: {self.model}{limit} has the layers 1-{layer_count}.")
            numbers.update(range(first, last + 1))
        return tuple(sorted(numbers))


class Whisper(Pretrained):
    padding: Literal["auto", "cached", "none"] = declare_parameter(
        "cached", "cached: attend to precomputed keys and values of the rest of 30 s; none: faster, less like stock"
    )


class WhisperTiny(Whisper):
    """Whisper's encoder, 4 layers of 384 (Radford et al., 2023)."""

    model: str = declare_parameter("openai/whisper-tiny", "")


class WhisperBase(Whisper):
    """Whisper's encoder, 6 layers of 512 (Radford et al., 2023)."""

    model: str = declare_parameter("openai/whisper-base", "")


class WhisperSmall(Whisper):
    """Whisper's encoder, 12 layers of 768 (Radford et al., 2023)."""

    model: str = declare_parameter("openai/whisper-small", "")


class WhisperMedium(Whisper):
    """Whisper's encoder, 24 layers of 1,024 (Radford et al., 2023)."""

    model: str = declare_parameter("openai/whisper-medium", "")


class WhisperLargeV3(Whisper):
    """Whisper's encoder, 32 layers of 1,280 (Radford et al., 2023)."""

    model: str = declare_parameter("openai/whisper-large-v3", "")


class WhisperLargeV3Turbo(Whisper):
    """Whisper's encoder, 32 layers of 1,280, in half the download of large-v3 (Radford et al., 2023)."""

    model: str = declare_parameter("openai/whisper-large-v3-turbo", "")


class Wav2vec2(Pretrained):
    """wav2vec 2.0 base, fine-tuned for transcription, 12 layers of 768 (Baevski et al., 2020)."""

    model: str = declare_parameter("facebook/wav2vec2-base-960h", "")
    layers: str = declare_parameter("1-6", "as for hf; transcription leaves emotion in the lower ones")
    padding: Literal["auto", "cached", "none"] = declare_parameter("none", "")


class TunedLayers(Encoder):
    """An encoder, in the sense of a step fitted in each fold, that selects a range of the `layers` layers."""

    input_type = "vector"
    libraries = ("scikit-learn",)
    layers: int

    def build_transformer(self, context: Context) -> Any:
        from featuresets.pretrained.selection import LayerSelection

        return LayerSelection(self.layers, context)

    def uses_seed(self, row_count: int) -> bool:
        return False

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        validation = format_inner_validation(usage)
        yield Step("tuning", f"a run of whole quarters of the layers was chosen by ridge regression {validation}")
        default_layers = "all but the first quarter of the layers"
        if usage.steady_tuning:
            yield Step("tuning", f"{default_layers} were kept unless another run led by about 1.6 standard errors")
        yield describe_fallback(default_layers)


def _format_layer_numbers(layers: Sequence[int]) -> str:
    """Return "Layer 4", "Layers 4 to 12" or "Layers 4, 8 and 12" for ascending `layers`."""
    first, last = layers[0], layers[-1]
    if first == last:
        return f"Layer {first}"
    is_contiguous = len(layers) == last - first + 1
    return f"Layers {first} to {last}" if is_contiguous else f"Layers {format_list(map(str, layers))}"


def get_layer_columns(layers: Sequence[int], width: int) -> np.ndarray:
    """Return the indices of `layers`, counted from 1 and each `width` wide, in the vector of `LayerStatistics`."""
    return ((np.array(layers)[:, None] - 1) * 2 * width + np.arange(2 * width)).ravel()
