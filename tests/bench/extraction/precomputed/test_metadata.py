import numpy as np
import pandas as pd
import pytest
from screening_support import make_study, run_study
from support import write_csv

import bench
from bench.extraction.features import ClipSet
from bench.extraction.precomputed.metadata import MetadataSource
from benchcore.errors import InputError


def test_columns_become_numbers_and_indicators_for_each_copy():
    columns = {"age": ["30", "NA", "41.5"], "sex": ["Male", "female", "male"], "site": ["a", "b", "c"]}
    table = pd.DataFrame(columns | {"smoker": ["yes", "", "no"], "speaker": list("xyz")})
    features = MetadataSource(("Age", "sex", "site", "smoker"), copy_count=1).open_features(ClipSet(None, table))
    expected = [[30, 1, 1, 0, 0, 1], [np.nan, 0, 0, 1, 0, np.nan], [41.5, 1, 0, 0, 1, 0]]
    np.testing.assert_array_equal(features.values, expected * 2)


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        ("diagnosis", {}, "diagnosis, which is the target"),
        ("code", {}, "code, which is diagnosis in another form"),
        ("partial", {}, "partial, which is diagnosis in another form"),
        ("stage", {"target": "grade", "classes": "a+b,c+d"}, "stage, which is grade in another form"),
        ("percent", {"target": "severity", "task": "regression"}, "percent, which is severity in another form"),
        ("root", {"target": "severity", "task": "regression"}, "root, which is severity in another form"),
        ("speaker", {}, "nothing about a new speaker"),
        ("mistyped", {}, "'45 y', which is not a number"),
        ("constant", {}, "fewer than 2 values"),
        ("agee", {}, "Unknown metadata column 'agee'"),
        ("age", {"normalize": "speaker"}, "--normalize speaker would"),
    ],
)
def test_unusable_column_is_refused(tmp_path, column, options, message):
    table = make_study(tmp_path)
    stages = table["speaker"].str[1].astype(int) % 4
    table = table.assign(
        code=np.where(table["diagnosis"] == "patient", 2, 7),
        partial=table["diagnosis"].str.upper().str[:3].mask(table["speaker"] == "s3", ""),
        grade=np.array(list("abcd"))[stages],
        stage=stages,
        percent=table["severity"] * 3 + 1,
        root=np.sqrt(table["severity"]),
        mistyped=table["age"].astype(str).mask(table["speaker"] == "s3", "45 y"),
        constant="x",
    )
    with pytest.raises(InputError, match=message):
        run_study(table, tmp_path, features=f"metadata:columns=rate/{column}", **options)


def test_strong_confounder_is_a_baseline_and_a_part_of_a_fusion(tmp_path):
    table = make_study(tmp_path)
    table["site"] = np.where((table["diagnosis"] == "patient") & (table["speaker"] != "s1"), "clinic", "home")
    results = run_study(table, tmp_path, features="metadata:columns=site,mfcc+metadata:columns=site", augment="noise")
    assert not results.failures
    assert results.scores["unweighted_recall"][0] == 7 / 8


def test_table_named_metadata_takes_precedence(tmp_path):
    table = make_study(tmp_path)
    features = write_csv({"file": table["file"], "jitter": table["pitch"] ** 3}, tmp_path, "metadata.csv")
    assert "metadata.csv" in str(run_study(table, tmp_path, features="metadata", table=features).record.notes)


def test_metadata_is_refused_where_features_come_from_audio(tmp_path):
    manifest = write_csv(make_study(tmp_path), tmp_path / "study")
    with pytest.raises(InputError, match="cannot be computed from audio"):
        bench.extract(corpus=manifest, features="metadata")
    with pytest.raises(InputError, match="cannot be computed from audio"):
        bench.train(manifest, features="metadata", target="diagnosis")
