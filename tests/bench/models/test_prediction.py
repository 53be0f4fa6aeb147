import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.metrics import log_loss
from support import DATA_DIRECTORY, PLAIN_TRAINING, write_audio

import bench as api

MFCC = {"features": "mfcc", "jobs": 1, **PLAIN_TRAINING}


@pytest.fixture
def saved_model(corpus_manifest):
    return api.train(corpus_manifest, **MFCC, out="model")


def read_two_seconds(path):
    return np.resize(soundfile.read(path)[0], 32000)


def test_probabilities_sum_to_one_and_match_label_in_all_formats(run_cli, saved_model, clip_table):
    directory = Path(clip_table["file"][0]).parent
    rows = pd.read_csv(io.StringIO(run_cli("predict", "model", directory, "--format", "csv", "--jobs", 1)[1]))
    probabilities = rows.filter(like="p_")
    assert sorted(rows["file"]) == sorted(clip_table["file"])
    assert probabilities.sum(axis=1).tolist() == pytest.approx([1] * 60, abs=1e-5)
    assert (probabilities.idxmax(axis=1) == "p_" + rows["emotion"]).all()
    expected_cells = [rows["emotion"][0], *(f"{probability:.3f}" for probability in probabilities.iloc[0])]
    assert run_cli("predict", "model", rows["file"][0])[1].split()[-6:-1] == expected_cells
    run_cli("predict", "model", directory, "--out", "p.parquet", "--jobs", 1)
    assert pd.read_parquet("p.parquet")["emotion"].tolist() == rows["emotion"].tolist()


@pytest.mark.corpus
@pytest.mark.parametrize("classifier_spec", ["svm", "ridge", "mlp"])
def test_probabilities_are_calibrated_on_unseen_speakers(classifier_spec):
    audio_root = DATA_DIRECTORY / "emodb4"
    table = pd.read_csv(audio_root / "manifest.csv", dtype=str)
    is_test = table["speaker"].isin(["03", "08", "11", "14"])
    model = api.train(table[~is_test], audio_root=audio_root, clf=classifier_spec, **MFCC)
    predictions = model.predict(corpus=table[is_test], audio_root=audio_root, jobs=1)
    probabilities, y_true = predictions.filter(like="p_").to_numpy(), table["emotion"][is_test].to_numpy()
    assert probabilities.max(axis=1).mean() == pytest.approx(np.mean(predictions["emotion"] == y_true), abs=0.1)
    assert log_loss(y_true, probabilities) < 0.75


def test_long_recording_is_scored_in_windows(saved_model, clip_table):
    angry, sad = read_two_seconds(clip_table["file"][0]), read_two_seconds(clip_table["file"][9])
    path = write_audio(Path("long.wav"), np.concatenate([angry, np.zeros(32000), sad, sad[:8000]]))
    predictions = saved_model.predict(path, window=2)
    assert predictions[["start", "end"]].to_numpy().tolist() == [[0, 2], [4, 6], [4.5, 6.5]]
    assert predictions["p_angry"][0] > predictions["p_angry"][1]
    assert predictions.attrs["skipped"] == {"long.wav@2.0": "silent"}


def test_window_of_low_level_noise_is_skipped(saved_model, clip_table):
    speech, noise = read_two_seconds(clip_table["file"][0]), np.random.default_rng(0).normal(0, 3e-4, 32000)
    path = write_audio(Path("long.wav"), np.concatenate([speech, noise, speech / 10]))
    predictions = saved_model.predict(path, window=2)
    assert predictions["start"].tolist() == [0, 4]
    assert list(predictions.attrs["skipped"]) == ["long.wav@2.0"]


def test_speaker_normalization_requires_speaker_ids_and_enough_clips(corpus_manifest, clip_table):
    model, files = api.train(corpus_manifest, normalize="speaker", **MFCC), clip_table["file"][:12]
    assert "at least 5 clips of each speaker" in repr(model)
    with pytest.raises(api.InputError, match="--one-speaker"):
        model.predict(files)
    with pytest.raises(api.InputError, match="one has 2"):
        model.predict(files[:2], one_speaker=True)
    expected = model.predict(corpus=corpus_manifest, jobs=1)["emotion"].tolist()[:12]
    assert model.predict(files, one_speaker=True)["emotion"].tolist() == expected
