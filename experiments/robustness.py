"""Accuracy, speech detection and out-of-distribution rates of a trained model, on new speakers in other conditions.

python experiments/degrade_corpus.py MANIFEST DIRECTORY
python experiments/robustness.py DIRECTORY TEST_SPEAKERS [OPTION=VALUE...]     as in: 03,08,11,14 features=whisper-base
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import bench

SAMPLE_RATE = 16000
SIGNAL_COUNT = 10  # of tones, and of noises


def generate_signals(rng: np.random.Generator) -> dict[str, list[np.ndarray]]:
    """Return 2 s each of tones, and of noise from white to brown, at levels from -40 to -10 dBFS."""
    seconds = np.arange(2 * SAMPLE_RATE) / SAMPLE_RATE
    tones = [np.sin(2 * np.pi * frequency * seconds) for frequency in np.geomspace(100, 4000, SIGNAL_COUNT)]
    spectra = np.fft.rfft(rng.normal(size=(SIGNAL_COUNT, len(seconds))))
    noises = np.fft.irfft(spectra / np.arange(1, spectra.shape[1] + 1) ** np.linspace(0, 1, SIGNAL_COUNT)[:, None])
    return {
        name: [signal / signal.std() * 10 ** rng.uniform(-2, -0.5) for signal in signals]
        for name, signals in {"tones": tones, "pure noise": noises}.items()
    }


directory, test_speakers = Path(sys.argv[1]), sys.argv[2].split(",")
options = dict(argument.split("=", 1) for argument in sys.argv[3:])
table = pd.read_csv(directory / "clean" / "manifest.csv", dtype=str)
is_test = table["speaker"].isin(test_speakers)
model = bench.train(table[~is_test], audio_root=directory / "clean", jobs=1, **options)
labels, rows = table[is_test].set_index("file")["emotion"], {}
for condition in sorted(directory.iterdir()):
    predictions = model.predict(corpus=table[is_test], audio_root=condition, jobs=1).set_index("file")
    rows[condition.name] = {
        "accuracy": predictions["emotion"].reindex(labels.index).eq(labels).mean(),  # a skipped clip is an error
        "speech": len(predictions) / len(labels),
        "out of distribution": predictions["out_of_distribution"].mean(),
    }
for name, signals in generate_signals(np.random.default_rng(0)).items():
    predictions = model.predict(signals, sample_rate=SAMPLE_RATE, keep_non_speech=True)
    rows[name] = {
        "speech": len(model.predict(signals, sample_rate=SAMPLE_RATE)) / len(signals),
        "out of distribution": predictions["out_of_distribution"].mean(),
    }
percentages = 100 * pd.DataFrame(rows).T
accuracies = percentages["accuracy"]
print(model, f"{len(labels)} test clips", percentages.round(1), sep="\n")
print(f"Mean loss: {accuracies['clean'] - accuracies.drop('clean').mean():.1f} points")
