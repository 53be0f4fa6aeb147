"""A small corpus table, and helpers that write and read a --table for it."""

from pathlib import Path

import numpy as np
import pandas as pd

from bench.extraction.features import ClipSet
from bench.extraction.precomputed.feature_tables import TableSource
from bench.labels.targets import SingleLabel

CLIP_COUNT = 120
EMOTIONS = ("angry", "happy", "neutral", "sad")
CODES = np.repeat(np.arange(4), CLIP_COUNT // 4)
NOISE = np.random.default_rng(0).normal(size=CLIP_COUNT).round(4)
RATINGS = np.random.default_rng(1).uniform(1, 5, CLIP_COUNT).round(3)
FILES = [f"wav/c{index:03}.wav" for index in range(CLIP_COUNT)]


def build_clips():
    """Return a corpus table that is sorted by class. Its audio does not exist."""
    return pd.DataFrame(
        {
            "id": FILES,
            "file": FILES,
            "path": [str(Path.cwd() / "study" / file) for file in FILES],
            "speaker": [f"s{index % 6}" for index in range(CLIP_COUNT)],
            "emotion": np.array(EMOTIONS)[CODES],
            "arousal": RATINGS.astype(str),
        }
    )


def read_features(path, clips=None, target=None):
    """Open the table at `path` for `clips`, which are all of `build_clips` by default."""
    corpus_table = build_clips()
    clips = corpus_table if clips is None else clips
    target = target or SingleLabel(("emotion",), EMOTIONS)
    unmerged_table = clips.assign(emotion=corpus_table["emotion"])
    return TableSource(Path(path)).open_features(ClipSet(None, clips, target, unmerged_table))


def write_table(suffix="csv", **columns):
    table = pd.DataFrame({"file": FILES, "noise": NOISE} | columns)
    getattr(table, f"to_{suffix}")(f"mine.{suffix}", index=False)
    return f"mine.{suffix}"


def replace_cell(values, replacement):
    """Return `values` with `replacement` in one row."""
    return np.where(np.arange(CLIP_COUNT) == 40, replacement, values)
