from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import make_blobs, write_csv

import bench
from bench.evaluation import fold_jobs
from bench.experiment.options import make_experiment
from bench.report.joining import join_by_corpus
from bench.scoring.jackknife import add_seed_variance, compute_seed_deviations
from bench.splitting.matrix import TRANSFER_FOLD_PREFIX
from benchcore.context import Context
from benchcore.errors import InputError
from classifiers.catalog import CLASSIFIERS, parse_classifier
from classifiers.vector_classifiers import Ridge

CLASSIFIER_NAMES = "ridge:alpha=1,random"


@pytest.fixture(scope="module")
def results(run_study):
    return run_study("weak", clf=CLASSIFIER_NAMES, seed="2,0,1")


@pytest.mark.parametrize(("value", "expected"), [(3, 3), ("3", 3), ([3], 3), ("2, 0", (0, 2)), (range(2), (0, 1))])
def test_seed_is_a_number_or_several(value, expected):
    assert make_experiment(seed=value).seed == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": "0,0"}, "names 0 twice"),
        ({"seed": "0,-1"}, "--seed -1 is not valid"),
        ({"seed": []}, "is empty"),
        ({"seed": "0,1", "permutations": 9}, "Run them separately"),
    ],
)
def test_invalid_seeds_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        make_experiment(**options)


def test_training_refuses_several_seeds():
    with pytest.raises(InputError, match="Give --seed one value"):
        bench.train(seed=[0, 1])


@pytest.mark.parametrize(
    "options",
    [
        {"protocol": "kfold:2", "aggregate": "recording", "positive_class": "sad"},
        {"protocol": "holdout:0.4", "target": "loud,slow"},
        {"protocol": "kfold:2", "target": "arousal", "task": "regression"},
    ],
)
def test_scores_are_the_means_of_separate_runs(run_study, options):
    single_runs = [run_study("weak", seed=seed, **options) for seed in (0, 1)]
    merged = run_study("weak", seed=[0, 1], **options)
    metric = merged.target.primary_metric
    for name in single_runs[0].scores.columns.intersection([*merged.estimates.metrics, "roc_auc", "sensitivity"]):
        assert merged.scores[name].tolist() == pytest.approx(np.mean([run.scores[name] for run in single_runs], axis=0))
    expected = [run.scores[metric].iloc[-1] for run in single_runs]
    assert merged.seed_scores["score"].tolist() == pytest.approx(expected)
    assert merged.scores["seed_std"].iloc[-1] == pytest.approx(np.std(expected, ddof=1))


def test_deterministic_cell_keeps_its_interval(results, run_study):
    single = run_study("weak")
    columns = ["unweighted_recall", "low", "high", "chance"]
    assert results.scores.loc[0, columns].tolist() == pytest.approx(single.scores.loc[0, columns].tolist())
    assert results.scores["seed_std"][0] == pytest.approx(0)
    pd.testing.assert_frame_equal(results.breakdown[: len(single.breakdown)], single.breakdown)


def test_difference_interval_includes_the_variance_between_seeds(results):
    rows = results.predictions
    accuracies = (
        (rows["truth"] == rows["predicted"]).groupby([rows["classifier"], rows["speaker"], rows["seed"]]).mean()
    )
    differences = (accuracies["random"] - accuracies["ridge:alpha=1"]).unstack()
    variances = np.array([differences.mean(axis=1).var() / 8 * (1 + 8 / 7), differences.mean().var() / 3])
    degrees_of_freedom = min(7, variances.sum() ** 2 / (variances**2 @ [1 / 7, 1 / 2]))
    margin = stats.t.ppf(0.975, degrees_of_freedom) * np.sqrt(variances.sum())
    row = results.comparisons.iloc[1]
    assert variances[1] > 0.01 * variances[0]
    assert row["difference"] - row["difference_low"] == pytest.approx(margin)


