"""Models and results directories that released versions wrote. All their audio comes from `synthesize_speech`.

`format-1-supplement` has more models of serbench 0.1.0: regression, binary targets, a self-contained plugin.
"""

import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version
from itertools import product
from pathlib import Path

import pandas as pd
import pytest
from support import write_audio, write_csv, write_tree

import bench as api
from bench.corpora.synthesis import synthesize_speech
from bench.models.trained_model import FORMAT
from bench.storage.inventory import find_owned_files

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMAT_1 = FIXTURES / "format-1"
SEPARATELY_TESTED = {FORMAT_1 / "plugin-forest.model", FIXTURES / "format-3-supplement/aggregated.model"}
MODELS = sorted(set(FIXTURES.glob("format-*/*.model")) - SEPARATELY_TESTED)
FORMAT_1_SUMMARY = """# synthetic: 3 speaker folds

## Protocol

- **Folds:** 3; no speaker is on both sides; seed 1.
- **Normalisation:** by the training speakers' statistics.
"""


def format_fixture_id(path):
    return f"{path.parent.name}/{path.stem}"


def skip_without_hub():
    huggingface_hub = pytest.importorskip("huggingface_hub", reason="huggingface-hub is not installed")
    try:
        huggingface_hub.hf_hub_download("openai/whisper-tiny", "config.json")
    except Exception as error:
        pytest.skip(f"the model hub is unreachable: {error}")


@pytest.fixture
def fixture_corpus():
    """The corpus of the stored runs, where their experiment files expect it."""
    rows = []
    for speaker_index, emotion, repetition in product(range(6), ("angry", "neutral", "sad"), range(2)):
        path = write_audio(
            Path(f"synthetic/{speaker_index}_{emotion}_{repetition}.wav"),
            synthesize_speech(speaker_index, emotion, repetition),
        )
        rows.append({"file": path.name, "speaker": f"s{speaker_index}", "emotion": emotion})
    return write_csv(rows, Path("synthetic")).parent


@pytest.mark.parametrize("path", MODELS or [FIXTURES], ids=format_fixture_id)
def test_stored_model_gives_stored_predictions_before_and_after_saving(path):
    if "torch" in path.stem:
        pytest.importorskip("torch", reason="PyTorch is not installed")
    if "hub" in path.stem:
        skip_without_hub()
    plugin = path.with_name("estimators.py") if "plugin" in path.stem else ()
    model = api.load_model(path, plugin=plugin)
    predictions = model.predict(path.parent / "clips")
    expected = pd.read_csv(path.with_suffix(".csv"), dtype=predictions.dtypes.to_dict())
    if "out_of_distribution" not in expected:  # formats 1 and 2 have no threshold
        expected["out_of_distribution"] = False
    pd.testing.assert_frame_equal(predictions.drop(columns="file"), expected, atol=0.002)
    model.save("model")
    saved_model = api.load_model("model", plugin=plugin)
    assert saved_model.card.format == FORMAT
    pd.testing.assert_frame_equal(saved_model.predict(path.parent / "clips"), predictions, check_exact=True)


@pytest.mark.parametrize(
    ("name", "options", "note_count"),
    [
        ("format-1/plugin-logistic", (), 1),
        ("format-1/plugin-logistic", ("--allow-plugin-changes",), 0),
        ("format-1/random", (), 0),
        ("format-2/plugin-logistic", (), 0),
    ],
)
def test_plugin_without_digest_prints_one_note(run_cli, name, options, note_count):
    path = FIXTURES / f"{name}.model"
    plugin = path.with_name("estimators.py")
    status, _, errors = run_cli("predict", path, path.with_name("clips"), "--plugin", plugin, *options)
    assert (status, errors.count("estimators.py cannot be checked for edits")) == (0, note_count)


def test_incompatible_estimator_error_names_both_scikit_learn_versions(run_cli):
    model, plugin = FORMAT_1 / "plugin-forest.model", FORMAT_1 / "estimators.py"
    status, _, errors = run_cli("predict", model, FORMAT_1 / "clips", "--plugin", plugin)
    assert status == 2
    assert f"scikit-learn 1.9.1, and the installed scikit-learn {version('scikit-learn')}" in errors
    assert "bench train" in errors
    assert "damaged" not in errors


