"""The paper's LSTM as a whole command beside the plain loop, and the rate at which this processor multiplies."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from speed.harness import SHARED_DIRECTORY, Row, measure_medians, time_bench_run, time_call, time_command
from speed.suites.deep.networks import EMODB_OPTIONS, count_trained_clips

FEATURES = "mfcc-embedding:recipe=paper:epochs=8"
FLOPS_PER_CLIP = 3 * 200 * 2 * 4 * (512 * (13 + 512) + 256 * (512 + 256))  # forward, and twice that backward
MATRIX_SIZE = 4096


def run_suite(work_directory: Path) -> Iterator[Row]:
    time_bench_run(work_directory, **EMODB_OPTIONS, features="mfcc-gmm:components=1")  # fills the cache with frames
    seeds = iter(range(100))  # another seed forces retraining
    matrix = np.ones((MATRIX_SIZE, MATRIX_SIZE), np.float32)

    def measure_plain_loop() -> float:
        return float(time_command(sys.executable, SHARED_DIRECTORY / "baselines/plain_lstm.py").output.split()[0])

    def measure_command() -> float:
        seconds = time_bench_run(work_directory, **EMODB_OPTIONS, features=FEATURES, seed=next(seeds)).seconds
        return count_trained_clips(work_directory / "out") / seconds

    def measure_float32_limit() -> float:
        return 2 * MATRIX_SIZE**3 / time_call(np.matmul, matrix, matrix) / FLOPS_PER_CLIP

    rates = measure_medians({"Plain": measure_plain_loop, "bench": measure_command, "Limit": measure_float32_limit})
    yield {f"{name}, clips/s": rate for name, rate in rates.items()} | {"Ratio": rates["bench"] / rates["Plain"]}
