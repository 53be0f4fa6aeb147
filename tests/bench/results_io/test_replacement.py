from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import run_bench, write_csv

import bench as api
from featuresets import Featureset
from featuresets.acoustic.cepstral import Lpcc, Mfcc

FAST_OPTIONS = ("--features", "mfcc", "--clf", "ridge", "--jobs", 1)


def edit_file(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new), "utf-8")


@pytest.mark.parametrize(("failing_classes", "flags"), [([Lpcc], ["--overwrite"]), ([Lpcc, Mfcc], [])])
def test_failed_rerun_keeps_earlier_results(ridge_command, monkeypatch, failing_classes, flags, directory_reader):
    ridge_command("--features", "lpcc", "--out", "out")
    expected = directory_reader("out")
    for cls in failing_classes:
        monkeypatch.setattr(cls, "extract", lambda self, waveform: 1 / 0)
    status, stdout, stderr = ridge_command("--features", "lpcc", "--out", "out", "--cache", "empty", *flags)
    assert (status, directory_reader("out")) == (1, expected)
    assert "ZeroDivisionError" in stdout
    assert "Not saved: lpcc × ridge" in stderr


def test_failed_rerun_in_python_warns_and_returns_failures(corpus_manifest, monkeypatch):
    options = {"features": "mfcc", "clf": "ridge", "jobs": 1, "out": "out"}
    api.run(corpus_manifest, **options)
    monkeypatch.setattr(Mfcc, "extract", lambda self, waveform: 1 / 0)
    with pytest.warns(UserWarning, match="Not saved"):
        assert api.run(corpus_manifest, cache="empty", **options).failures
    assert not api.load_results("out").failures


def test_rerun_completes_failed_cell(ridge_command, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Lpcc, "extract", lambda self, waveform: 1 / 0)
        assert ridge_command("--features", "lpcc", "--out", "out", "--cache", "empty")[0] == 1
    assert ridge_command("--features", "lpcc", "--out", "out")[0] == 0
    assert pd.read_csv("out/scores.csv")["features"].tolist() == ["mfcc", "lpcc"]


@pytest.mark.parametrize(
    ("protocol", "column", "old", "new"), [("split", "split", "train", "test"), ("group:site", "site", "b", "a")]
)
def test_edited_fold_column_is_noted_and_does_not_replace_results(
    run_cli, clip_table, protocol, column, old, new, directory_reader
):
    clip_table["site"] = clip_table["speaker"].map({"s0": "a", "s1": "b", "s2": "b", "s3": "c", "s4": "c"})
    manifest = write_csv(clip_table, Path("c"))
    run_cli("run", "--corpus", manifest, *FAST_OPTIONS, "--protocol", protocol, "--out", "out")
    expected = directory_reader("out")
    clip_table.loc[clip_table["speaker"] == "s1", column] = clip_table[column].replace(old, new)
    write_csv(clip_table, Path("c"))
    status, stdout, stderr = run_cli("run", "out/experiment.toml", "--jobs", 1, "--out", "out")
    assert (status, directory_reader("out")) == (2, expected)
    assert "The folds differ" in stdout
    assert "other folds" in stderr


@pytest.mark.parametrize("override", [{}, {"seed": 1}, {"protocol": "loso"}, {"where": "emotion=sad/angry"}])
def test_requested_change_of_folds_gives_no_note(corpus_manifest, clip_table, override):
    run_bench(corpus_manifest, clf="ridge", protocol="kfold:2").save("out")
    write_csv(clip_table[::-1].assign(comment="added"), corpus_manifest.parent)
    assert "differ from those" not in repr(api.run(file="out/experiment.toml", jobs=1, **override))


@pytest.mark.usefixtures("_stub_figures")
def test_edited_experiment_file_changes_neither_report_nor_results(ridge_command, run_cli):
    _, expected, _ = ridge_command("--out", "first")
    edit_file("first/experiment.toml", 'normalize = "train"', 'normalize = "speaker"')
    assert run_cli("report", "first")[1].strip() == expected.strip()
    arguments = ("run", "first/experiment.toml", "--jobs", 1, "--out", "first")
    status, stdout, stderr = run_cli(*arguments)
    assert (status, stdout, "--normalize" in stderr) == (2, "", True)

    edited_text = Path("first/experiment.toml").read_text()
    assert run_cli(*arguments, "--overwrite")[0] == 0
    assert api.load_results("first").experiment.normalize == "speaker"
    assert Path("first/experiment.toml").read_text() == edited_text


def test_changed_plugin_constant_requires_overwrite(corpus_manifest, directory_reader):
    def run_with_exponent(exponent, **options):
        class Moment(Featureset):
            def extract(self, waveform):
                return np.log([np.mean(np.diff(waveform, order) ** exponent) for order in range(3)])

        return api.run(corpus_manifest, features=Moment, clf="ridge", jobs=1, out="out", **options)

    run_with_exponent(2)
    run_with_exponent(2)
    expected = directory_reader("out")
    with pytest.raises(api.InputError, match="--overwrite"):
        run_with_exponent(8)
    assert directory_reader("out") == expected
    run_with_exponent(8, overwrite=True)
    assert directory_reader("out") != expected


def test_moved_results_are_replaced_only_by_same_experiment(ridge_command, corpus_manifest, clip_table):
    ridge_command("--out", "out")
    Path("archive").mkdir()
    Path("out").move_into("archive")
    status, _, stderr = ridge_command("--out", "archive/out", "--seed", 1)
    assert (status, "other options (--seed)" in stderr) == (2, True)
    write_csv(clip_table[1:], corpus_manifest.parent)
    status, _, stderr = ridge_command("--out", "archive/out")
    assert (status, "other clips or labels" in stderr) == (2, True)
    write_csv(clip_table, corpus_manifest.parent)
    assert ridge_command("--out", "archive/out")[0] == 0
