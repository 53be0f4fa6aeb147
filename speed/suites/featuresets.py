"""`bench extract` for each classical featureset, from an empty cache."""

from collections.abc import Iterator
from pathlib import Path

import bench
from speed import baselines
from speed.corpora import generate_corpora
from speed.harness import Row, build_comparison_row, time_bench_command, time_call, time_in_subprocess

FEATURESETS = ("mfcc", "lpcc", "rmfcc", "logmel", "spectral", "voice", *baselines.SMILE_SETS)


def run_suite(work_directory: Path) -> Iterator[Row]:
    output_path = work_directory / "features.parquet"
    for clip_count, manifest in generate_corpora(work_directory):
        for name in FEATURESETS:
            cache = work_directory / f"{name}{clip_count}"
            command = time_bench_command(
                "extract", "--overwrite", corpus=manifest, features=name, out=output_path, cache=cache
            )
            api_seconds = time_call(bench.extract, manifest, features=name, cache=cache / "api")
            baseline = time_in_subprocess(baselines.extract_features, name, manifest, output_path)
            yield build_comparison_row(name, clip_count, baseline, command, api_seconds)
