"""A loaded model: the latency of one array, and the time and memory of a long recording."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

import bench
from bench.corpora.synthesis import SAMPLE_RATE, synthesize_speech
from featuresets.extraction import extract_features
from speed.corpora import generate_corpus
from speed.harness import Row, time_bench_command

FEATURESETS = ("mfcc", "is10")
REPETITION_COUNT = 100
RECORDING_MINUTES = (6, 60)


def run_suite(work_directory: Path) -> Iterator[Row]:
    manifest = generate_corpus(work_directory / "corpus", 80)
    speech = np.concatenate([synthesize_speech(200, "happy", index) for index in range(3)])[: 3 * SAMPLE_RATE]
    for name in FEATURESETS:
        model = bench.train(manifest, jobs=1, features=name, cache=work_directory, out=work_directory / name)
        (featureset,) = model.featuresets
        calls: dict[str, Callable[[], Any]] = {
            "Library call, ms": partial(featureset.extract, speech),
            "Feature vector, ms": partial(extract_features, featureset, [speech], ["vector"]),
            "predict, ms": partial(model.predict, speech, sample_rate=SAMPLE_RATE),
        }
        yield {"Job": f"{name}, one array of 3 s"} | measure_cpu_milliseconds(calls)
    for minutes in RECORDING_MINUTES:
        path = write_recording(work_directory / "long.flac", minutes)
        timing = time_bench_command("predict", work_directory / "mfcc", path, "--vad", jobs=1, cache=work_directory)
        yield {"Job": f"mfcc, --vad on {minutes} minutes", "Command, s": timing.seconds, "MB": timing.total_mb}


def measure_cpu_milliseconds(calls: dict[str, Callable[[], Any]]) -> dict[str, float]:
    """Return the median of each of `calls`. They alternate, so that other load affects them equally."""
    durations: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(REPETITION_COUNT):
        for name, call in calls.items():
            start_time = time.process_time()
            call()
            durations[name].append(1000 * (time.process_time() - start_time))
    return {name: float(np.median(values)) for name, values in durations.items()}


def write_recording(path: Path, minutes: int) -> Path:
    """Write an utterance every 6 s, over noise."""
    rng = np.random.default_rng(minutes)
    utterances = [synthesize_speech(200, "sad", index) for index in range(10)]
    with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1) as file:
        for utterance in utterances * minutes:
            block = rng.normal(0, 0.003, 6 * SAMPLE_RATE)
            block[SAMPLE_RATE : SAMPLE_RATE + len(utterance)] += utterance
            file.write(block)
    return path
