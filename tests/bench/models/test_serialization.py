import io
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import PLAIN_TRAINING, TINY_AUTOENCODER, TINY_EMBEDDING, get_predictions, needs_torch, run_bench

import bench as api
from bench.models.schema import SCHEMAS

TRAINING = {"jobs": 1, "out": "model", **PLAIN_TRAINING}
FIXTURES = Path(__file__).parents[2] / "fixtures"
FORMAT_1, FORMAT_2 = FIXTURES / "format-1", FIXTURES / "format-2"
INTERNAL_NAME = re.compile(rb"(bench|benchcore|classifiers|featuresets)\.[a-z]")
PLUGIN = """from fractions import Fraction

from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from classifiers import Classifier
from classifiers.vector_classifiers import Mlp, Svm
from featuresets import Featureset

class Peaks(Featureset):
    def extract(self, waveform):
        return waveform[: len(waveform) // 160 * 160].reshape(-1, 160).max(axis=1, keepdims=True)

class Forest(Classifier):
    grid = {"class_weight": [None, {0: 2}]}

    def estimator(self, context):
        return RandomForestClassifier(10)

class SoftSvm(Svm):
    C = (0.5,)

class ReducedMlp(Classifier):
    self_contained = True

    def estimator(self, context):
        return make_pipeline(PCA(5, random_state=0), Mlp(epochs=5).estimator(context))

class _Delegate:
    def __init__(self, model):
        self.model = model

    def __getattr__(self, name):
        if name.startswith("_") or name == "model":
            raise AttributeError(name)
        return getattr(self.model, name)

    def __sklearn_clone__(self):
        return _Delegate(self.model.__sklearn_clone__())

class DelegatingSvm(Classifier):
    def build_model(self, context):
        return _Delegate(Svm().build_model(context))

class Untrusted(Svm):
    def build_model(self, context):
        model = _Delegate(Svm().build_model(context))
        model.ratio = Fraction(1, 2)
        return model
"""


@pytest.fixture
def plugin_path():
    Path("mine.py").write_text(PLUGIN)
    return "mine.py"


def train_without_test_speaker(table, corpus, **options):
    """Save a model that is trained without s0, and return the predictions of the fold that tests s0."""
    fold_predictions = get_predictions(run_bench(corpus, protocol="split", **options))
    api.train(table[table["speaker"] != "s0"], **{"features": "mfcc"} | TRAINING | options)
    return {key[2:]: value for key, value in fold_predictions.items()}


def read_members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edit_member(name, edit_content):
    """Replace the member `name` of the file "model" by `edit_content(content)`, or remove it if that is None."""
    members = read_members("model")
    members[name] = edit_content(members.get(name))
    with zipfile.ZipFile("model", "w") as archive:
        for member_name, content in members.items():
            if content is not None:
                archive.writestr(member_name, content)


def edit_file(edit_content):
    Path("model").write_bytes(edit_content(Path("model").read_bytes()))


def dump_skops(value):
    import skops.io

    return skops.io.dumps(value)


def dump_object_array():
    buffer = io.BytesIO()
    np.save(buffer, np.array([{}]), allow_pickle=True)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "options",
    [
        {"features": "rmfcc:order=8+voice"},
        {"clf": "xgboost:trees=5", "augment": "noise"},
        {"clf": "mlp:epochs=5+ridge+kernel-ridge+svm:exact=9", "normalize": "speaker"},
        {"features": "mfcc-gmm:components=2+lpcc", "clf": "ridge-late", "target": "loud,smiling"},
        {"clf": "vote:frames=300", "target": "valence,arousal", "task": "regression"},
        {"clf": "random"},
        pytest.param({"features": TINY_AUTOENCODER, "normalize": "speaker"}, marks=needs_torch),
        pytest.param({"clf": "attention:epochs=2:sizes=8", "target": "loud,smiling"}, marks=needs_torch),
        pytest.param({"clf": "cnn:epochs=1:filters=2"}, marks=needs_torch),
    ],
    ids=str,
)
def test_saved_model_matches_equivalent_fold(clip_table, corpus_manifest, options):
    expected = train_without_test_speaker(clip_table, corpus_manifest, **options)
    model = api.load_model("model")
    clips_in_fold_order = run_bench(corpus_manifest, protocol="split", clf="random").predictions[["file", "speaker"]]
    rows = model.predict(corpus=clips_in_fold_order).to_dict("records")
    actual = {(name, row["id"]): row[name] for row in rows for name in model.card.targets}
    assert {key: actual[key] for key in expected} == (pytest.approx(expected) if "task" in options else expected)


