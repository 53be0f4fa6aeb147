"""What each option of `bench run` costs beside the same run without it, and what the commands of a model cost.

The run is mfcc × svm with its features cached and no fit. Times are CPU seconds with `--jobs 1`.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import bench
from speed.corpora import generate_corpora
from speed.harness import Row, time_bench_command
from speed.suites.permutations import measure_cpu_seconds

type Options = dict[str, Any]

SPEAKER_LABELS = {"target": "diagnosis", "aggregate": "speaker"}
CASES: dict[str, Options] = {
    "plain": {},
    "--dry-run": {"dry_run": True},
    "--report": {"report": True},
    "kernel-ridge": {"clf": "kernel-ridge"},
    "--tuning-scope block": {"tuning_scope": "block"},
    "--probabilities": {"probabilities": True},
    "--aggregate, --positive-class": SPEAKER_LABELS | {"positive_class": "yes"},
    "metadata, fused": {"features": "mfcc+metadata:columns=age"},
    "--raters": {"raters": "anna,ben,carl"},
    "--permutations 5": {"permutations": 5},
    "--compare, 2 cells": {"clf": "svm,ridge", "compare": "svm vs ridge"},
    "--seed 0,1,2": {"seed": "0,1,2"},
    "--importance": {"importance": True},
    "--learning-curve": {"learning_curve": True},
    "--sweep, 2 values": {"sweep": "coefficients=13/8"},
    "A tuned parameter, 2 values": {"features": "mfcc:coefficients=13/8"},
    "--preprocess trim,loudness": {"preprocess": "trim,loudness"},
    "--augment reverb": {"augment": "reverb"},
    "--test-conditions telephone": {"test_conditions": "telephone"},
}


def run_suite(work_directory: Path) -> Iterator[Row]:
    for clip_count, generated_manifest in generate_corpora(work_directory):
        manifest, first_half, second_half = write_manifests(generated_manifest)
        feature_cache = manifest.parent / "cache"
        plain = {"corpus": manifest, "features": "mfcc", "clf": "svm", "jobs": 1}
        bench.run(manifest, features="mfcc", clf="ridge:alpha=1", cache=feature_cache, jobs=1)
        halves = {"corpus": [first_half, second_half]}
        corpus_cases: dict[str, Options] = {
            "--per-corpus, 2 halves": halves | {"per_corpus": True},
            "--protocol matrix, 2 halves": halves | {"protocol": "matrix"},
            "--auxiliary-corpus, 2 halves": {"corpus": first_half, "auxiliary_corpus": second_half},
        }
        time_job = partial(time_command_and_call, feature_cache)
        for name, options in (CASES | corpus_cases).items():
            yield {"Job": name, "Clips": clip_count} | time_job(["run"], bench.run, plain | options)
        model_path = manifest.parent / "model"
        bench.train(first_half, features="mfcc", augment="none", jobs=1, cache=feature_cache, out=model_path)
        model, unseen = bench.load_model(model_path), {"corpus": second_half, "jobs": 1}
        model_jobs: dict[str, tuple[list[object], Callable[..., object], Options]] = {
            "train, one half": (["train"], bench.train, plain | {"corpus": first_half}),
            "evaluate, the other": (["evaluate", model_path], partial(bench.evaluate_model, model), unseen),
        }
        for name, job in model_jobs.items():
            yield {"Job": name, "Clips": clip_count} | time_job(*job)
        graph_path = manifest.parent / "model.onnx"
        command_seconds = measure_cpu_seconds(partial(time_bench_command, "export", model_path), out=graph_path)
        api_seconds = measure_cpu_seconds(bench.export_model, model=model, out=graph_path, overwrite=True)
        yield {"Job": "export", "Clips": clip_count, "Command, s": command_seconds, "API, s": api_seconds}


def write_manifests(manifest: Path) -> list[Path]:
    """Add the columns that `CASES` name to `manifest`. Return it, and a manifest for each half of its speakers."""
    table = pd.read_csv(manifest)
    speakers, emotions = table["speaker"], table["emotion"]
    table = table.assign(diagnosis=(speakers % 2).map({0: "no", 1: "yes"}), age=20 + speakers * 7 % 50)
    table = table.assign(anna=emotions, ben=emotions, carl=emotions.where(table.index % 3 > 0, "neutral"))
    is_first_half = speakers < speakers.median()
    tables = {manifest.name: table, "first.csv": table[is_first_half], "second.csv": table[~is_first_half]}
    for name, rows in tables.items():
        rows.to_csv(manifest.with_name(name), index=False)
    return [manifest.with_name(name) for name in tables]


def time_command_and_call(
    feature_cache: Path, arguments: list[object], function: Callable[..., object], options: Options
) -> Row:
    """Time the command with `arguments`, and `function`, each with `options` and its own copy of `feature_cache`."""

    def run_command(**all_options: Any) -> None:
        time_bench_command(*arguments, *format_flags(all_options))

    row = {}
    for column, call in {"Command, s": run_command, "API, s": function}.items():
        with tempfile.TemporaryDirectory(dir=feature_cache.parent) as directory:
            cache = shutil.copytree(feature_cache, Path(directory, "cache"), copy_function=os.link)
            row[column] = measure_cpu_seconds(call, **options, cache=cache, out=Path(directory, "out"))
    return row


def format_flags(options: Options) -> Iterator[str]:
    """Yield the command-line arguments for the keywords `options`."""
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        for item in value if isinstance(value, list) else [value]:
            yield flag if item is True else f"{flag}={item}"
