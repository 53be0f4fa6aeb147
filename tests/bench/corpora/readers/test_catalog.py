"""Detection of the reader for a directory."""

from itertools import product

import pytest
from support import read_corpus, write_tree

from bench.corpora.file_index import FileIndex
from bench.corpora.readers.catalog import PUBLISHED, READERS
from benchcore.errors import InputError


def test_directory_with_two_corpora_requires_reader_option(tmp_path):
    write_tree(tmp_path, ["a/03a01Wa.wav", "b/F01W05.wav"])
    with pytest.raises(InputError, match="contains emodb and shemo"):
        read_corpus(tmp_path)
    assert read_corpus(tmp_path, reader="shemo").table["speaker"].tolist() == ["F01"]


@pytest.mark.parametrize(("files", "message"), [(["x/take1.wav"], "--pattern"), (["corpus.zip"], "unpack it")])
def test_unknown_layout_error_names_remedy(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write_tree(tmp_path, files))


@pytest.mark.parametrize(
    "files",
    [
        [f"{speaker}a02{code}a.wav" for speaker, code in product(("10", "11", "21"), "CDJNPST")],  # Oréau
        [f"{speaker}a02{code}a.wav" for speaker, code in product(("10", "11"), "CNTW")],
        [f"{speaker}a02{code}a.wav" for speaker, code in product(("10", "21", "22"), "NT")],
        [f"03-01-05-01-01-01-{speaker:02}.wav" for speaker in range(1, 31)],
        [f"{speaker}_DFA_ANG_XX.wav" for speaker in range(2001, 2005)],
        [f"{speaker}_back_sad.wav" for speaker in ("OAF", "OAM", "YAM")],
        [f"{speaker}/a01.wav" for speaker in ("DC", "AB", "CD")],
        [f"F01{code}01.wav" for code in "ADBS"],
        [f"{speaker}-C-1-1.wav" for speaker in range(11, 16)],
        ["labels_consensus.csv", "Audios/BIIC-PODCAST_0001_0001.wav"],
    ],
)
def test_corpus_with_other_ids_or_codes_is_not_recognised(tmp_path, files):
    write_tree(tmp_path, files)
    assert not any(READERS[name].can_read(FileIndex(tmp_path)) for name in PUBLISHED)


def test_one_stray_file_does_not_prevent_recognition(tmp_path):
    corpus = read_corpus(write_tree(tmp_path, ["03a01Wa.wav", "03a01Ta.wav", "03a01Xa.wav"]))
    assert (corpus.name, [entry.file for entry in corpus.skipped]) == ("EmoDB", ["03a01Xa.wav"])
