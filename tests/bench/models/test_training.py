import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from support import PLAIN_TRAINING, write_csv

import bench as api

MFCC = {"features": "mfcc", "jobs": 1, **PLAIN_TRAINING}


def test_model_is_trained_on_all_clips(corpus_manifest):
    model = api.train(corpus_manifest, clf="random", target="arousal", task="regression", **MFCC)
    (estimator,) = model.pipeline.classifier.estimators_
    assert (model.card.clips, len(estimator.population_)) == (60, 60)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--clf", "svm,ridge", "--out", "other"), "one featureset and one classifier"),
        (("--out", "model"), "--overwrite"),
    ],
)
def test_train_rejects_grid_and_existing_output(run_cli, options, message):
    Path("model").write_bytes(b"existing")
    assert message in run_cli("train", *options)[2]


def test_single_speaker_model_reports_missing_calibration(clip_table, tmp_path):
    assert "not calibrated" in repr(api.train(write_csv(clip_table[:12], tmp_path), **MFCC))


@pytest.mark.parametrize(
    ("options", "expected_steps"),
    [
        ((), (("trim", "loudness"), ("standard",))),
        (("--augment", "none", "--classes", "angry,sad"), (("trim", "loudness"), ())),
    ],
)
def test_printed_run_command_fits_the_model_in_its_fold(run_cli, clip_table, options, expected_steps):
    table = clip_table[:36:3]
    manifest = write_csv(table, Path("my corpus"))
    arguments = ("--corpus", manifest, "--features", "mfcc", "--clf", "ridge", "--seed", 3, *options)
    _, stdout, errors = run_cli("train", *arguments, "--where", "split=train", "--jobs", 1, "--out", "model")
    model = api.load_model("model")
    assert (model.card.preprocess, model.card.augment) == expected_steps
    assert "Using --preprocess trim,loudness" in errors
    assert ("--augment none" in errors) == (not options)
    command = re.search(r"bench (run .*)", stdout)[1].replace("--where split=train", "--protocol split --probabilities")
    assert run_cli(*shlex.split(command), "--jobs", 1, "--out", "run")[0] == 0
    expected = api.load_results("run").predictions
    probabilities = model.predict(expected["file"]).filter(like="p_")
    np.testing.assert_allclose(probabilities, expected.filter(like="p_"), atol=1e-5)


@pytest.mark.parametrize("format_line", ["format = 1", ""])
def test_experiment_file_gets_no_training_defaults(run_cli, corpus_manifest, format_line):
    Path("a.toml").write_text(f'{format_line}\ncorpus = "corpus"\nfeatures = "mfcc"\nclf = "ridge"')
    _, stdout, errors = run_cli("train", "a.toml", "--jobs", 1, "--out", "model")
    assert "Preprocessing: none. Augmentation: none." in stdout
    assert ("--stratify none" in stdout, "Using" in errors) == (bool(format_line), False)
