"""Measure the error rates of intervals and paired tests, on simulated corpora with trained folds.

python experiments/error_rates.py [RUN_COUNT]
"""

import math
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from simulated_study import Design, SimulatedStudy
from tabulate import tabulate

import bench

RUNS_PER_JOB = 20  # each job has a cache of its own, which grows with every run
GRID_SIZE = 4
UNEQUAL_CLIP_COUNTS = [400] * 2 + [20] * 8
GRADED_CLIP_COUNTS = np.geomspace(200, 4, 10).round().astype(int).tolist()
# Signals are set so that the strong cells score about 70 and the weak one about 55.
DESIGNS = {
    "Classes; 6 × 50": Design("classes", [50] * 6, 1.3, 1.9),
    "Classes; 10 × 50": Design("classes", [50] * 10, 1.23, 2.05),
    "Classes; 24 × 50": Design("classes", [50] * 24, 1.17, 1.545),
    "Classes; 91 × 8": Design("classes", [8] * 91, 1.17, 1.73),
    "Classes; 2 × 400 and 8 × 20": Design("classes", UNEQUAL_CLIP_COUNTS, 1.2, 1.82),
    "Classes; 10, from 200 to 4": Design("classes", GRADED_CLIP_COUNTS, 1.22, 1.85),
    "Classes by speaker; 8 × 30": Design("classes", [30] * 8, 2.05, 2.6, "speaker"),
    "Classes by speaker; 91 × 8, `holdout:0.2`": Design("classes", [8] * 91, 1.22, 1.8, "speaker", "holdout:0.2"),
    "Labels; 10 × 50": Design("labels", [50] * 10, 0.8, 1.65),
    "Labels by speaker; 24 × 20, `kfold:5`": Design("labels", [20] * 24, 1.0, 1.85, "speaker", "kfold:5"),
    "Ratings; 10 × 50": Design("ratings", [50] * 10, 0.93, 1.3),
    "Ratings by speaker; 18 × 20": Design("ratings", [20] * 18, 1.27, 1.67, "speaker"),
}


def simulate_runs(design: Design, run_indices: Sequence[int]) -> pd.DataFrame:
    """Return two rows for each run: equal cells at "chance", and equal "strong" cells with a weak one after them."""
    grids = {level: [f"{level}{index}" for index in range(GRID_SIZE)] for level in ("chance", "strong")}
    signals = dict.fromkeys(grids["chance"], 0.0) | dict.fromkeys(grids["strong"], design.strong_signal)
    grids["strong"].append("weak")
    signals["weak"] = design.weak_signal
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        study = SimulatedStudy(design, Path(directory))
        for run_index in run_indices:
            study.draw_corpus(signals, [run_index, len(design.clip_counts)])
            rows += [{"level": level} | summarize_run(study.run_cells(names)) for level, names in grids.items()]
    return pd.DataFrame(rows)


def summarize_run(results: bench.Results) -> dict[str, object]:
    """Return the equal cells' scores and intervals, their significant differences, and the last cell's result."""
    overall, comparisons = results.scores.groupby("features", sort=False).tail(1), results.comparisons
    # The interval of a difference excludes 0 if and only if a run of those two cells alone gives p < 0.05.
    is_worse, is_better = comparisons["difference_high"] < 0, comparisons["difference_low"] > 0
    return {
        "scores": comparisons["score"].to_numpy()[:GRID_SIZE],
        "low": overall["low"].to_numpy()[:GRID_SIZE],
        "high": overall["high"].to_numpy()[:GRID_SIZE],
        "pair": (is_worse | is_better)[1:GRID_SIZE].mean(),
        "grid": not comparisons["tied_with_best"][:GRID_SIZE].all(),
        "last_score": comparisons["score"].iloc[-1],
        "is_last_worse": is_worse.iloc[-1],
    }


def compute_rates(runs: pd.DataFrame, true_score: float | None) -> list[float]:
    """Return the false positive rates of a pair and of a grid, and the coverage. A missing interval covers nothing."""
    scores, low, high = (np.vstack(runs[name].tolist()) for name in ("scores", "low", "high"))
    expected = scores.mean() if true_score is None else true_score
    return [runs["pair"].mean(), runs["grid"].mean(), np.mean((low <= expected + 1e-9) & (expected - 1e-9 <= high))]


def format_row(design: Design, runs: pd.DataFrame) -> list[str]:
    by_level = dict(list(runs.groupby("level")))
    chance = {"classes": 0.25, "ratings": 0.0, "labels": None}[design.task]  # F1 has no fixed chance level
    rates = [*compute_rates(by_level["chance"], chance), *compute_rates(by_level["strong"], None)]
    weak_score, power = by_level["strong"][["last_score", "is_last_worse"]].mean()
    strong_score = np.mean(by_level["strong"]["scores"].tolist())
    return [
        *(f"{100 * rate:.1f}" for rate in rates),
        f"{100 * weak_score:.0f}, {100 * strong_score:.0f}",
        f"{power:.0%}",
    ]


def main(run_count: int) -> None:
    batches = np.array_split(np.arange(run_count), math.ceil(run_count / RUNS_PER_JOB))
    rows = []
    for name, design in DESIGNS.items():
        jobs = (delayed(simulate_runs)(design, batch.tolist()) for batch in batches)
        runs = pd.concat(Parallel(-1)(jobs))
        rows.append([name, *format_row(design, runs)])
        print(*rows[-1], sep=" | ", file=sys.stderr)
    rates = [f"{level} {rate}" for level in ("Chance:", "Strong:") for rate in ("pair", "grid", "coverage")]
    print(tabulate(rows, ["Task; speakers × clips", *rates, "Weak, strong", "Power"], "pipe", disable_numparse=True))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
