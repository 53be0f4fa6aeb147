import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import PLAIN_TRAINING, get_predictions, run_bench, write_csv, write_tree

import bench as api
from classifiers.catalog import CLASSIFIERS
from featuresets import Featureset, check_featureset
from featuresets.catalog import FEATURESETS

LOUDNESS = '''import numpy as np
from featuresets import Featureset

class Loudness(Featureset):
    """Log energy of each 10 ms frame."""

    def extract(self, waveform):
        frames = waveform[: len(waveform) // 160 * 160].reshape(-1, 160)
        return np.log((frames**2).mean(axis=1, keepdims=True) + 1e-10)
'''
OTHER_PLUGINS = """from parselmouth import Sound
from parselmouth.praat import call
from sklearn.ensemble import RandomForestClassifier
from classifiers import Classifier
from featuresets import Featureset
from helper import FLOOR

class PitchTrack(Featureset):
    ceiling: float = 600

    def extract(self, waveform):
        pitch = call(Sound(waveform, self.rate), "To Pitch", 0.01, FLOOR, self.ceiling)
        return pitch.selected_array["frequency"][:, None]

class Forest(Classifier):
    grid = {"max_depth": [1, None]}

    def estimator(self, context):
        return RandomForestClassifier(10)
"""


@pytest.fixture
def plugin_directory(tmp_path):
    return write_tree(
        tmp_path / "plugins", {"loudness.py": LOUDNESS, "others.py": OTHER_PLUGINS, "helper.py": "FLOOR = 75"}
    )


def test_plugins_get_pooling_fusion_parameters_suffixes_and_tuning_with_any_jobs(corpus_manifest, plugin_directory):
    options = {
        "plugin": [plugin_directory / "loudness.py", plugin_directory / "others.py"],
        "clf": "forest",
        "protocol": "kfold:2",
    }
    options["features"] = "loudness+mfcc,pitch_track:ceiling=300,loudness-gmm:components=2"
    results = run_bench(corpus_manifest, cache="a", **options)
    assert not results.failures
    assert results.record.cells[0].chosen["1"][0].keys() >= {"max_depth", "tuned"}
    assert get_predictions(run_bench(corpus_manifest, cache="b", jobs=2, **options)) == get_predictions(results)


def test_plugin_is_listed_and_recorded(run_cli, corpus_manifest, plugin_directory):
    assert "Log energy of each 10 ms frame." in run_cli("list", "--plugin", plugin_directory / "loudness.py")[1]
    assert "loudness" not in run_cli("list")[1]
    run_bench(corpus_manifest, plugin=plugin_directory / "loudness.py", features="loudness").save("out")
    assert run_cli("run", "out/experiment.toml", "--jobs", 1)[0] == 0


@pytest.mark.parametrize(
    ("name", "features", "old", "new"),
    [("loudness.py", "loudness", "1e-10", "1e-01"), ("helper.py", "pitch_track", "75", "150")],
)
def test_edited_plugin_or_helper_is_extracted_again(clip_table, plugin_directory, name, features, old, new):
    def extract_values():
        plugins = [plugin_directory / "loudness.py", plugin_directory / "others.py"]
        return api.extract(clip_table[:4], plugin=plugins, features=features, jobs=2).iloc[:, -15:]

    before = extract_values()
    (plugin_directory / name).write_text((plugin_directory / name).read_text().replace(old, new))
    assert not extract_values().equals(before)


def test_installed_package_adds_names_by_entry_points(run_cli, corpus_manifest, tmp_path, monkeypatch):
    entry_points = "[serbench.featuresets]\nlevel = levels:Loudness\nbroken = missing:Thing\n"
    metadata = {
        "levels-1.dist-info/METADATA": "Name: levels\nVersion: 1\n",
        "levels-1.dist-info/entry_points.txt": entry_points,
    }
    monkeypatch.syspath_prepend(write_tree(tmp_path / "site", metadata | {"levels/__init__.py": LOUDNESS}))
    for registry in (FEATURESETS, CLASSIFIERS):
        vars(registry).pop("_installed", None)
    try:
        assert all(text in run_cli("list")[1] for text in ("Log energy", "No module named 'missing'"))
        assert len(get_predictions(run_bench(corpus_manifest, features="level"))) == 60
        model = api.train(corpus_manifest, features="level", jobs=1, **PLAIN_TRAINING)
        assert model.card.plugins == {"level": "levels.Loudness"}
    finally:
        del vars(FEATURESETS)["_installed"], sys.modules["levels"]


