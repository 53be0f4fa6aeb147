import tracemalloc

import numpy as np
import pandas as pd
import pytest
from support import write_tree
from table_support import CLIP_COUNT, FILES, NOISE, build_clips, read_features, write_table

from benchcore.errors import InputError

EXPECTED_VALUES = np.array([[8.88e-06, 1], [np.nan, 0], [-1234.5, 1]], np.float32)
TABLE_TEXTS = {
    "decimal commas": "ID;a;b\nc000;8,88e-06;1\nc001;-nan;0\nc002;-1234,5;1\n",
    "tabs with decimal commas": "Name\ta\tb\nc000\t8,88E-06\tTRUE\nc001\t#N/A\tFALSE\nc002\t-1234,5\tTRUE\n",
    "quoted decimal commas": 'file,a,b\nc000,"8,88e-06",True\nc001,,False\nc002,"-1234,5",True\n',
    "unnamed key": ",a,b\nwav/c000.wav,8.88e-06,yes\nwav/c001.wav,inf,no\nwav/c002.wav,-1234.5,yes\n",
    "unnamed index": ",utt,a,b\n0,c000,8.88e-06,1\n1,c001,NA,0\n2,c002,-1234.5,1\n",
    "key of any name": "Datei,a,b\nC000.WAV,8.88e-06,1\nC001.WAV,?,0\nC002.WAV,-1234.5,1\n",
    "openSMILE and Praat": "name;frameTime;a;b\n'c000';0;8.88e-06;1\n'c001';0;--undefined--;0\n'c002';0;-1234.5;1\n",
    "R row names": '"a" "b"\n"c000" 8.88e-06 TRUE\n"c001" NA FALSE\n"c002" -1234.5 TRUE\n',
    "lists": 'file,a\nc000,"[8.88e-06, 1]"\nc001,"[nan, 0]"\nc002,"[-1234.5\n 1.]"\n',
    "title and blank rows": "Run 2\n\nfile,a,b\nc000,8.88e-06,1\n,,\nc001, NaN ,0\n\nc002,-1234.5,1\n",
    "comments": "file,a,b,session,note\nc000,8.88e-06,1,Ses01,\nc001,,0,Ses01,too quiet\nc002,-1234.5,1,Ses02,\n",
    "thousands commas": 'file,a,b\nc000,8.88e-06,1\nc001,,0\nc002,"-1,234.5",1\n',
    "thousands points": "file;a;b\nc000;8,88e-06;1\nc001;;0\nc002;-1.234,5;1\n",
    "typographic": "file;a;b\nc000;8,88e-06;1\nc001;;0\nc002;\N{MINUS SIGN}1\N{NO-BREAK SPACE}234,5;1\n",
    "UTF-16": "file\ta\tb\r\nc000\t8.88e-06\t1\r\nc001\t\t0\r\nc002\t-1234.5\t1\r\n".encode("utf-16"),
}


@pytest.mark.parametrize("variant", TABLE_TEXTS)
def test_text_table_variant_gives_expected_values(tmp_path, variant):
    features = read_features(write_tree(tmp_path, {"mine.csv": TABLE_TEXTS[variant]}) / "mine.csv", build_clips()[:3])
    np.testing.assert_array_equal(features.values, EXPECTED_VALUES)


@pytest.mark.parametrize(
    ("pitch", "counts", "expected"),
    [
        ("98,25", ("3", "1.500"), [3, 1500]),
        ("98.25", ("3", "1.500"), [3, 1.5]),
        ("98,25", ("3.000", "1.500"), [3, 1.5]),
    ],
)
def test_point_is_thousands_separator_only_beside_decimal_commas(tmp_path, pitch, counts, expected):
    write_tree(tmp_path, {"mine.csv": f"file;pitch;count\nc000;{pitch};{counts[0]}\nc001;1;{counts[1]}\n"})
    assert read_features("mine.csv", build_clips()[:2]).values[:, 1].tolist() == expected


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_typed_table_with_boolean_and_list_columns_is_read(suffix):
    columns = {"voiced": [True, None, False], "embedding": [[0.5, 1.5], None, [2.5, 3.5]]}
    table = pd.DataFrame(columns, FILES[:3])[::-1]
    if suffix == "parquet":
        table.to_parquet("mine.parquet")
    else:
        table.reset_index().to_json("mine.jsonl", orient="records", lines=True)
    features = read_features(f"mine.{suffix}", build_clips()[:3])
    assert features.names == ["voiced", "embedding[0]", "embedding[1]"]
    np.testing.assert_array_equal(features.values, [[1, 0.5, 1.5], [np.nan] * 3, [0, 2.5, 3.5]])


def test_wide_parquet_table_is_not_converted_to_text():
    values = np.random.default_rng(0).normal(size=(CLIP_COUNT, 2000)).astype(np.float32)
    pd.DataFrame(values, FILES).add_prefix("f")[::-1].to_parquet("mine.parquet")
    tracemalloc.start()
    features = read_features("mine.parquet")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(features.values, values)
    assert peak_bytes < 10 * values.nbytes


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"file": ["other.wav", *FILES[1:]]}, "no row for 1 of the clips, such as wav/c000.wav"),
        ({"noise": "high"}, "noise is 'high' for wav/c000.wav"),
        ({"x": ["0.5"] * (CLIP_COUNT - 1) + ["high"]}, "x is 'high' for wav/c119.wav"),
        ({"x": "120 Hz"}, "x is '120 Hz'"),
        ({"noise": np.nan}, "no value for any clip"),
        ({"noise": range(CLIP_COUNT)}, "no column of features"),
        ({"x": [[1.0] * (1 + index % 2) for index in range(CLIP_COUNT)]}, "a list of the same length"),
        ({"x": "[0.1 0.2 ... 0.9]"}, "abbreviated"),
        ({"file": range(CLIP_COUNT)}, "no row for 120"),
    ],
)
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_unusable_table_is_refused_with_cause(columns, message, suffix):
    with pytest.raises(InputError, match=message):
        read_features(write_table(suffix, **columns))


def test_missing_header_row_is_named():
    pd.DataFrame({"file": FILES, "noise": NOISE}).to_csv("mine.csv", index=False, header=False)
    with pytest.raises(InputError, match=r"no header row: its first row is that of wav/c000\.wav"):
        read_features("mine.csv")


def test_multirow_header_is_named():
    pd.DataFrame({"file": FILES, "noise": NOISE}).groupby("file").agg(["mean", "max"]).to_csv("mine.csv")
    with pytest.raises(InputError, match="single header row"):
        read_features("mine.csv")
