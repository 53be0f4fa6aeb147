import csv
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write_tree

from bench.corpora.manifests.table_io import read_sheet

HEADER = ["file", "text", "emotion"]


def read_rows(content, name="a.csv"):
    return read_sheet(write_tree(Path(), {name: content}) / name, lambda name: name == "file").to_numpy().tolist()


def build_rows(texts):
    return [[f"c{index}.wav", text, f"class{index}"] for index, text in enumerate(texts)]


def join_without_quoting(rows, delimiter):
    return "".join(delimiter.join(row) + "\n" for row in [HEADER, *rows])


@pytest.mark.parametrize("delimiter", "\t|;")
def test_stray_quotation_marks_are_text(delimiter):
    rows = build_rows(["fine", '"Late," she said', '"I opened it', "plain", 'and closed it"', 'a 5" disk'])
    assert read_rows(join_without_quoting(rows, delimiter)) == rows


# A cell whose lines are whole rows of the sheet is indistinguishable from two stray quotation marks.
TEXTS = st.text('ab ,;|"\t\n\ré漢', max_size=8).filter(lambda text: max(map(text.count, "\t|")) < 2)


@given(
    st.lists(TEXTS, min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["", "Study 2\r\n\r\n"]),
)
def test_csv_writer_output_round_trips(texts, delimiter, quoting, encoding, title):
    content = io.StringIO(newline="")
    csv.writer(content, delimiter=delimiter, quoting=quoting).writerows([HEADER, *build_rows(texts)])
    assert read_rows((title + content.getvalue()).encode(encoding)) == build_rows(map(str.strip, texts))


@given(st.lists(st.text('ab ,"', max_size=6), min_size=1, max_size=6))
def test_unquoted_tsv_keeps_every_row_and_label(texts):
    rows = build_rows(texts)
    actual = read_rows(join_without_quoting(rows, "\t"), "a.tsv")
    assert [(file, label) for file, _, label in actual] == [(file, label) for file, _, label in rows]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_backslash_escaped_quotation_marks_are_read(delimiter):
    rows = build_rows(['He said "no", twice', 'a 5"', "plain", '"Late"; she said', "C:\\clips"])
    quoted_rows = [['"' + cell.replace('"', '\\"') + '"' for cell in row] for row in rows]
    assert read_rows(join_without_quoting(quoted_rows, delimiter)) == rows
