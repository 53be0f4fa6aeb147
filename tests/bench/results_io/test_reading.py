import csv

import pandas as pd
import pytest
from support import run_bench

import bench as api


def test_edited_prediction_is_refused(corpus_manifest):
    predictions = pd.read_csv(run_bench(corpus_manifest, clf="ridge").save("out") / "predictions.csv")
    predictions.to_csv("out/predictions.csv", index=False, quoting=csv.QUOTE_ALL)
    assert len(api.load_results("out").predictions) == 60
    predictions.assign(predicted="sad").to_csv("out/predictions.csv", index=False)
    with pytest.raises(api.InputError, match="was changed after the run"):
        api.load_results("out")


@pytest.mark.parametrize(
    ("name", "corrupt_text", "message"),
    [
        ("predictions.csv", lambda text: text[: text.index("\n", len(text) // 2)], "damaged"),
        ("predictions.csv", lambda text: text.replace(",s1,", ",1,"), "damaged"),
        ("run.json", lambda text: text[:50], "damaged"),
        ("run.json", lambda text: text.replace('"format": ', '"format": 9', 1), "newer serbench"),
    ],
)
def test_damaged_or_newer_directory_is_refused(run_cli, corpus_manifest, name, corrupt_text, message):
    file = run_bench(corpus_manifest).save("out") / name
    file.write_text(corrupt_text(file.read_text("utf-8")), "utf-8")
    status, _, stderr = run_cli("report", "out")
    assert (status, message in stderr) == (2, True)
