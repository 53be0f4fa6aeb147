"""--importance beside the same is10 × svm run without it, on emodb4, in CPU time."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from speed.harness import SHARED_DIRECTORY, Row, time_bench_command
from speed.suites.permutations import measure_cpu_seconds

OPTIONS = {"corpus": SHARED_DIRECTORY / "data/emodb4/manifest.csv", "features": "is10", "jobs": 1}


def run_suite(work_directory: Path) -> Iterator[Row]:
    """Each side has its own cache. Its second run has the features, and another `exact` so that it has no fit."""
    for state, clf in {"Cold": "svm", "Features cached": "svm:exact=9999"}.items():
        seconds = []
        for name, flags in {"plain": [], "importance": ["--importance"]}.items():
            run_command = partial(time_bench_command, "run", "--overwrite", *flags, clf=clf, **OPTIONS)
            seconds.append(measure_cpu_seconds(run_command, cache=work_directory / name, out=work_directory / "out"))
        yield {
            "Cache": state,
            "Run, s": seconds[0],
            "With --importance, s": seconds[1],
            "Ratio": seconds[1] / seconds[0],
        }
