"""The base class of transforms, and a chain of them."""

from typing import ClassVar

import numpy as np

from bench.audio.transforms.recordings import RecordingDirectory, scan_directory
from benchcore.component import Component
from benchcore.frames import Waveform


class Transform(Component):
    """A seeded function from a waveform to a waveform."""

    kind: ClassVar[str]  # its name in --augment and --test-conditions

    def transform_waveform(self, waveform: Waveform, sample_rate: int, rng: np.random.Generator) -> Waveform:
        """Return a transformed copy of `waveform`, at the same `sample_rate`. Random values come from `rng`."""
        raise NotImplementedError

    def describe_copy(self) -> str:
        """Describe the transform for the methods paragraph. The text follows "2 copies"."""
        raise NotImplementedError

    def list_copies(self) -> list[Transform]:
        """Return one transform for each augmented copy of a clip."""
        return [self]

    def list_kinds(self) -> list[str]:
        """Return the kinds of transform that a copy may have passed."""
        return [self.kind]

    def list_directories(self) -> list[RecordingDirectory]:
        """Return the directories whose files it reads."""
        return []

    def get_seed_label(self) -> str:
        """Return the text that seeds `rng` with a clip's samples and --seed, or "" for a hash of all parameters."""
        return ""


class Chain(Transform):
    """Transforms that are applied in order."""

    transforms: tuple[Transform, ...]
    seed_label: str = ""

    def transform_waveform(self, waveform: Waveform, sample_rate: int, rng: np.random.Generator) -> Waveform:
        for transform in self.transforms:
            waveform = transform.transform_waveform(waveform, sample_rate, rng).astype(np.float32, copy=False)
        return waveform

    def describe_copy(self) -> str:
        return ", then ".join(transform.describe_copy() for transform in self.transforms)

    def list_kinds(self) -> list[str]:
        return [transform.kind for transform in self.transforms]

    def list_directories(self) -> list[RecordingDirectory]:
        return [directory for transform in self.transforms for directory in transform.list_directories()]

    def get_seed_label(self) -> str:
        return self.seed_label


class RecordedTransform(Transform):
    """A transform that uses the recordings in `directory` if that is set, and synthetic signals otherwise."""

    directory: str = ""

    def __post_init__(self) -> None:
        self.recordings = scan_directory(self.directory, self.kind) if self.directory else None

    def list_directories(self) -> list[RecordingDirectory]:
        return [self.recordings] if self.recordings else []
