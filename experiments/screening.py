"""Measure the bias of the pooled AUC, the coverage of intervals and the size of the permutation test.

The corpora are simulated, with one label for each speaker, and run through `bench.run` with `aggregate="speaker"`.

python experiments/screening.py {bias,effects,permutations} [RUN_COUNT] [DESIGN_INDEX]
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from simulated_study import Design, SimulatedStudy
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score, recall_score, roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from tabulate import tabulate

import bench

METADATA = "metadata:columns=age/sex"
PERMUTATION_COUNT = 19  # the fewest that can give p = 0.05
BOUND_COLUMNS = {
    "unweighted_recall": "",
    "sensitivity": "sensitivity_",
    "specificity": "specificity_",
    "roc_auc": "roc_auc_",
}


class ScreeningDesign(NamedTuple):
    """Each feature is a speaker's offset plus a clip's noise, both of deviation 1. Speakers have 2 to 12 clips."""

    patient_count: int
    control_count: int
    feature_count: int
    clf: str = "ridge"
    speech_effect: float = 0  # the patients' shift of each of the first four features
    age_effect: float = 0  # their shift in age, in standard deviations
    features: str = "speech"
    protocol: str = "loso"

    def format_name(self) -> str:
        counts = f"{self.patient_count} + {self.control_count} speakers, {self.feature_count} features"
        effects = {"speech": self.speech_effect, "age": self.age_effect}
        return ", ".join(
            [counts, self.clf, self.protocol, *(f"{key} +{size}" for key, size in effects.items() if size)]
        )


DESIGNS = {
    "bias": [
        ScreeningDesign(8, 8, 16),
        ScreeningDesign(5, 11, 300),
        ScreeningDesign(8, 8, 300, "svm:C=1:gamma=1"),
    ],
    "effects": [
        ScreeningDesign(12, 12, 16, "ridge:alpha=1", speech_effect=1.2),
        ScreeningDesign(12, 12, 16, "ridge:alpha=1", age_effect=2, features=f"speech,{METADATA},speech+{METADATA}"),
    ],
    "permutations": [
        ScreeningDesign(5, 7, 16, "ridge:alpha=1"),
        ScreeningDesign(8, 16, 16, "ridge:alpha=1", protocol="kfold:3"),
        ScreeningDesign(12, 12, 16, "ridge:alpha=1", speech_effect=1.2, protocol="kfold:3"),
    ],
}


def simulate_runs(design: ScreeningDesign, run_count: int, permutation_count: int) -> Iterator[pd.DataFrame]:
    """Yield the scores of each run, with the AUC of scikit-learn's pooled decision values as `uncorrected_auc`."""
    speaker_count = design.patient_count + design.control_count
    clip_counts = np.geomspace(2, 12, speaker_count).round().astype(int).tolist()
    with tempfile.TemporaryDirectory() as directory:
        study = SimulatedStudy(Design("classes", clip_counts, 0, 0), Path(directory))
        for run_index in range(run_count):
            rng = np.random.default_rng([run_index, speaker_count, design.feature_count])
            x, is_patient = write_corpus(design, study, rng)
            results = bench.run(
                study.directory / "manifest.csv",
                table=study.directory / "speech.parquet",
                features=design.features,
                clf=design.clf,
                protocol=design.protocol,
                target="diagnosis",
                aggregate="speaker",
                positive_class="patient",
                permutations=permutation_count,
                seed=run_index,
                jobs=1,
                cache=directory,
            )
            check_metrics(results)
            scores = results.scores.assign(is_worse=results.comparisons["p"] < 0.05)
            if not permutation_count:
                auc = compute_uncorrected_auc(design, x, is_patient, study.speakers)
                scores["uncorrected_auc"] = np.where(scores["features"] == "speech", auc, np.nan)
            yield scores


