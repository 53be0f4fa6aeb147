"""Measure the error rates of the interval and the test across corpora, on simulated corpora with trained folds.

python experiments/study_error_rates.py [RUN_COUNT]
"""

import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from error_rates import DESIGNS, GRID_SIZE, RUNS_PER_JOB, compute_rates
from joblib import Parallel, delayed
from simulated_study import Design, SimulatedStudy
from tabulate import tabulate

import bench

SMALL = Design("classes", [30] * 4, 1.3, 1.9)
CELL_NAMES = [f"cell{index}" for index in range(GRID_SIZE)]
# For each corpus, its design and whether each cell is strong there. All cells have the same mean.
STUDIES = {
    "Classes; 4 × 30 twice": [(SMALL, [True] * 4)] * 2,
    "The same; each cell is strong on one corpus": [(SMALL, [True, False] * 2), (SMALL, [False, True] * 2)],
    "Classes; 3 × 30, 4 × 30 and 10 × 50": [
        (design, [True] * 4) for design in (SMALL._replace(clip_counts=[30] * 3), SMALL, DESIGNS["Classes; 10 × 50"])
    ],
    "Ratings; 4 × 30 twice": [(Design("ratings", [30] * 4, 0.93, 1.3), [True] * 4)] * 2,
}


def simulate_studies(corpora: Sequence[tuple[Design, list[bool]]], run_indices: Sequence[int]) -> pd.DataFrame:
    """Return a row for each study, with the columns that `compute_rates` reads."""
    rows = []
    with tempfile.TemporaryDirectory() as root:
        simulations = []
        for index, (design, _) in enumerate(corpora):
            (directory := Path(root, str(index))).mkdir()
            simulations.append(SimulatedStudy(design, directory, audio_seed=index))
        for run_index in run_indices:
            runs = {}
            for index, (simulation, (design, are_strong)) in enumerate(zip(simulations, corpora, strict=True)):
                signals = np.where(are_strong, design.strong_signal, design.weak_signal)
                simulation.draw_corpus(dict(zip(CELL_NAMES, signals, strict=True)), [run_index, index])
                runs[str(index)] = simulation.run_cells(CELL_NAMES)
            rows.append(summarize_study(bench.Study(replace(runs["0"].experiment, shared_ids="different"), {**runs})))
    return pd.DataFrame(rows)


def summarize_study(study: bench.Study) -> dict[str, object]:
    comparisons = study.comparisons
    excludes_zero = (comparisons["difference_high"] < 0) | (comparisons["difference_low"] > 0)
    return {
        "scores": study.mean_scores["score"].to_numpy(),
        "low": study.mean_scores["low"].to_numpy(),
        "high": study.mean_scores["high"].to_numpy(),
        "pair": excludes_zero[1:].mean(),
        "grid": not comparisons["tied_with_best"].all(),
    }


def main(run_count: int) -> None:
    batches = np.array_split(np.arange(run_count), -(-run_count // RUNS_PER_JOB))
    rows = []
    for name, corpora in STUDIES.items():
        studies = pd.concat(Parallel(-1)(delayed(simulate_studies)(corpora, batch.tolist()) for batch in batches))
        rows.append([name, *(f"{100 * rate:.1f}" for rate in compute_rates(studies, true_score=None))])
        print(*rows[-1], sep=" | ", file=sys.stderr)
    print(tabulate(rows, ["Task; speakers × clips", "Pair", "Grid", "Coverage"], "pipe", disable_numparse=True))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
