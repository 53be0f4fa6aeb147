import csv
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import run_bench, write_csv

import bench as api

FAST_OPTIONS = ("--features", "mfcc", "--clf", "ridge", "--jobs", 1)


@pytest.mark.usefixtures("_stub_figures")
def test_record_lists_options_and_every_written_file(ridge_command, directory_reader):
    ridge_command("--seed", 3, "--out", "out", "--report")
    record = json.loads(Path("out/run.json").read_bytes())
    assert {*record["files"], "run.json"} == directory_reader("out").keys()
    assert (record["options"]["seed"], record["options"]["corpus"]) == (3, ["../corpus/manifest.csv"])


def test_input_manifest_is_not_replaced(run_cli, clip_table, directory_reader):
    manifest = write_csv(clip_table, Path("c"), "clips.csv")
    expected = directory_reader("c")
    for corpus in (manifest, "c"):
        assert run_cli("run", "--corpus", corpus, *FAST_OPTIONS, "--out", "c", "--overwrite")[0] == 2
    assert directory_reader("c") == expected


@pytest.mark.parametrize("output_directory", ["c", "c/results/first"])
@pytest.mark.parametrize("has_manifest", [True, False])
def test_results_inside_corpus_are_not_read_as_manifest(run_cli, clip_table, output_directory, has_manifest):
    if has_manifest:
        write_csv(clip_table, Path("c"), "labels.csv")
    else:
        shutil.copytree(Path(clip_table["file"][0]).parent, "c")
    reader_options = () if has_manifest else ("--pattern", "{speaker}_{emotion}_*.wav")
    arguments = ("run", "--corpus", "c", *reader_options, *FAST_OPTIONS, "--out", output_directory)
    first, second = run_cli(*arguments), run_cli(*arguments)
    assert (first[0], second[:2]) == (0, first[:2])


def test_directions_are_saved_for_cross_corpus_runs_only(clip_table):
    tables = {"north": clip_table[:24], "south": clip_table[24:]}
    manifests = [write_csv(rows, Path(name)) for name, rows in tables.items()]
    results = run_bench(manifests, clf="ridge", protocol="cross")
    directions = pd.read_csv(results.save("out") / "directions.csv", index_col="test_corpus")
    predictions = results.predictions
    accuracy = (predictions["truth"] == predictions["predicted"]).groupby(predictions["fold"]).mean()
    assert directions["weighted_recall"].to_dict() == pytest.approx(accuracy.to_dict(), abs=1e-6)
    assert not (run_bench(manifests, clf="ridge").save("out", overwrite=True) / "directions.csv").exists()


@pytest.mark.usefixtures("_stub_figures")
def test_report_never_replaces_run(ridge_command, run_cli, directory_reader):
    ridge_command("--out", "first")
    shutil.copytree("first", "second")
    assert run_cli("report", "first", "second", "--out", "second", "--overwrite")[0] == 2
    assert directory_reader("second") == directory_reader("first")


def test_control_characters_round_trip_in_clips_csv(clip_table):
    transcripts = ["a\rb", "a\r\nb", "a\nb", "a\x1ab", "a\x0b\x0c\x85\u2028b", 'a"\rb'] * 10
    clip_table = clip_table.assign(transcript=transcripts)
    clip_table.to_csv("manifest.csv", index=False, quoting=csv.QUOTE_ALL)
    results = run_bench("manifest.csv", clf="ridge")
    with (results.save("out") / "clips.csv").open(encoding="utf-8", newline="") as file:
        saved = [row["transcript"] for row in csv.DictReader(file)]
    assert saved == results.clips["transcript"].tolist() == api.load_results("out").clips["transcript"].tolist()
    assert "a\rb" in saved
