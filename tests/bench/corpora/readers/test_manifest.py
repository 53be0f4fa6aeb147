import json
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import read_corpus, write_tree

from bench.corpora.corpus import get_clips
from bench.corpora.manifests import table_io
from bench.experiment.options import make_experiment
from bench.labels.labelling import label_corpus
from benchcore.errors import InputError

CLEAN_CSV = (
    "file,speaker,emotion,arousal\nclips/a.wav,04,angry,1.5\nclips/b.wav,Zoë,angry,2.125\nclips/é.wav,Zoë,sad,\n"
)
EXPECTED_ROWS = [["a.wav", "04", "angry", "1.5"], ["b.wav", "Zoë", "angry", "2.125"], ["é.wav", "Zoë", "sad", ""]]
SHEET_VARIANTS = {
    "clean": CLEAN_CSV,
    "semicolons and decimal commas": CLEAN_CSV.replace(",", ";").replace("1.5", "1,5").replace("2.125", "2,125"),
    "quoted decimal commas": CLEAN_CSV.replace("1.5", '"1,5"').replace("2.125", '"2,125"'),
    "tabs in UTF-16": CLEAN_CSV.replace(",", "\t").encode("utf-16"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN_CSV.replace("\n", "\r\n"),
    "Windows-1252": CLEAN_CSV.encode("cp1252"),
    "blank rows": "\n" + CLEAN_CSV.replace("\n", "\n,,,\n\n"),
    "title": "Study 2, spring; pilot\n\n" + CLEAN_CSV,
    "sep line": "sep=;\n" + CLEAN_CSV.replace(",", ";"),
    "stray spaces": CLEAN_CSV.replace(",", " , ").replace("\n", "\u00a0\n"),
    "trailing commas": CLEAN_CSV.replace("5\n", "5,,\n"),
    "short last row": CLEAN_CSV.replace("sad,", "sad"),
    "Angry beside angry": CLEAN_CSV.replace("04,angry", "04,Angry"),
    "anger beside angry": CLEAN_CSV.replace("04,angry", "04,ANGER"),
    "a speaker in two cases": CLEAN_CSV.replace("Zoë,sad", "zoë,sad"),
    "Windows paths": CLEAN_CSV.replace("clips/", ".\\Clips\\"),
    "another computer's paths": CLEAN_CSV.replace("clips/", "C:\\Users\\me\\study\\clips\\"),
    "bare names": CLEAN_CSV.replace("clips/", "").replace(".wav", ""),
    "decomposed accents": CLEAN_CSV.replace("é", "e\u0301"),
    "other column names": CLEAN_CSV.replace("file,speaker,emotion,arousal", "File Name,Speaker_ID,Label,Activation"),
    "two sheets joined": CLEAN_CSV + CLEAN_CSV,
}


@pytest.fixture
def study_directory(tmp_path):
    return write_tree(tmp_path / "study", ["clips/a.wav", "clips/b.wav", "clips/é.wav"])


def read_labelled_rows(source, **options):
    table = label_corpus(read_corpus(source, **options), make_experiment()).table
    assert all(Path(path).is_file() for path in table["path"])
    table = table.assign(path=[Path(path).name for path in table["path"]])
    return table[["path", "speaker", "emotion", "arousal"]].to_numpy().tolist()


@pytest.mark.parametrize("variant", SHEET_VARIANTS)
def test_sheet_variant_equals_clean_sheet(study_directory, variant):
    assert (
        read_labelled_rows(write_tree(study_directory, {"labels.csv": SHEET_VARIANTS[variant]}) / "labels.csv")
        == EXPECTED_ROWS
    )


@pytest.mark.parametrize("suffix", ["xlsx", "jsonl", "parquet", "tsv"])
def test_each_format_is_detected_and_gives_equal_rows(study_directory, suffix):
    header, *rows = (line.split(",") for line in CLEAN_CSV.splitlines())
    table = pd.DataFrame(rows, columns=header).assign(arousal=[1.5, 2.125, None])
    writers = {
        "xlsx": lambda path: table.to_excel(path, index=False, startrow=2, startcol=1),
        "jsonl": lambda path: table.to_json(path, orient="records", lines=True),
        "parquet": lambda path: table.set_index("file").to_parquet(path),
        "tsv": lambda path: table.to_csv(path, sep="\t"),
    }
    writers[suffix](study_directory / f"labels.{suffix}")
    assert read_labelled_rows(study_directory) == EXPECTED_ROWS


def test_column_and_audio_root_options_apply(study_directory, tmp_path):
    sheet = (
        write_tree(tmp_path / "sheets", {"a.csv": CLEAN_CSV.replace("file,speaker,emotion", "Datei,Wer,Gefühl")})
        / "a.csv"
    )
    assert (
        read_labelled_rows(sheet, column="file=Datei,speaker=wer,emotion=Gefühl", audio_root=study_directory)
        == EXPECTED_ROWS
    )
    with pytest.raises(InputError, match="Did you mean 'Datei'"):
        read_corpus(sheet, column="file=Datai")


def test_paths_fall_back_to_working_directory(study_directory):
    assert (
        read_labelled_rows(
            write_tree(study_directory, {"a.csv": CLEAN_CSV.replace("clips/", "study/clips/")}) / "a.csv"
        )
        == EXPECTED_ROWS
    )


def test_missing_file_does_not_match_same_name_elsewhere(study_directory):
    write_tree(study_directory, {"a.csv": "file\nclips/a.wav\nb.wav\nother/b.wav\n"})
    assert [Path(path).is_file() for path in read_corpus(study_directory).table["path"]] == [True, False, False]


@pytest.mark.parametrize("footer", ["Total", "TOTAL:,2,3,3.625", "```"])
def test_footer_row_is_skipped_and_named(study_directory, footer):
    write_tree(study_directory, {"a.csv": CLEAN_CSV + footer})
    assert read_labelled_rows(study_directory) == EXPECTED_ROWS
    assert [entry.file for entry in read_corpus(study_directory).skipped] == ["row 5"]


def test_existing_file_named_total_is_read(study_directory):
    write_tree(study_directory, {"a.csv": "file\na\ntotal\n", "clips/total.wav": ""})
    assert read_corpus(study_directory).table["file"].tolist() == ["a", "total"]


def test_split_sheets_are_joined(study_directory):
    write_tree(
        study_directory, {"emo_train.csv": "file,speaker\nclips/a.wav,1", "emo_test.csv": "file,speaker\nclips/b.wav,2"}
    )
    assert read_corpus(study_directory).table.set_index("speaker")["split"].to_dict() == {"1": "train", "2": "test"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("file,speaker\n", "lists no clip"),
        ("clips/a.wav,04,sad\nclips/b.wav,05,sad", "no header row.*--header file,speaker,emotion"),
        (CLEAN_CSV.replace("1.5", "1,5"), "row 2 has 5 cells"),
        (CLEAN_CSV.replace("04", '"04'), "row 2: a quotation mark"),
        (CLEAN_CSV.replace("arousal", "Speaker"), "two columns named"),
        ("file,actor,subject\na.wav,1,2", "--column speaker=NAME"),
        (CLEAN_CSV + "clips/a.wav,04,sad,1.5", "rows 2 and 5 both list clips/a.wav"),
        ("file,start,end\na.wav,2,1", "row 2: a segment cannot run"),
        ("file,start\na.wav,soon", "row 2: start is 'soon'"),
        ('file,start\na.wav,"1,234"', "row 2: start is '1,234'"),
        (b"RIFF\0\0\0\0WAVE", "is not a sheet"),
    ],
)
def test_ambiguous_sheet_is_refused_with_cause(study_directory, text, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write_tree(study_directory, {"a.csv": text}) / "a.csv")


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_BYTES"])
def test_oversized_sheet_is_refused(study_directory, monkeypatch, limit):
    monkeypatch.setattr(table_io, limit, 10)
    with pytest.raises(InputError, match="the limit for a sheet"):
        read_corpus(write_tree(study_directory, {"a.csv": CLEAN_CSV * 30}))


