"""MSP-Podcast and MELD."""

from pathlib import Path

import pytest
from support import read_corpus, write_tree

from bench.corpora.corpus import get_clips


def get_sorted_rows(corpus, *columns):
    return sorted(corpus.table[list(columns)].to_numpy().tolist())


@pytest.mark.parametrize("sheet", ["labels_consensus.csv", "labels_concensus.csv"])
def test_msp_podcast_decodes_labels_and_unknown_speakers(tmp_path, sheet):
    labels = (
        "FileName,EmoClass,EmoAct,EmoVal,EmoDom,SpkrID,Gender,Split_Set\n"
        "MSP-PODCAST_1_1.wav,U,4.8,5.4,4.2,17,Female,Validation\nMSP-PODCAST_1_2_3.wav,X,3.0,3.6,3.8,Unknown,Unknown,Train\n"
    )
    write_tree(
        tmp_path, {f"Labels/{sheet}": labels, "Audios/MSP-PODCAST_1_1.wav": "", "Audios/MSP-PODCAST_1_2_3.wav": ""}
    )
    assert get_sorted_rows(
        read_corpus(tmp_path), "file", "emotion", "arousal", "valence", "speaker", "sex", "split"
    ) == [
        ["Audios/MSP-PODCAST_1_1.wav", "surprised", "4.8", "5.4", "17", "female", "Validation"],
        ["Audios/MSP-PODCAST_1_2_3.wav", "", "3.0", "3.6", "", "", "Train"],
    ]


def test_meld_joins_tables_to_files_by_split(tmp_path):
    header = "Sr No.,Utterance,Speaker,Emotion,Sentiment,Dialogue_ID,Utterance_ID,Season,Episode,StartTime,EndTime\n"
    row = '1,"Well, it\x92s fine.",{},{},neutral,0,{},1,1,"00:01:02,300","00:01:04,100"\n'
    files = dict.fromkeys(
        ["train_splits/dia0_utt0.mp4", "dev_splits_complete/dia0_utt0.wav", "train_splits/dia9_utt9.mp4"], ""
    )
    files["train_sent_emo.csv"] = (
        header + row.format("Waiter", "joy", 0) + row.format("Cook and Waiter", "fear", 1)
    ).encode("latin-1")
    files["dev_sent_emo.csv"] = header + row.format("Cook", "anger", 0)
    corpus = read_corpus(write_tree(tmp_path, files))
    assert get_sorted_rows(corpus, "id", "speaker", "emotion") == [
        ["dev/dia0_utt0", "Cook", "angry"],
        ["train/dia0_utt0", "Waiter", "happy"],
        ["train/dia0_utt1", "", "fearful"],
    ]
    assert [(Path(clip.path).is_file(), clip.start) for clip in get_clips(corpus.table)] == [
        (True, 0),
        (False, 0),
        (True, 0),
    ]
    assert [entry.file for entry in corpus.skipped] == ["train_splits/dia9_utt9.mp4"]
