from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from sklearn.metrics import balanced_accuracy_score
from support import PLAIN_TRAINING, SAMPLE_RATE, get_predictions, run_bench, write_audio, write_csv

import bench as api

FORMAT_2 = Path(__file__).parents[3] / "fixtures" / "format-2"


@pytest.fixture
def new_clips(clip_table):
    """The clips of s0, whom `shared_model` has not met, as three new speakers."""
    return clip_table[:12].assign(speaker=["a", "b", "c"] * 4)


def evaluate_table(model, table, **options):
    return api.evaluate_model(model, write_csv(table, Path("new")), jobs=1, **options)


def get_notes(results):
    return " ".join(results.record.notes)


def test_scores_are_those_of_predict(shared_model, new_clips):
    results = evaluate_table(shared_model, new_clips)
    expected = shared_model.predict(results.predictions["file"])
    assert results.predictions["predicted"].tolist() == expected["emotion"].tolist()
    np.testing.assert_allclose(results.predictions.filter(like="p_"), expected.filter(like="p_"), atol=1e-5)
    (scores,) = results.scores.to_dict("records")
    expected_score = balanced_accuracy_score(results.predictions["truth"], expected["emotion"])
    assert scores["unweighted_recall"] == pytest.approx(expected_score)
    assert scores["low"] < scores["unweighted_recall"] <= scores["high"]
    assert (results.estimates.overlap_factor, results.record.speaker_dependent) == (1, False)


@pytest.mark.parametrize(
    "task_options", [{"target": "loud,smiling"}, {"target": "valence,arousal", "task": "regression"}], ids=str
)
def test_predictions_equal_those_of_the_fold(session_manifest, task_options):
    options = {"features": "mfcc", "clf": "ridge", "jobs": 1, **task_options}
    expected = run_bench(session_manifest, protocol="split", test_conditions="noise", **options)
    model = api.train(session_manifest, where="split=train", **options, **PLAIN_TRAINING)
    results = api.evaluate_model(model, session_manifest, where="split=test", test_conditions="noise", jobs=1)
    assert get_predictions(results) == pytest.approx(get_predictions(expected))
    pd.testing.assert_frame_equal(results.conditions, expected.conditions)
    last_target = model.card.targets[-1]
    subset = api.evaluate_model(model, session_manifest, where="split=test", target=last_target, jobs=1)
    assert get_predictions(subset).items() < get_predictions(results).items()


def test_command_writes_results_that_load_and_repeat(run_cli, shared_model, new_clips):
    manifest = write_csv(new_clips, Path("new"))
    options = ("--classes", "sad,angry", "--test-conditions", "telephone", "--report", "--jobs", 1)
    status, stdout, _ = run_cli("evaluate", shared_model.path, "--corpus", manifest, *options, "--out", "out")
    assert (status, stdout.startswith("# new: test of a saved model")) == (0, True)
    assert "fold" not in stdout
    assert "A saved model was tested on all of them" in Path("out/report.html").read_text()
    assert api.load_results("out").conditions["condition"].tolist() == ["telephone"]
    assert run_cli("run", "out/experiment.toml", "--jobs", 1, "--out", "again")[0] == 0
    assert Path("again/predictions.csv").read_text() == Path("out/predictions.csv").read_text()
    assert "--clf does not apply" in run_cli("run", "out/experiment.toml", "--clf", "ridge")[2]


@pytest.mark.parametrize("is_resampled", [False, True])
def test_training_audio_is_refused_under_another_name(shared_model, new_clips, clip_table, is_resampled):
    samples = soundfile.read(clip_table["file"][20])[0]
    if is_resampled:
        path = write_audio(Path("copy.ogg"), soxr.resample(samples[800:] / 2, SAMPLE_RATE, 44100), 44100)
    else:
        path = write_audio(Path("copy.flac"), samples)
    new_clips.loc[0, "file"] = str(path.absolute())
    with pytest.raises(api.InputError, match=r"trained on 1 of these 12 clips.*copy\."):
        evaluate_table(shared_model, new_clips)


@pytest.mark.parametrize(("options", "is_marked"), [({}, True), ({"shared_ids": "different"}, False)])
def test_shared_speaker_id_is_named(shared_model, new_clips, options, is_marked):
    results = evaluate_table(shared_model, new_clips.replace({"speaker": {"a": "S1"}}), **options)
    assert "also in its training corpus: S1." in get_notes(results)
    assert ("speaker-dependent" in repr(results)) == is_marked


def test_stored_model_says_that_overlap_is_unknown(new_clips):
    results = evaluate_table(FORMAT_2 / "random.model", new_clips)
    assert ("overlap cannot be excluded" in get_notes(results), results.record.speaker_dependent) == (True, True)


def test_classes_are_matched_by_name_and_described(shared_model, new_clips):
    renamed = new_clips.replace({"emotion": {"angry": "Anger", "happy": "joy", "neutral": "bored"}})
    results = evaluate_table(shared_model, renamed)
    assert set(results.predictions["truth"]) == {"angry", "sad"}
    assert "anger as angry, sad. The model lacks bored (3 clips) and joy (3 clips)" in get_notes(results)
    assert "No clip is happy or neutral" in get_notes(results)
    recalls = results.predictions.eval("truth == predicted").groupby(results.predictions["truth"]).mean()
    assert results.scores["unweighted_recall"][0] == pytest.approx(recalls.mean())
    renamed = renamed.rename(columns={"emotion": "mood"})
    results = evaluate_table(shared_model, renamed, target="mood", classes="happy+joy,sad")
    assert set(results.predictions["truth"]) == {"happy", "sad"}
    assert "joy as happy" in get_notes(results)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "sex"}, "Fewer than two classes of new"),
        ({"target": "valence,arousal"}, "does not match the model's targets"),
        ({"classes": "angry+sad,happy"}, "matches the model's angry and sad"),
        ({"features": "is10"}, "does not apply to evaluate"),
    ],
)
def test_unmatched_labels_are_refused(shared_model, new_clips, options, message):
    with pytest.raises(api.InputError, match=message):
        evaluate_table(shared_model, new_clips, **options)


def test_corpus_without_speakers_needs_an_option(shared_model, new_clips):
    table = new_clips.drop(columns="speaker")
    with pytest.raises(api.InputError, match="--allow-speaker-overlap"):
        evaluate_table(shared_model, table)
    assert evaluate_table(shared_model, table, allow_speaker_overlap=True).record.speaker_dependent


def test_aggregating_model_is_scored_over_its_groups(clip_table):
    table = clip_table.assign(take=clip_table["speaker"] + clip_table["emotion"])
    manifest = write_csv(table, Path("takes"))
    options = {"features": "mfcc", "clf": "ridge", "classes": "angry,sad", "jobs": 1, **PLAIN_TRAINING}
    model = api.train(manifest, where="split=train", aggregate="take", **options)
    results = api.evaluate_model(model, manifest, where="split=test", positive_class="sad", jobs=1)
    assert sorted(results.group_predictions["group"]) == ["s0angry", "s0sad"]
    assert "sensitivity" in results.scores
    assert api.evaluate_model(model, manifest, where="split=test", aggregate="none", jobs=1).group_predictions.empty
    noise = np.random.default_rng(0).normal(0, 0.1, SAMPLE_RATE)
    assert model.predict(noise, sample_rate=SAMPLE_RATE, one_speaker=True).empty
