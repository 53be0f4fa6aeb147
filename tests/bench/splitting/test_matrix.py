"""`--protocol matrix`, against separate runs and stock scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score
from support import run_bench, write_audio, write_csv

import bench
from benchcore.errors import InputError

OPTIONS = {"protocol": "matrix", "shared_ids": "different", "clf": "ridge"}


@pytest.fixture
def corpus_tables(clip_table):
    """Two corpora of two and three speakers. The second spells a class differently, and has `calm` for `sad`."""
    south = clip_table[24:].replace({"emotion": {"angry": "Anger", "sad": "calm"}})
    return {"north": clip_table[:24], "south": south}


def write_corpora(tables, directory):
    return [write_csv(table, directory / name) for name, table in tables.items()]


def test_entries_equal_separate_runs_on_shared_classes(corpus_tables, tmp_path):
    manifests = write_corpora(corpus_tables, tmp_path)
    results = bench.run(manifests, features="mfcc", jobs=1, out="out", **OPTIONS)
    scores = results.matrix.set_index(["train_corpus", "test_corpus"])["score"]
    for name, manifest in zip(corpus_tables, manifests, strict=True):
        alone = run_bench(manifest, clf="ridge", classes="angry,happy,neutral")
        assert scores[name, name] == pytest.approx(alone.scores["unweighted_recall"].item())
    cross = run_bench(manifests, **OPTIONS | {"protocol": "cross"}).predictions.query("fold == 'south'")
    assert scores["north", "south"] == pytest.approx(recall_score(cross["truth"], cross["predicted"], average="macro"))
    off_diagonal = np.mean([scores["north", "south"], scores["south", "north"]])
    assert results.scores["unweighted_recall"].item() == pytest.approx(off_diagonal)

    assert "south: labels are matched by their standard names: Anger as angry." in results.record.notes
    assert "Left out: calm (9 in south), sad (6 in north)." in str(results)
    pd.testing.assert_frame_equal(bench.load_results("out").matrix, results.matrix)
    assert pd.read_csv("out/matrix.csv")["score"].tolist() == pytest.approx(scores.tolist(), abs=1e-6)
    bench.run(manifests, features="mfcc", jobs=1, out="out", **OPTIONS)  # reproduces the stored predictions


def test_fit_is_invariant_to_tested_speaker(corpus_tables, tmp_path):
    def run_matrix(name):
        results = run_bench(write_corpora(corpus_tables, tmp_path / name), **OPTIONS)
        return results.predictions.set_index(["fold", "id"])["predicted"].sort_index(), results.record.cells[0].chosen

    predictions, chosen = run_matrix("original")
    south, testing_folds = corpus_tables["south"], ["trained on north", "south/s4"]
    is_tested = south["speaker"] == "s4"
    south.loc[is_tested, "emotion"] = south["emotion"][is_tested].replace({"happy": "neutral", "neutral": "happy"})
    relabelled, _ = run_matrix("relabelled")
    assert relabelled[testing_folds].equals(predictions[testing_folds])

    south.loc[is_tested, "file"] = [str(write_audio(tmp_path / f"{index}.wav")) for index in range(is_tested.sum())]
    replaced, replaced_chosen = run_matrix("replaced")
    unaffected_folds = [*testing_folds, "north/s0", "north/s1"]
    assert [replaced_chosen[fold] for fold in unaffected_folds] == [chosen[fold] for fold in unaffected_folds]
    other_rows = predictions.index.intersection(replaced[unaffected_folds].index)
    assert len(other_rows) == 36
    assert replaced[other_rows].equals(predictions[other_rows])


def test_ratings_have_a_matrix(corpus_tables, tmp_path):
    results = run_bench(write_corpora(corpus_tables, tmp_path), task="regression", target="valence,arousal", **OPTIONS)
    assert len(results.matrix) == 4
    rows = results.predictions.query("fold == 'trained on south'")
    scores = []
    for _, target_rows in rows.groupby("target"):
        truth, predicted = target_rows["truth"], target_rows["predicted"]
        spread = truth.var(ddof=0) + predicted.var(ddof=0) + (truth.mean() - predicted.mean()) ** 2
        scores.append(2 * truth.cov(predicted, ddof=0) / spread)
    entry = results.matrix.query("train_corpus == 'south' and test_corpus == 'north'")
    assert entry["score"].item() == pytest.approx(np.mean(scores))


def test_speaker_in_two_corpora_is_refused(clip_table, tmp_path):
    manifests = [write_csv(clip_table[half::2], tmp_path, f"{half}.csv") for half in (0, 1)]
    with pytest.raises(InputError, match="on both sides of fold 'trained on"):
        run_bench(manifests, protocol="matrix")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"corpus": "a", "protocol": "matrix"}, "matrix requires at least 2 corpora"),
        ({"corpus": "a", "per_corpus": True}, "--per-corpus requires at least 2 corpora"),
        ({"corpus": ["a", "b"], "protocol": "matrix", "per_corpus": True}, "runs each corpus alone"),
        ({"corpus": ["a", "b"], "per_corpus": True, "speakers": "c"}, "add --shared-ids same"),
        ({"corpus": ["a", "b"], "protocol": "matrix", "aggregate": "speaker"}, "combined with --aggregate"),
    ],
)
def test_conflicting_options_are_refused_before_a_corpus_is_read(options, message):
    with pytest.raises(InputError, match=message):
        bench.run(**options)


@pytest.mark.parametrize("protocol", ["cross", "matrix"])
def test_variance_includes_jackknife_over_training_speakers(clip_table, tmp_path, protocol):
    def run_transfer(name, training_rows):
        manifests = write_corpora({"north": clip_table[:24], "south": training_rows}, tmp_path / name)
        return run_bench(manifests, **OPTIONS | {"protocol": protocol})

    def get_south_to_north_score(results):
        rows = results.predictions.query("fold in ('north', 'trained on south')")
        return recall_score(rows["truth"], rows["predicted"], average="macro")

    south = clip_table[24:]
    results = run_transfer("all", south)
    expected = [get_south_to_north_score(results)] * 2  # without a speaker of the test corpus
    expected += [
        get_south_to_north_score(run_transfer(name, south[south["speaker"] != name])) for name in ("s2", "s3", "s4")
    ]
    refit_scores = results.record.cells[0].refit_scores
    assert np.array(refit_scores["north" if protocol == "cross" else "south to north"])[:, -1] == pytest.approx(
        expected
    )

    means = np.mean(list(refit_scores.values()), axis=0)[:, -1]
    deviations = results.estimates.model_deviations[0, -1]
    assert deviations.var(ddof=1) / 5 == pytest.approx(4 * means.var())
    assert means.var() > 0
    interval = results.scores[["low", "high"]].to_numpy()[0]
    results.record.cells[0].refit_scores = {}  # as in a stored run of an earlier release
    earlier = bench.Results.from_run(results)
    assert np.ptp(earlier.scores[["low", "high"]].to_numpy()) < np.ptp(interval)
    assert "may be too narrow" in str(earlier)


def test_run_without_refits_does_not_join_one_with_them(corpus_tables, tmp_path):
    results = run_bench(write_corpora(corpus_tables, tmp_path), **OPTIONS | {"protocol": "cross"})
    results.save("current")
    results.record.cells[0].refit_scores = {}
    results.save("earlier")
    with pytest.raises(InputError, match=r"^earlier lacks the refits"):
        bench.load_results("current", "earlier")


def test_training_corpus_of_one_speaker_gives_no_test_and_names_the_cause(clip_table, tmp_path):
    south = clip_table[12:].assign(speaker=[f"p{index % 7}" for index in range(48)])
    manifests = write_corpora({"north": clip_table[:12], "south": south}, tmp_path)
    results = run_bench(manifests, **OPTIONS | {"protocol": "cross", "clf": "ridge:alpha=1,ridge:alpha=10"})
    assert results.estimates.samples[-1].supports_test
    assert results.comparisons["p"].isna().all()
    assert "has no interval, since it failed without some training speakers" in str(results)
