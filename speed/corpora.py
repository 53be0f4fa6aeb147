"""Generated corpora, so that the benchmarks use inputs that no default was tuned on."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import soundfile

from bench.corpora.synthesis import EMOTIONS, SAMPLE_RATE, synthesize_speech

CLIP_COUNTS = (80, 640)
SPEAKER_COUNT = 10
FIRST_SPEAKER = 100  # the demo corpus uses lower ones


def generate_corpora(directory: Path) -> Iterator[tuple[int, Path]]:
    """Yield each of `CLIP_COUNTS`, with the manifest of a corpus of that size below `directory`."""
    for clip_count in CLIP_COUNTS:
        yield clip_count, generate_corpus(directory / f"corpus{clip_count}", clip_count)


def generate_corpus(directory: Path, clip_count: int) -> Path:
    """Write `clip_count` synthetic clips of about 1.5 s to `directory`, and return their manifest."""
    directory.mkdir(parents=True)
    rows = []
    for index in range(clip_count):
        labels, file = _build_labels(index, FIRST_SPEAKER), f"{index}.wav"
        soundfile.write(directory / file, synthesize_speech(labels["speaker"], labels["emotion"], index), SAMPLE_RATE)
        rows.append(labels | {"file": file})
    return _write_manifest(directory, rows)


def generate_segmented_corpus(directory: Path, clip_count: int, seconds: float) -> Path:
    """Write one recording to `directory`, and return a manifest of `clip_count` segments of `seconds` each.

    This is faster than generating as many files. Each speaker has a separate range of the recording, since a fold
    excludes the training clips that overlap its test clips.
    """
    directory.mkdir(parents=True)
    waveform = np.concatenate([synthesize_speech(FIRST_SPEAKER, "happy", index) for index in range(100)])
    soundfile.write(directory / "long.wav", waveform, SAMPLE_RATE)
    speaker_seconds = len(waveform) / SAMPLE_RATE / SPEAKER_COUNT
    rows = []
    for index, offset in enumerate(np.linspace(0, speaker_seconds - seconds, clip_count)):
        row = _build_labels(index, 0)
        start = row["speaker"] * speaker_seconds + offset
        rows.append(row | {"file": "long.wav", "start": start, "end": start + seconds})
    return _write_manifest(directory, rows)


def generate_empty_corpus(directory: Path, clip_count: int) -> Path:
    """Create `clip_count` empty files by 500 speakers in `directory`, and return their manifest."""
    rows = []
    for index in range(clip_count):
        speaker, emotion = index % 500, "sad" if index % 3 else "happy"
        file = f"{speaker}/{index}.wav"
        (directory / file).parent.mkdir(parents=True, exist_ok=True)
        (directory / file).touch()
        rows.append({"file": file, "speaker": speaker, "emotion": emotion, "arousal": index % 7 + 0.5})
    return _write_manifest(directory, rows)


def _build_labels(clip_index: int, first_speaker: int) -> dict[str, Any]:
    emotion = list(EMOTIONS)[clip_index // SPEAKER_COUNT % len(EMOTIONS)]
    labels = {"speaker": first_speaker + clip_index % SPEAKER_COUNT, "emotion": emotion}
    ratings = {"arousal": EMOTIONS[emotion].effort, "valence": EMOTIONS[emotion].smile}
    indicators = {name: int(emotion == name) for name in EMOTIONS}
    complements = {f"not_{name}": int(emotion != name) for name in EMOTIONS}
    return labels | ratings | indicators | complements


def _write_manifest(directory: Path, rows: list[dict[str, Any]]) -> Path:
    pd.DataFrame(rows).to_csv(directory / "manifest.csv", index=False)
    return directory / "manifest.csv"
