"""999 permutations of is10 on emodb4, beside separate runs on permuted labels with cached features, in CPU time."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import bench
from speed.harness import SHARED_DIRECTORY, Row, time_bench_run

CORPUS = SHARED_DIRECTORY / "data/emodb4"
REFERENCE_COUNT = 999
PERMUTATION_COUNTS = {"ridge": 200, "svm": 12}  # the time that they add is scaled to REFERENCE_COUNT
SEPARATE_RUN_COUNT = 2


def run_suite(work_directory: Path) -> Iterator[Row]:
    for clf, count in PERMUTATION_COUNTS.items():
        options = {"features": "is10", "clf": clf, "jobs": 1}
        run_command = partial(time_bench_run, work_directory, **options, **{"audio-root": CORPUS})
        run_in_process = partial(bench.run, audio_root=CORPUS, cache=work_directory, features="is10", clf=clf, jobs=1)
        manifests = _write_permuted_manifests(work_directory)
        run_in_process(next(manifests))  # caches the features, and imports the libraries
        command_seconds, api_seconds = (
            np.mean([measure_cpu_seconds(run, corpus=next(manifests)) for _ in range(SEPARATE_RUN_COUNT)])
            for run in (run_command, run_in_process)
        )
        seconds = measure_cpu_seconds(run_command, corpus=CORPUS / "manifest.csv", permutations=count)
        seconds = command_seconds + (seconds - command_seconds) * REFERENCE_COUNT / count
        yield {
            "Classifier": clf,
            "Permutations run": count,
            "--permutations 999, s": seconds,
            "One command, s": command_seconds,
            "Ratio to 999 commands": REFERENCE_COUNT * command_seconds / seconds,
            "One API call, s": api_seconds,
            "Ratio to 999 API calls": REFERENCE_COUNT * api_seconds / seconds,
        }


def measure_cpu_seconds(function: Callable[..., object], **options: object) -> float:
    """Return the user and system time of `function(**options)`, with that of the processes that it waits for."""

    def read_clock() -> float:
        times = psutil.Process().cpu_times()
        return time.process_time() + times.children_user + times.children_system

    start_seconds = read_clock()
    function(**options)
    return read_clock() - start_seconds


def _write_permuted_manifests(directory: Path) -> Iterator[Path]:
    """Yield manifests whose labels are permuted within each speaker, so that no fit is in the cache."""
    table, rng = pd.read_csv(CORPUS / "manifest.csv", dtype=str), np.random.default_rng(0)
    while True:
        labels = table.groupby("speaker")["emotion"].transform(lambda values: rng.permutation(values.to_numpy()))
        table.assign(emotion=labels).to_csv(directory / "manifest.csv", index=False)
        yield directory / "manifest.csv"
