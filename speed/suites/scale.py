"""Time and memory at the sizes of IEMOCAP and of ten times IEMOCAP, on generated data."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from bench.corpora.loader import load_corpus
from bench.evaluation.config import FitConfig, Labels
from bench.evaluation.fold_jobs import BranchInput, predict_fold
from bench.execution.jobs import Job, JobExecutor
from bench.execution.resources import count_cores
from bench.experiment.options import make_experiment
from bench.splitting.fold import Fold
from bench.storage.cache import Cache
from benchcore.context import Context
from classifiers.catalog import parse_classifier
from speed.corpora import generate_corpus, generate_empty_corpus
from speed.feature_tables import generate_features
from speed.harness import Row, time_bench_command, time_in_subprocess

ROBUSTNESS_CLIP_COUNTS = (300, 1200)
SVM_CASES = ((5531, 10, "svm"), (5531, 10, "svm:exact=1"), (55310, 10, "svm"))


def run_suite(work_directory: Path) -> Iterator[Row]:
    for clip_count in (25_000, 250_000):
        manifest = generate_empty_corpus(work_directory / f"empty{clip_count}", clip_count)
        timing = time_in_subprocess(measure_manifest_loading, manifest)
        yield {
            "Job": "reading a manifest",
            "Clips": clip_count,
            "Seconds": timing.parse_json_lines()[0],
            "Peak, MB": round(timing.total_mb),
        }
    yield from measure_robustness_runs(work_directory)
    for clip_count, speaker_count, clf in SVM_CASES:
        timing = time_in_subprocess(measure_svm_folds, clip_count, speaker_count, clf)
        seconds, accuracy = timing.parse_json_lines()
        job = f"{clf}, 1,582 columns, {speaker_count} folds extrapolated from {count_cores()}"
        yield {
            "Job": job,
            "Clips": clip_count,
            "Seconds": seconds,
            "Peak, MB": round(timing.total_mb),
            "Accuracy": accuracy,
        }


def measure_robustness_runs(work_directory: Path) -> Iterator[Row]:
    """Yield the peak memory of a run with the audit, test conditions and the report, and its linear extrapolation."""
    peaks = []
    for clip_count in ROBUSTNESS_CLIP_COUNTS:
        directory = work_directory / f"corpus{clip_count}"
        options = {"corpus": generate_corpus(directory, clip_count), "features": "mfcc", "clf": "ridge", "jobs": 1}
        flags = ["--test-conditions=standard", "--report"]
        peaks.append(time_bench_command("run", *flags, **options, cache=directory, out=directory / "out").total_mb)
        yield {"Job": "mfcc × ridge, conditions and report", "Clips": clip_count, "Peak, MB": round(peaks[-1])}
    peak = float(np.polyval(np.polyfit(ROBUSTNESS_CLIP_COUNTS, peaks, 1), 55310))
    yield {"Job": "the same, extrapolated", "Clips": 55310, "Peak, MB": round(peak)}


def measure_manifest_loading(path: str) -> None:
    """Print the seconds that loading the manifest at `path` takes."""
    start_time = time.perf_counter()
    load_corpus(make_experiment(corpus=path), Cache(Path(path).parent))
    print(time.perf_counter() - start_time)


def measure_svm_folds(clip_count_text: str, speaker_count_text: str, clf: str) -> None:
    """Fit `clf` on one fold for each core. Print the seconds extrapolated to all folds, and the accuracy."""
    clip_count, speaker_count = int(clip_count_text), int(speaker_count_text)
    x, y, speakers = generate_features(clip_count, speaker_count, 1582)
    labels = Labels(y[:, None].astype(float), speakers, speakers, np.zeros((clip_count, 0)))
    classifier = parse_classifier(clf)
    folds = [
        Fold("", np.flatnonzero(speakers != speaker), np.flatnonzero(speakers == speaker))
        for speaker in range(min(count_cores(), speaker_count))
    ]
    fold_functions = (
        partial(predict_fold, classifier, FitConfig(Context(), False), [BranchInput(x)], labels, fold, False)
        for fold in folds
    )
    start_time = time.perf_counter()
    with tempfile.TemporaryDirectory() as work_directory:
        jobs = [Job(function, memory=classifier.estimate_memory(clip_count, 1582)) for function in fold_functions]
        fold_results = dict(JobExecutor(0, Path(work_directory)).run_jobs("Folds", jobs))
    print((time.perf_counter() - start_time) * speaker_count / len(folds))
    accuracies = [np.mean(fold_results[index].y_pred[:, 0] == y[fold.test]) for index, fold in enumerate(folds)]
    print(100 * np.mean(accuracies))
