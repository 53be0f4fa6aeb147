"""--learning-curve: the subsets of speakers, and their scores."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler
from support import run_bench, write_csv

import bench
from bench.report.page.variant_sections import build_variant_sections
from bench.splitting.fold import Fold
from bench.splitting.protocol import SpeakerSplitter
from bench.splitting.subsampling import subsample_folds
from benchcore.errors import InputError

CURVE_OPTIONS = {"features": "mfcc:coefficients=2", "clf": "ridge:alpha=1", "learning_curve": True}


def leave_speakers_out(speakers):
    return [
        Fold(str(code), np.flatnonzero(speakers != code), np.flatnonzero(speakers == code)) for code in set(speakers)
    ]


@settings(max_examples=15)
@given(st.integers(3, 12), st.integers(0, 99))
def test_subsets_are_nested_sets_of_whole_training_speakers(speaker_count, seed):
    speakers = np.repeat(range(speaker_count), 2)
    folds, y = leave_speakers_out(speakers), np.tile([[0.0], [1.0]], (speaker_count, 1))
    draws_by_count = subsample_folds(folds, speakers, SpeakerSplitter(seed, y, "classification"))
    assert min(draws_by_count) == 1
    for draws in zip(*draws_by_count.values(), strict=True):
        for versions in zip(*draws, folds, strict=True):
            assert [len(fold.train) for fold in versions] == [
                2 * count for count in (*draws_by_count, speaker_count - 1)
            ]
            for smaller, larger in pairwise(versions):
                assert set(smaller.train) < set(larger.train)
                assert smaller.test is larger.test
                assert len(set(speakers[smaller.train])) == len(smaller.train) / 2


def test_subsets_have_both_classes_if_labels_belong_to_speakers():
    speakers = np.arange(21)
    y = (speakers % 2)[:, None].astype(float)
    draws_by_count = subsample_folds(
        [Fold("1", speakers[1:], speakers[:1])], speakers, SpeakerSplitter(0, y, "classification")
    )
    assert list(draws_by_count) == [2, 3, 6, 11]
    assert [y[fold.train].sum() for (fold,) in draws_by_count[6]] == [3] * 10


def test_curve_equals_stock_ridge_on_the_same_subsets(corpus_manifest, tmp_path):
    results = bench.run(corpus_manifest, out="out", jobs=1, **CURVE_OPTIONS)
    clips, curve = results.clips, results.learning_curve.set_index("speaker_count")
    features = bench.extract(corpus_manifest, features=CURVE_OPTIONS["features"], jobs=1).set_index("file")
    x, speakers = features.filter(like="mfcc_").loc[clips["file"]].to_numpy(), clips["speaker"].factorize()[0]
    y = clips["emotion"].factorize(sort=True)[0]
    splitter = SpeakerSplitter(0, y[:, None].astype(float), "classification")
    scores = []
    for folds in subsample_folds(leave_speakers_out(speakers), speakers, splitter)[3]:
        y_pred = np.empty_like(y)
        for train, test in ((fold.train, fold.test) for fold in folds):
            scaler, model = StandardScaler().fit(x[train]), RidgeClassifier(x.shape[1])
            y_pred[test] = model.fit(scaler.transform(x[train]).clip(-5, 5), y[train]).predict(
                scaler.transform(x[test]).clip(-5, 5)
            )
        scores.append(balanced_accuracy_score(y, y_pred))
    assert curve.index.tolist() == [1, 2, 3, 4]
    assert curve["score"][3] == pytest.approx(np.mean(scores))
    headline = results.scores.loc[0, ["unweighted_recall", "low", "high"]]
    assert curve.loc[4, ["score", "low", "high"]].tolist() == headline.tolist()
    assert curve["difference"].tolist() == pytest.approx((curve["score"] - curve["score"][4]).tolist())
    assert (curve["low"] < curve["score"]).all()
    assert (curve["score"] < curve["high"]).all()
    loaded = bench.load_results("out")
    pd.testing.assert_frame_equal(loaded.learning_curve, results.learning_curve)
    assert "subsets of 1, 2 and 3 of its training speakers (2 draws per fold)" in repr(loaded)
    assert "tab:corpus-learning" in (tmp_path / "out/results.tex").read_text()
    ((line,),) = [item.figure.axes[0].lines for section in build_variant_sections(loaded) for item in section.items]
    np.testing.assert_allclose(line.get_xydata(), np.column_stack([curve.index, 100 * curve["score"]]))


@pytest.mark.parametrize("labels", [{"target": "loud,smiling"}, {"target": "valence,arousal", "task": "regression"}])
def test_curve_ends_at_the_overall_score(corpus_manifest, labels):
    results = run_bench(corpus_manifest, protocol="kfold:2", test_conditions="gain", **CURVE_OPTIONS | labels)
    assert results.learning_curve["speaker_count"].tolist() == [1, 2]
    assert results.learning_curve["score"].iloc[-1] == results.scores[results.target.primary_metric].iloc[-1]


def test_curve_is_the_mean_over_seeds(corpus_manifest):
    first, second, both = (
        run_bench(corpus_manifest, protocol="kfold:2", seed=seed, **CURVE_OPTIONS).learning_curve["score"]
        for seed in (0, 1, "0,1")
    )
    assert first[0] != second[0]
    assert both.tolist() == pytest.approx(((first + second) / 2).tolist())


def test_one_training_speaker_is_refused(clip_table, tmp_path):
    with pytest.raises(InputError, match="--learning-curve requires at least 2 training speakers"):
        run_bench(write_csv(clip_table[:24], tmp_path), **CURVE_OPTIONS)
