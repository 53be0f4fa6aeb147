"""`bench run` for each classical classifier and task, in four speaker folds, with IS09 or MFCC cached."""

from collections.abc import Iterator
from pathlib import Path

import bench
from speed import baselines
from speed.corpora import generate_corpora
from speed.harness import Row, build_comparison_row, time_bench_run, time_call, time_in_subprocess

TASKS = {
    "classes": ("classification", "emotion"),
    "multi-label": ("classification", "angry,happy,sad"),
    "regression": ("regression", "arousal,valence"),
}
CELLS = [("is09", clf, task) for clf in ("svm", "xgboost", "mlp", "ridge", "random") for task in TASKS]


def run_suite(work_directory: Path) -> Iterator[Row]:
    for clip_count, manifest in generate_corpora(work_directory):
        vectors_path = str(work_directory / "is09.parquet")
        baselines.extract_features("is09", str(manifest), vectors_path)
        bench.run(
            manifest, features="is09,mfcc-gmm:components=1", clf="random", protocol="holdout:0.5", cache=work_directory
        )
        for features, clf, task_name in [*CELLS, ("mfcc", "vote", "classes"), ("mfcc-gmm", "svm", "classes")]:
            task, targets = TASKS[task_name]
            options = {"features": features, "clf": clf, "task": task, "target": targets, "protocol": "kfold:4"}
            command = time_bench_run(work_directory, corpus=manifest, **options)
            # Another seed forces a refit.
            api_seconds = time_call(bench.run, manifest, **options, cache=work_directory, seed=1)
            source = vectors_path if features == "is09" else "mfcc"
            baseline_classifier = "gmm" if "gmm" in features else clf
            baseline = time_in_subprocess(
                baselines.cross_validate, baseline_classifier, manifest, source, task, targets
            )
            yield build_comparison_row(f"{features} × {clf}, {task_name}", clip_count, baseline, command, api_seconds)
