import numpy as np
import pytest
import soxr
from media import randomize_classes, rewrite_class
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from support import SAMPLE_RATE, run_bench, write_csv

from bench import info as describe_corpus


def get_shortcuts(table, directory, **options):
    return describe_corpus(write_csv(table, directory), jobs=1, **options).shortcuts.set_index(["name", "target"])


def test_format_shortcut_is_reported_by_run(run_cli, clip_table, tmp_path):
    clip_table = rewrite_class(clip_table, "sad", tmp_path, lambda waveform: soxr.resample(waveform, 16000, 8000), 8000)
    output = run_cli("run", "--corpus", write_csv(clip_table, tmp_path), "--features", "mfcc", "--jobs", 1)[1]
    assert "recording format alone reaches UAR 50.0 (chance 25.0)" in output


@pytest.mark.parametrize(
    ("name", "transform"),
    [
        ("length", lambda waveform: waveform[: SAMPLE_RATE // 2]),
        ("level", lambda waveform: waveform / 30),
        ("leading silence", lambda waveform: np.pad(waveform, (SAMPLE_RATE // 2, 0))),
    ],
)
def test_audio_property_shortcut_is_scored(clip_table, tmp_path, name, transform):
    clip_table = rewrite_class(randomize_classes(clip_table), "sad", tmp_path, transform)
    score, chance, exceeds_chance = get_shortcuts(clip_table, tmp_path).loc[name, "emotion"].iloc[1:]
    # One class is always right, and the other three are guessed.
    assert (score, chance, exceeds_chance) == (pytest.approx(0.5, abs=0.1), pytest.approx(0.25), True)


def test_column_shortcut_uses_run_folds(clip_table, tmp_path):
    clip_table = clip_table[["file", "speaker"]].assign(speaker=[f"s{row // 6}" for row in range(60)])
    clip_table["sex"] = np.where(clip_table.index < 24, "male", "female")
    clip_table["diagnosis"] = np.where(
        clip_table.index < 30, "patient", "control"
    )  # all four men, and one of six women
    clip_table["split"] = np.where(clip_table["speaker"].isin(["s0", "s1", "s7", "s8"]), "test", "train")
    for protocol, expected in (("loso", 90), ("split", 100)):
        record = run_bench(write_csv(clip_table, tmp_path), target="diagnosis", clf="ridge", protocol=protocol).record
        assert f"column sex alone reaches UAR {expected}.0 (chance 50.0)" in record.audit[0]


def test_numeric_column_is_scored_by_rank(clip_table, tmp_path):
    clip_table = clip_table[["file", "speaker"]].assign(age=20 + clip_table.index / 2)
    ranks = clip_table[["age"]].rank()
    clip_table["score"] = y = ranks["age"] + np.random.default_rng(0).normal(0, 10, 60)
    y_pred = cross_val_predict(LinearRegression(), ranks, y, groups=clip_table["speaker"], cv=LeaveOneGroupOut())
    expected = 2 * np.cov(y, y_pred, ddof=0)[0, 1] / (np.var(y) + np.var(y_pred) + (y.mean() - y_pred.mean()) ** 2)
    shortcuts = get_shortcuts(clip_table, tmp_path, target="score", task="regression")
    assert shortcuts["score"]["column age", "score"] == pytest.approx(expected)


def test_timestamp_column_is_scored_by_rank(clip_table, tmp_path):
    is_late = clip_table.index % 2 == 0
    timestamps = [f"2023-{9 if late else 3:02}-14 10:{minute:02}:00" for minute, late in enumerate(is_late)]
    clip_table = clip_table[["file", "speaker"]].assign(emotion=np.where(is_late, "sad", "happy"), recorded=timestamps)
    assert get_shortcuts(clip_table, tmp_path)["score"]["column recorded", "emotion"] > 0.8


def test_multilabel_shortcuts_use_rated_clips(clip_table, tmp_path):
    shortcuts = get_shortcuts(clip_table, tmp_path, target="loud,smiling")
    # Chance is the F1 of shuffled predictions, which is the label's prevalence.
    assert shortcuts.loc["column emotion", "smiling"].tolist() == ["f1", 1, pytest.approx(0.25), True]
