"""Kaldi data directories, and the commands in wav.scp."""

from pathlib import Path

import pytest
from support import list_rows, list_skipped, read_corpus, write_tree

from bench.corpora.readers.toolkits.audio_commands import parse_audio_command
from benchcore.errors import InputError

FILES = {
    "wav.scp": "rec1 audio/one two.wav\r\nrec2\taudio/b.wav\n\n",
    "segments": "u1 rec1 0.50 1.25\nu2  rec1 2 -1\nu3 rec2 0 1 1\n",
    "utt2spk": "u1 04\nu2 04\nu3 4b\n",
    "utt2emo": "u1 angry\nu3 sad\n",
    "spk2gender": "04 f\n4b m\n",
    "text": "u1 so  it goes\nu2\n",
    "utt2dur": "u1 0.75\n",
}


def write_recipe(root, split="train", **changes):
    write_tree(root, ["audio/one two.wav", "audio/b.wav"])
    files = FILES | {name.replace("_", "."): text for name, text in changes.items()}
    return write_tree(root / "data" / split, {name: text for name, text in files.items() if text is not None})


def test_segments_speakers_and_labels_are_joined_by_key(tmp_path):
    corpus = read_corpus(write_recipe(tmp_path / "recipe"))
    assert list_rows(corpus, "id", "start", "end", "channel_index", "speaker", "sex", "emotion", "sentence") == [
        ["u1", "0.5", "1.25", "", "04", "female", "angry", "so  it goes"],
        ["u2", "2.0", "", "", "04", "female", "", ""],
        ["u3", "0.0", "1.0", "1", "4b", "male", "sad", ""],
    ]
    assert all(Path(path).is_file() for path in corpus.table["path"])
    assert (corpus.skipped, corpus.notes) == ([], [])


def test_recordings_are_utterances_without_segments(tmp_path):
    files = {"segments": None, "utt2emo": None, "utt2dur": None, "utt2spk": "rec1 a\nrec2 b", "text": "rec1 sad"}
    corpus = read_corpus(write_recipe(tmp_path, **files) / "wav.scp", column="emotion=text")
    assert list_rows(corpus, "id", "speaker", "emotion") == [["rec1", "a", "sad"], ["rec2", "b", ""]]
    directory = write_recipe(tmp_path, "named", labels_txt="u2 calm", utt2emo=None)
    assert list(read_corpus(directory, column="emotion=labels.txt").table["emotion"]) == ["", "calm", ""]


def test_directories_are_splits_and_job_directories_are_ignored(tmp_path):
    for split in ("train", "test", "train/split2/1"):
        write_recipe(tmp_path, split)
    assert read_corpus(tmp_path / "data").table["split"].value_counts().to_dict() == {"train": 3, "test": 3}
    write_recipe(tmp_path, "train_sp")
    with pytest.raises(InputError, match=r"several lists of clips.*train_sp/wav.scp"):
        read_corpus(tmp_path / "data")


def test_every_omitted_utterance_is_named(tmp_path):
    scp = "rec1 audio/b.wav\nrec2 touch created |\nrec3 a.ark:12\nrec4 audio/b.wav\n"
    segments = "u1 rec1 0 1\nu2 rec2 0 1\nu3 rec3 0 1\nu4 rec9 0 1\nsp0.9-u1 rec1 1 2\n"
    corpus = read_corpus(write_recipe(tmp_path, wav_scp=scp, segments=segments, utt2emo="u1 sad\nu5 sad"))
    causes = list_skipped(corpus)
    assert list(corpus.table["id"]) == ["u1"]
    assert set(causes) == {"u2", "u3", "u4", "u5", "rec4", "sp0.9-u1"}
    assert "wav.scp, line 2 is a command, which is never run" in causes["u2"]
    assert "line 3 points into a Kaldi archive" in causes["u3"]
    assert not list(tmp_path.rglob("created"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"segments": "u1 rec1 0 1\nu2 rec1 2\n"}, "segments, line 2 does not have the form"),
        ({"segments": "\nu1 rec1 0 1,5\n"}, "segments, line 2: end is '1,5'"),
        ({"segments": "u1 rec1 3 1\n"}, "segments, line 1: a segment cannot run from 3 s to 1 s"),
        ({"utt2spk": "u1 a\nu2 a\nu1 b\n"}, "utt2spk, lines 1 and 3 both have the key 'u1'"),
        ({"utt2spk": "u1 a\nu2\n"}, "utt2spk, line 2: 'u2' has no value"),
        ({"wav_scp": "rec1 run.sh |\nrec2 run.sh |"}, "lists no clip that can be read.*line 1 is a command"),
        ({"wav_scp": "", "segments": None}, "wav.scp lists no clip"),
    ],
)
def test_broken_file_is_named_with_line_and_cause(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write_recipe(tmp_path, **changes))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("flac -c -d -s /data/a.flac |", ("/data/a.flac", "")),
        ("/tools/sph2pipe -f wav -p -c 2 a.sph |", ("a.sph", "1")),
        ("sox 'a b.mp3' -r 16000 -t wav - |", ("a b.mp3", "")),
        ("ffmpeg -threads 1 -i a.flac -ar 16000 -map_channel 0.0.1 -f wav -threads 1 pipe:1 |", ("a.flac", "1")),
        ("sox a.wav -t wav - speed 0.9 |", None),
        ("sox -r 8000 a.wav -t wav - |", None),
        ("sox -m a.wav b.wav -t wav - |", None),
        ("sph2pipe -f wav -t 1:2 a.sph |", None),
        ("ffmpeg -ss 3 -i a.mp4 -f wav - |", None),
        ("cat a.wav | wav-reverberate - - |", None),
        ("cat $DATA/a.wav |", None),
        ("|", None),
    ],
)
def test_only_plain_conversions_give_a_file(command, expected):
    assert parse_audio_command(command) == expected
