import pytest
from support import read_corpus, write_tree

from benchcore.errors import InputError


@pytest.mark.parametrize("delimiter", [" ", "   ", "\t", ","])
def test_header_option_names_columns(tmp_path, delimiter):
    rows = [["Mont_01_000_00", "N", "1"], ["Mont_01_001_00", "A", "0.75"], ["Ohm_02_000_00", "N", "0.9"]]
    sheet = write_tree(tmp_path, {"labels.txt": "".join(delimiter.join(row) + "\n" for row in rows)}) / "labels.txt"
    with pytest.raises(InputError, match=r"no header row.*3 columns.*--header"):
        read_corpus(sheet)
    table = read_corpus(sheet, header="file,emotion,confidence").table
    assert table[["file", "emotion", "confidence"]].to_numpy().tolist() == rows


@pytest.mark.parametrize(
    ("text", "header", "message"),
    [
        ("a.wav,1,sad\n", "file,speaker", "has 3 cells, but the header has 2"),
        ("a.wav,1\n", "file,speaker,emotion", "--header has 3 names"),
        ("file,speaker\na.wav,1\n", "file,speaker", "has a header row already"),
    ],
)
def test_mismatched_header_option_is_refused(tmp_path, text, header, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write_tree(tmp_path, {"a.csv": text}) / "a.csv", header=header)
