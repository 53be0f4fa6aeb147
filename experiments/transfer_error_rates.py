"""Measure the error rates of `--protocol cross` and `matrix`, on two simulated corpora that differ by a fixed offset.

python experiments/transfer_error_rates.py [RUN_COUNT]
"""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from error_rates import GRID_SIZE, RUNS_PER_JOB, compute_rates, summarize_run
from joblib import Parallel, delayed
from simulated_study import FEATURE_COUNT, Design, SimulatedStudy
from tabulate import tabulate

import bench

SPEAKER_COUNT = 8  # of each corpus
DESIGN = Design("classes", [32] * 2 * SPEAKER_COUNT, 1.3, 1.9)
CELL_NAMES = [f"cell{index}" for index in range(GRID_SIZE)]
OFFSET_STD = 2  # of each feature's difference between the corpora, relative to a clip's noise of 1


def simulate_runs(protocol: str, run_indices: Sequence[int]) -> pd.DataFrame:
    """Return two rows for each run of equal cells: with the refits, and without them."""
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        simulation = SimulatedStudy(DESIGN, Path(directory))
        for run_index in run_indices:
            simulation.draw_corpus(dict.fromkeys(CELL_NAMES, DESIGN.strong_signal), [run_index])
            results = run_transfer(simulation, protocol)
            rows.append({"has_refits": True} | summarize_run(results))
            for cell in results.record.cells:
                cell.refit_scores = {}
            rows.append({"has_refits": False} | summarize_run(bench.Results.from_run(results)))
    return pd.DataFrame(rows)


def run_transfer(simulation: SimulatedStudy, protocol: str) -> bench.Results:
    """Split the drawn corpus into two, move the features of the second, and run `protocol` on both."""
    directory, is_second = simulation.directory, simulation.speakers >= SPEAKER_COUNT
    clips, manifests = pd.read_csv(directory / "manifest.csv"), [directory / "first.csv", directory / "second.csv"]
    for manifest, mask in zip(manifests, (~is_second, is_second), strict=True):
        clips[mask].to_csv(manifest, index=False)
    offsets = np.random.default_rng(0).normal(0, OFFSET_STD, FEATURE_COUNT).astype(np.float32)
    tables = [directory / f"{name}.parquet" for name in CELL_NAMES]
    for path in tables:
        table = pd.read_parquet(path)
        table.iloc[is_second, :FEATURE_COUNT] += offsets
        table.to_parquet(path, index=False)
    options = {"features": CELL_NAMES, "baseline": CELL_NAMES[0], "clf": "ridge:alpha=1", "protocol": protocol}
    return bench.run(manifests, table=tables, jobs=1, cache=directory, **options)


def main(run_count: int) -> None:
    batches = np.array_split(np.arange(run_count), -(-run_count // RUNS_PER_JOB))
    rows = []
    for protocol in ("cross", "matrix"):
        runs = pd.concat(Parallel(-1)(delayed(simulate_runs)(protocol, batch.tolist()) for batch in batches))
        for has_refits, selected_runs in runs.groupby("has_refits"):
            rates = [f"{100 * rate:.1f}" for rate in compute_rates(selected_runs, true_score=None)]
            rows.append([protocol, "yes" if has_refits else "no", *rates])
    print(tabulate(rows, ["Protocol", "Refits", "Pair", "Grid", "Coverage"], "pipe", disable_numparse=True))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
