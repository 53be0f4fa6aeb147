"""--probabilities, --aggregate, --positive-class and --permutations, from the options to the results directory."""

import numpy as np
import pandas as pd
import pytest
from screening_support import FEATURES, make_study, run_study
from sklearn import metrics
from support import TINY_EMBEDDING, needs_torch, run_bench, write_csv

import bench
from bench.evaluation.config import FitConfig, Labels
from bench.evaluation.permutations import null_scores, refitting
from bench.evaluation.pipeline import fit_pipeline
from benchcore.context import Context
from benchcore.errors import InputError
from classifiers.vector_classifiers import Ridge


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path, effect=1.5)


def test_scores_are_scikit_learns_on_the_saved_group_predictions(study, tmp_path, run_cli):
    manifest = write_csv(study, tmp_path / "study")
    options = ["--target=diagnosis", "--aggregate=speaker", "--positive-class=Patient", "--permutations=3", "--jobs=1"]
    assert run_cli("run", "--corpus", manifest, "--features", FEATURES, "--clf=ridge", "--out=out", *options)[0] == 0
    clips, groups, scores = (pd.read_csv(f"out/{name}.csv") for name in ("predictions", "group_predictions", "scores"))
    assert list(groups)[:8] == [
        "features",
        "classifier",
        "group",
        "clip_count",
        "truth",
        "predicted",
        "p_control",
        "p_patient",
    ]
    assert groups["clip_count"].tolist() == study.groupby("speaker").size().tolist()
    assert groups["p_patient"].tolist() == pytest.approx(clips.groupby("speaker")["p_patient"].mean().tolist())
    for rows in (clips, groups):
        assert ((rows["p_patient"] > 0.5) == (rows["predicted"] == "patient")).all()
    y_true, y_pred = groups["truth"], groups["predicted"]
    expected = {
        "unweighted_recall": metrics.balanced_accuracy_score(y_true, y_pred),
        "sensitivity": metrics.recall_score(y_true, y_pred, pos_label="patient"),
        "specificity": metrics.recall_score(y_true, y_pred, pos_label="control"),
        "roc_auc": metrics.roc_auc_score(y_true, groups["p_patient"]),
    }
    assert scores.loc[0, list(expected)].to_dict() == pytest.approx(expected, abs=1e-6)

    written = {path.name: path.read_text("utf-8") for path in (tmp_path / "out").glob("*.*") if path.suffix != ".json"}
    assert run_cli("report", "out")[0] == 0
    assert {name: (tmp_path / "out" / name).read_text("utf-8") for name in written} == written
    figure_names = {path.stem.partition("-")[0] for path in (tmp_path / "out/figures").iterdir()}
    assert {"roc", "calibration", "permutations"} <= figure_names
    assert run_cli("run", "out/experiment.toml", "--out=out", "--jobs=1")[0] == 0
    assert "3 permutations of the labels among the speakers" in written["results.md"]


def test_ratings_are_averaged_and_have_a_mae(study, tmp_path):
    results = run_study(study, tmp_path, target="severity", task="regression")
    groups, scores = results.group_predictions, results.scores.iloc[0]
    assert groups["predicted"].tolist() == pytest.approx(
        results.predictions.groupby("speaker")["predicted"].mean().tolist()
    )
    assert scores["mae"] == pytest.approx(metrics.mean_absolute_error(groups["truth"], groups["predicted"]))
    assert scores["rmse"] == pytest.approx(metrics.root_mean_squared_error(groups["truth"], groups["predicted"]))


def test_each_binary_label_has_its_own_auc(study, tmp_path):
    study = study.assign(ill=(study["diagnosis"] == "patient").astype(int), male=(study["sex"] == "male").astype(int))
    results = run_study(study, tmp_path, target="ill,male", positive_class=1)
    by_target = results.group_predictions.groupby("target")
    expected = [metrics.roc_auc_score(rows["truth"], rows["p_1"]) for _, rows in by_target]
    assert results.scores["roc_auc"].tolist() == pytest.approx([*expected, np.mean(expected)])


def test_intervals_count_speakers_and_not_their_sessions(tmp_path):
    study = make_study(tmp_path, effect=30)
    results = run_study(study, tmp_path, aggregate="speaker+session", positive_class="patient")
    assert results.group_predictions["group"].nunique() == 16
    assert results.scores["sensitivity_low"][0] == pytest.approx(0.025 ** (1 / 4))


def test_probabilities_do_not_change_predictions_of_clip_labels(corpus_manifest):
    options = {"clf": "svm,ridge,xgboost:trees=3,mlp:epochs=5,random", "protocol": "split"}
    expected = run_bench(corpus_manifest, **options).predictions
    rows = run_bench(corpus_manifest, probabilities=True, **options).predictions
    pd.testing.assert_frame_equal(rows[expected.columns], expected)
    probabilities = rows.filter(regex="^p_")
    assert probabilities.sum(axis=1).tolist() == pytest.approx([1] * len(rows))
    assert (probabilities.idxmax(axis=1) == "p_" + rows["predicted"]).all()


def test_probabilities_are_invariant_to_test_speakers(study, tmp_path):
    options = {"protocol": "split", "clf": "svm,ridge,svm+ridge"}
    before = run_study(study, tmp_path, cache=tmp_path / "a", **options).predictions.query("speaker == 's0'")
    is_tested = study["split"] == "test"
    study.loc[is_tested, "diagnosis"] = study.loc[is_tested, "diagnosis"].to_numpy()[::-1]
    study.loc[study["speaker"] == "s1", ["pitch", "rate"]] += 2
    after = run_study(study, tmp_path, cache=tmp_path / "b", **options).predictions.query("speaker == 's0'")
    assert (after["truth"] != before["truth"]).all()
    assert after["p_patient"].tolist() == before["p_patient"].tolist()


