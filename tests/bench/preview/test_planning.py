from pathlib import Path

import pytest
from screening_support import make_study
from support import needs_torch, write_csv

import bench

OPTIONS = {"target": "diagnosis", "protocol": "kfold:2", "clf": "ridge:alpha=1", "jobs": 1, "cache": "cache"}


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path)


@pytest.fixture
def manifest(study, tmp_path):
    return write_csv(study, tmp_path / "study")


def get_cached_counts(preview):
    return preview.cells[["cached_clip_count", "cached_fold_count"]].to_numpy().tolist()


def test_dry_run_does_no_work_and_has_the_folds_of_the_run(manifest):
    preview = bench.run(manifest, features="mfcc", out="out", dry_run=True, **OPTIONS)
    assert not Path("out").exists()
    assert not [path for path in Path("cache").rglob("*") if path.is_file()]
    assert preview.corpora.to_numpy().tolist() == [["study", 36, 8, "control, patient"]]
    folds = bench.run(manifest, features="mfcc", **OPTIONS).record.folds
    assert preview.folds.to_numpy().tolist() == [["study", fold.name, fold.train, fold.test] for fold in folds]


def test_dry_run_counts_the_cached_clips_and_folds_of_each_cell(study, manifest, tmp_path):
    grid = OPTIONS | {"features": "mfcc,lpcc", "clf": "ridge:alpha=1,random", "dry_run": True}
    bench.run(write_csv(study[:30], tmp_path / "subset"), features="lpcc", **OPTIONS)
    bench.run(manifest, features="mfcc", **OPTIONS)
    preview = bench.run(manifest, **grid)
    assert get_cached_counts(preview) == [[36, 2], [36, 0], [30, 0], [30, 0]]
    assert "would download nothing, and fit 6 of 8 folds" in repr(preview)
    assert get_cached_counts(bench.run(manifest, test_conditions="gain", **grid)) == [[0, 0]] * 4
    assert bench.run(manifest, seed="0,1", **grid).cells["fold_count"].tolist() == [4] * 4


def test_experiment_file_previews_each_corpus_of_a_study(manifest, run_cli):
    Path("study.toml").write_text('dry_run = true\nper_corpus = true\ntarget = "diagnosis"\n')
    status, output, _ = run_cli("run", "study.toml", "--corpus", manifest, "--corpus", "absent")
    assert status == 1
    assert "**Failed:** absent: " in output
    assert "fit 16 of 16 folds" in output
    assert not Path("results").exists()


def test_dry_run_refuses_what_a_run_refuses(manifest):
    with pytest.raises(bench.InputError, match="Unknown --baseline"):
        bench.run(manifest, baseline="absent", dry_run=True, **OPTIONS)


@needs_torch
def test_dry_run_lists_a_model_without_downloading_it(manifest, monkeypatch, tmp_path):
    hub = pytest.importorskip("huggingface_hub", reason="huggingface_hub is not installed")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(hub, "snapshot_download", lambda *arguments, **options: pytest.fail("a download started"))
    preview = bench.run(manifest, features="whisper-small,mfcc+whisper-small", seed="0,1", dry_run=True, **OPTIONS)
    assert preview.downloads.to_numpy().tolist() == [["openai/whisper-small", 1.0]]
    assert get_cached_counts(preview) == [[0, 0]] * 2


def test_dry_run_lists_an_audb_corpus_without_downloading_it(monkeypatch, tmp_path):
    audb = pytest.importorskip("audb", reason="audb is not installed")
    monkeypatch.setenv("AUDB_CACHE_ROOT", str(tmp_path / "audb"))
    monkeypatch.setattr(audb, "load", lambda *arguments, **options: pytest.fail("a download started"))
    preview = bench.run("audb:emodb", dry_run=True)
    assert preview.downloads["name"].tolist() == ["audb:emodb"]
    assert "once the corpus has been downloaded" in repr(preview)
