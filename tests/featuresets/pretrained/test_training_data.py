import json
import shutil

import pytest
from support import run_bench

import bench
from featuresets.pretrained.training_data import describe_training_overlap


def describe_checkpoint(directory, card, config=None, corpus_name="ravdess"):
    (directory / "config.json").write_text(json.dumps(config or {}))
    (directory / "README.md").write_text(card, newline="\r\n")
    return describe_training_overlap("lab/model", directory, [corpus_name])


@pytest.mark.parametrize(
    ("card", "corpus_name"),
    [
        ("---\ndatasets:\n- lab/ravdess_speech\n---\n# Model", "ravdess"),
        ("# Model\n\nThe corpus that we used to fine-tune it is RAVDESS.", "ravdess"),
        ("We trained it on these corpora:\n\n- SAVEE\n- [Emo-DB](https://example.org)\n", "emodb4"),
        ("# Model\n\n## Training data\n\nTESS, and CREMA_D.\n", "crema-d"),
    ],
)
def test_card_names_tested_corpus(tmp_path, card, corpus_name):
    assert describe_checkpoint(tmp_path, card, corpus_name=corpus_name) == f"it was trained on {corpus_name}"


@pytest.mark.parametrize(
    ("card", "config"),
    [
        ("", {"id2label": {"0": "neu", "1": "hap", "2": "ang", "3": "sad"}}),
        ("", {"id2label": {"0": "arousal", "1": "dominance", "2": "valence"}}),
        ("---\ntags: [speech-emotion-recognition]\n---\n", {}),
        ("---\n: [\n---\nIt was fine-tuned to recognise emotions in IEMOCAP.", {}),
    ],
)
def test_emotion_fine_tuning_is_detected(tmp_path, card, config):
    assert "fine-tuned for emotion" in describe_checkpoint(tmp_path, card, config)


@pytest.mark.parametrize(
    ("card", "corpus_name"),
    [
        ("It was trained on LibriSpeech. It can be fine-tuned for emotion recognition, as on RAVDESS.", "ravdess"),
        ("It was trained on LibriSpeech.\n\n## Evaluation\n\nA frozen probe scores 60 on RAVDESS.", "ravdess"),
        ("## Training data\n\nIt was trained on data from many users.", "data"),
        ("It was trained by a poetess.", "tess"),
    ],
)
def test_unrelated_mention_is_ignored(tmp_path, card, corpus_name):
    assert describe_checkpoint(tmp_path, card, {"id2label": {"0": "LABEL_0"}}, corpus_name) == ""


def test_overlap_is_marked_beside_score(checkpoint_directories, corpus_manifest, tmp_path):
    checkpoint = shutil.copytree(checkpoint_directories["whisper"], tmp_path / "tuned")
    (checkpoint / "README.md").write_text("It was fine-tuned on RAVDESS.")
    corpus = corpus_manifest.parent.rename(tmp_path / "ravdess_16k")
    run_bench(corpus, features=f"hf:model={checkpoint},mfcc", clf="ridge", protocol="split").save("out")
    results = bench.load_results("out")
    assert list(results.training_overlaps) == [(f"hf:model={checkpoint}", "ridge")]
    summary = (tmp_path / "out" / "results.md").read_text()
    encoder_row, mfcc_row = [line for line in summary.splitlines() if line.startswith("| ")][1:3]
    assert "‡" in encoder_row
    assert "‡" not in mfcc_row
    assert "‡: By the card or configuration of tuned, it was trained on ravdess" in summary
    assert r"$\ddagger$" in (tmp_path / "out" / "results.tex").read_text()