TOKENS = [
    *',;\t"\n\r \\/~',
    "file",
    "speaker",
    "start",
    "end",
    "id",
    "path",
    "1,5",
    "-1",
    "1:02",
    "1e400",
    "clips/a.wav",
    "\ufeff",
]


@given(st.sampled_from(["", "file,speaker,start,end\n", "file;id\n"]), st.lists(st.sampled_from(TOKENS), max_size=25))
def test_arbitrary_text_gives_corpus_or_input_error(study_directory, header, tokens):
    with suppress(InputError):
        table = read_corpus(write_tree(study_directory, {"a.csv": header + "".join(tokens)})).table
        assert all(clip.start <= clip.end for clip in get_clips(table))
        assert table["id"].is_unique


@given(st.binary(max_size=60), st.sampled_from(["csv", "xlsx", "parquet", "jsonl"]))
def test_arbitrary_bytes_raise_input_error(study_directory, content, suffix):
    with pytest.raises(InputError):
        read_corpus(write_tree(study_directory, {f"a.{suffix}": content}) / f"a.{suffix}")


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5), st.lists, max_leaves=3
)


@given(
    st.lists(
        st.dictionaries(st.sampled_from(["file", "speaker", "start", "end", "id", "sex"]), JSON_VALUES), max_size=4
    )
)
def test_arbitrary_json_lines_give_corpus_or_input_error(study_directory, records):
    with suppress(InputError):
        assert get_clips(
            read_corpus(write_tree(study_directory, {"a.jsonl": "\n".join(map(json.dumps, records))})).table
        )


@pytest.mark.parametrize("source", ["noisy", "noisy/manifest.csv"])
def test_symlinked_manifest_paths_are_relative_to_link(tmp_path, source):
    write_tree(tmp_path, {"clean/manifest.csv": "file,speaker\na.wav,1\n", "clean/a.wav": "", "noisy/a.wav": ""})
    Path("noisy/manifest.csv").symlink_to("../clean/manifest.csv")
    assert read_corpus(source).table["path"].tolist() == [str(tmp_path / "noisy" / "a.wav")]


def test_symlink_suffix_determines_format(tmp_path):
    write_tree(tmp_path, {"store/SHA256-s1": '{"file": "a.wav", "speaker": "1"}', "study/a.wav": ""})
    Path("study/clips.jsonl").symlink_to("../store/SHA256-s1")
    assert read_corpus("study/clips.jsonl").table["path"].tolist() == [str(tmp_path / "study" / "a.wav")]
