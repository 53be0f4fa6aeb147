"""The CPU time of each transform, and the time, memory and disk space that test conditions add to a run."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

import bench
from bench.audio.preprocessing import PREPROCESSING_STEPS
from bench.audio.transforms.conditions import parse_conditions
from speed.harness import SHARED_DIRECTORY, Row, time_bench_run

CORPUS_DIRECTORY = SHARED_DIRECTORY / "data/emodb4"
SAMPLE_RATE = 16000
CLIP_STEP = 6  # every sixth clip is used
FEATURESETS = ("mfcc", "is10")
CONDITION_COUNTS = (1, 20)


def run_suite(work_directory: Path) -> Iterator[Row]:
    table = pd.read_csv(CORPUS_DIRECTORY / "manifest.csv", dtype=str)[::CLIP_STEP]
    table["file"] = [str(CORPUS_DIRECTORY / file) for file in table["file"]]
    table.to_csv(manifest := work_directory / "manifest.csv", index=False)
    waveforms = [soundfile.read(file, dtype="float32")[0] for file in table["file"]]
    audio_seconds = sum(map(len, waveforms)) / SAMPLE_RATE

    def time_waveforms(function: Callable[..., object], *arguments: object) -> float:
        function(waveforms[0], SAMPLE_RATE, *arguments)  # imports its libraries
        return _measure_cpu_time(lambda: [function(waveform, SAMPLE_RATE, *arguments) for waveform in waveforms])

    transform_seconds = {
        name: time_waveforms(chain.transform_waveform, np.random.default_rng(0))
        for name, chain in parse_conditions(["standard"]).items()
    }
    step_seconds = {name: time_waveforms(function) for name, function in PREPROCESSING_STEPS.items()}
    for name, seconds in (transform_seconds | step_seconds).items():
        yield {"Job": name, "ms per second of audio": 1000 * seconds / audio_seconds}
    for features in FEATURESETS:
        yield _time_conditions(manifest, features, sum(transform_seconds.values()))
    for count in CONDITION_COUNTS:
        directory, gains = work_directory / f"gains{count}", "/".join(str(-index) for index in range(1, count + 1))
        options = {"corpus": manifest, "features": "mfcc", "clf": "ridge", "test-conditions": f"gain:db={gains}"}
        timing = time_bench_run(directory, **options, jobs=1)
        disk_bytes = sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())
        yield {"Job": f"mfcc, conditions: {count}", "Peak, MB": timing.largest_mb, "Disk, MB": disk_bytes / 1e6}


def _time_conditions(manifest: Path, features: str, transform_seconds: float) -> Row:
    """Every call starts from an empty cache."""

    def time_api(function: Callable[..., object], **options: str) -> float:
        call = partial(function, manifest, features=features, jobs=1, cache=tempfile.mkdtemp(dir=manifest.parent))
        return _measure_cpu_time(lambda: repr(call(**options)))  # the scores are computed when they are displayed

    time_api(bench.run, clf="ridge")  # imports the libraries
    extraction_seconds, clean_seconds = time_api(bench.extract), time_api(bench.run, clf="ridge")
    added_seconds = time_api(bench.run, clf="ridge", test_conditions="standard") - clean_seconds
    return {
        "Job": f"{features}, seven conditions",
        "Extraction, s": extraction_seconds,
        "Transforms, s": transform_seconds,
        "Added, s": added_seconds,
        "Ratio": added_seconds / (7 * extraction_seconds + transform_seconds),
    }


def _measure_cpu_time(function: Callable[[], object]) -> float:
    start_time = time.process_time()
    function()
    return time.process_time() - start_time