def test_seed_variance_alone_gives_students_test():
    scores = np.array([[0.5, 0.6, 0.8]])
    standard_errors, degrees_of_freedom = add_seed_variance(np.zeros(1), 9, compute_seed_deviations(scores))
    assert (standard_errors[0], degrees_of_freedom[0]) == pytest.approx((stats.sem(scores[0]), 2))


def test_deterministic_cell_is_fitted_once(run_study, monkeypatch):
    fitted_names, fit_pipeline = [], fold_jobs.fit_pipeline

    def record_fit(classifier, *arguments, **options):
        fitted_names.append(type(classifier).__name__)
        return fit_pipeline(classifier, *arguments, **options)

    monkeypatch.setattr(fold_jobs, "fit_pipeline", record_fit)
    run_study("weak", clf="ridge:alpha=7,random", seed=[11, 12, 13], importance=True)
    assert (fitted_names.count("Ridge"), fitted_names.count("Random")) == (8, 24)


def test_classifiers_that_share_a_fit_ignore_the_seed():
    x, y, speakers = make_blobs((12, 12, 12), speaker_count=3)
    names = [name for name in CLASSIFIERS if not CLASSIFIERS[name].needs_torch]
    classifiers = [parse_classifier(name) for name in (*names, "svm+ridge")]
    deterministic = [classifier for classifier in classifiers if not classifier.uses_seed(len(y))]
    assert len(deterministic) >= 3
    for classifier in deterministic:
        contexts = [Context(seed=seed, row_count=len(y), block_widths=(x.shape[1],)) for seed in (0, 1)]
        models = [classifier.build_model(context).fit(x, y[:, None].astype(float), speakers) for context in contexts]
        np.testing.assert_array_equal(*(model.predict_logits(x) for model in models))
    assert type("Custom", (Ridge,), {})().uses_seed(len(y))
    assert parse_classifier("svm:exact=10").uses_seed(len(y))


def test_permutations_of_a_deterministic_cell_follow_the_seed(run_study):
    first, second = (run_study("weak", permutations=2, seed=seed).permutations["score"] for seed in (0, 1))
    assert first.tolist() != second.tolist()


def test_saved_seeds_repeat_and_join_only_with_the_same_seeds(results, run_study):
    results.save("first")
    assert make_experiment("first/experiment.toml").seed == (0, 1, 2)
    assert "with the seeds 0, 1 and 2" in Path("first/results.md").read_text("utf-8")
    results.save("first")  # it reproduces the stored predictions
    merged, single = bench.load_results("first"), run_study("strong")
    pd.testing.assert_frame_equal(merged.scores, results.scores)
    assert len(join_by_corpus([("first", merged), ("second", results)])[0].seed_scores) == 6
    with pytest.raises(InputError, match="differ in --seed"):
        join_by_corpus([("first", merged), ("second", single)])


@pytest.mark.parametrize("options", [{"per_corpus": True}, {"protocol": "matrix"}])
def test_seeds_are_averaged_on_several_corpora(study_directory, options):
    clips, table = pd.read_csv(study_directory / "manifest.csv", dtype=str), pd.read_csv(study_directory / "weak.csv")
    for rows in (clips, table):
        rows["file"] = f"{study_directory}/" + rows["file"]
    corpora = [write_csv(rows, Path(sex)) for sex, rows in clips.groupby("sex")]
    options |= {"table": write_csv(table, Path(), "weak.csv"), "features": "weak", "clf": CLASSIFIER_NAMES, "jobs": 1}
    merged = bench.run(corpora, seed="0,1", compare="ridge:alpha=1 vs random", **options)
    rows = merged.predictions.query("classifier == 'random'")
    if "protocol" in options:
        rows = rows[rows["fold"].str.startswith(TRANSFER_FOLD_PREFIX)]
    expected = (rows["truth"] == rows["predicted"]).groupby(rows["seed"]).mean()  # the classes are balanced
    assert merged.estimates.seed_scores[1, -1].tolist() == pytest.approx(expected.tolist())
    assert merged.comparisons["reference_score"].tolist() == pytest.approx([expected.mean()])
