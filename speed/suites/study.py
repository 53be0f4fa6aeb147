"""--per-corpus on four corpora beside four separate runs, each side from an empty cache."""

from collections.abc import Iterator
from pathlib import Path

from speed.harness import SHARED_DIRECTORY, Row, time_bench_command

MANIFESTS = [SHARED_DIRECTORY / f"data/{name}/manifest.csv" for name in ("emodb4", "emotale", "nemo", "ravdess")]
GRID = {"features": "mfcc", "clf": "ridge"}


def run_suite(work_directory: Path) -> Iterator[Row]:
    """The second row repeats both sides, which are then fully cached."""

    def time_run(name: str, *flags: str) -> float:
        directories = {"cache": work_directory / name, "out": work_directory / f"{name}-out"}
        return time_bench_command("run", "--overwrite", *flags, **GRID, **directories).seconds

    corpus_flags = [f"--corpus={manifest}" for manifest in MANIFESTS]
    for state in ("Empty", "Full"):
        separate_seconds = sum(time_run("separate", flag) for flag in corpus_flags)
        study_seconds = time_run("study", "--per-corpus", *corpus_flags)
        times = {"Four runs, s": separate_seconds, "--per-corpus, s": study_seconds}
        yield {"Cache": state} | times | {"Ratio": separate_seconds / study_seconds}
