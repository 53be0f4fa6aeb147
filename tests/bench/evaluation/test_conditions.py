import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.metrics import balanced_accuracy_score
from support import (
    PLAIN_TRAINING,
    SAMPLE_RATE,
    TINY_EMBEDDING,
    get_predictions,
    needs_torch,
    run_bench,
    write_audio,
    write_csv,
)

import bench
from bench.evaluation import fold_jobs
from bench.report.conditions import find_curves
from bench.results_io.loading import load_directories
from bench.results_io.reading import read_results
from benchcore.errors import InputError
from featuresets.base import Featureset

RATINGS = {"task": "regression", "target": "arousal,valence"}


@pytest.fixture
def clip_table(clip_table):
    """Three speakers with eight clips each, since every condition extracts all clips again."""
    return clip_table.groupby(["speaker", "emotion"]).head(2)[:24]


def get_condition_rows(results, condition):
    return results.condition_predictions.query("condition == @condition").reset_index(drop=True)


@pytest.mark.parametrize(
    "options",
    [
        {"clf": "svm", "probabilities": True},
        {"target": "loud,smiling", "normalize": "speaker", "augment": "standard:count=1"},
        RATINGS | {"preprocess": "trim,loudness"},
        {"features": "mfcc-gmm:components=2+metadata:columns=sex"},
        pytest.param(RATINGS | {"features": TINY_EMBEDDING}, marks=needs_torch),
        pytest.param(RATINGS | {"clf": "gru:epochs=2"}, marks=needs_torch),
    ],
)
def test_clean_predictions_are_unchanged_and_identity_condition_repeats_them(corpus_manifest, options):
    options = {"clf": "ridge", "protocol": "split"} | options
    plain = run_bench(corpus_manifest, **options)
    results = run_bench(corpus_manifest, test_conditions="noise:snr=-5,gain:db=0", **options)
    pd.testing.assert_frame_equal(results.predictions, plain.predictions, check_exact=True)
    assert (len(plain.conditions), len(plain.failures)) == (0, 0)
    outputs = list(plain.predictions.loc[:, "predicted":])
    assert get_condition_rows(results, "gain:db=0")[outputs].equals(plain.predictions[outputs])
    assert results.conditions.loc[1, ["difference", "agreement"]].tolist() == [0, 1]
    assert not get_condition_rows(results, "noise:snr=-5")[outputs].equals(plain.predictions[outputs])


def test_condition_equals_saved_model_on_degraded_files(clip_table, corpus_manifest, tmp_path):
    results = run_bench(corpus_manifest, clf="ridge", protocol="split", test_conditions="gain:db=-20", **RATINGS)
    rows = get_condition_rows(results, "gain:db=-20").query("target == 'arousal'")
    paths = [
        write_audio(tmp_path / f"{index}.wav", 0.1 * soundfile.read(file)[0], subtype="FLOAT")
        for index, file in enumerate(rows["id"].map(results.clips.set_index("id")["file"]))
    ]
    options = RATINGS | PLAIN_TRAINING
    model = bench.train(corpus_manifest, where="split=train", features="mfcc", clf="ridge", jobs=1, **options)
    assert rows["predicted"].to_numpy() == pytest.approx(model.predict(paths)["arousal"].to_numpy(), abs=1e-3)


def test_each_fold_is_fitted_once_and_scores_match_scikit_learn(corpus_manifest, monkeypatch):
    fit_calls, fit_pipeline = [], fold_jobs.fit_pipeline

    def record_call(*arguments, **options):
        fit_calls.append(arguments)
        return fit_pipeline(*arguments, **options)

    monkeypatch.setattr(fold_jobs, "fit_pipeline", record_call)
    options = {"clf": "ridge", "cache": "c", "augment": "noise"}
    results = run_bench(corpus_manifest, test_conditions="standard", **options)
    assert len(fit_calls) == 3
    table, clean = results.conditions.set_index("condition"), results.predictions
    assert list(table.index) == ["gain", "noise", "babble", "telephone", "codec", "reverb", "silence"]
    assert list(table.index[table["in_training"]]) == ["noise"]
    for name, row in table.iterrows():
        y_pred = get_condition_rows(results, name)["predicted"]
        score, clean_score = (balanced_accuracy_score(clean["truth"], y) for y in (y_pred, clean["predicted"]))
        expected = score, score - clean_score, np.mean(y_pred == clean["predicted"])
        assert (row["score"], row["difference"], row["agreement"]) == pytest.approx(expected)
        assert row["difference_low"] <= row["difference"] <= row["difference_high"]
    cache_size = sum(path.stat().st_size for path in Path("c").rglob("*") if path.is_file())
    assert cache_size < results.clips["audio_seconds"].sum() * SAMPLE_RATE * 2  # one copy of the audio, as 16-bit


def test_predictions_depend_on_neither_test_labels_row_order_nor_other_conditions(clip_table, tmp_path):
    def predict_speaker(table, name, test_conditions):
        options = {"clf": "ridge", "protocol": "split", "augment": "standard:count=1"} | RATINGS
        results = run_bench(write_csv(table, tmp_path / name), test_conditions=test_conditions, cache=name, **options)
        return get_condition_rows(results, "babble")["predicted"].tolist()

    relabelled = clip_table.assign(
        arousal=clip_table["arousal"].mask(clip_table["speaker"] == "s0", clip_table["valence"])
    )
    expected = predict_speaker(clip_table, "original", "babble")
    assert predict_speaker(relabelled[::-1], "relabelled", "reverb,babble") == expected


