"""Simulated corpora whose cells are known to be equally good, run through `bench.run` with trained folds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import soundfile

import bench

SAMPLE_RATE = 8000
FEATURE_COUNT = 16
CLASS_COUNT = 4
SPEAKER_OFFSET_STD = 0.5  # of each feature, relative to a clip's noise of 1
EXPRESSIVENESS_STD = 0.2  # of the factor by which a speaker's label moves their features, in all cells alike


class Design(NamedTuple):
    """The parameters of a corpus. A signal is the shift of the features by a label, in units of a clip's noise."""

    task: Literal["classes", "labels", "ratings"]
    clip_counts: Sequence[int]  # of each speaker
    weak_signal: float
    strong_signal: float
    labels_by: Literal["clip", "speaker"] = "clip"
    protocol: str = "loso"


class SimulatedStudy:
    """A corpus on disk, whose labels and feature tables are redrawn for each run. No feature uses its audio."""

    def __init__(self, design: Design, directory: Path, audio_seed: int = 0) -> None:
        self.design, self.directory = design, directory
        self.speakers = np.repeat(np.arange(len(design.clip_counts)), design.clip_counts)
        self.files = [f"{index}.wav" for index in range(len(self.speakers))]
        for index, name in enumerate(self.files):
            noise = np.random.default_rng([index, audio_seed]).normal(0, 0.1, SAMPLE_RATE // 8)
            soundfile.write(directory / name, noise, SAMPLE_RATE)

    def draw_corpus(self, signals: dict[str, float], seed: Sequence[int]) -> None:
        """Write a manifest, and for each name in `signals` a feature table with noise of its own."""
        labels, tables = draw_data(self.design, self.speakers, list(signals.values()), np.random.default_rng(seed))
        self.targets = list(labels)
        labels.assign(file=self.files, speaker=self.speakers).to_csv(self.directory / "manifest.csv", index=False)
        for name, features in zip(signals, tables, strict=True):
            table = pd.DataFrame(features).add_prefix("feature").assign(file=self.files)
            table.to_parquet(self.directory / f"{name}.parquet", index=False)

    def run_cells(self, names: Sequence[str]) -> bench.Results:
        """Score the tables `names` by ridge regression, with the first as the baseline."""
        return bench.run(
            self.directory / "manifest.csv",
            table=[self.directory / f"{name}.parquet" for name in names],
            features=names,
            baseline=names[0],
            clf="ridge:alpha=1",
            target=self.targets,
            task="regression" if self.design.task == "ratings" else "classification",
            protocol=self.design.protocol,
            jobs=1,
            cache=self.directory,
        )


def draw_data(
    design: Design, speakers: np.ndarray, signals: Sequence[float], rng: np.random.Generator
) -> tuple[pd.DataFrame, list[np.ndarray]]:
    """Return the labels, and a (clips, FEATURE_COUNT) table for each of `signals`."""
    speaker_count = len(design.clip_counts)
    label_indices = speakers if design.labels_by == "speaker" else np.arange(len(speakers))
    labels, codes = _draw_labels(design, label_indices.max() + 1, rng)
    expressiveness = rng.normal(1, EXPRESSIVENESS_STD, speaker_count)[speakers, None]
    tables = []
    for signal in signals:
        offsets = rng.normal(0, SPEAKER_OFFSET_STD, (speaker_count, FEATURE_COUNT))
        features = offsets[speakers] + rng.normal(size=(len(speakers), FEATURE_COUNT))
        features[:, : codes.shape[1]] += signal * expressiveness * codes[label_indices]
        tables.append(features.astype(np.float32))
    return labels.iloc[label_indices].reset_index(drop=True), tables


def _draw_labels(design: Design, row_count: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Return `row_count` rows of labels, and the direction in which each moves the first features."""
    if design.task == "ratings":
        ratings = rng.normal(size=(row_count, 1))
        return pd.DataFrame({"arousal": ratings[:, 0].round(3)}), ratings
    if design.task == "labels":
        flags = np.column_stack([rng.permutation(row_count) < fraction * row_count for fraction in (0.5, 0.3)]).astype(
            int
        )
        return pd.DataFrame(flags, columns=["loud", "tense"]), flags
    classes = rng.permutation(row_count) % CLASS_COUNT
    return pd.DataFrame({"emotion": [f"class{index}" for index in classes]}), np.eye(CLASS_COUNT)[classes]
