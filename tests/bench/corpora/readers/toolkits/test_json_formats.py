"""NeMo, SpeechBrain, lhotse and EmoBox."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from support import list_rows, list_skipped, read_corpus, write_audio, write_tree

from benchcore.errors import InputError


def format_lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def make_cut(name, start, supervisions, channels=(0,), **fields):
    source = {"type": "file", "channels": list(channels), "source": "a.wav"}
    recording = {"id": "a", "sources": [source]} | fields.pop("recording", {})
    cut = {"id": name, "start": start, "duration": 4, "channel": 0, "supervisions": supervisions}
    return cut | {"recording": recording, "type": "MonoCut"} | fields


def make_supervision(name, start, **fields):
    times = {"start": start, "duration": 1.5}
    return {"id": name, "recording_id": "a", "speaker": "04", "custom": {"emotion": "sad"}} | times | fields


def write_emobox(root, test_keys_by_fold, name="demo"):
    labels = {
        f"{name}-Ses01F_impro01_{turn}": label for turn, label in [("F000", "hap"), ("M000", "exc"), ("M001", "sad")]
    }
    files = {
        "label_map.json": json.dumps({"hap": "Happy", "exc": "Happy", "sad": "Sad"}),
        "data.seg.wrd.stm": "".join(
            f"{key} 1 x 0 1 <id={key},lang=en,spk=Dr {key[-1]},emotion=x> x\n" for key in labels
        ),
    }
    for fold, test_keys in enumerate(test_keys_by_fold, start=1):
        for key, label in labels.items():
            file = f"fold_{fold}/{name}_{'test' if key[-4:] in test_keys else 'train'}_fold_{fold}.jsonl"
            record = {"key": key, "dataset": name, "wav": f"downloads/{key}.wav", "emo": label, "channel": 1}
            files[file] = files.get(file, "") + format_lines(record)
    write_tree(root, [f"downloads/{key}.wav" for key in labels])
    return write_tree(root / "data" / name, files)


def test_nemo_offset_and_duration_give_segments(tmp_path):
    first = {"audio_filepath": "a.wav", "offset": 1.5, "duration": 2, "label": "sad", "speaker": 4}
    last = first | {"offset": 7, "duration": None}
    write_tree(tmp_path, {"train_manifest.json": format_lines(first, last), "dev_manifest.json": format_lines(last)})
    assert list_rows(read_corpus(tmp_path), "split", "start", "end", "speaker", "emotion") == [
        ["dev", "7.0", "", "4", "sad"],
        ["train", "1.5", "3.5", "4", "sad"],
        ["train", "7.0", "", "4", "sad"],
    ]


@pytest.mark.parametrize("indent", [None, 2])
def test_speechbrain_placeholder_is_the_audio_root(tmp_path, indent):
    records = {"u1": {"wav": "{data_root}/wav/a.wav", "length": 2.5, "emo": "ang", "spk_id": "04", "text": "{a} b.c"}}
    write_tree(tmp_path, {"save/train.json": json.dumps(records, indent=indent), "audio/wav/a.wav": ""})
    corpus = read_corpus(tmp_path / "save", audio_root=tmp_path / "audio")
    assert list_rows(corpus, "id", "file", "speaker", "emotion", "sentence") == [
        ["u1", "wav/a.wav", "04", "ang", "{a} b.c"]
    ]
    assert Path(corpus.table["path"].iloc[0]).is_file()
    assert not corpus.notes


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"u": {"wav": {"file": "{root}/a.wav", "start": 4000, "stop": 12000}}}'),
        ("a.json", '{"u": {"wav": "{root}/a.wav", "start": 4000, "stop": 12000, "duration": 1}}'),
        ("a.json", '{"u": {"wav": "{root}/a.wav", "start": 0.5, "stop": 1.5}}'),
        ("a.csv", "ID,duration,wav,start,stop\nu,2,$data_root/a.wav,4000,12000"),
        ("a.csv", "ID, duration, wav, wav_opts\nu, 2, $data_folder/a.wav, start:4000 stop:12000"),
    ],
)
def test_speechbrain_sample_indices_use_the_rate_of_the_file(tmp_path, name, text):
    write_audio(tmp_path / "a.wav", np.zeros(16000), 8000)
    assert list_rows(read_corpus(write_tree(tmp_path, {name: text}) / name), "id", "start", "end") == [
        ["u", "0.5", "1.5"]
    ]


def test_lhotse_supervision_is_one_clip_at_its_time_in_the_recording(tmp_path):
    text = format_lines(
        make_cut("c1", 10, [make_supervision("s1", 0.5), make_supervision("s2", 3, channel=3)], channels=(0, 3)),
        make_cut("c2", 14, [make_supervision("s2", -1, channel=3)], channels=(0, 3)),
        make_cut("c3", 20, [], custom={"emotion": "happy", "speaker": "05"}),
        make_cut("c4", 0, [make_supervision("s1_sp", 0)], recording={"transforms": [{"name": "Speed"}]}),
        make_cut("c5", 0, [], recording={"sources": [{"type": "command", "channels": [0], "source": "run.sh"}]}),
        {"id": "c6", "tracks": [], "type": "MixedCut"},
    )
    corpus = read_corpus(write_tree(tmp_path, {"cuts.jsonl.gz": gzip.compress(text.encode())}))
    assert list_rows(corpus, "id", "start", "end", "channel_index", "speaker", "emotion") == [
        ["c3", "20.0", "24.0", "", "05", "happy"],
        ["s1", "10.5", "12.0", "0", "04", "sad"],
        ["s2", "13.0", "14.5", "1", "04", "sad"],
    ]
    causes = list_skipped(corpus)
    assert set(causes) == {"s1_sp", "c5", "c6"}
    assert "line 4: an augmented copy (Speed)" in causes["s1_sp"]


def test_lhotse_supervisions_are_joined_to_recordings(tmp_path):
    recording = make_cut("", 0, [])["recording"]
    supervisions = [make_supervision("s1", 2), make_supervision("s2", 0, recording_id="absent")]
    files = {
        "recordings.jsonl": format_lines(recording, recording | {"id": "b"}),
        "supervisions.jsonl": format_lines(*supervisions),
    }
    corpus = read_corpus(write_tree(tmp_path, files))
    assert list_rows(corpus, "id", "file", "start", "end") == [["s1", "a.wav", "2.0", "3.5"]]
    assert set(list_skipped(corpus)) == {"s2", "b"}


def test_emobox_gives_folds_speakers_and_mapped_labels(tmp_path):
    corpus = read_corpus(write_emobox(tmp_path / "EmoBox", [["F000"], ["M000", "M001"]]))
    assert list_rows(corpus, "fold", "speaker", "emotion") == [
        ["1", "Dr 0", "happy"],
        ["2", "Dr 0", "happy"],
        ["2", "Dr 1", "sad"],
    ]
    assert all(Path(path).is_file() for path in corpus.table["path"])
    assert "channel_index" not in corpus.table


def test_emobox_single_fold_is_a_split_and_iemocap_speaker_is_the_actor(tmp_path):
    corpus = read_corpus(write_emobox(tmp_path, [["F000"]], "iemocap"))
    assert list_rows(corpus, "split", "speaker") == [["test", "Ses01F"], ["train", "Ses01M"], ["train", "Ses01M"]]


def test_emobox_folds_that_overlap_give_no_fold_column(tmp_path):
    corpus = read_corpus(write_emobox(tmp_path, [["F000"], ["F000", "M000"]]))
    assert "fold" not in corpus.table
    assert "do not test each clip exactly once" in corpus.notes[-1]


CUT = format_lines(make_cut("c", 0, [make_supervision("s", 0)]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{"audio_filepath": "a.wav"}\n{"audio_filepath": "b', "a.json, line 2 is not JSON"),
        ("a.json", '{"audio_filepath": "a.wav", "offset": "1x", "duration": 1}', "offset is '1x'"),
        ("a.json", '{\n"u1": {"wav": "a.wav"},\n"u2": {"wav" "b.wav"}}', "a.json, line 3 is not JSON"),
        ("a.json", '{"u1": {"wav": "a.wav"}, "u1": {"wav": "b.wav"}}', "the key 'u1' occurs twice"),
        ("a.json", '{"u1": {"wav": "a.wav"}, "u2": 3}', "key u2 is not a JSON object"),
        ("a.json", '{"u1": {"wav": "a.wav", "start": 2, "stop": 1}}', "key u1: a segment cannot run"),
        ("cuts.jsonl", CUT + CUT.replace('"start": 0, ', "", 1), "line 2 is not a lhotse cut: .*field `start`"),
        ("cuts.jsonl", CUT.replace("1.5", "-1.5"), "supervision 1 of line 1: a segment cannot run"),
        ("cuts.jsonl.gz", gzip.compress(CUT.encode(), mtime=0)[:-20], "cuts.jsonl.gz is a truncated or damaged gzip"),
        ("fold_1/a_test_fold_1.jsonl", '{"key": "k", "emo": "sad"}', "fold_1.jsonl, line 1 has no wav"),
    ],
)
def test_broken_file_is_named_with_line_or_key_and_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write_tree(tmp_path, {name: content}))
