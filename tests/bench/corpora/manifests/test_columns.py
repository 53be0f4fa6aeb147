import pytest
from support import read_corpus, write_csv

from benchcore.errors import InputError

PEOPLE = ["ann", "ann", "bob", "bob", "cat", "cat"]
ROLES = ["agent", "caller"] * 3


def write_manifest(directory, **columns):
    return write_csv({"file": [f"{index}.wav" for index in range(len(PEOPLE))], **columns}, directory)


def test_speaker_column_of_roles_requires_column_option(tmp_path):
    manifest = write_manifest(tmp_path, speaker=ROLES, participant=PEOPLE)
    with pytest.raises(InputError, match=r"participant 'ann' has 2 values.*--column speaker=participant"):
        read_corpus(manifest)
    assert read_corpus(manifest, column="speaker=participant").table["speaker"].tolist() == PEOPLE
    assert read_corpus(manifest, column="speaker=speaker").table["speaker"].tolist() == ROLES


def test_coarser_second_speaker_column_is_named_in_note(tmp_path):
    corpus = read_corpus(write_manifest(tmp_path, speaker=PEOPLE, subject=["work", "family"] * 3))
    assert corpus.table["speaker"].tolist() == PEOPLE
    assert "--column speaker=subject" in corpus.notes[0]


def test_consistent_second_speaker_column_has_no_note(tmp_path):
    assert read_corpus(write_manifest(tmp_path, speaker=PEOPLE, speaker_id=["1", "", "2", "", "3", "3"])).notes == []
