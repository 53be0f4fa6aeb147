"""A small version of experiments/error_rates.py: trained folds on uninformative features."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def simulated_study(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "experiments")
    return import_module("simulated_study")


@pytest.mark.parametrize(
    ("task", "labels_by", "chance"), [("classes", "clip", 0.25), ("ratings", "clip", 0), ("ratings", "speaker", 0)]
)
def test_noise_features_have_nominal_error_rates(simulated_study, tmp_path, task, labels_by, chance):
    design = simulated_study.Design(task, [24] * 8, 0, 0, labels_by)
    study, names = simulated_study.SimulatedStudy(design, tmp_path), [f"noise{index}" for index in range(12)]
    coverage_errors, pair_false_positives, grid_false_positives = [], [], []
    for run_index in range(12):
        study.draw_corpus(dict.fromkeys(names, 0), [run_index])
        results = study.run_cells(names)
        scores, comparisons = results.scores.drop_duplicates("features"), results.comparisons
        covers_chance = (scores["low"] <= chance + 1e-9) & (chance - 1e-9 <= scores["high"])
        is_significant = (comparisons["difference_low"] > 0) | (comparisons["difference_high"] < 0)
        coverage_errors += (~covers_chance).tolist()
        pair_false_positives += is_significant[1:].tolist()
        grid_false_positives.append(not comparisons["tied_with_best"].all())
    assert np.mean(coverage_errors) <= 0.05
    assert np.mean(pair_false_positives) <= 0.05
    assert sum(grid_false_positives) <= 1
