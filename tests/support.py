"""Signals with known properties, and helpers that many tests use."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import lfilter

from bench.corpora.loader import load_corpus
from bench.evaluation.runner import run_experiment
from bench.experiment.options import make_experiment
from bench.results import Results
from bench.storage.cache import Cache
from benchcore.frames import Frames

SAMPLE_RATE = 16000
DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "data"
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is not installed")
PLAIN_TRAINING = {"preprocess": "none", "augment": "none"}  # as in a run, and a fifth of the extraction
TINY_EMBEDDING = "mfcc-embedding:epochs=2:sizes=16/8:size=8"
TINY_AUTOENCODER = "mfcc-autoencoder:epochs=2:sizes=8"


def run_bench(corpus, **options):
    """Run an experiment without saving it; by default `mfcc`, in this process."""
    experiment = make_experiment(corpus=corpus, **{"features": "mfcc", "jobs": 1} | options)
    return Results.from_run(run_experiment(experiment))


def read_corpus(corpus, **options):
    return load_corpus(make_experiment(corpus=corpus, **options), Cache())


def list_rows(corpus, *columns):
    return sorted(corpus.table[list(columns)].to_numpy().tolist())


def list_skipped(corpus):
    return {entry.file: entry.cause for entry in corpus.skipped}


def get_predictions(results, speaker=None):
    rows = results.predictions if speaker is None else results.predictions.query("speaker == @speaker")
    assert len(rows), results.failures
    return rows.set_index(["features", "classifier", "target", "id"])["predicted"].to_dict()


def write_csv(table, directory, name="manifest.csv"):
    directory.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(table).to_csv(directory / name, index=False)
    return directory / name


def write_audio(path, waveform=None, rate=SAMPLE_RATE, **options):
    """Write `waveform` to `path`; by default noise that is seeded by `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if waveform is None:
        waveform = np.random.default_rng(list(str(path).encode())).normal(0, 0.1, rate // 4)
    soundfile.write(path, waveform, rate, **options)
    return path


def write_tree(root, files):
    """Create `files` below `root`: empty ones from a list of names, or from a dict of text or bytes by name."""
    contents = files if isinstance(files, dict) else dict.fromkeys(files, "")
    for name, content in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def apply_formant_filter(excitation, formants=(700, 1200, 2600), bandwidth=110, rate=SAMPLE_RATE):
    for formant in formants:
        radius = np.exp(-np.pi * bandwidth / rate)
        excitation = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * formant / rate), radius**2], excitation)
    return excitation


def synthesize_vowel(pitch=120, jitter=0.0, shimmer=0.0, hnr=None, seconds=1.5, seed=0):
    """Damped resonances at exact, fractional times. Jitter and shimmer are Praat's local ones, in expectation."""
    rng = np.random.default_rng(seed)
    pulse_count = int(seconds * pitch)
    std_factor = np.sqrt(np.pi) / 2  # E|a - b| of two normal draws is 2 sigma / sqrt(pi)
    onsets = np.cumsum((1 + rng.normal(0, jitter * std_factor, pulse_count)) / pitch)
    amplitudes = 1 + rng.normal(0, shimmer * std_factor, pulse_count)
    waveform = np.zeros(int(seconds * SAMPLE_RATE))
    for onset, amplitude in zip(onsets, amplitudes, strict=True):
        indices = np.arange(int(onset * SAMPLE_RATE) + 1, min(int((onset + 0.04) * SAMPLE_RATE), len(waveform)))
        elapsed = indices / SAMPLE_RATE - onset  # after 40 ms a pulse is below the rounding error
        waveform[indices] += (
            amplitude * np.sin(2 * np.pi * 700 * elapsed) * (elapsed * 1500) ** 2 * np.exp(-elapsed * 1500)
        )
    if hnr is not None:
        waveform = waveform + rng.normal(0, waveform.std() * 10 ** (-hnr / 20), len(waveform))
    return (0.5 * waveform / np.abs(waveform).max()).astype(np.float32)


def make_blobs(class_sizes=(40, 40, 40), column_count=12, speaker_count=6, separation=1.0, seed=0):
    """Return vectors, class codes and speakers. Class means have the std `separation`; each speaker has an offset."""
    rng = np.random.default_rng(seed)
    centres = np.random.default_rng(99).normal(0, separation, (len(class_sizes), column_count))
    y = rng.permutation(np.repeat(np.arange(len(class_sizes)), class_sizes))
    groups = np.arange(len(y)) % speaker_count
    speaker_offsets = rng.normal(0, 0.3, (speaker_count, column_count))
    x = centres[y] + speaker_offsets[groups] + rng.normal(0, 1, (len(y), column_count))
    return x.astype(np.float32), y, groups


def wrap_frames(clips):
    return Frames(clips.__getitem__, np.arange(len(clips)))


def make_noisy_frames(vectors, seed=0):
    """Clips of 12 to 30 noisy frames, each around one vector."""
    rng = np.random.default_rng(seed)
    return wrap_frames([(row + rng.normal(0, 0.5, (rng.integers(12, 31), len(row)))).astype("f4") for row in vectors])
