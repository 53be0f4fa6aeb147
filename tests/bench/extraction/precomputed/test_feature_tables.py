from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import run_bench, write_csv


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_extracted_table_predictions_equal_featureset_predictions(run_cli, corpus_manifest, suffix):
    assert (
        run_cli("extract", "--corpus", corpus_manifest, "--features", "mfcc", "--out", f"mine.{suffix}", "--jobs", 1)[0]
        == 0
    )
    rows = run_bench(corpus_manifest, table=f"mine.{suffix}", features="mine,mfcc,mine+lpcc,mfcc+lpcc").predictions
    predictions = rows.groupby("features", sort=False)["predicted"].agg(list).tolist()
    assert predictions[0] == predictions[1] != predictions[2] == predictions[3]


def test_label_columns_are_excluded_and_edit_invalidates_cache(clip_table, corpus_manifest, tmp_path):
    codes, noise = clip_table["emotion"].factorize()[0], np.random.default_rng(0).random(60)
    names = clip_table["file"].map(lambda file: Path(file).name)
    sheet = pd.DataFrame({"File": names, "label": codes, "arousal": clip_table["arousal"], "x": noise})
    results = run_bench(corpus_manifest, table=write_csv(sheet[::-1], tmp_path, "mine.csv"), features="mine")
    assert results.scores["unweighted_recall"][0] < 0.5
    assert "features (x). Not used: File, label, arousal." in str(results)
    results = run_bench(
        corpus_manifest, table=write_csv(sheet.assign(x=codes + noise / 9), tmp_path, "mine.csv"), features="mine"
    )
    assert results.scores["unweighted_recall"][0] == 1


def test_experiment_file_runs_with_unused_table(run_cli, clip_table, corpus_manifest, tmp_path):
    path = write_csv(clip_table[["file"]].assign(x=1), tmp_path, "mine.csv")
    run_bench(corpus_manifest, table=path, features="mine,mfcc").save("out")
    assert run_cli("run", "out/experiment.toml", "--features", "mfcc", "--jobs", 1)[0] == 0


def test_unusable_table_exits_with_status_2(run_cli, clip_table, corpus_manifest, tmp_path):
    path = write_csv(clip_table[["file"]].assign(x="high"), tmp_path, "mine.csv")
    status, _, error = run_cli(
        "run", "--corpus", corpus_manifest, "--table", path, "--features", "mine,mfcc", "--jobs", 1
    )
    assert status == 2
    assert "x is 'high'" in error
