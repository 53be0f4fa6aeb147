"""A small screening study: one label for each speaker, unequal clip counts, and features in manifest columns."""

import numpy as np
import pandas as pd
from support import run_bench, write_audio, write_csv

CLIP_COUNTS = (2, 2, 3, 3, 4, 4, 6, 12)
FEATURES = "metadata:columns=pitch/rate"


def make_study(directory, effect=3.0, seed=0):
    """Return a manifest's rows. Every other speaker is a patient, whose `pitch` is higher by `effect` deviations."""
    rng, speakers = np.random.default_rng(seed), np.repeat(np.arange(len(CLIP_COUNTS)), CLIP_COUNTS)
    is_patient = speakers % 2 == 1
    return pd.DataFrame(
        {
            "file": [_write_clip(directory, row) for row in range(len(speakers))],
            "speaker": [f"s{speaker}" for speaker in speakers],
            "session": [f"visit{row % 2}" for row in range(len(speakers))],
            "split": np.where(speakers < 2, "test", "train"),
            "diagnosis": np.where(is_patient, "patient", "control"),
            "severity": (10 * is_patient + speakers).astype(float),
            "age": rng.integers(40, 70, len(CLIP_COUNTS))[speakers],
            "sex": np.where(speakers % 4 < 2, "female", "male"),
            "pitch": (effect * is_patient + rng.normal(size=len(speakers))).round(3),
            "rate": rng.normal(size=len(speakers)).round(3),
        }
    )


def _write_clip(directory, row):
    return str(write_audio(directory / f"{row}.wav", np.random.default_rng(row).normal(0, 0.1, 4000)))


def run_study(table, directory, /, **options):
    defaults = {"features": FEATURES, "clf": "ridge:alpha=1", "target": "diagnosis", "aggregate": "speaker"}
    return run_bench(write_csv(table, directory / "study"), **defaults | options)
