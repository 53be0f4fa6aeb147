import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_fscore_support
from support import write_audio, write_csv

METRIC_COLUMNS = [
    f"{average}_{name}" for average in ("weighted", "unweighted") for name in ("recall", "precision", "f1")
]


def test_default_corpus_is_declared_synthetic(run_cli):
    status, stdout, stderr = run_cli("run", "--features", "rmfcc,is10,voice", "--clf", "svm")
    (directory,) = Path("results").iterdir()
    uar = pd.read_csv(directory / "scores.csv")["unweighted_recall"]
    assert status == 0
    assert "synthetic" in stdout.splitlines()[0]
    assert "--corpus PATH" in stderr
    assert 0.4 < uar.min() < uar.max() - 0.05 < 0.9


def test_output_files_are_consistent(run_cli, clip_table, tmp_path):
    manifest = write_csv(clip_table[4:], tmp_path)  # unbalanced, so that the six scores differ
    _, stdout, _ = run_cli("run", "--corpus", manifest, "--features", "mfcc", "--jobs", 1, "--out", "out")
    rows, scores = pd.read_csv("out/predictions.csv"), pd.read_csv("out/scores.csv")
    assert list(rows) == ["id", "file", "speaker", "fold", "features", "classifier", "target", "truth", "predicted"]
    assert list(scores)[:8] == ["features", "classifier", *METRIC_COLUMNS]
    for weighting, average in (("weighted", "weighted"), ("unweighted", "macro")):
        expected = precision_recall_fscore_support(rows["truth"], rows["predicted"], average=average)[:3]
        assert [scores[f"{weighting}_{name}"][0] for name in ("precision", "recall", "f1")] == pytest.approx(
            expected, abs=1e-6
        )
    is_correct = rows["truth"] == rows["predicted"]
    recall_by_fold_and_class = is_correct.groupby([rows["fold"], rows["truth"]]).mean()
    by_fold = recall_by_fold_and_class.groupby("fold").mean()
    assert (scores["fold_mean"][0], scores["fold_std"][0]) == pytest.approx((by_fold.mean(), by_fold.std()), abs=1e-6)
    assert stdout.strip() == Path("out/results.md").read_text("utf-8").strip()
    assert f"{100 * scores['unweighted_recall'][0]:.1f}" in stdout
    record = json.loads(Path("out/run.json").read_text("utf-8"))
    assert record["cells"][0]["chosen"]["s0"][0].keys() == {"C", "gamma", "tuned"}
    assert "scikit-learn" in record["versions"]


def test_experiment_file_reproduces_run_after_move(mfcc_command, run_cli, tmp_path):
    mfcc_command("--clf", "mlp:epochs=3", "--seed", 5, "--classes", "angry,happy+sad", "--out", "out")
    assert str(tmp_path) not in Path("out/experiment.toml").read_text()
    for name in ("corpus", "out"):
        shutil.move(name, tmp_path / "moved" / name)
    _, stdout, _ = run_cli("run", "moved/out/experiment.toml", "--out", "again", "--jobs", 1)
    assert Path("again/predictions.csv").read_text() == Path("moved/out/predictions.csv").read_text()
    assert "differ" not in stdout


def test_rerun_on_different_data_adds_note(mfcc_command, run_cli, clip_table, tmp_path):
    mfcc_command("--out", "out")
    _, stdout, _ = run_cli("run", "out/experiment.toml", "--corpus", write_csv(clip_table[1:], tmp_path), "--jobs", 1)
    assert "differ from those" in stdout


def test_different_options_require_overwrite(mfcc_command):
    assert mfcc_command("--out", "out")[0] == mfcc_command("--out", "out")[0] == 0
    expected = Path("out/scores.csv").read_text()
    assert mfcc_command("--out", "out", "--clf", "ridge")[0] == 2
    assert Path("out/scores.csv").read_text() == expected
    assert mfcc_command("--out", "out", "--clf", "ridge", "--overwrite")[0] == 0
    assert "ridge" in Path("out/scores.csv").read_text()


