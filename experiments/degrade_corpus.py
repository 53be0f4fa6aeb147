"""Copies of a 16 kHz corpus under five recording conditions, made by SoX and FFmpeg and not by this project.

python experiments/degrade_corpus.py MANIFEST OUTPUT_DIRECTORY
"""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

SAMPLE_RATE = 16000
RAW_FORMAT = ["-t", "f32", "-r", str(SAMPLE_RATE), "-c", "1"]
HEADROOM = 0.25  # SoX clips at full scale


def run_filter(command: list[str], waveform: np.ndarray) -> np.ndarray:
    """Return the float32 output of `command` for `waveform` on its standard input."""
    process = subprocess.run(command, input=waveform.astype(np.float32).tobytes(), capture_output=True, check=True)
    return np.frombuffer(process.stdout, np.float32)


def apply_sox(waveform: np.ndarray, effects: str) -> np.ndarray:
    command = ["sox", "-R", *RAW_FORMAT, "-", *RAW_FORMAT, "-", *effects.split()]
    return run_filter(command, waveform * HEADROOM) / HEADROOM


def generate_pink_noise(sample_count: int, level: float, rng: np.random.Generator) -> np.ndarray:
    """Return a random excerpt of SoX's pink noise, with the RMS `level`."""
    offset = rng.integers(10 * SAMPLE_RATE)
    noise = apply_sox(np.zeros(offset + sample_count), "synth pinknoise")[offset:]
    return noise * level / noise.std()


def apply_telephone(waveform: np.ndarray) -> np.ndarray:
    """300 to 3,400 Hz, through G.711 mu-law at 8 kHz."""
    encoder = f"ffmpeg -f f32le -ar {SAMPLE_RATE} -i - -ar 8000 -f mulaw -"
    decoder = f"ffmpeg -f mulaw -ar 8000 -i - -ar {SAMPLE_RATE} -f f32le -"
    return run_filter(["sh", "-c", f"{encoder} | {decoder}"], apply_sox(waveform, "sinc 300-3400"))


def add_pauses(waveform: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A second at each end, and pink noise 45 dB down throughout."""
    padded = apply_sox(waveform, "pad 1 1")
    return padded + generate_pink_noise(len(padded), waveform.std() * 10 ** (-45 / 20), rng)


def degrade_waveform(waveform: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return {
        "clean": waveform,
        "noise": waveform + generate_pink_noise(len(waveform), waveform.std() * 10 ** (-10 / 20), rng),
        "telephone": apply_telephone(waveform),
        "room": apply_sox(waveform, "pad 0 0.3 reverb 50 50 80"),  # Freeverb
        "pauses": add_pauses(waveform, rng),
        "quiet": apply_sox(waveform, "gain -20"),
    }


manifest, output_directory = map(Path, sys.argv[1:])
rng = np.random.default_rng(0)
for file in pd.read_csv(manifest, dtype=str)["file"]:
    for condition, degraded in degrade_waveform(soundfile.read(manifest.parent / file)[0], rng).items():
        path = output_directory / condition / file
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, degraded / max(1, np.abs(degraded).max()), SAMPLE_RATE)
for directory in output_directory.iterdir():
    shutil.copy(manifest, directory)