@pytest.mark.parametrize("aggregate", ["speaker", ""])
def test_constant_logits_do_not_reveal_the_held_out_class(study, tmp_path, aggregate):
    # This kernel is 0 between distinct clips, so the logits depend only on the training side's class counts.
    results = run_study(
        study, tmp_path, features="mfcc", clf="svm:C=10:gamma=100", aggregate=aggregate, positive_class="patient"
    )
    assert results.scores.loc[0, ["unweighted_recall", "roc_auc"]].tolist() == [0.5, 0.5]


def test_offsets_remove_the_shift_towards_the_larger_training_class():
    x = np.random.default_rng(0).normal(size=(414, 2000)).astype(np.float32)
    speakers, config = np.arange(14), FitConfig(Context(), normalizes_speakers=False)
    labels = Labels((speakers < 5)[:, None].astype(float), speakers, speakers, np.empty((14, 0)))
    positive_fractions = []
    for calibrate in (False, True):
        pipeline = fit_pipeline(
            Ridge(alpha=(0.1,)), config, [None], [x[:14]], labels, follows_supervised_encoder=False, calibrate=calibrate
        )
        positive_fractions.append(pipeline.predict([x[14:]], np.zeros(400, int)).mean())
    assert positive_fractions == pytest.approx([0, 0.5], abs=0.2)


@pytest.mark.parametrize(
    "options",
    [
        {"clf": "ridge,svm:C=1/10:gamma=1"},
        {"aggregate": "", "features": "mfcc", "clf": "ridge", "augment": "noise"},
        {"aggregate": "", "probabilities": True},
        {"target": "severity", "task": "regression"},
    ],
    ids=str,
)
def test_permutation_score_is_that_of_a_run_on_the_permuted_labels(study, tmp_path, monkeypatch, options):
    schemes, plan_permutations = [], null_scores.plan_permutations
    monkeypatch.setattr(null_scores, "plan_permutations", lambda *values: _record(plan_permutations(*values), schemes))
    results = run_study(study, tmp_path, permutations=2, **options)
    labels = results.target.decode_labels(schemes[0][0].permute_labels(seed=0, index=1)[:, 0])
    study[results.target.columns[0]] = study["file"].map(dict(zip(results.clips["file"], labels, strict=True)))
    expected = run_study(study, tmp_path, **options).comparisons["score"]
    assert results.permutations.query("permutation == 2")["score"].tolist() == pytest.approx(
        expected.tolist(), abs=1e-5
    )


def _record(value, values):
    values.append(value)
    return value


@needs_torch
def test_networks_give_group_probabilities(study, tmp_path):
    for options in ({"features": "mfcc", "clf": "dense:epochs=2:head=4"}, {"features": TINY_EMBEDDING}):
        groups = run_study(study, tmp_path, protocol="split", **options).group_predictions
        assert (groups["p_control"] + groups["p_patient"]).tolist() == pytest.approx([1, 1])


@needs_torch
def test_only_supervised_encoders_are_refitted(corpus_manifest, monkeypatch):
    encoders, fit_encoder = [], refitting.fit_encoder
    monkeypatch.setattr(refitting, "fit_encoder", lambda encoder, *rest: fit_encoder(_record(encoder, encoders), *rest))
    features = f"{TINY_EMBEDDING}+mfcc-gmm:components=2"
    results = run_bench(corpus_manifest, features=features, clf="ridge", protocol="split", permutations=2)
    assert len(results.permutations) == 2
    assert [type(encoder).__name__ for encoder in encoders] == ["Embedding"] * 2


def test_speaker_labels_without_aggregate_get_a_note(study, tmp_path, corpus_manifest):
    assert "Add --aggregate speaker" in str(run_study(study, tmp_path, aggregate=""))
    assert "--aggregate" not in str(run_study(study, tmp_path))
    assert "--aggregate" not in str(run_bench(corpus_manifest, protocol="split"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"aggregate": "sex"}, "the group 'female' has both 'control' and 'patient'"),
        ({"aggregate": "ward"}, "the group 'w0' spans folds"),
        ({"aggregate": "diagnosis"}, "by their label"),
        ({"aggregate": "family"}, "the family of .* is 'NA'"),
        ({"aggregate": "speakr"}, "Did you mean 'speaker'"),
        ({"positive_class": "patiant"}, "Did you mean 'patient'"),
        ({"target": "severity", "task": "regression", "positive_class": "1"}, "--positive-class applies to classes"),
        ({"target": "severity", "task": "regression", "probabilities": True}, "--probabilities applies to classes"),
        ({"permutations": -1}, "--permutations -1 is not valid"),
    ],
)
def test_invalid_options_are_refused_before_audio_is_read(study, tmp_path, options, message):
    study = study.assign(ward=np.where(study["diagnosis"] == "control", "w0", "w1"), family="NA")
    for path in tmp_path.glob("*.wav"):
        path.write_bytes(b"")
    with pytest.raises(InputError, match=message):
        run_study(study, tmp_path, **options)


def test_joined_runs_keep_their_permutations_and_need_equal_groups(study, tmp_path):
    first = run_study(study, tmp_path, clf="random")
    second = run_study(study, tmp_path, permutations=2)
    joined = bench.load_results(first.save("first"), second.save("second"))
    assert joined.scores["permutation_p"].tolist() == pytest.approx(
        [np.nan, second.scores["permutation_p"][0]], nan_ok=True
    )
    assert "Permutation test" in str(joined)
    with pytest.raises(InputError, match="differ in --aggregate"):
        bench.load_results("first", run_study(study, tmp_path, aggregate="").save("third"))