def test_unusable_clips_are_reported_and_excluded_from_all_cells(run_cli, clip_table, tmp_path):
    Path("empty.wav").touch()
    Path("lfs.wav").write_text("version https://git-lfs.github.com/spec/v1\n")
    Path("cut.wav").write_bytes(Path(clip_table["file"][0]).read_bytes()[:20000])
    write_audio(Path("zeros.wav"), np.zeros(16000))
    write_audio(Path("short.wav"), np.random.default_rng(0).normal(0, 0.1, 320))
    causes = {"gone": "no such file", "empty": "the file is empty", "lfs": "a Git LFS pointer", "cut": "truncated"}
    causes |= {"zeros": "silent", "short": "too short"}
    clip_table.loc[:5, "file"] = [f"{name}.wav" for name in causes]
    status, stdout, _ = run_cli(
        "run", "--corpus", write_csv(clip_table, tmp_path), "--features", "mfcc,voice", "--jobs", 1, "--out", "o"
    )
    assert status == 0
    assert "54 clips by 5 speakers; 6 skipped" in stdout
    assert all(f"{name}.wav: {cause}" in stdout for name, cause in causes.items())
    assert pd.read_csv("o/predictions.csv").groupby("features").size().tolist() == [54, 54]


def test_two_speakers_fall_back_to_default_settings(run_cli, clip_table, tmp_path):
    manifest = write_csv(clip_table[:24], tmp_path)
    status, stdout, _ = run_cli("run", "--corpus", manifest, "--features", "mfcc", "--clf", "svm,ridge", "--jobs", 1)
    assert (status, "Default settings for svm, ridge in folds with too few training speakers" in stdout) == (0, True)


def test_labels_and_speaker_ids_are_preserved_as_text(run_cli, clip_table, tmp_path):
    clip_table["speaker"] = clip_table["speaker"].replace({"s0": "03", "s1": "3"})
    clip_table["emotion"] = clip_table["emotion"].replace(
        {"angry": "NA", "happy": "a|b", "sad": "=1+1", "neutral": "<b>"}
    )
    options = ("--similar-ids", "different", "--keep", "emotion=NA", "--features", "mfcc", "--jobs", 1)
    _, stdout, _ = run_cli("run", "--corpus", write_csv(clip_table, tmp_path), *options, "--out", "o")
    rows = pd.read_csv("o/predictions.csv", dtype=str, keep_default_na=False)
    assert {"03", "3"} < set(rows["speaker"])
    assert set(rows["truth"]) == {"NA", "a|b", "'=1+1", "<b>"}
    assert r"\<b> 15, =1+1 15, NA 15, a\|b 15" in stdout


def test_speaker_normalization_is_declared(mfcc_command):
    assert "test speaker's unlabelled audio" in mfcc_command("--normalize", "speaker")[1]


@pytest.mark.parametrize("name", ["clips.csv", "results.tex"])
def test_user_file_is_not_replaced(mfcc_command, name):
    Path(name).write_text("user content")
    assert (mfcc_command("--out", ".")[0], Path(name).read_text()) == (2, "user content")


def test_different_data_requires_overwrite(mfcc_command, corpus_manifest, clip_table):
    mfcc_command("--out", "out")
    write_csv(clip_table[1:], corpus_manifest.parent)
    assert (mfcc_command("--out", "out")[0], len(pd.read_csv("out/predictions.csv"))) == (2, 60)


def test_speaker_named_unknown_is_treated_as_missing(mfcc_command, corpus_manifest, clip_table):
    write_csv(
        clip_table.assign(speaker=clip_table["speaker"].mask(clip_table.index % 3 == 0, "Unknown")),
        corpus_manifest.parent,
    )
    assert "40 clips by 5 speakers; 20 skipped" in mfcc_command()[1]
    assert "at least 2 clips per speaker" in mfcc_command("--allow-speaker-overlap", "--normalize", "speaker")[2]