def test_only_tested_clips_are_degraded_and_a_failure_names_its_condition(corpus_manifest):
    quiet_peaks = []

    class Peak(Featureset):
        def extract(self, waveform):
            if (peak := np.abs(waveform).max()) < 0.002:
                quiet_peaks.append(peak)
            if len(waveform) > 10 * SAMPLE_RATE:
                raise ValueError("too long")
            return np.array([peak])

    options = {"features": Peak(), "clf": "ridge", "protocol": "split", "jobs": 1, "cache": "c"}
    bench.run(corpus_manifest, test_conditions="gain:db=-60", **options)
    assert len(quiet_peaks) == 8
    (cause,) = bench.run(corpus_manifest, test_conditions="silence:seconds=5", **options).failures.values()
    assert cause.endswith("(test condition silence:seconds=5)")


def test_aggregated_conditions_count_groups(clip_table, tmp_path):
    manifest = write_csv(clip_table.assign(session=clip_table["speaker"] + clip_table["emotion"]), tmp_path / "corpus")
    results = run_bench(manifest, clf="ridge", aggregate="session", test_conditions="telephone")
    rows = get_condition_rows(results, "telephone")
    means = rows.groupby(["speaker", "truth"])[[f"p_{name}" for name in results.target.classes]].mean()
    expected = balanced_accuracy_score("p_" + means.index.get_level_values("truth"), means.idxmax(axis=1))
    assert results.conditions["score"].item() == pytest.approx(expected)


def test_directory_is_saved_read_back_and_joined(corpus_manifest):
    options = {"features": "mfcc", "clf": "ridge", "jobs": 1}
    first = bench.run(corpus_manifest, test_conditions="noise,noise:snr=0/20,gain", out="a", report=True, **options)
    bench.run(corpus_manifest, test_conditions="gain,silence", out="b", **options)
    bench.run(corpus_manifest, test_conditions="gain", augment="gain", out="c", **options)
    pd.testing.assert_frame_equal(read_results(Path("a")).conditions, first.conditions)
    pd.testing.assert_frame_equal(pd.read_csv("a/conditions.csv"), first.conditions, atol=1e-6)
    assert find_curves(first) == [("noise:snr", {"noise": 10, "noise:snr=0": 0, "noise:snr=20": 20})]
    assert {"conditions.pdf", "curve-noise-snr.pdf"} <= {path.name for path in Path("a/figures").iterdir()}
    assert "copies of its test clips: with brown noise at" in Path("a/results.md").read_text(encoding="utf-8")
    joined = load_directories(["a", "b", "c"], "")
    assert joined.conditions[["features", "condition", "in_training"]].to_numpy().tolist()[3:] == [
        ["mfcc", "gain", False],
        ["mfcc", "silence", False],
        ["mfcc (augment=gain)", "gain", True],
    ]
    assert "§" in repr(bench.Results.from_run(joined))


def test_noise_directory_moves_with_experiment_file_and_its_changes_are_noticed(corpus_manifest, monkeypatch):
    write_audio(Path("study/sounds/fan.wav"))
    options = {"features": "mfcc", "clf": "ridge", "protocol": "split", "jobs": 1} | RATINGS
    first = bench.run(corpus_manifest, test_conditions="noise:directory=study/sounds", out="study/out", **options)
    shutil.move("study", "moved")
    monkeypatch.chdir("moved/out")
    repeated = bench.run(file="experiment.toml", jobs=1)
    assert repeated.condition_predictions["predicted"].equals(first.condition_predictions["predicted"])
    write_audio(Path("../sounds/fan.wav"), 0.1 * np.sin(np.arange(SAMPLE_RATE)))
    changed = bench.run(file="experiment.toml", jobs=1)
    assert not changed.condition_predictions["predicted"].equals(first.condition_predictions["predicted"])
    assert get_predictions(changed) == get_predictions(first)


def test_unusable_recordings_are_refused_before_extraction(clip_table, corpus_manifest):
    write_audio(Path("silent/a.wav"), np.zeros(SAMPLE_RATE))
    write_audio(Path("damaged/a.wav")).write_text("not audio")
    corpus_directory = Path(clip_table["file"][0]).parent
    for directory, message in (("silent", "silent"), ("damaged", "a.wav"), (corpus_directory, "a file of the corpus")):
        with pytest.raises(InputError, match=message):
            run_bench(corpus_manifest, augment=f"babble:directory={directory}", cache="c")
    assert not [path for path in Path("c").rglob("*") if path.is_file() and path.stat().st_size]


@pytest.mark.parametrize("option", ["test_conditions", "augment"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("noise:directory=absent", "absent does not exist"),
        ("reverb:directory=.", "contains no audio file"),
        ("reverb:directory=.:rt60=1", "rt60 does not apply"),
        ("reverb:rt60=0", "rt60=0 is not valid"),
        ("noise:snr=5/nan", "snr=nan is not valid"),
        ("gain:db=200", "db=200 is not valid"),
        ("silence:seconds=-1", "seconds=-1 is not valid"),
        ("telephone:low=2000:high=1000", "below high"),
        ("codec:bitrate=1", "choose from 6 to 128"),
        ("standard+noise", "cannot be chained"),
        ("telefone", "Did you mean 'telephone'"),
    ],
)
def test_invalid_transform_is_refused_before_corpus_is_read(option, text, message):
    with pytest.raises(InputError, match=message):
        run_bench("missing", **{option: text})
