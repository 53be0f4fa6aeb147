"""A featureset's parameters, tuned inside each fold or swept."""

from typing import Literal

import joblib
import numpy as np
import pandas as pd
import pytest
from support import get_predictions, run_bench, synthesize_vowel, write_audio, write_csv

import bench
from bench.evaluation.cells import parse_cells
from bench.experiment.options import make_experiment
from bench.plugins import load_catalogs
from benchcore.context import Context
from benchcore.errors import InputError
from benchcore.parameter_types import split_scalar_values
from featuresets.tuning.selection import CandidateSelection

TUNED = "mfcc:coefficients=2/6"


def list_cells(**options):
    return [(cell.features, cell.clf) for cell in parse_cells(make_experiment(**options), load_catalogs())]


@pytest.mark.parametrize(
    ("text", "annotation", "expected"),
    [
        ("8/12", int, ["8", "12"]),
        ("None/0.5", float | None, ["None", "0.5"]),
        ("a/b", Literal["a", "b"], ["a", "b"]),
        ("a/b", Literal["a/b", "c"], ["a/b"]),
        ("4/8/12", str, ["4/8/12"]),
        ("512/256", tuple[int, ...], ["512/256"]),
    ],
)
def test_only_scalar_values_are_split(text, annotation, expected):
    assert split_scalar_values(text, annotation) == expected


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_selection_prefers_the_candidate_that_generalises_to_other_speakers(task):
    rng, speakers, y = np.random.default_rng(0), np.repeat(range(6), 20), np.tile([0.0, 1.0], 60)
    speaker_specific = np.eye(6)[speakers] * (y[:, None] - 0.5)  # separates the classes of each training speaker
    shared = y[:, None] + rng.normal(0, 0.5, (120, 2))
    x = np.hstack([speaker_specific, shared, rng.normal(size=(120, 3))]).astype("f4")
    selection = CandidateSelection("abc", [None] * 3, [(0, 6), (6, 8), (8, 11)], Context(task))
    assert selection.fit(x, y[:, None], speakers).fit_info_[0]["selected"] == "b"
    np.testing.assert_array_equal(selection.transform(x), x[:, 6:8])
    fallback_info = selection.fit(x[:20], y[:20, None], speakers[:20]).fit_info_[0]
    assert (fallback_info["selected"], fallback_info["tuned"]) == ("a", False)


@pytest.mark.parametrize(
    ("template", "values", "options"),
    [
        ("mfcc:coefficients={}", ("2", "6"), {"test_conditions": "gain", "probabilities": True}),
        ("mfcc-gmm:components=2:coefficients={}", ("2", "6"), {"normalize": "speaker"}),
        ("mfcc-gmm:coefficients=2:components={}", ("1", "2"), {"task": "regression", "target": "valence"}),
    ],
)
def test_fold_predicts_as_the_fixed_value_that_it_selected(corpus_manifest, template, values, options):
    tuned, fixed = template.format("/".join(values)), [template.format(value) for value in values]
    results = run_bench(corpus_manifest, features=[tuned, *fixed], clf="ridge", protocol="kfold:2", **options)
    selections = results.tuned_settings.query("selected")
    assert selections["inner_score"].tolist() == results.tuned_settings.groupby("fold")["inner_score"].max().tolist()
    tables = [results.predictions, *([results.condition_predictions] if "test_conditions" in options else [])]
    for table in tables:
        by_cell = table.set_index(["features", "fold"]).sort_index()
        for fold, setting in selections[["fold", "setting"]].to_numpy():
            expected = by_cell.loc[template.format(setting.partition("=")[2]), fold]
            pd.testing.assert_frame_equal(
                by_cell.loc[tuned, fold].reset_index(drop=True), expected.reset_index(drop=True)
            )


