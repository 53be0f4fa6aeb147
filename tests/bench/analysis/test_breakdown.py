from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind, ttest_rel
from sklearn.metrics import balanced_accuracy_score, f1_score, recall_score

from bench.scoring.analysis.gaps import tabulate_gaps


@pytest.fixture(scope="module")
def results(run_study):
    return run_study("weak,uneven")


def select_rows(results, features):
    return results.predictions.query("features == @features").merge(results.clips[["id", "sex", "language"]])


def redraw_predictions(results, accuracies, rng, **columns):
    """Return `results` with one cell that is right for each clip with its entry of `accuracies`, and other columns."""
    rows = results.predictions.query("features == 'weak'")
    is_correct = rng.random(len(rows)) < rows["id"].map(dict(zip(results.clips["id"], accuracies, strict=True)))
    wrong_labels = rows["truth"].map({"angry": "happy", "happy": "sad", "sad": "angry"})
    record = msgspec.structs.replace(results.record, cells=results.record.cells[:1])
    predictions = rows.assign(predicted=rows["truth"].where(is_correct, wrong_labels))
    return replace(results, record=record, predictions=predictions, clips=results.clips.assign(**columns))


def test_breakdown_matches_scikit_learn(results):
    table, rows = results.breakdown.query("features == 'uneven'"), select_rows(results, "uneven")
    assert table["column"].unique().tolist()[:2] == ["emotion", "speaker"]
    recalls = table.query("column == 'emotion'")["score"]
    assert recalls.tolist() == pytest.approx(recall_score(rows["truth"], rows["predicted"], average=None))
    for column in ("speaker", "sex", "language"):
        groups = [group for _, group in rows.groupby(column)]
        expected = [balanced_accuracy_score(group["truth"], group["predicted"]) for group in groups]
        assert table[table["column"] == column]["score"].tolist() == pytest.approx(expected)
        assert table[table["column"] == column]["clip_count"].tolist() == [len(group) for group in groups]


def test_breakdown_of_several_labels_is_by_target(run_study):
    results = run_study(target="loud,slow")
    rows = results.predictions.query("target == 'slow'")
    row = results.breakdown.query("column == 'target' and value == 'slow'").iloc[0]
    assert row["score"] == pytest.approx(f1_score(rows["truth"], rows["predicted"], pos_label="1"))
    assert row["clip_count"] == 96
    assert "emotion" not in results.gaps["column"].tolist()  # no emotion has both values of a label


def test_planted_gap_is_found(results):
    gaps = results.gaps.set_index(["features", "column"])
    assert gaps.loc["uneven", "sex"][["best_value", "worst_value"]].tolist() == ["female", "male"]
    assert gaps.index[gaps["low"] > 0].tolist() == [("uneven", "sex")]
    assert "corrected for all 2 pairs of groups" in repr(results)


@pytest.mark.parametrize("column", ["sex", "language"])
def test_gap_interval_is_that_of_a_t_test(results, column):
    clips = results.clips
    is_first = (clips[column] == clips[column][0]).to_numpy()
    accuracies = np.where(is_first, 0.98, clips["speaker"].astype(int) / 7.5)
    other_column = {"sex": "language", "language": "sex"}[column]
    drawn = redraw_predictions(results, accuracies, np.random.default_rng(0), **{other_column: ""})
    (gap,), rows = drawn.gaps.to_dict("records"), drawn.predictions.merge(clips[["id", column]])
    by_speaker = (rows["truth"] == rows["predicted"]).groupby([rows[column], rows["speaker"]]).mean()
    samples = by_speaker[gap["best_value"]], by_speaker[gap["worst_value"]]
    low, high = (ttest_ind(*samples, equal_var=False) if column == "sex" else ttest_rel(*samples)).confidence_interval()
    assert gap["gap"] == pytest.approx((low + high) / 2)
    assert gap["gap"] - gap["low"] == pytest.approx((high - low) / 2 * np.sqrt(1 + 8 / 7))


def test_selected_gap_is_rarely_significant_without_a_true_one(results):
    rng, clips, lows = np.random.default_rng(0), results.clips, []
    sessions = (clips.groupby(["speaker", "emotion"]).cumcount()).astype(str)  # 6 values, so 15 pairs
    for _ in range(10):
        drawn = redraw_predictions(results, np.full(len(clips), 0.6), rng, sex="", language="", session=sessions)
        (gap,) = tabulate_gaps(drawn, drawn.clips).to_dict("records")
        assert (gap["gap"] > 0, gap["pair_count"]) == (True, 15)
        lows.append(gap["low"])
    assert max(lows) < 0


def test_gap_ignores_a_class_that_one_group_lacks(results):
    clips = results.clips
    is_sad = (clips["emotion"] == "sad").to_numpy()
    languages = clips["language"].mask(is_sad, "da")
    drawn = redraw_predictions(results, 1.0 - is_sad, np.random.default_rng(0), language=languages)
    assert drawn.breakdown.query("column == 'language'")["score"].tolist() == pytest.approx([2 / 3, 1])
    assert drawn.gaps.query("column == 'language'")["gap"].tolist() == [0]


def test_misclassified_clips_are_those_that_both_cells_miss(results):
    rows = results.predictions
    error_counts = (rows["truth"] != rows["predicted"]).groupby(rows["id"]).sum()
    results.save("out")
    table = pd.read_csv("out/misclassified_clips.csv")
    assert sorted(table["id"]) == sorted(error_counts.index[error_counts == 2])
    assert (table["truth"] != table["predicted"]).all()
    assert Path("out/breakdown.csv").read_text().startswith("features,classifier,column,value,clip_count,score,")


def test_misclassified_ratings_are_off_by_a_standard_deviation(run_study):
    results = run_study("weak", target="arousal", task="regression")
    rows = results.predictions.set_index("id")
    errors = (rows["predicted"] - rows["truth"]).abs().sort_values(ascending=False)
    assert results.misclassified_clips["id"].tolist() == errors.index[errors > rows["truth"].std(ddof=0)].tolist()