def write_corpus(
    design: ScreeningDesign, study: SimulatedStudy, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Write a manifest and a table of features. Return each clip's features, and whether it is a patient's."""
    speakers, speaker_count = study.speakers, design.patient_count + design.control_count
    is_patient = rng.permutation(speaker_count) < design.patient_count
    offsets = rng.normal(size=(speaker_count, design.feature_count))
    offsets[:, :4] += design.speech_effect * is_patient[:, None]
    x = offsets[speakers] + rng.normal(size=(len(speakers), design.feature_count))
    people = pd.DataFrame({"speaker": range(speaker_count), "diagnosis": np.where(is_patient, "patient", "control")})
    people["age"] = (50 + 8 * (rng.normal(size=speaker_count) + design.age_effect * is_patient)).round()
    people["sex"] = rng.permutation(np.resize(["female", "male"], speaker_count))
    people.iloc[speakers].assign(file=study.files).to_csv(study.directory / "manifest.csv", index=False)
    pd.DataFrame(x).add_prefix("feature").assign(file=study.files).to_parquet(study.directory / "speech.parquet")
    return x, is_patient[speakers]


def check_metrics(results: bench.Results) -> None:
    """Raise AssertionError unless each cell's metrics are scikit-learn's on its group predictions."""
    cells = results.group_predictions.groupby(["features", "classifier"], sort=False)
    for (_, rows), scores in zip(cells, results.scores[list(BOUND_COLUMNS)].to_numpy(), strict=True):
        y_true, y_pred = rows["truth"] == "patient", rows["predicted"] == "patient"
        recalls = [recall_score(y_true, y_pred), recall_score(~y_true, ~y_pred)]
        expected = [balanced_accuracy_score(y_true, y_pred), *recalls, roc_auc_score(y_true, rows["p_patient"])]
        np.testing.assert_allclose(scores, expected, atol=1e-12)


def compute_uncorrected_auc(design: ScreeningDesign, x: np.ndarray, y: np.ndarray, speakers: np.ndarray) -> float:
    model = SVC() if design.clf.startswith("svm") else RidgeClassifier(design.feature_count)
    model.set_params(class_weight="balanced")
    values = cross_val_predict(model, scale(x), y, groups=speakers, cv=LeaveOneGroupOut(), method="decision_function")
    means = pd.DataFrame({"y": y, "value": values}).groupby(speakers).mean()
    return roc_auc_score(means["y"], means["value"])


def summarize_cell(runs: pd.DataFrame, is_null: bool) -> dict[str, str]:
    """Coverage is of chance if the cell `is_null`, or else of a metric's mean. A missing interval covers nothing."""
    row = {"Runs": str(len(runs)), "UAR": f"{runs['unweighted_recall'].mean():.3f}"}
    for heading, column in (("AUC", "roc_auc"), ("Uncorrected AUC", "uncorrected_auc")):
        if column in runs and runs[column].notna().all():
            row[heading] = f"{runs[column].mean():.3f} ± {runs[column].sem():.3f}"
    expected = runs[list(BOUND_COLUMNS)].mean()
    if is_null:
        expected[["unweighted_recall", "roc_auc"]] = 0.5
    coverages = [
        (runs[f"{prefix}low"].le(expected[metric]) & runs[f"{prefix}high"].ge(expected[metric])).mean()
        for metric, prefix in BOUND_COLUMNS.items()
    ]
    row["Coverage: UAR, sensitivity, specificity, AUC"] = ", ".join(f"{value:.0%}" for value in coverages)
    row["Interval above 0.5: UAR, AUC"] = f"{runs['low'].gt(0.5).mean():.0%}, {runs['roc_auc_low'].gt(0.5).mean():.0%}"
    row["Worse than the best"] = f"{runs['is_worse'].mean():.0%}"
    if "permutation_p" in runs:
        row["Permutation p ≤ 0.05"] = f"{runs['permutation_p'].le(0.05).mean():.1%}"
    return row


def main(suite: str, run_count: str = "200", design_index: str = "") -> None:
    rows = []
    for design in [DESIGNS[suite][int(design_index)]] if design_index else DESIGNS[suite]:
        runs = pd.concat(simulate_runs(design, int(run_count), PERMUTATION_COUNT if suite == "permutations" else 0))
        for features, cell_runs in runs.groupby("features", sort=False):
            is_null = features == "speech" and not design.speech_effect
            rows.append({"Design": design.format_name(), "Features": features} | summarize_cell(cell_runs, is_null))
    print(tabulate(rows, "keys", "pipe", disable_numparse=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
