"""Measuring the time and memory of processes and function calls."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import psutil

SHARED_DIRECTORY = Path(__file__).resolve().parents[2] / "shared"
BENCH_EXECUTABLE = shutil.which("bench", path=Path(sys.executable).parent) or "bench"
REPEAT_COUNT = 3
type Row = dict[str, Any]


class Timing(NamedTuple):
    seconds: float
    largest_mb: float  # peak of the largest process
    total_mb: float  # peak of all processes together
    output: str

    def parse_json_lines(self) -> list[Any]:
        """Return the JSON value on each line of `output`."""
        return [json.loads(line) for line in self.output.splitlines()]


def time_command(*command: object) -> Timing:
    """Run `command` to completion while sampling the memory of its processes. Exits if the command fails."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start_time, largest_bytes, total_bytes = time.perf_counter(), 0, 0
        process = subprocess.Popen([str(argument) for argument in command], stdout=output, stderr=errors)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process(process.pid)
                sizes = [member.memory_info().rss for member in (parent, *parent.children(recursive=True))]
                largest_bytes, total_bytes = max(largest_bytes, *sizes), max(total_bytes, sum(sizes))
            with suppress(subprocess.TimeoutExpired):
                process.wait(min(0.5, (time.perf_counter() - start_time) / 10))
        seconds = time.perf_counter() - start_time
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise SystemExit(f"{command} exited with status {process.returncode}:\n{output.read()}{errors.read()}")
        return Timing(seconds, largest_bytes / 1e6, total_bytes / 1e6, output.read())


def time_in_subprocess(function: Callable[..., Any], *arguments: object) -> Timing:
    """Time the module-level `function` in a new interpreter. It receives `arguments` as strings."""
    script = f"import sys; from {function.__module__} import {function.__name__} as f; f(*sys.argv[1:])"
    return time_command(sys.executable, "-c", script, *arguments)


def time_call(function: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    """Return the seconds that `function(*arguments, **options)` takes in this process."""
    start_time = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start_time


def measure_medians[K](timers: Mapping[K, Callable[[], float]]) -> dict[K, float]:
    """Return the median of `REPEAT_COUNT` results of each of `timers`. They alternate, so that drift affects all."""
    rounds = [{key: timer() for key, timer in timers.items()} for _ in range(REPEAT_COUNT)]
    return {key: median(results[key] for results in rounds) for key in timers}


def time_bench_command(*arguments: object, **options: object) -> Timing:
    """Time the `bench` command with `arguments`, and with each of `options` as `--name=value`."""
    return time_command(BENCH_EXECUTABLE, *arguments, *(f"--{name}={value}" for name, value in options.items()))


def time_bench_run(work_directory: Path, **options: object) -> Timing:
    """Time `bench run` with `options`, with its cache in `work_directory` and its results in `work_directory`/out."""
    return time_bench_command("run", "--overwrite", **options, cache=work_directory, out=work_directory / "out")


def time_with_cache_copy(cache: Path, **options: object) -> float:
    """Return the seconds of `bench run` with `options` and a copy of `cache`, so that a repeat has the same work."""
    with tempfile.TemporaryDirectory(dir=cache.parent) as directory:
        shutil.copytree(cache, directory, copy_function=os.link, dirs_exist_ok=True)
        return time_bench_run(Path(directory), **options).seconds


def build_comparison_row(job: str, clip_count: int, baseline: Timing, command: Timing, api_seconds: float) -> Row:
    """Return the row of `job`. `baseline` and `command` include an interpreter's start-up; `api_seconds` does not."""
    times = {"Stock, s": baseline.seconds, "Command, s": command.seconds, "API, s": api_seconds}
    return {"Job": job, "Clips": clip_count} | times | {"Ratio": baseline.seconds / command.seconds}
