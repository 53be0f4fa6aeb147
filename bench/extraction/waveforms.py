"""The waveform that a featureset receives: resampled, then transformed, then preprocessed."""

from typing import NamedTuple

import numpy as np

from bench.audio.decoding import DecodedAudio
from bench.audio.preprocessing import MAX_SAMPLE, preprocess_waveform
from bench.audio.transforms.base import Transform
from bench.execution.cache_keys import hash_augmentation
from bench.storage.cache import compute_hash
from benchcore.frames import Waveform


class WaveformRecipe(NamedTuple):
    """The steps between a clip's samples and a featureset. The default leaves the samples as they are."""

    transform: Transform | None = None  # an augmentation or a test condition
    seed_key: str = ""  # seeds `transform`, together with the clip's samples
    preprocessing: tuple[str, ...] = ()
    key: str = ""  # equal for recipes that give the same waveform


UNCHANGED_WAVEFORM = WaveformRecipe()


def create_recipe(transform: Transform | None, seed: int, preprocessing: tuple[str, ...]) -> WaveformRecipe:
    """Return the recipe that applies `transform`, seeded by `seed`, and then the steps in `preprocessing`."""
    if not transform:
        return WaveformRecipe(preprocessing=preprocessing, key="+".join(preprocessing))
    parameter_key = hash_augmentation(transform)
    seed_key = compute_hash(transform.get_seed_label() or parameter_key, seed)
    signatures = [directory.signature for directory in transform.list_directories()]
    key = compute_hash(parameter_key, seed_key, signatures, preprocessing)
    return WaveformRecipe(transform, seed_key, preprocessing, key)


class ClipWaveforms:
    """A decoded clip, and its most recent waveform, which consecutive featuresets share."""

    def __init__(self, audio: DecodedAudio) -> None:
        self.info = audio.info
        self._audio = audio
        self._latest: dict[tuple[str, int], Waveform] = {}

    def prepare_waveform(self, recipe: WaveformRecipe, sample_rate: int) -> Waveform:
        """Return the clip after `recipe`, as float32 in [-1, 1) at `sample_rate`."""
        if (recipe.key, sample_rate) not in self._latest:
            waveform = self._audio.resample_to(sample_rate)
            if recipe.transform:
                rng = np.random.default_rng(int(self.info.digest + recipe.seed_key, 16))
                waveform = recipe.transform.transform_waveform(waveform, sample_rate, rng)
                waveform = waveform.astype(np.float32).clip(-1, MAX_SAMPLE)
            self._latest = {(recipe.key, sample_rate): preprocess_waveform(waveform, sample_rate, recipe.preprocessing)}
        return self._latest[recipe.key, sample_rate]
