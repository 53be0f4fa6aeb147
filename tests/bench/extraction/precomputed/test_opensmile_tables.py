"""The tables that openSMILE and opensmile-python write."""

import numpy as np
import pandas as pd
import pytest

from bench.extraction.precomputed.feature_columns import read_feature_matrix
from benchcore.errors import InputError

ARFF = """@relation openSMILE_features

@attribute name string
@attribute frameTime numeric
@attribute mfcc_sma[1]_max numeric
@ATTRIBUTE 'pitch, mean' real
@attribute mood {0,1}
@attribute class numeric

@data

'wav/b.wav',0.000000,3.000000e+00,?,1,?
% a comment, as Weka allows
a,0.000000,1.000000e+00,-2.5e-01,0,?
"""
OPENSMILE_CSV = "name;frameTime;mfcc_sma[1]_max;pitch, mean\n'b';0.000000;3.0e+00;nan\n'a';0.000000;1.0e+00;-2.5e-01\n"
FILES = pd.DataFrame({"id": ["wav/a.wav", "wav/b.wav"], "audio_seconds": 2.0})
FILES = FILES.assign(file=FILES["id"], path="/study/" + FILES["id"])
SEGMENTS = FILES.iloc[[0, 0, 1]].assign(id=["x", "y", "z"], start=["0.5", "4.0", "0.5"], end=["2.5", "", "2.9"])


def write_segment_table(path, rows):
    table = pd.DataFrame(rows, columns=["file", "start", "end", "pitch"])
    table = table.assign(**{name: pd.to_timedelta(table[name], "s") for name in ("start", "end")})
    getattr(table.set_index(["file", "start", "end"]), f"to_{path.suffix[1:]}")(path)
    return path


@pytest.mark.parametrize(
    ("name", "text"), [("a.arff", ARFF), ("a.csv", ARFF.replace("\n", "\r\n")), ("b.csv", OPENSMILE_CSV)], ids=range(3)
)
def test_only_features_are_read(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    values, names, _ = read_feature_matrix(tmp_path / name, FILES)
    assert names == ["mfcc_sma[1]_max", "pitch, mean"]
    np.testing.assert_array_equal(values, [[1, -0.25], [3, np.nan]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "c,0,1\n", "line 15 has 3 values, but the header has 6"),
        (ARFF + "{0 c, 2 1}\n", "line 15 is sparse"),
        (ARFF.replace("@attribute frameTime numeric", "@attribute frameTime"), "line 4 is not `@attribute"),
        (ARFF.partition("@data")[0], "has no @data line"),
        (ARFF.replace("3.000000e+00", "3.0.0"), r"is '3.0.0' for wav/b.wav"),
        (ARFF.replace("'wav/b.wav'", "unknown").replace("\na,", "\nunknown,"), "-instname"),
    ],
    ids=range(6),
)
def test_broken_arff_is_named_with_line_and_cause(tmp_path, text, message):
    (tmp_path / "a.arff").write_text(text)
    with pytest.raises(InputError, match=f"a.arff.*{message}"):
        read_feature_matrix(tmp_path / "a.arff", FILES)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_segments_are_matched_by_file_and_times(tmp_path, suffix):
    rows = [
        ("wav/b.wav", 0.5, 2.5, 3.5),
        ("wav/a.wav", 4, 6, 2.5),
        ("wav/a.wav", 0.5, 2.5, 1.5),
        ("wav/a.wav", 0.5, 1, 9),
    ]
    path = write_segment_table(tmp_path / f"a.{suffix}", rows)
    assert read_feature_matrix(path, SEGMENTS).values.tolist() == [[1.5], [2.5], [3.5]]


def test_whole_files_are_not_matched_with_segments(tmp_path):
    path = write_segment_table(tmp_path / "a.csv", [("wav/a.wav", 0, 6, 1.5), ("wav/b.wav", 0, 3, 2.5)])
    with pytest.raises(InputError, match=r"no row for 2 of the clips.*from 0 s to 6 s"):
        read_feature_matrix(path, SEGMENTS.iloc[[0, 2]])
