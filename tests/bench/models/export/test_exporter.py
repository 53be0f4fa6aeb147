import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from support import PLAIN_TRAINING, SAMPLE_RATE, write_csv

import bench as api
from bench.corpora.synthesis import synthesize_speech
from bench.models.prediction import list_value_columns

onnx = pytest.importorskip("onnx", reason="onnx is not installed")
onnxruntime = pytest.importorskip("onnxruntime", reason="onnxruntime is not installed")

PLAIN = {"jobs": 1, **PLAIN_TRAINING}
TASKS = {
    "classes": {},
    "labels": {"target": "loud,smiling"},
    "ratings": {"target": "valence,arousal", "task": "regression"},
}
CLASSIFIERS = [
    "svm:C=1:gamma=1",
    "svm:exact=9:C=1:gamma=1",
    "ridge:alpha=1",
    "kernel-ridge",
    "mlp:sizes=8:epochs=5",
    "xgboost:trees=4",
]


def export_session(model):
    api.export_model(model, "model.onnx", overwrite=True)
    onnx.checker.check_model("model.onnx", full_check=True)
    return onnxruntime.InferenceSession("model.onnx")


def read_metadata(session, key):
    return json.loads(session.get_modelmeta().custom_metadata_map[key])


def compute_expected(model, x):
    blocks = np.split(x, [195], axis=1) if len(model.featuresets) > 1 else [x]
    if model.card.kind == "regression":
        return model.pipeline.predict(blocks, np.zeros(len(x)))
    probabilities = model.pipeline.predict_with_probabilities(blocks, np.zeros(len(x)), len(model.card.classes))[1]
    return probabilities[:, 0] if model.card.kind == "single-label" else probabilities[:, :, 1]


@pytest.fixture(scope="module")
def random_features(session_manifest):
    """Mixtures of the training clips, which are near the decision boundaries, with missing and extreme values."""
    x = api.extract(session_manifest, features="mfcc", jobs=1).select_dtypes(np.float32).to_numpy()
    rng = np.random.default_rng(0)
    mixtures = (rng.dirichlet(np.full(len(x), 0.05), 3000) @ x).astype(np.float32)
    mixtures[rng.random(mixtures.shape) < 0.05] = np.nan
    mixtures[0, ::2] = 1e30
    return mixtures


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("classifier_spec", CLASSIFIERS)
def test_classifier_graph_matches_model(session_manifest, random_features, classifier_spec, task):
    model = api.train(session_manifest, features="mfcc", clf=classifier_spec, **TASKS[task], **PLAIN)
    session = export_session(model)
    (outputs,) = session.run(["ratings" if task == "ratings" else "probabilities"], {"features": random_features})
    np.testing.assert_allclose(outputs, compute_expected(model, random_features), atol=1e-4)
    assert read_metadata(session, "classes") == [name.removeprefix("p_") for name in list_value_columns(model.card)]


@pytest.mark.parametrize("options", [{"target": "sex"}, {"target": "group"}, {"classes": "angry,sad"}], ids=str)
def test_graph_matches_model_with_speaker_labels_or_two_classes(clip_table, tmp_path, random_features, options):
    groups = clip_table["speaker"].map({"s0": "a", "s1": "b", "s2": "c", "s3": "a", "s4": "b"})
    model = api.train(write_csv(clip_table.assign(group=groups), tmp_path), features="mfcc", **options, **PLAIN)
    (outputs,) = export_session(model).run(None, {"features": random_features})
    np.testing.assert_allclose(outputs, compute_expected(model, random_features), atol=1e-4)


def test_printed_extract_command_gives_the_graph_input(run_cli, session_manifest, clip_table):
    options = PLAIN | {"preprocess": "trim,loudness"}
    model, files = api.train(session_manifest, features="mfcc+lpcc", **options, out="model"), clip_table["file"][:4]
    status, _, errors = run_cli("export", "model", "--out", "model.onnx")
    assert (status, "--features mfcc+lpcc --preprocess trim,loudness" in errors) == (0, True)
    session = onnxruntime.InferenceSession("model.onnx")
    table = api.extract(audio=list(files), features="mfcc+lpcc", preprocess="trim,loudness", jobs=1)
    (outputs,) = session.run(None, {"features": table[read_metadata(session, "feature_names")].to_numpy()})
    np.testing.assert_allclose(outputs, model.predict(files).filter(like="p_"), atol=1e-4)