def test_tuning_is_invariant_to_test_labels_and_audio(clip_table, tmp_path, fitted_steps):
    def run_split(table, name):
        fitted_steps.clear()
        results = run_bench(write_csv(table, tmp_path / name), features=TUNED, clf="ridge", protocol="split")
        return get_predictions(results), joblib.hash(fitted_steps)

    table, rows = clip_table[:48], clip_table.index[clip_table["speaker"] == "s0"]
    predictions, fitted = run_split(table, "original")
    assert len(fitted_steps) == 2
    table.loc[rows, "emotion"] = np.resize(["unseen class", "sad"], len(rows))
    assert run_split(table, "relabelled")[0] == predictions
    table.loc[rows, "emotion"] = np.resize(["angry", "sad"], len(rows))
    table.loc[rows, "file"] = [
        str(write_audio(tmp_path / f"{row}.wav", synthesize_vowel(90 + 9 * row, seconds=0.3))) for row in rows
    ]
    assert run_split(table, "replaced")[1] == fitted


def test_importance_is_that_of_the_selected_value(corpus_manifest):
    options = {"clf": "ridge", "protocol": "split", "importance": True}
    results = run_bench(corpus_manifest, features=[TUNED, "mfcc:coefficients=2", "mfcc:coefficients=6"], **options)
    (setting,) = results.tuned_settings.query("selected")["setting"]
    importances = results.importance.set_index(["features", "feature_group"])["importance"]
    assert importances[f"mfcc:{setting}"].to_dict().items() <= importances[TUNED].to_dict().items()


def test_model_has_the_selected_value(corpus_manifest, clip_table):
    options = {"clf": "ridge", "preprocess": "none", "augment": "none", "jobs": 1}
    bench.train(corpus_manifest, features=TUNED, out="tuned.model", **options)
    model = bench.load_model("tuned.model")
    assert model.card.features == f"mfcc:coefficients={model.featuresets[0].coefficients}"
    fixed = bench.train(corpus_manifest, features=model.card.features, **options)
    files = clip_table["file"][:3].tolist()
    pd.testing.assert_frame_equal(model.predict(files, jobs=1), fixed.predict(files, jobs=1))


def test_sweep_applies_to_each_term_that_leaves_the_parameter_unset():
    assert list_cells(features="rmfcc+is10,lpcc:order=4,mfcc", sweep="order=8/12") == [
        (features, "svm") for features in ("rmfcc:order=8+is10", "rmfcc:order=12+is10", "lpcc:order=4", "mfcc")
    ]
    assert list_cells(features="mfcc-gmm", clf="ridge,mlp", sweep="components=2/4,ridge:alpha=1/3") == [
        (f"mfcc-gmm:components={count}", clf) for count in (2, 4) for clf in ("ridge:alpha=1", "ridge:alpha=3", "mlp")
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": "rmfcc:order=8/8"}, "repeated or empty"),
        ({"features": "rmfcc:order=8/200"}, "order=200 is not valid"),
        ({"features": "rmfcc:order=8/12", "clf": "vote"}, "tuned on vectors"),
        ({"sweep": "order=8"}, "at least 2 different values"),
        ({"sweep": "oder=8/12"}, "Did you mean 'order'"),
        ({"sweep": "order=8/x"}, "order=x is not valid"),
        ({"features": "rmfcc:order=8", "sweep": "order=8/12"}, "leaves unset"),
        ({"features": "mfcc-embedding", "clf": "mlp", "sweep": "epochs=1/2"}, "both a featureset and a classifier"),
    ],
)
def test_invalid_values_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        list_cells(**options)


def test_sweep_has_the_scores_of_its_rows_and_is_read_back(corpus_manifest, tmp_path):
    options = {"features": f"mfcc,{TUNED}", "clf": "ridge", "sweep": "coefficients=2/6", "protocol": "kfold:2"}
    results = bench.run(corpus_manifest, out="out", jobs=1, **options)
    expected = results.scores[:2].rename(columns={"unweighted_recall": "score"}).assign(value=["2", "6"])
    columns = ["features", "value", "score", "low", "high"]
    pd.testing.assert_frame_equal(results.sweep[columns], expected[columns])
    loaded = bench.load_results("out")
    for name in ("sweep", "tuned_settings"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(results, name))
        assert len(pd.read_csv(f"out/{name}.csv")) == len(getattr(results, name))
    for text in (repr(loaded), (tmp_path / "out/results.tex").read_text()):
        assert "coefficients sweep: UAR" in text
        assert "coefficients was swept over 2 and 6" in text
        assert "coefficients was chosen by the UAR of ridge regression" in text
        assert "(coefficients=2/6)" in text
