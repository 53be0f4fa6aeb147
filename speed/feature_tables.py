"""Generated features of many speakers, for the classifiers alone or as a corpus with a --table."""

from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

CLASS_COUNT, LATENT_COUNT = 4, 60
SAMPLE_RATE = 16000


def generate_features(
    clip_count: int, speaker_count: int, column_count: int, seed: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return vectors, class codes and speakers. Classes and speakers overlap in noisy, nonlinear columns."""
    rng = np.random.default_rng(seed)
    y, speakers = rng.integers(CLASS_COUNT, size=clip_count), np.arange(clip_count) % speaker_count
    latent = rng.normal(0, 0.17, (CLASS_COUNT, LATENT_COUNT))[y]
    latent += rng.normal(0, 0.3, (speaker_count, LATENT_COUNT))[speakers]
    latent += rng.normal(size=(clip_count, LATENT_COUNT))
    x = np.tanh(latent.astype("f4") @ rng.normal(0, 0.13, (LATENT_COUNT, column_count)).astype("f4"))
    x += 0.5 * rng.standard_normal(x.shape, np.float32)
    return x, y, speakers


def write_noise_corpus(directory: Path, y: np.ndarray, speakers: np.ndarray) -> Path:
    """Write a short clip of noise for each label in `y`, and return their manifest."""
    directory.mkdir(parents=True)
    rng, files = np.random.default_rng(0), _name_files(len(y))
    for file in files:
        soundfile.write(directory / file, rng.normal(0, 0.1, SAMPLE_RATE // 5), SAMPLE_RATE)
    labels = {"speaker": [f"s{speaker:03}" for speaker in speakers], "emotion": [f"class{code}" for code in y]}
    pd.DataFrame({"file": files} | labels).to_csv(directory / "manifest.csv", index=False)
    return directory / "manifest.csv"


def write_feature_table(path: Path, x: np.ndarray) -> Path:
    """Write `x` as the features of the clips of `write_noise_corpus`."""
    pd.DataFrame(x).add_prefix("x").assign(file=_name_files(len(x))).to_parquet(path)
    return path


def _name_files(clip_count: int) -> list[str]:
    return [f"{index}.wav" for index in range(clip_count)]
