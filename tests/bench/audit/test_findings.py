import numpy as np
import pytest
import soundfile
from media import randomize_classes, rewrite_class
from scipy.signal import istft, lfilter, stft
from support import DATA_DIRECTORY, SAMPLE_RATE, run_bench, synthesize_vowel, write_audio, write_csv

from bench import info as describe_corpus
from benchcore.errors import InputError


@pytest.fixture
def info_command(run_cli, tmp_path):
    return lambda table, *arguments: run_cli("info", "--corpus", write_csv(table, tmp_path), "--jobs", 1, *arguments)[1]


def test_ordinary_corpus_is_described_without_findings(info_command, clip_table):
    output = info_command(randomize_classes(clip_table).assign(sentence=np.arange(60) % 3))
    assert "60 usable clips, 0.02 hours, 5 speakers" in output
    assert "16,000 Hz, WAV PCM_16 mono: 60 clips" in output
    assert "|s0|3|3|3|3|12|" in output.replace(" ", "")
    assert sum(int(line.split()[4]) for line in output.splitlines() if " to " in line) == 60
    assert "Nothing found." in output


def test_every_skipped_file_is_listed(info_command, clip_table):
    clip_table.loc[:19, "file"] = [f"missing{row}.wav" for row in range(20)]
    assert info_command(clip_table).count(".wav: no such file") == 20


def test_corpus_without_speakers_is_described(info_command, clip_table):
    output = info_command(clip_table[["file"]])
    assert "60 clips with no known speaker" in output
    assert "--column speaker=NAME, or put {speaker} in a --pattern" in output
    assert not any(text in output for text in ("0 speakers", "Skipped", "\\"))


def test_ratings_are_summarised(info_command, clip_table):
    assert "|smiling|40|0|0.25|1|" in info_command(clip_table, "--target", "loud,smiling").replace(" ", "")


def test_single_speaker_class_is_reported_and_scored(info_command, clip_table, tmp_path):
    clip_table.loc[clip_table["speaker"] == "s0", "emotion"] = "bored"
    output = info_command(clip_table)
    assert "Only speaker s0 has bored" in output
    assert "Only one class from 1 of 5 speakers: s0" in output
    results = run_bench(tmp_path / "manifest.csv")
    y_true, y_pred = results.predictions["truth"], results.predictions["predicted"]
    recalls = (y_true == y_pred).groupby(y_true).mean()
    assert (recalls["bored"], results.scores["unweighted_recall"][0]) == pytest.approx((0, recalls.mean()))


def test_class_dominated_by_two_speakers_is_reported(info_command, clip_table):
    clip_table["speaker"] = np.where(clip_table["emotion"] == "sad", clip_table.index % 2, clip_table.index % 8)
    assert "Two speakers have 100% of sad" in info_command(clip_table)


def test_sentence_shortcut_is_reported(info_command, clip_table):
    assert "column sentence alone reaches UAR 100.0" in info_command(
        clip_table.assign(text=clip_table["emotion"] + "!")
    )


def test_clipping_is_reported(info_command, clip_table, tmp_path):
    output = info_command(rewrite_class(clip_table, "angry", tmp_path, lambda waveform: (waveform * 40).clip(-1, 1)))
    assert "Clipping in 15 of the clips" in output
    assert "clipping alone reaches UAR 50.0" in output


def test_similar_speaker_ids_are_reported(info_command, clip_table):
    assert "s01 and s1" in info_command(clip_table.replace({"speaker": {"s0": "s01"}}))


def test_noise_finding_excludes_whisper_and_sustained_vowel(clip_table, tmp_path):
    rng = np.random.default_rng(0)
    hiss, speech = rng.normal(0, 0.01, 2 * SAMPLE_RATE), soundfile.read(clip_table["file"][0])[0]
    envelopes = np.abs(stft(speech, nperseg=64)[2])
    waveforms = {
        "hiss": hiss,
        "hum": hiss / 5
        + sum(np.sin(2 * np.pi * 50 * k * np.arange(2 * SAMPLE_RATE) / SAMPLE_RATE) / 9 / k for k in range(1, 9)),
        "rumble": lfilter([1], [1, -0.98], hiss),
        "whisper": istft(envelopes * np.exp(2j * np.pi * rng.random(envelopes.shape)))[1],
        "vowel": synthesize_vowel(133, jitter=0.005, shimmer=0.03, hnr=20),
    }
    for row, (name, waveform) in enumerate(waveforms.items()):
        clip_table.loc[row, "file"] = write_audio(tmp_path / f"{name}.wav", waveform).name
    findings = describe_corpus(write_csv(clip_table, tmp_path), jobs=1).findings
    assert "Only noise, and no speech, in 3 clips: hiss.wav; hum.wav; rumble.wav." in findings


def test_speaker_normalization_with_one_test_clip_per_speaker_is_refused(clip_table, tmp_path):
    clip_table["split"] = np.where(clip_table.index % 13 == 0, "test", "train")
    with pytest.raises(InputError, match=r"only test clip of speaker 's0'.*--normalize train"):
        run_bench(write_csv(clip_table, tmp_path), protocol="split", normalize="speaker", allow_speaker_overlap=True)


def test_single_speaker_labels_are_reported(info_command, clip_table):
    clip_table["rare"] = np.where(clip_table["speaker"] == "s1", clip_table["loud"], "0")
    clip_table["sparse"] = np.where(clip_table["speaker"] == "s2", clip_table["loud"], "")
    output = info_command(clip_table, "--target", "loud,rare,sparse")
    assert "Only speaker s1 has rare = 1; only speaker s2 is rated for sparse." in output


def test_numeric_classes_give_one_regression_suggestion(clip_table, tmp_path):
    scores = clip_table[["file"]].assign(speaker=clip_table.index // 4, phq=clip_table.index // 4 * 3 // 2)
    (finding,) = describe_corpus(write_csv(scores, tmp_path), target="phq", jobs=1).findings
    assert "--task regression" in finding


@pytest.mark.corpus
def test_clip_count_is_compared_with_published_count(run_cli):
    assert (
        "This copy has 339 clips, and the published corpus 535"
        in run_cli("info", "--corpus", DATA_DIRECTORY / "emodb4/wav")[1]
    )
