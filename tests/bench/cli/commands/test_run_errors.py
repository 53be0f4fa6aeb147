from pathlib import Path

import pandas as pd
import pytest
from support import write_csv

from benchcore import component
from featuresets.acoustic.cepstral import Lpcc


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--features rmfc", "Did you mean 'rmfcc'?"),
        ("--features mfcc-embeding", "Did you mean 'embedding'?"),
        ("--features is10-gmm", "needs frames"),
        ("--features rmfcc:ordr=3", "Did you mean 'order'?"),
        ("--features rmfcc:order=many", "rmfcc:order=many is not valid"),
        ("--features rmfcc:order", "key=value"),
        ("--features rmfcc+", "lacks a name"),
        ("--features mfcc", "twice"),
        ("--features voice:floor=900", "below ceiling"),
        ("--clf smv", "Did you mean 'svm'?"),
        ("--clf svm:C=0", "not valid"),
        ("--clf svm:C=inf", "finite"),
        ("--normalise speaker", "Did you mean '--normalize'?"),
        ("--normalize test", "Choose from: train, speaker"),
        ("--seed x", "--seed x is not valid"),
        ("--jobs -3", "--jobs -3 is not valid"),
        ("--device cuda", "this grid has none"),
        ("--classes angry,hapy", "Did you mean 'happy'?"),
        ("--classes angry", "only the value 'angry'"),
        ("--classes angry,angry+sad", "twice"),
        ("--target emotoin", "Did you mean 'emotion'?"),
        ("--target valence", "--task regression"),
        ("--target loud,emotion", "not 0 or 1"),
        ("--task regression", "not a number"),
        ("--target loud,smiling --classes 0,1", "--classes applies"),
        ("--pattern {speaker}=*", "matches the pattern"),
        ("--out corpus/manifest.csv/out", "cannot be written"),
        ("nothing.toml", "No such file"),
        ("corpus/manifest.csv", "A corpus goes after --corpus"),
    ],
)
def test_invalid_option_is_refused_with_cause(mfcc_command, arguments, message):
    status, stdout, stderr = mfcc_command(*arguments.split())
    assert (status, stdout) == (2, "")
    assert message in stderr
    assert not Path("results").exists()


def test_missing_corpus_is_refused(run_cli):
    assert run_cli("run", "--corpus", "nowhere")[::2] == (
        2,
        "--corpus nowhere: no such file or directory. Name a corpus directory or a manifest.\n",
    )


def test_missing_torch_error_names_install_command(mfcc_command, monkeypatch):
    monkeypatch.setattr(component, "find_spec", lambda name: None)
    for arguments in (("--features", "mfcc-embedding"), ("--features", "mfcc-autoencoder"), ("--clf", "gru")):
        status, _, stderr = mfcc_command(*arguments)
        assert (status, 'pip install ".[deep]"' in stderr) == (2, True)


def test_extractor_failure_affects_only_dependent_cells(mfcc_command, monkeypatch):
    monkeypatch.setattr(Lpcc, "extract", lambda self, waveform: 1 / 0)
    status, stdout, _ = mfcc_command("--features", "lpcc,lpcc+mfcc", "--out", "out", "--cache", "c")
    assert status == 1
    assert stdout.count("ZeroDivisionError") == 2
    assert pd.read_csv("out/scores.csv")["features"].tolist() == ["mfcc"]


def test_incompatible_cell_reports_cause(mfcc_command, run_cli):
    status, stdout, _ = mfcc_command("--features", "voice", "--clf", "svm,vote:frames=200", "--protocol", "split")
    assert (status, "voice is one vector per clip" in stdout) == (1, True)
    assert run_cli("run", "--features", "voice", "--clf", "vote")[0] == 2


@pytest.mark.parametrize(
    ("transform_table", "message"),
    [
        (lambda table: table[:12], "requires at least 2 speakers"),
        (lambda table: table.assign(emotion="sad"), "only the value 'sad'"),
        (lambda table: table.drop(columns="speaker"), "--column speaker=NAME"),
        (lambda table: table.assign(file="gone/" + table.index.astype(str)), "--audio-root"),
    ],
)
def test_invalid_corpus_is_refused_with_cause(run_cli, clip_table, tmp_path, transform_table, message):
    status, _, stderr = run_cli("run", "--corpus", write_csv(transform_table(clip_table), tmp_path))
    assert (status, message in stderr) == (2, True)


def test_dialogue_times_of_presegmented_files_are_refused(mfcc_command, corpus_manifest, clip_table):
    write_csv(
        clip_table.assign(start_time=clip_table.index * 0.5, end_time=clip_table.index * 0.5 + 1),
        corpus_manifest.parent,
    )
    assert "--column start=none,end=none" in mfcc_command()[2]
    assert "60 clips by 5 speakers; 0 skipped" in mfcc_command("--column", "start=none,end=none")[1]
