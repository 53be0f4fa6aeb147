"""--pattern with a sheet, the proposal of a pattern, and --speakers."""

from itertools import product

import pytest
from support import list_rows, list_skipped, read_corpus, write_tree

from bench.corpora.readers.pattern_proposal import propose_pattern
from benchcore.errors import InputError

LABELS = "file,emotion\n03_a.wav,sad\n03_b.wav,angry\n08_a.wav,sad\nnoise.wav,sad\n"


@pytest.fixture
def study_directory(tmp_path):
    files = dict.fromkeys(["03_a.wav", "03_b.wav", "08_a.wav", "noise.wav"], "")
    return write_tree(tmp_path / "study", files | {"labels.csv": LABELS})


@pytest.mark.parametrize("name", ["", "labels.csv"])
def test_pattern_adds_speakers_to_a_sheet(study_directory, name):
    corpus = read_corpus(study_directory / name, pattern="{speaker}_*.wav")
    assert list_rows(corpus, "speaker", "emotion") == [["03", "angry"], ["03", "sad"], ["08", "sad"]]
    assert list(list_skipped(corpus)) == ["noise.wav"]


def test_pattern_that_contradicts_the_sheet_is_refused(study_directory):
    with pytest.raises(InputError, match=r"gives 03_a.wav the emotion 'a', but the corpus has 'sad'"):
        read_corpus(study_directory / "labels.csv", pattern="{speaker}_{emotion}")
    assert set(read_corpus(study_directory, pattern="{speaker}_{emotion}").table["emotion"]) == {"a", "b"}


def test_pattern_fills_missing_cells(study_directory):
    write_tree(study_directory, {"labels.csv": "file,speaker\n03_a.wav,NA\n08_a.wav,8\n"})
    assert list(read_corpus(study_directory, pattern="{speaker}_*").table["speaker"]) == ["03", "8"]


def test_speaker_sheet_is_joined_by_id_before_where(study_directory):
    write_tree(study_directory, {"people.csv": "No,ActorID,Gender,diagnosis\n8,3,F,None\n3,9,M,yes\n"})
    options = {"pattern": "{speaker}_*", "speakers": study_directory / "people.csv", "keep": "diagnosis=None"}
    corpus = read_corpus(study_directory, **options)
    assert list_rows(corpus, "speaker", "sex", "diagnosis") == [*[["03", "female", "None"]] * 2, ["08", "", ""]]
    assert "for 1 of 2 speakers. It has no row for 08. No clip has the speakers 9." in corpus.notes[0]
    assert len(read_corpus(study_directory, where="sex=female", **options).table) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("speaker,age\n03,30\n03,31", "rows 2 and 3 both describe '03'"),
        ("speaker,age\nanna,30", r"none of the corpus's speakers \(03; 08\)"),
        ("speaker,emotion\n03,sad", "gives 03_b.wav the emotion 'sad', but the corpus has 'angry'"),
        ("speaker\n03", "no column besides speaker"),
    ],
)
def test_unusable_speaker_sheet_is_refused(study_directory, tmp_path, text, message):
    write_tree(tmp_path, {"people.csv": text})
    with pytest.raises(InputError, match=message):
        read_corpus(study_directory, pattern="{speaker}_*", speakers="people.csv")


def test_speaker_sheet_needs_shared_ids_for_two_corpora(tmp_path):
    text = "file,speaker\na.wav,1\n"
    write_tree(tmp_path, {"a/manifest.csv": text, "b/manifest.csv": text, "people.csv": "id,age\n1,30"})
    with pytest.raises(InputError, match="--shared-ids same"):
        read_corpus(["a", "b"], speakers="people.csv")
    assert list(read_corpus(["a", "b"], speakers="people.csv", shared_ids="same").table["age"]) == ["30", "30"]


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("wav/{word}-{take}-spk{speaker}.wav", "wav/{emotion}-{part3}-{speaker}"),
        ("{speaker}/{speaker}_{letter}_x{take}{speaker}{letter}.flac", "{speaker}/{speaker}_{emotion}_*"),
        ("{speaker}x0{take}{letter}.wav", "{speaker:2}x{part3:2}{emotion:1}"),
    ],
)
def test_proposal_finds_speaker_and_emotion(template, expected):
    combinations = product(("11", "12", "13", "14"), ("anger", "joy", "sad"), (1, 2))
    files = [
        template.format(speaker=speaker, word=word, letter=word[0].upper(), take=take)
        for speaker, word, take in combinations
    ]
    assert f"--pattern '{expected}' fits 24 of 25 files" in propose_pattern([*files, "my notes.m4a"])


def test_info_shows_the_proposal_and_does_not_apply_it(run_cli, tmp_path):
    write_tree(tmp_path / "study", [f"p{number}_{word}.wav" for number in (1, 2, 3) for word in ("sad", "happy")])
    status, output, errors = run_cli("info", "--corpus", "study")
    assert (status, output) == (2, "")
    assert "--pattern '{speaker}_{emotion}'" in errors
    assert "speaker: 3 values: p1 (2), p2 (2), p3 (2)" in errors
    counted_files = [f"{word}/{number}.wav" for word in ("sad", "happy") for number in range(9)]
    assert "'{emotion}/{part2}'" in propose_pattern(counted_files)
    assert propose_pattern(["1.wav", "2.wav", "3.wav"]) == ""
