"""The intervals, paired tests and chance levels in a run's tables."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from support import run_bench, write_csv


def test_table_marks_the_best_cell_and_those_tied_with_it():
    results = run_bench("demo", clf="ridge:alpha=1,random,ridge:alpha=0.9")
    table = results.comparisons
    assert table["tied_with_best"].tolist() == [True, False, True]
    assert table["p"][1] == 1 / 512
    assert table["difference_low"][1] < table["difference"][1] < table["difference_high"][1] < 0
    assert (results.scores["low"] < results.scores["unweighted_recall"]).all()
    assert f"**{100 * table['score'].max():.1f}**" in repr(results)
    assert f"†{100 * table['score'][::2].min():.1f}" in repr(results)
    assert "Chance" not in repr(results).partition("## Protocol")[0]


def test_cells_are_compared_with_the_baseline():
    table = run_bench("demo", clf="ridge,random", baseline="mfcc x random").comparisons
    assert (table["difference"][0] > 0.3, table["difference"][1], table["p"][0]) == (True, 0, 1 / 512)


@pytest.mark.parametrize("protocol", ["loso", "split"])
def test_too_few_speakers_give_no_test(corpus_manifest, protocol):
    results = run_bench(corpus_manifest, clf="ridge,random", protocol=protocol)
    assert "a paired test needs at least 6" in repr(results)
    assert "†" not in repr(results)
    assert results.comparisons["p"].isna().all()
    assert ("No interval: it needs 3 tested speakers, and there are 1" in repr(results)) == (protocol == "split")


def test_chance_level_is_reported_for_speaker_level_label(corpus_manifest):
    results = run_bench(corpus_manifest, target="sex", clf="ridge")
    expected = (1 / 4 + 2 / 4) / 2  # two women and three men
    assert results.scores["chance"][0] == pytest.approx(expected)
    assert "Chance UAR |" in repr(results)
    assert "Chance UAR is 37.5 in these folds, not 50.0" in repr(results)


def test_concordance_by_fold_is_omitted_for_a_speaker_rating(clip_table, tmp_path):
    clip_table["age"] = clip_table["speaker"].factorize()[0] ** 2 + 20
    results = run_bench(write_csv(clip_table, tmp_path), target="age", task="regression", clf="ridge")
    assert results.scores[["fold_mean", "fold_std"]].isna().all(axis=None)
    assert "±" not in repr(results).partition("## Protocol")[0]


def test_cross_corpus_score_is_the_mean_of_the_directions(clip_table, tmp_path):
    is_north = clip_table["speaker"] < "s2"
    repetitions = np.arange(len(clip_table)) % 3
    north = clip_table[is_north & ((clip_table["emotion"] == "sad") | (repetitions == 0))]
    results = run_bench(
        [write_csv(north, tmp_path / "north"), write_csv(clip_table[~is_north], tmp_path / "south")],
        protocol="cross",
    )
    expected = {
        fold: balanced_accuracy_score(rows["truth"], rows["predicted"])
        for fold, rows in results.predictions.groupby("fold")
    }
    assert results.directions.set_index("test_corpus")["unweighted_recall"].to_dict() == pytest.approx(expected)
    assert results.scores["unweighted_recall"][0] == pytest.approx(np.mean(list(expected.values())))
    assert results.comparisons["score"][0] == results.scores["unweighted_recall"][0]
    assert "## Directions" in repr(results)


def test_ranking_over_corpora_marks_all_cells_as_tied_without_a_test(run_cli, clip_table, tmp_path):
    for name, rows in (("north", clip_table[:24]), ("south", clip_table[24:])):
        run_bench(write_csv(rows, tmp_path / name), clf="ridge,random").save(f"{name}-out")
    best, other = run_cli("report", "north-out", "south-out")[1].splitlines()[4:6]
    assert [cell.strip() for cell in best.split("|")][-4] == "1.00"
    assert other.count("†") == 3
