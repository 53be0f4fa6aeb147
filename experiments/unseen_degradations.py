"""How much of the gain of `--augment standard` carries over to degradations that training did not have.

python experiments/unseen_degradations.py CORPUS FEATURES VOICE_DIRECTORY

VOICE_DIRECTORY holds speech of other speakers than the corpus's. The table is printed as CSV, with UAR in percent.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from scipy import signal

import bench
from bench.audio.transforms.catalog import TRANSFORMS

SAMPLE_RATE = 16000
PREPROCESS = "trim,loudness"


def write_unmodelled_signals(directory):
    """Write noises and impulse responses that no transform synthesises, and return their conditions by title."""
    times, rng = np.arange(10 * SAMPLE_RATE) / SAMPLE_RATE, np.random.default_rng(0)
    impulse = signal.unit_impulse(SAMPLE_RATE // 2)
    note_frequencies = np.repeat(220 * 2 ** (rng.integers(0, 24, (3, 40)) / 12), len(times) // 40, axis=1)
    resonance = signal.lfilter(*signal.iirpeak(1800, 2, fs=SAMPLE_RATE), impulse)
    signals = {
        "mains hum": ("noise", signal.sawtooth(2 * np.pi * 50 * times)),
        "chords": ("noise", signal.sawtooth(2 * np.pi * note_frequencies * times, 0.3).sum(axis=0)),
        "clicks": ("noise", np.convolve(rng.random(len(times)) < 8 / SAMPLE_RATE, rng.normal(size=80), "same")),
        "echo": ("reverb", impulse + 0.5 * np.roll(impulse, SAMPLE_RATE // 8)),
        "resonant microphone": ("reverb", impulse + 4 * resonance),
    }
    conditions = {}
    for title, (kind, samples) in signals.items():
        (directory / title).mkdir()
        soundfile.write(directory / title / "0.wav", samples / np.abs(samples).max(), SAMPLE_RATE, "FLOAT")
        conditions[title] = f"{kind}:directory={directory / title}"
    return conditions


def score_conditions(corpus, features, conditions, **options):
    """Return the UAR under each of `conditions`, by title."""
    results = bench.run(corpus, features=features, clf="ridge", test_conditions=[*conditions.values()], **options)
    return pd.Series(100 * results.conditions["score"].to_numpy(), list(conditions))


def main(corpus, features, voice_directory, **options):
    with tempfile.TemporaryDirectory() as directory:
        unmodelled = write_unmodelled_signals(Path(directory))
        unmodelled["real voices"] = f"babble:directory={voice_directory}"
        conditions = {"clean": "gain:db=0"} | {kind: kind for kind in TRANSFORMS} | unmodelled
        trainings = {
            "plain": {},
            "preprocessed": {"preprocess": PREPROCESS},
            "standard": {"preprocess": PREPROCESS, "augment": "standard"},
        }
        table = pd.DataFrame(
            {
                name: score_conditions(corpus, features, conditions, **training, **options)
                for name, training in trainings.items()
            }
        )
    for kind in TRANSFORMS:
        training = {"preprocess": PREPROCESS, "augment": f"standard:exclude={kind}"}
        table.loc[kind, "left_out"] = score_conditions(corpus, features, {kind: kind}, **training, **options).item()
    print(table.round(1).to_csv(index_label="condition"), end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
