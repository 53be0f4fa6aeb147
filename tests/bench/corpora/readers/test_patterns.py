"""Corpora that --pattern describes."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import read_corpus, write_tree

from benchcore.errors import InputError


@pytest.mark.parametrize(
    ("pattern", "file", "speaker", "emotion"),
    [
        ("{speaker}_{emotion}_*.wav", "day 1/03_sad_take_2.WAV", "03", "sad"),
        ("{emotion}/{speaker}-*", "sad/ann-1.flac", "ann", "sad"),
        ("{speaker:2}?{emotion:1}*.wav", "03xWa.wav", "03", "W"),
        ("{speaker}\\**\\{speaker} ({emotion}).wav", "bo/a/b/bo (calm).wav", "bo", "calm"),
    ],
)
def test_pattern_fields_become_columns(tmp_path, pattern, file, speaker, emotion):
    corpus = read_corpus(write_tree(tmp_path, [file, "x.wav"]), pattern=pattern)
    assert corpus.table[["speaker", "emotion"]].to_numpy().tolist() == [[speaker, emotion]]
    assert [entry.file for entry in corpus.skipped] == ["x.wav"]


def test_only_files_with_equal_name_and_content_are_copies(tmp_path):
    write_tree(tmp_path, {"a_sad.wav": "one", "copy/a_sad.wav": "one", "day2/a_sad.wav": "two"})
    assert read_corpus(tmp_path, pattern="{speaker}_{emotion}").table["file"].tolist() == [
        "a_sad.wav",
        "day2/a_sad.wav",
    ]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{speaker}{emotion}", "two fields are adjacent"),
        ("*.wav", "has no field"),
        ("{speaker", "write a field"),
        ("{a}-{b}", "One of them is"),
    ],
)
def test_invalid_pattern_raises_input_error(tmp_path, pattern, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write_tree(tmp_path, ["a_sad.wav"]), pattern=pattern)


@given(
    st.lists(
        st.sampled_from([*"{}*?_/\\.([:", "{speaker}", "{emotion}", "{a:1}", "{id}", ".wav"]), min_size=1, max_size=8
    )
)
def test_arbitrary_pattern_returns_corpus_or_raises_input_error(tmp_path, tokens):
    with suppress(InputError):
        assert len(read_corpus(write_tree(tmp_path, ["x/a_sad.wav"]), pattern="".join(tokens)).table) == 1
