"""The other subcommands, from an empty cache."""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from pathlib import Path

import bench
from speed import baselines
from speed.corpora import generate_corpora, generate_corpus
from speed.harness import Row, build_comparison_row, time_bench_command, time_bench_run, time_call, time_in_subprocess

GRIDS = {2: ("mfcc,lpcc", "ridge"), 30: ("mfcc,lpcc,rmfcc", ",".join(f"ridge:alpha={alpha}" for alpha in range(1, 11)))}


def run_suite(work_directory: Path) -> Iterator[Row]:
    model_path, baseline_model_path = work_directory / "model", work_directory / "baseline"
    create_cache = partial(tempfile.mkdtemp, dir=work_directory)
    for clip_count, manifest in generate_corpora(work_directory):
        command = time_bench_command("info", corpus=manifest, cache=create_cache())
        api_seconds = time_call(bench.info, manifest, cache=create_cache())
        baseline = time_in_subprocess(baselines.describe_corpus, manifest)
        yield build_comparison_row("info", clip_count, baseline, command, api_seconds)
        options = {"corpus": manifest, "preprocess": "none", "augment": "none"}  # as in the baseline
        command = time_bench_command("train", "--overwrite", **options, out=model_path, cache=create_cache())
        api_seconds = time_call(bench.train, **options, cache=create_cache())
        baseline = time_in_subprocess(baselines.train_model, manifest, baseline_model_path)
        yield build_comparison_row("train", clip_count, baseline, command, api_seconds)
    directory, model = generate_corpus(work_directory / "new", 1000).parent, bench.load_model(model_path)
    for clip_count, audio in ((1, directory / "999.wav"), (1000, directory)):
        command = time_bench_command("predict", model_path, audio, cache=create_cache())
        api_seconds = time_call(model.predict, audio, cache=create_cache())
        baseline = time_in_subprocess(baselines.predict_files, baseline_model_path, audio)
        yield build_comparison_row("predict", clip_count, baseline, command, api_seconds)
    for cell_count, (features, clf) in GRIDS.items():
        shutil.rmtree(work_directory / "out", ignore_errors=True)  # a run regenerates an existing HTML report
        time_bench_run(work_directory, corpus=manifest, features=features, clf=clf)  # fills the cache
        cached_run = time_bench_run(work_directory, corpus=manifest, features=features, clf=clf)
        yield {"Job": f"run, {cell_count} cells, all cached", "Clips": 640, "Command, s": cached_run.seconds}
        command = time_bench_command("report", work_directory / "out")
        results = bench.load_results(work_directory / "out")
        statistics_seconds = time_call(attrgetter("scores", "comparisons"), results)
        api_seconds = time_call(results.save, work_directory / f"page{cell_count}", report=True)
        yield {"Job": f"report, {cell_count} cells", "Clips": 640, "Command, s": command.seconds, "API, s": api_seconds}
        yield {"Job": f"scores, intervals and tests, {cell_count} cells", "Clips": 640, "API, s": statistics_seconds}
    for arguments in (["--help"], ["list"], ["cache", "--cache", str(work_directory)]):
        yield {"Job": arguments[0], "Command, s": time_bench_command(*arguments).seconds}
