"""Folds that share a tuning block never see their test speaker, and do not depend on each other."""

from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import StandardScaler
from support import get_predictions, make_blobs, run_bench, write_audio, write_csv

from bench.evaluation import fold_jobs
from bench.execution.jobs import JobExecutor
from bench.experiment.options import make_experiment
from bench.report.methods import describe_methods
from benchcore.context import Context
from classifiers.catalog import parse_classifier
from classifiers.estimators.ridge import TunedRidge
from classifiers.fitting.blocks import SharedFit

SPEAKER_COUNT = 12  # folds 0 and 10 form a block, and so do folds 1 and 11
CLASSIFIERS = "svm:C=1/10:gamma=1,ridge:alpha=0.1/1,kernel-ridge"
GRIDS = [
    pytest.param({"clf": CLASSIFIERS}, id="classes"),
    pytest.param({"clf": "svm:C=1:gamma=1:exact=1", "normalize": "speaker"}, id="approximate"),
    pytest.param({"clf": "ridge:alpha=1", "target": "loud,smiling", "probabilities": True}, id="multi-label"),
    pytest.param({"clf": "svm:C=1/10:gamma=1,ridge:alpha=1", "aggregate": "session"}, id="aggregated"),
    pytest.param({"clf": "ridge:alpha=0.1/1", "target": "arousal", "task": "regression"}, id="regression"),
]


@pytest.fixture(scope="module")
def _study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("blocks")
    x, y, _ = make_blobs((32, 24, 16), column_count=5, separation=0.8)
    return pd.DataFrame(x, columns=list("abcde")).assign(
        file=[str(write_audio(directory / f"{index}.wav")) for index in range(len(x))],
        speaker=[f"s{index % SPEAKER_COUNT:02}" for index in range(len(x))],
        emotion=np.array(["angry", "happy", "sad"])[y],
        session=[f"{index % SPEAKER_COUNT}-{code}" for index, code in enumerate(y)],
        loud=(y == 0).astype(int),
        smiling=np.where(np.arange(len(x)) % 7, (y == 1).astype(int).astype(str), ""),
        arousal=(y + np.random.default_rng(0).normal(3, 0.5, len(x))).round(2),
    )


@pytest.fixture
def study(_study):
    """Labels and five features for six clips of each speaker."""
    return _study.copy()


def run_study(study, name, **options):
    """Run on the features in `study`, with a new cache unless one has `name`."""
    feature_columns = list("abcde")
    manifest = write_csv(study.drop(columns=feature_columns), Path(name))
    table = write_csv(study[["file", *feature_columns]], Path(name), "blobs.csv")
    options = {"tuning_scope": "block", "cache": f"{name}/cache", "table": table, "features": "blobs"} | options
    results = run_bench(manifest, **options)
    assert not results.failures
    return results


@pytest.mark.parametrize("grid", GRIDS)
def test_fit_is_invariant_to_test_speaker_but_not_to_other_speaker_of_block(study, monkeypatch, grid):
    pipelines_by_count, fit_pipeline = {}, fold_jobs.fit_pipeline

    def record_pipeline(*arguments, **options):
        pipeline = fit_pipeline(*arguments, **options)
        pipelines_by_count.setdefault(options["shared_count"], []).append(pipeline)
        return pipeline

    def hash_block_pipelines(table, name):
        pipelines_by_count.clear()
        run_study(table, name, **grid)
        return {joblib.hash(pipeline) for pipeline in pipelines_by_count[60]}

    monkeypatch.setattr(fold_jobs, "fit_pipeline", record_pipeline)
    before = hash_block_pipelines(study, "before")
    cell_count = len(grid["clf"].split(","))
    assert len(before) == 4 * cell_count
    rows = study["speaker"] == "s10"  # its fold finds the shared fit that the fold of s00 left in the memo
    study.loc[rows, list("abcde")] *= -3
    study.loc[rows, ["emotion", "loud", "smiling", "arousal"]] = ["sad", 1, "1", 0.5]
    assert len(hash_block_pipelines(study, "after") & before) == cell_count


def test_predictions_are_invariant_to_test_labels(study):
    before = run_study(study, "before", clf="ridge:alpha=0.1/1")
    study.loc[study["speaker"] == "s10", "emotion"] = ["unseen class", "sad"] * 3
    after = run_study(study, "after", clf="ridge:alpha=0.1/1")
    assert get_predictions(after, "s10") == get_predictions(before, "s10")
    # The shared speakers lack the new class, so the other fold of that block is tuned by itself.
    assert "3 of the 12 folds were grouped" in describe_methods(after)