@pytest.mark.parametrize(
    ("parameters", "options", "durations"),
    [
        ("", {"preprocess": "trim,loudness"}, (0.1, 0.5, 3, 45)),
        (":padding=none:layers=tuned", {"preprocess": "loudness", **TASKS["ratings"]}, (0.5, 3)),
        (":pad=2:layers=1/3", {"preprocess": "trim", **TASKS["labels"]}, (0.5, 3)),
    ],
)
def test_whisper_graph_matches_model_from_waveform(
    clip_table, tmp_path, checkpoint_directories, parameters, options, durations
):
    features = f"hf:model={checkpoint_directories['whisper']}{parameters}"
    manifest = write_csv(clip_table[:36:3], tmp_path)
    model = api.train(manifest, features=features, clf="ridge", precision="float32", **PLAIN | options)
    session, rng = export_session(model), np.random.default_rng(0)
    assert [(value.name, value.shape) for value in session.get_inputs()] == [("waveform", ["sample_count"])]
    for seconds in durations:
        sample_count = round(seconds * SAMPLE_RATE) + 1
        speech = np.resize(np.pad(synthesize_speech(7, "happy", 1), (3000, 0)), sample_count)
        waveform = (8 * speech + rng.normal(0, 0.01, sample_count)).astype(np.float32)  # its peak is above 1
        expected = model.predict(waveform, sample_rate=SAMPLE_RATE, keep_non_speech=True)
        (outputs,) = session.run(None, {"waveform": waveform})
        np.testing.assert_allclose(outputs, expected[list_value_columns(model.card)].iloc[0], atol=1e-4)


def test_trees_after_whisper_match_model_on_training_clips(clip_table, tmp_path, checkpoint_directories):
    table, features = clip_table[:36:3], f"hf:model={checkpoint_directories['whisper']}:padding=none"
    options = {"features": features, "clf": "xgboost:trees=10", "precision": "float32", **TASKS["ratings"], **PLAIN}
    model = api.train(write_csv(table, tmp_path), **options)
    session = export_session(model)
    outputs = [session.run(None, {"waveform": soundfile.read(path, dtype="float32")[0]})[0] for path in table["file"]]
    np.testing.assert_allclose(outputs, model.predict(table["file"])[list(model.card.targets)], atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clf": "random"}, "random cannot be exported"),
        ({"clf": "ridge+svm:C=1:gamma=1"}, r"ridge\+svm:C=1:gamma=1 cannot be exported"),
        ({"features": "mfcc-gmm:components=2"}, "mfcc-gmm cannot be exported"),
        ({"normalize": "speaker"}, "--normalize speaker cannot be exported"),
    ],
    ids=str,
)
def test_unsupported_part_is_refused_by_name(session_manifest, options, message):
    model = api.train(session_manifest, **{"features": "mfcc", "clf": "ridge"} | options, **PLAIN)
    with pytest.raises(api.InputError, match=message):
        api.export_model(model, "model.onnx")
    assert not list(Path().iterdir())


def test_graph_that_differs_from_model_is_not_written(shared_model, monkeypatch):
    monkeypatch.setattr("bench.models.export.estimators.SCALING_LIMIT", 0.1)
    with pytest.raises(api.InputError, match="differs from the model"):
        api.export_model(shared_model, "model.onnx")
    assert not list(Path().iterdir())


def test_existing_file_and_other_suffix_are_refused(run_cli, shared_model):
    Path("model.onnx").write_text("existing")
    assert "--overwrite" in run_cli("export", shared_model.path, "--out", "model.onnx")[2]
    assert "must end in .onnx" in run_cli("export", shared_model.path, "--out", shared_model.path, "--overwrite")[2]


def test_only_export_needs_the_deep_extra(shared_model, speech_clip):
    script = (
        "import sys; from bench.cli import main\n"
        "sys.modules.update(dict.fromkeys(['onnx', 'onnxruntime', 'transformers', 'huggingface_hub']))\n"
        "assert main(['predict', *sys.argv[1:], '--vad']) == 0\n"
        "assert 'torch' not in sys.modules\n"
        "assert main(['export', sys.argv[1], '--out', 'model.onnx']) == 2"
    )
    command = [sys.executable, "-c", script, shared_model.path, speech_clip[0]]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert '".[deep]"' in process.stderr
