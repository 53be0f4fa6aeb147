"""`--per-corpus` from end to end: the command, the API and the directory."""

from pathlib import Path

import pandas as pd
import pytest
from support import run_bench, write_csv

import bench
from bench.execution.jobs import JobExecutor
from benchcore.errors import InputError

OPTIONS = {"features": "mfcc", "clf": "ridge,random", "jobs": 1}
FLAGS = ["--per-corpus", "--features", "mfcc", "--clf", "ridge,random", "--jobs", "1", "--out", "out"]


@pytest.fixture
def manifests(clip_table, tmp_path):
    """Two corpora with three and two speakers, and four and three classes."""
    south = clip_table[36:].query("emotion != 'sad'")
    return [write_csv(clip_table[:36], tmp_path / "north"), write_csv(south, tmp_path / "south")]


def format_corpus_flags(manifests):
    return [argument for manifest in manifests for argument in ("--corpus", manifest)]


def test_study_equals_separate_runs_and_their_report(manifests, run_cli, monkeypatch, tmp_path):
    stage_sizes, run_jobs = {}, JobExecutor.run_jobs

    def count_jobs(executor, title, jobs):
        stage_sizes.setdefault(title, []).append(len(jobs))
        return run_jobs(executor, title, jobs)

    with monkeypatch.context() as patch:
        patch.setattr(JobExecutor, "run_jobs", count_jobs)
        study = bench.run(manifests, per_corpus=True, out="out", cache=tmp_path / "cache", **OPTIONS)
    assert stage_sizes["Classifying"] == [2 * (3 + 2)]
    assert sum(map(bool, stage_sizes["Extracting"])) == 1

    for name, manifest in zip(("north", "south"), manifests, strict=True):
        alone = run_bench(manifest, **OPTIONS)
        alone.save(f"{name}-alone")
        pd.testing.assert_frame_equal(study.corpora[name].predictions, alone.predictions)
        assert Path("out", name, "results.md").read_text("utf-8") == str(alone)
    assert study.scores["corpus"].tolist() == ["north", "north", "south", "south"]
    assert study.predictions.groupby("corpus")["truth"].nunique().to_dict() == {"north": 4, "south": 3}
    for loaded in (bench.load_results("out"), bench.load_results("north-alone", "south-alone")):
        assert str(loaded) == str(study)
    assert run_cli("report", "north-alone", "south-alone", "--out", "joined")[0] == 0
    for name in ("results.md", "results.tex", "scores.csv", "mean_scores.csv", "comparisons.csv"):
        assert Path("joined", name).read_bytes() == Path("out", name).read_bytes()
    assert Path("joined/figures/by-corpus.pdf").is_file()
    assert run_cli("run", "out/experiment.toml", "--out", "out", "--jobs", "1")[:2] == (0, f"{study}\n")


def test_failed_corpus_does_not_end_the_others_and_can_be_resumed(manifests, run_cli, clip_table, tmp_path, caplog):
    missing_audio = write_csv(clip_table.assign(file=clip_table["file"] + ".wav"), tmp_path / "west")
    flags = [*format_corpus_flags([*manifests, missing_audio, "east"]), *FLAGS]
    status, stdout, _ = run_cli("run", *flags)
    assert status == 1
    assert "**Failed:** east: --corpus east: no such file" in stdout
    assert "Continuing without east" in caplog.text
    assert sorted(bench.load_results("out").failures) == [("east",), ("west",)]

    write_csv(clip_table[:24], tmp_path / "east")
    write_csv(clip_table[24:], tmp_path / "west")
    assert run_cli("run", *flags)[0] == 0
    scores = Path("out/scores.csv").read_text("utf-8")
    assert pd.read_csv("out/scores.csv")["corpus"].unique().tolist() == ["north", "south", "west", "east"]

    manifests[0].write_text("damaged")
    status, _, stderr = run_cli("run", *flags, "--overwrite")
    assert (status, "Not saved" in stderr, Path("out/scores.csv").read_text("utf-8")) == (1, True, scores)


def test_other_options_do_not_replace_a_study(manifests):
    bench.run(manifests, per_corpus=True, out="out", **OPTIONS)
    with pytest.raises(InputError, match=r"out holds the results of other options \(--clf\)"):
        bench.run(manifests, per_corpus=True, out="out", **OPTIONS | {"clf": "random"})
    with pytest.raises(InputError, match="--per-corpus"):
        bench.run(manifests[0], out="out", **OPTIONS)


def test_repeated_study_names_the_corpus_that_changed(manifests, clip_table):
    bench.run(manifests, per_corpus=True, out="out", **OPTIONS)
    write_csv(clip_table[1:36], manifests[0].parent)
    study = bench.run(file="out/experiment.toml", jobs=1)
    assert ["clips or labels differ" in str(run) for run in study.corpora.values()] == [True, False]


def test_invalid_option_is_reported_once(manifests):
    with pytest.raises(InputError, match=r"^Unknown featureset 'mfc'[^\n]*$"):
        bench.run(manifests, per_corpus=True, features="mfc")
    with pytest.raises(InputError, match=r"--reader does not apply to any --corpus"):
        bench.run(manifests, per_corpus=True, reader="emodb")


def test_reader_option_applies_to_the_corpora_that_take_it(manifests, clip_table):
    directory = Path(clip_table["file"][0]).parent
    reader_options = {"pattern": "{speaker}_{emotion}_*.wav", "column": "speaker=speaker"}
    study = bench.run([manifests[1], directory], per_corpus=True, **reader_options, **OPTIONS)
    assert [bool(run.experiment.column) for run in study.corpora.values()] == [True, False]
    assert "The 7 speakers count as 5 people" in str(study)