@pytest.mark.parametrize("case", ["classical", pytest.param("learned", marks=needs_torch), "pretrained", "plugin"])
def test_saved_model_matches_fold_in_other_process_and_directory(
    clip_table, corpus_manifest, tmp_path, plugin_path, request, case
):
    if case == "pretrained":
        checkpoint = os.path.relpath(request.getfixturevalue("checkpoint_directories")["whisper"])
        options = {"features": f"hf:model={checkpoint}:layers=tuned"}
    elif case == "plugin":
        options = {"features": "peaks", "clf": "forest", "plugin": plugin_path}
    else:
        options = {"features": TINY_EMBEDDING if case == "learned" else "is09"}
    expected = train_without_test_speaker(clip_table, corpus_manifest, **options)
    other_directory = tmp_path / "other" / "directory"
    other_directory.mkdir(parents=True)
    for name in ("model", plugin_path):
        shutil.move(name, other_directory)
    command = [sys.executable, "-m", "bench", "predict", "model", *clip_table["file"][:12], "--format", "json"]
    command += ["--cache", "cache"]
    if case == "plugin":
        command += ["--plugin", plugin_path]
    process = subprocess.run(command, cwd=other_directory, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert {("emotion", row["file"]): row["emotion"] for row in json.loads(process.stdout)} == expected


@pytest.mark.parametrize(
    ("classifier_spec", "needs_skops"),
    [("soft_svm", False), ("forest+ridge", True), ("reduced_mlp", True), ("delegating_svm", True)],
)
def test_only_plugin_objects_are_stored_by_skops(
    corpus_manifest, clip_table, plugin_path, classifier_spec, needs_skops
):
    model = api.train(corpus_manifest, features="mfcc", clf=classifier_spec, plugin=plugin_path, **TRAINING)
    members = read_members("model")
    assert ("plugin.skops" in members) == needs_skops
    if needs_skops:
        assert not INTERNAL_NAME.search(read_members(io.BytesIO(members["plugin.skops"]))["schema.json"])
    files = clip_table["file"][:12]
    loaded_model = api.load_model("model", plugin=plugin_path)
    pd.testing.assert_frame_equal(loaded_model.predict(files), model.predict(files), check_exact=True)


def test_untrusted_type_is_rejected_on_save(corpus_manifest, plugin_path):
    with pytest.raises(api.InputError, match=r"cannot be saved: it holds a fractions\.Fraction"):
        api.train(corpus_manifest, features="mfcc", clf="untrusted", plugin=plugin_path, **TRAINING)
    assert not Path("model").exists()


def test_built_in_models_load_without_skops():
    script = "import sys, bench; [bench.load_model(path) for path in sys.argv[1:]]; print(*sys.modules)"
    paths = [FORMAT_1 / "classical.model", FORMAT_2 / "classical.model"]
    process = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True, check=True)
    assert not {"skops", "torch"} & set(process.stdout.split())


def test_stored_model_average_gives_its_stored_probabilities():
    model = api.load_model(FIXTURES / "format-3-supplement/aggregated.model")
    table = model.predict(FIXTURES / "format-3/clips", one_speaker=True, jobs=1)
    expected = pd.read_csv(FIXTURES / "format-3-supplement/aggregated.csv")
    pd.testing.assert_frame_equal(table, expected, check_dtype=False, atol=1e-3)


def test_fixtures_cover_all_tags_without_module_paths():
    documents = b"".join(read_members(path)["pipeline.json"] for path in FORMAT_2.parent.glob("format-[23]*/*.model"))
    assert set(re.findall(r'"step": "(.+)"', documents.decode())) == set(SCHEMAS)
    assert not INTERNAL_NAME.search(documents)
    assert b"sklearn" not in documents


@pytest.mark.parametrize(
    ("damage_file", "message"),
    [
        (lambda: edit_file(lambda content: content[:5000]), "is damaged"),
        (lambda: edit_file(lambda content: content[:3000][::-1] + content[3000:]), "is damaged"),
        (lambda: Path("model").unlink(), "No such file"),
        (lambda: edit_member("card.json", lambda content: None), "is not a model"),
        (lambda: edit_member("card.json", lambda text: text.replace(b'"format": 2', b'"format": 9')), "newer serbench"),
        (lambda: edit_member("pipeline.json", lambda text: text.replace(b'"ridge"', b'"lasso"')), "is damaged"),
        (lambda: edit_member("pipeline.json", lambda text: text.replace(b'"biases"', b'"other"')), "is damaged"),
        (lambda: edit_member("data/0.npy", lambda content: None), "is damaged"),
        (lambda: edit_member("data/0.npy", lambda content: dump_object_array()), "allow_pickle=False"),
        (lambda: edit_member("plugin.skops", lambda content: dump_skops([shutil.rmtree])), "could run code"),
    ],
)
def test_damaged_newer_or_foreign_file_is_rejected(run_cli, damage_file, message):
    shutil.copy(FORMAT_2 / "classical.model", "model")
    damage_file()
    status, _, errors = run_cli("predict", "model", FORMAT_2 / "clips")
    assert status == 2
    assert message in errors


def test_untrusted_type_in_format_1_is_rejected():
    shutil.copy(FORMAT_1 / "random.model", "model")
    edit_member(
        "steps.skops", lambda content: dump_skops({"encoders": [None], "model": shutil.rmtree, "sharpness": []})
    )
    with pytest.raises(api.InputError, match="could run code"):
        api.load_model("model")


def test_missing_plugin_is_named(run_cli, corpus_manifest, clip_table, plugin_path):
    api.train(corpus_manifest, features="peaks-gmm:components=2", plugin=plugin_path, **TRAINING)
    status, _, errors = run_cli("predict", "model", clip_table["file"][0])
    assert (status, errors) == (2, "model needs the plugin peaks. Add --plugin mine.py.\n")