def test_truncated_model_is_reported_as_damaged_despite_version_mismatch():
    with zipfile.ZipFile(FORMAT_1 / "plugin-logistic.model") as source, zipfile.ZipFile("model", "w") as copy:
        copy.writestr("card.json", source.read("card.json"))
        copy.writestr("steps.skops", source.read("steps.skops")[:500])
    with pytest.raises(api.InputError, match="is damaged"):
        api.load_model("model", plugin=FORMAT_1 / "estimators.py")


@pytest.mark.parametrize("directory", sorted(FIXTURES.glob("format-*/*run")) or [FIXTURES], ids=format_fixture_id)
def test_stored_results_directory_gives_stored_scores(directory):
    results, expected = api.load_results(directory), pd.read_csv(directory / "scores.csv")
    if directory.parent == FORMAT_1:  # its intervals ignored the overlap of the training sets
        assert not (results.scores["low"] > expected.pop("low") + 1e-5).any()
        assert not (results.scores["high"] < expected.pop("high") - 1e-5).any()
    pd.testing.assert_frame_equal(results.scores[expected.columns], expected, atol=1e-5)
    assert (results.save("again", report=directory.name == "run") / "results.md").exists()


@pytest.mark.parametrize(
    ("name", "stratify"), [("format-1/kfold-run", "none"), ("format-1/holdout-run", "none"), ("format-2/run", "auto")]
)
def test_stored_experiment_reproduces_folds_and_predictions(fixture_corpus, name, stratify):
    shutil.copytree(FIXTURES / name, "run")
    results = api.run(file="run/experiment.toml", jobs=1)
    assert results.experiment.stratify == stratify
    pd.testing.assert_frame_equal(results.predictions, api.load_results("run").predictions, check_dtype=False)
    assert not results.record.notes


@pytest.mark.parametrize(("function_name", "is_replaced"), [("np.log", True), ("np.sqrt", False)])
def test_script_replaces_results_of_python_311_unless_edited(fixture_corpus, function_name, is_replaced):
    shutil.copytree(FORMAT_1 / "script-run", "out")
    script = (FORMAT_1 / "script.py").read_text().replace("np.log", function_name)
    Path("script.py").write_text(script.replace("jobs=1", "jobs=1, tuning='best'"))  # the changelog's upgrade step
    process = subprocess.run([sys.executable, "script.py", fixture_corpus, "out"], capture_output=True, text=True)
    assert (process.returncode == 0) == is_replaced, process.stderr
    assert "has changed" not in process.stdout
    assert ("--overwrite" in process.stderr) != is_replaced


@pytest.mark.parametrize("deleted_names", [(), ("run.json", "clips.csv", "predictions.csv", "maps.csv")])
def test_format_1_directory_is_replaced_only_by_same_experiment(run_cli, fixture_corpus, deleted_names):
    """Without `deleted_names`, it is a published table."""
    shutil.copytree(FORMAT_1 / "kfold-run", "out")
    write_tree(Path("out"), {"results.md": FORMAT_1_SUMMARY, "intervals.png": "mine"})
    for name in deleted_names:
        Path("out", name).unlink()
    arguments = ("run", "out/experiment.toml", "--jobs", 1, "--out", "out")
    assert run_cli(*arguments, "--normalize", "speaker")[0] == 2
    status, stdout, _ = run_cli(*arguments)
    assert (status, "differ from those" in stdout) == (0, False)
    assert Path("out/predictions.csv").read_text() == (FORMAT_1 / "kfold-run/predictions.csv").read_text()
    assert Path("out/intervals.png").read_text() == "mine"


def test_edited_format_1_experiment_file_does_not_describe_the_run():
    shutil.copytree(FORMAT_1 / "kfold-run", "out")
    edited_text = (
        Path("out/experiment.toml").read_text().replace('"train"', '"speaker"').replace("seed = 1", "seed = 2")
    )
    write_tree(Path("out"), {"results.md": FORMAT_1_SUMMARY, "experiment.toml": edited_text + 'augment = "noise"\n'})
    experiment = api.load_results("out").experiment
    assert (experiment.normalize, experiment.seed, experiment.augment) == ("train", 1, ())


def test_published_tables_are_recognized_as_results():
    directories = [path.parent for path in (FIXTURES.parents[1] / "results").glob("*/scores.csv")]
    assert directories
    for directory in directories:
        assert find_owned_files(directory) >= {"experiment.toml", "results.md", "scores.csv"}