@pytest.mark.parametrize(
    ("old", "new", "status", "messages"),
    [
        ("-1, 160)", "-1, 7)", 1, ["loudness.py, line 8: frames = ", ".wav: ValueError"]),
        ("np.log(", "frames[:, : len(waveform) % 9 + 1] + np.log(", 1, ["the same dims for every clip"]),
        ("return np.log(", "np.log(", 1, ["It must return (frames, dims) or (dims,)"]),
        ("import numpy", "import nmupy", 2, ["loudness.py, line 1", "nmupy"]),
        ("def extract", "def  def", 2, ["line 7"]),
        ("Loudness", "Mfcc", 2, ["already is a featureset named 'mfcc'"]),
        ("np.log(", "np.nan * np.log(", 1, ["only NaN for every clip"]),
        ("    def extract", "    def __init__(self): ...\n    def extract", 2, ["Declare parameters instead"]),
        ("(Featureset)", "", 2, ["defines no subclass"]),
    ],
)
def test_plugin_error_reports_line_and_clip(run_cli, corpus_manifest, old, new, status, messages):
    Path("loudness.py").write_text(LOUDNESS.replace(old, new))
    actual_status, output, errors = run_cli(
        "run", "--corpus", corpus_manifest, "--plugin", "loudness.py", "--features", "loudness,mfcc", "--jobs", 1
    )
    assert actual_status == status
    assert all(message in (output + errors).replace("\\", "") for message in messages)


def test_classifier_reports_unsupported_task(corpus_manifest, plugin_directory):
    results = run_bench(
        corpus_manifest, plugin=plugin_directory / "others.py", clf="forest", target="arousal", task="regression"
    )
    assert "RandomForestClassifier cannot do regression" in results.failures["mfcc", "forest"]


@pytest.mark.parametrize(
    ("extract", "message"),
    [
        (lambda waveform: waveform[None, None], "return .frames, dims."),
        (lambda waveform: waveform[None], "values a row for a longer clip"),
        (lambda waveform: waveform[8000:8001] + waveform[5000], "work on a clip of 0.1 s"),
        (lambda waveform: np.where(waveform == 0, np.inf, 0)[:, None], "no infinite value"),
        (lambda waveform: np.random.default_rng().random(3), "same values every time"),
    ],
)
def test_check_featureset_names_violated_requirement(extract, message):
    with pytest.raises(AssertionError, match=message):
        check_featureset(type("Invalid", (Featureset,), {"extract": staticmethod(extract)}))


def test_check_featureset_detects_batch_dependence():
    class Peak(Featureset):
        def extract(self, waveform):
            return np.array([1.0, 2.0])

        def extract_batch(self, waveforms):
            return [self.extract(waveform) * waveform.max() / max(map(np.max, waveforms)) for waveform in waveforms]

    with pytest.raises(AssertionError, match="in a batch as alone"):
        check_featureset(Peak)


def test_edited_plugin_counts_as_another_experiment(run_cli, clip_table, tmp_path):
    north, south = (write_csv(rows, tmp_path / name) for name, rows in (("n", clip_table[:36]), ("s", clip_table[36:])))
    options = ("--plugin", "loudness.py", "--features", "loudness", "--jobs", 1)
    Path("loudness.py").write_text(LOUDNESS)
    for _ in range(2):
        assert run_cli("run", "--corpus", north, *options, "--out", "north")[0] == 0
    Path("loudness.py").write_text(LOUDNESS.replace("np.log", "np.sqrt"))
    status, _, errors = run_cli("run", "--corpus", north, *options, "--out", "north")
    assert (status, "--overwrite" in errors) == (2, True)
    assert "loudness.py has changed" in run_cli("run", "north/experiment.toml", "--jobs", 1)[1]
    run_cli("run", "--corpus", south, *options, "--out", "south")
    assert "loudness.py was edited between these runs" in run_cli("report", "north", "south")[1]
    Path("loudness.py").write_text(LOUDNESS.replace("np.log", "0 * np.log"))
    run_cli("run", "--corpus", north, *options, "--baseline", "loudness", "--out", "flat")
    assert api.load_results("north", "flat").baseline == ("loudness (flat)", "svm")


def test_script_with_plugin_class_replaces_previous_results(corpus_manifest):
    call = f"import bench; bench.run({str(corpus_manifest)!r}, features=Loudness, clf='random', jobs=1, out='out')"
    Path("script.py").write_text(f"{LOUDNESS}\n{call}")
    assert [subprocess.run([sys.executable, "script.py"]).returncode for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("jobs", [1, 2])
def test_plugin_subclasses_class_from_helper_module(clip_table, jobs):
    base = "from __future__ import annotations\n" + LOUDNESS.replace("1e-10", "self.floor") + "    floor: float = 0.1\n"
    subclass = "from base import Loudness\n\nclass Wide(Loudness):\n    floor = 1e9\n"
    directory = write_tree(Path("plugins"), {"base.py": base, "wide.py": subclass})
    features = api.extract(clip_table[:2], plugin=directory / "wide.py", features="wide", jobs=jobs, cache="c")
    assert features.select_dtypes(np.float32).max(axis=None) == pytest.approx(np.log(1e9))