def test_predictions_do_not_depend_on_jobs_row_order_or_the_other_folds_of_the_job(study, monkeypatch):
    options = {"clf": CLASSIFIERS, "target": "arousal", "task": "regression"}
    expected = get_predictions(run_study(study, "together", **options))
    assert get_predictions(run_study(study, "parallel", jobs=2, **options)) == expected
    # As after an interruption, or with a partly filled cache, no fold finds a shared fit.
    monkeypatch.setattr("classifiers.fitting.blocks.SharedFit.has_same_input", lambda self, other: False)
    assert get_predictions(run_study(study.sample(frac=1, random_state=0), "alone", **options)) == expected


def test_inner_models_of_block_are_centred_on_speakers_that_they_never_saw():
    x, y, _ = make_blobs((40, 40), column_count=5, separation=0.8)
    speakers, shared_count = np.arange(len(x)) // 4, 64
    model = parse_classifier("ridge:alpha=0.1/1").build_model(Context())
    shared_fit = SharedFit(model, x[:shared_count], y[:shared_count, None] * 1.0, speakers[:shared_count], None)
    fits = list(shared_fit.fit_inner_models(x, y[:, None] * 1.0, speakers, None))
    assert sorted(np.concatenate([rows for _, rows in fits])) == list(range(shared_count))
    for inner_model, rows in fits:
        is_train = ~np.isin(speakers, speakers[rows])
        scaler = StandardScaler().fit(x[:shared_count][is_train[:shared_count]])
        stock = RidgeClassifier(alpha=inner_model.fit_info_[0]["alpha"] * x.shape[1], class_weight="balanced")
        stock.fit(scaler.transform(x[is_train]), y[is_train])
        expected = stock.decision_function(scaler.transform(x[rows]))
        assert inner_model.predict_logits(x[rows])[0][:, 1] == pytest.approx(expected, abs=1e-4)


def test_cluster_gives_local_predictions(study):
    distributed = pytest.importorskip("distributed", reason="Dask is not installed")
    options = {"clf": "ridge:alpha=1", "target": "arousal", "task": "regression"}
    expected = get_predictions(run_study(study, "local", **options))
    network = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **network) as cluster:
        assert get_predictions(run_study(study, "remote", cluster=cluster.scheduler_address, **options)) == expected


def test_block_is_tuned_once_for_run_and_once_for_each_permutation(study, monkeypatch):
    calls, fit_shared = [], TunedRidge.fit_shared
    monkeypatch.setattr(TunedRidge, "fit_shared", lambda self, x, *rest: calls.append(x) or fit_shared(self, x, *rest))
    results = run_study(study, "run", clf="ridge:alpha=1", permutations=3)
    assert [len(x) for x in calls] == [60] * 2 * (1 + 3)
    by_fold = run_study(study, "run", clf="ridge:alpha=1", permutations=3, tuning_scope="fold")
    np.testing.assert_allclose(results.permutations["score"], by_fold.permutations["score"], atol=0.04)


def test_scope_is_part_of_cache_key_and_few_folds_are_tuned_separately(study):
    options = {"clf": "ridge:alpha=1", "target": "arousal", "task": "regression"}
    by_block, automatic, by_fold = (
        run_study(study, "run", tuning_scope=scope, **options) for scope in ("block", "auto", "fold")
    )
    assert get_predictions(automatic) == get_predictions(by_fold) != get_predictions(by_block)
    assert get_predictions(by_block) == pytest.approx(get_predictions(by_fold), abs=0.1)
    assert "block" not in describe_methods(automatic)


def test_many_folds_run_as_ten_jobs_unless_experiment_file_is_of_format_3(study, monkeypatch):
    job_counts, run_jobs = [], JobExecutor.run_jobs

    def count_jobs(self, title, jobs):
        if title == "Classifying":
            job_counts.append(len(jobs))
        return run_jobs(self, title, jobs)

    monkeypatch.setattr(JobExecutor, "run_jobs", count_jobs)
    study["speaker"] = [f"s{index // 2:02}" for index in range(len(study))]
    Path("stored.toml").write_text("format = 3\nseed = 0")
    for scope in (make_experiment().tuning_scope, make_experiment("stored.toml").tuning_scope):
        run_study(study, "run", clf="ridge:alpha=1", tuning_scope=scope)
    assert job_counts == [10, 36]
