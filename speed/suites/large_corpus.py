"""Leaving one speaker out at CREMA-D's size, beside ten folds and serbench 0.1.0, from one job on each core."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from functools import cache, partial
from pathlib import Path

import numpy as np

from bench.evaluation.config import FitConfig, Labels
from bench.evaluation.fold_jobs import BranchInput, predict_fold
from bench.execution.batches import merge_jobs
from bench.execution.jobs import Job, JobExecutor
from bench.execution.resources import count_cores
from bench.splitting.blocks import BLOCK_COUNT, plan_blocks
from bench.splitting.fold import Fold
from benchcore.context import Context
from classifiers.catalog import parse_classifier
from speed.feature_tables import generate_features
from speed.harness import Row, time_command, time_in_subprocess

CLIP_COUNT, COLUMN_COUNT = 7442, 1582
SPEAKER_COUNTS = (91, 300)
CASES = (("ridge", 88), ("ridge", COLUMN_COUNT), ("svm", COLUMN_COUNT), ("svm", 88))
# The release's own benchmark of one fold on each core, on the same generated clips. The first call starts the workers.
RELEASED_SCRIPT = f"""from speed.suites.scale import svm_folds
svm_folds(200, 10, "svm")
svm_folds({CLIP_COUNT}, {SPEAKER_COUNTS[0]}, "svm")"""


def run_suite(work_directory: Path) -> Iterator[Row]:
    if "RELEASED_TREE" not in os.environ:
        raise SystemExit("Set RELEASED_TREE to a checkout of serbench 0.1.0 (commit 04c29a2).")

    @cache
    def time_folds(clf: str, column_count: int, speaker_count: int, fold_count: int) -> float:
        return time_in_subprocess(measure_folds, clf, column_count, speaker_count, fold_count).parse_json_lines()[0]

    with chdir(os.environ["RELEASED_TREE"]):
        *_, released_seconds, _ = time_command(sys.executable, "-c", RELEASED_SCRIPT).parse_json_lines()
    for speaker_count in SPEAKER_COUNTS:
        case = ("svm", COLUMN_COUNT, speaker_count)
        baseline_seconds = released_seconds * speaker_count / SPEAKER_COUNTS[0]  # a fold has almost the same size
        yield _build_row(case, "0.1.0", baseline_seconds, time_folds(*case, speaker_count))
    for clf, column_count in CASES:
        case = (clf, column_count, SPEAKER_COUNTS[0])
        yield _build_row(case, "ten folds", time_folds(*case, 10), time_folds(*case, SPEAKER_COUNTS[0]))


def measure_folds(clf: str, column_count_text: str, speaker_count_text: str, fold_count_text: str) -> None:
    """Run one block of folds on each core, or one fold if there are ten. Print the seconds that all ten would take."""
    x, y, speakers = generate_features(CLIP_COUNT, int(speaker_count_text), int(column_count_text))
    labels = Labels(y[:, None].astype(float), speakers, speakers, np.zeros((CLIP_COUNT, 0)))
    masks = (speakers % int(fold_count_text) == index for index in range(int(fold_count_text)))
    folds = [Fold("", np.flatnonzero(~is_test), np.flatnonzero(is_test)) for is_test in masks]
    blocks, jobs = plan_blocks(folds, speakers), []
    predict = partial(predict_fold, parse_classifier(clf), FitConfig(Context(), False), [BranchInput(x)], labels)
    # The first blocks are the largest, so the estimate errs on the slow side.
    for index in range(min(count_cores(), BLOCK_COUNT)):
        block = blocks.get(index)
        job_folds = [block.arrange_fold(folds[member]) for member in block.fold_indices] if block else [folds[index]]
        jobs.append(merge_jobs([Job(partial(predict, fold, False)) for fold in job_folds]))
    with tempfile.TemporaryDirectory() as work_directory:
        executor = JobExecutor(0, Path(work_directory))
        small_fold = folds[0]._replace(train=folds[0].train[:200])
        # This starts the workers, whose imports would otherwise be extrapolated too.
        list(executor.run_jobs("Starting", [Job(partial(predict, small_fold, False))] * len(jobs)))
        start_time = time.perf_counter()
        results = dict(executor.run_jobs("Folds", jobs))
    if not all(hasattr(fold_results[-1], "y_pred") for fold_results in results.values()):
        raise SystemExit(f"A fold failed: {results}")
    print((time.perf_counter() - start_time) * BLOCK_COUNT / len(jobs))


def _build_row(case: tuple[str, int, int], baseline: str, baseline_seconds: float, seconds: float) -> Row:
    times = {"Baseline, s": baseline_seconds, "Leave one out, s": seconds, "Ratio": baseline_seconds / seconds}
    return dict(zip(("Classifier", "Columns", "Speakers", "Baseline"), (*case, baseline), strict=True)) | times
