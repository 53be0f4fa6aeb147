"""`bench run` on RAVDESS beside the stock-library script, as whole processes."""

import sys
from collections.abc import Iterator
from pathlib import Path

from bench import load_results
from speed.harness import SHARED_DIRECTORY, Row, time_bench_run, time_command

MANIFEST = SHARED_DIRECTORY / "data/ravdess/manifest.csv"
# The first case fills both feature caches for the others.
CASES = (("rmfcc,is10", "svm", "nothing"), ("is10", "mlp", "features"))


def run_suite(work_directory: Path) -> Iterator[Row]:
    for features, clf, cached in CASES:
        command = time_bench_run(work_directory, corpus=MANIFEST, features=features, clf=clf)
        scores = load_results(work_directory / "out").scores
        arguments = ("--features", features, "--clf", clf, "--keep", work_directory / "plain")
        baseline = time_command(sys.executable, SHARED_DIRECTORY / "baselines/plain.py", MANIFEST, *arguments)
        yield {
            "Cells": f"{features} × {clf}",
            "Cached": cached,
            "plain.py, s": baseline.seconds,
            "bench, s": command.seconds,
            "Ratio": baseline.seconds / command.seconds,
            "Largest process, MB": round(command.largest_mb),
            "plain.py, UAR": ", ".join(f"{100 * line['uar']:.1f}" for line in baseline.parse_json_lines()[:-1]),
            "bench, UAR": ", ".join(f"{100 * uar:.1f}" for uar in scores["unweighted_recall"]),
        }
    cached_run = time_bench_run(work_directory, corpus=MANIFEST, features=CASES[0][0])
    yield {"Cells": f"{CASES[0][0]} × svm", "Cached": "everything", "bench, s": cached_run.seconds}
