"""Hugging Face audiofolders, and a directory for each class."""

from pathlib import Path

from support import read_corpus, write_tree


def get_sorted_rows(corpus, *columns):
    return sorted(corpus.table[list(columns)].to_numpy().tolist())


def test_audiofolder_reads_splits_and_class_names(tmp_path):
    card = "---\ndataset_info:\n  features:\n  - name: label\n    dtype:\n"
    card += "      class_label:\n        names: {'0': angry, '1': sad}\n---\n"
    files = {"README.md": card, "data/train/clips/a.wav": "", "data/test/clips/a.wav": ""}
    files["data/train/metadata.csv"] = "file_name,label,speaker_id\nclips/a.wav,0,s01\n"
    files["data/test/metadata.jsonl"] = '{"audio_file_name": "clips/a.wav", "label": 1, "speaker_id": "s02"}\n'
    corpus = read_corpus(write_tree(tmp_path, files))
    assert get_sorted_rows(corpus, "id", "speaker", "emotion", "split") == [
        ["test/clips/a.wav", "s02", "sad", "test"],
        ["train/clips/a.wav", "s01", "angry", "train"],
    ]
    assert all(Path(path).is_file() for path in corpus.table["path"])


def test_class_directories_have_labels_but_no_speakers(tmp_path):
    corpus = read_corpus(
        write_tree(tmp_path, {"train/angry/a.wav": "1", "test/angry/a.wav": "2", "test/sad/a.wav": "3"})
    )
    assert get_sorted_rows(corpus, "split", "emotion", "speaker") == [
        ["test", "angry", ""],
        ["test", "sad", ""],
        ["train", "angry", ""],
    ]
