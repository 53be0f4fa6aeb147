"""Measure the error rates of --compare, several seeds, the largest gap and --importance, on simulated corpora.

python experiments/analysis_error_rates.py [RUN_COUNT]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from simulated_study import CLASS_COUNT, FEATURE_COUNT, Design, SimulatedStudy, draw_data
from tabulate import tabulate

import bench
from bench.scoring.jackknife import ALPHA

NAMES = [f"cell{index}" for index in range(6)]  # equally good
COMPARISONS = tuple(f"cell{first} vs cell{second}" for first, second in [(0, 1), (2, 3), (4, 5), (0, 2), (1, 2)])
SEEDS = (0, 1, 2)
KEPT_COLUMN_COUNT = 14  # each seed draws these of the 16 features, which moves a cell's score in all folds alike
RUNS_PER_IMPORTANCE_RUN = 5  # those go through `bench.run`, which is slower
DESIGNS = {
    "10 × 50": (Design("classes", [50] * 10, 0, 2.05), False),
    "24 × 20": (Design("classes", [20] * 24, 0, 1.6), False),
    "10 × 50, 3 seeds": (Design("classes", [50] * 10, 0, 2.05), True),
}


def predict_held_out(features: np.ndarray, codes: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """Return each row's class by least squares on the other speakers."""
    x, y, y_pred = np.column_stack([features, np.ones(len(codes))]), np.eye(CLASS_COUNT)[codes], np.empty_like(codes)
    for is_test in speakers == np.unique(speakers)[:, None]:
        coefficients = np.linalg.solve(x[~is_test].T @ x[~is_test], x[~is_test].T @ y[~is_test])
        y_pred[is_test] = (x[is_test] @ coefficients).argmax(axis=1)
    return y_pred


def simulate_run(template: bench.Results, design: Design, has_seeds: bool, run_index: int) -> bench.Results:
    """Return `template` with the labels and the predictions of a new corpus."""
    rng, clips = np.random.default_rng([run_index, len(design.clip_counts)]), template.clips
    speakers = clips["speaker"].astype(int).to_numpy()
    labels, tables = draw_data(design, speakers, [design.strong_signal] * len(NAMES), rng)
    codes, classes = labels["emotion"].factorize(sort=True)
    common = clips[["id", "file", "speaker"]].assign(fold=clips["speaker"], target="emotion", truth=labels["emotion"])
    rows = []
    for (name, classifier), features in zip(template.cells, tables, strict=True):
        for seed in SEEDS if has_seeds else SEEDS[:1]:
            columns = rng.permutation(FEATURE_COUNT)[: KEPT_COLUMN_COUNT if has_seeds else None]
            predicted = classes[predict_held_out(features[:, columns], codes, speakers)]
            rows.append(common.assign(features=name, classifier=classifier, predicted=predicted, seed=seed))
    clips = clips.assign(sex=(speakers % 2).astype(str), session=rng.integers(0, 4, len(clips)).astype(str))
    experiment = replace(template.experiment, baseline="", compare=COMPARISONS, seed=SEEDS if has_seeds else 0)
    return replace(template, experiment=experiment, clips=clips, predictions=pd.concat(rows, ignore_index=True))


def summarize_run(results: bench.Results) -> dict[str, float]:
    """Return whether any planned comparison is significant, and the fraction of cells with a significant gap."""
    comparisons, gaps = results.comparisons, results.gaps.groupby("features")
    excludes_zero = (comparisons["difference_low"] > 0) | (comparisons["difference_high"] < 0)
    return {
        "One pair": excludes_zero.mean(),
        "Any of 5 pairs, uncorrected": excludes_zero.any(),
        "Any of 5 pairs": (comparisons["p"] < ALPHA).any(),
        "Any gap": (gaps["low"].max() > 0).mean(),
        "Largest gap": gaps["gap"].max().mean(),
        "SD between seeds": results.estimates.seed_scores[:, -1].std(axis=1, ddof=1).mean()
        if results.estimates.seed_count > 1
        else np.nan,
    }


def measure_importance(study: SimulatedStudy, run_index: int) -> dict[str, float]:
    """Return the fraction of noise columns whose interval covers 0, and whether the planted columns come first."""
    study.draw_corpus({"cell0": study.design.strong_signal}, [run_index])
    manifest, table = study.directory / "manifest.csv", study.directory / "cell0.parquet"
    options = {"features": "cell0", "clf": "ridge:alpha=1", "jobs": 1, "cache": study.directory}
    rows = bench.run(manifest, table=table, importance=True, **options).importance
    is_planted = rows["feature_group"].str.removeprefix("feature").astype(int) < CLASS_COUNT
    return {
        "Noise covers 0": ((rows["low"] <= 0) & (rows["high"] >= 0))[~is_planted].mean(),
        "Planted first": is_planted[:CLASS_COUNT].all(),
    }


def main(run_count: int) -> None:
    rows = []
    for name, (design, has_seeds) in DESIGNS.items():
        with tempfile.TemporaryDirectory() as directory:
            study = SimulatedStudy(design, Path(directory))
            study.draw_corpus(dict.fromkeys(NAMES, design.strong_signal), [0])
            template = study.run_cells(NAMES)
            runs = [summarize_run(simulate_run(template, design, has_seeds, index)) for index in range(run_count)]
            if not rows:
                runs += [measure_importance(study, index) for index in range(run_count // RUNS_PER_IMPORTANCE_RUN)]
        rows.append({"Speakers × clips": name} | dict(100 * pd.DataFrame(runs).astype(float).mean()))
        print(rows[-1], file=sys.stderr)
    print(tabulate(rows, "keys", "pipe", floatfmt=".1f"))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
