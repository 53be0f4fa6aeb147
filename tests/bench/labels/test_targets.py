"""Runs with each type of target."""

import numpy as np
import pytest
from sklearn.metrics import f1_score, root_mean_squared_error
from support import TINY_AUTOENCODER, TINY_EMBEDDING, get_predictions, needs_torch, run_bench, write_csv

TASKS = [{"target": "loud,smiling"}, {"target": "valence,arousal", "task": "regression"}]


def test_classes_are_kept_and_merged(corpus_manifest):
    results = run_bench(corpus_manifest, classes="Anger,happy+neutral")
    assert results.predictions["truth"].value_counts().to_dict() == {"happy+neutral": 30, "angry": 15}
    assert results.record.unlabelled == 15


def test_multi_label_run_scores_only_rated_cells(corpus_manifest):
    results = run_bench(corpus_manifest, target="loud,smiling")
    scores, rows = results.scores.set_index("target"), results.predictions
    assert rows["target"].value_counts().to_dict() == {"loud": 60, "smiling": 40}
    expected = [f1_score(group["truth"], group["predicted"], pos_label="1") for _, group in rows.groupby("target")]
    assert scores["f1"].to_dict() == pytest.approx(
        {"loud": expected[0], "smiling": expected[1], "overall": np.mean(expected)}
    )
    assert list(scores)[2:5] == ["accuracy", "unweighted_recall", "f1"]


def test_unrated_label_is_equivalent_to_absent_row(clip_table, corpus_manifest, tmp_path):
    rated_manifest = write_csv(clip_table[clip_table["smiling"] != ""], tmp_path)
    multi_label_predictions = {
        key: value
        for key, value in get_predictions(run_bench(corpus_manifest, target="loud,smiling")).items()
        if key[2] == "smiling"
    }
    assert multi_label_predictions == get_predictions(run_bench(rated_manifest, target="smiling"))


def test_regression_predicts_in_original_units(clip_table, tmp_path):
    clip_table["arousal"] = (clip_table["arousal"].astype(float) * 100 + 5000).astype(str)
    clip_table.loc[:3, "arousal"] = "NA"
    results = run_bench(write_csv(clip_table, tmp_path), target="arousal", task="regression")
    rows, score = results.predictions, results.scores.iloc[0]
    assert len(rows) == 56
    assert score["ccc"] > 0.6
    assert score["rmse"] == pytest.approx(root_mean_squared_error(rows["truth"], rows["predicted"]))


@needs_torch
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "grid",
    [
        {"features": f"{TINY_EMBEDDING},{TINY_AUTOENCODER},mfcc-gmm:components=2+voice", "clf": "svm"},
        {"clf": "ridge,mlp:epochs=3,xgboost:trees=3,random,vote:frames=300,vote:by=mlp:rule=median:frames=300"},
        {
            "features": "mfcc+lpcc",
            "clf": "dense:epochs=1,cnn:epochs=1:filters=2/2,gru:epochs=1:sizes=8/8,attention:epochs=1",
        },
    ],
)
def test_each_component_supports_multi_label_and_regression(corpus_manifest, grid, task):
    results = run_bench(corpus_manifest, protocol="split", **grid, **task)
    assert not results.failures
    assert results.scores[results.target.primary_metric].notna().all()
