import shutil
from pathlib import Path

import pandas as pd
import pytest


def test_audio_files_are_extracted_in_order_with_named_columns(run_cli, clip_table):
    Path("clips/inner").mkdir(parents=True)
    for name, file in zip(("clips/b.wav", "clips/inner/a.wav", "c.wav"), clip_table["file"], strict=False):
        shutil.copy(file, name)
    Path("clips/bad.wav").touch()
    status, _, stderr = run_cli("extract", "c.wav", "--features", "voice,mfcc", "--out", "x.csv", "clips")
    values = pd.read_csv("x.csv")
    assert (status, "Skipped clips/bad.wav: the file is empty" in stderr) == (0, True)
    assert values["file"].tolist() == ["c.wav", "clips/b.wav", "clips/inner/a.wav"]
    assert [*values.columns[[1, 17, -1]], values.shape[1]] == [
        "voice_jitter_local",
        "mfcc_energy_mean",
        "mfcc_c12_end",
        1 + 16 + 195,
    ]
    assert run_cli("extract", "c.wav", "--out", "x.csv")[::2] == (
        2,
        "x.csv exists. Change --out, or add --overwrite.\n",
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out x.txt", "must end in"),
        ("--out x.csv --features mfcc-gmm", "would leak"),
        ("--out x.csv --clf svm", "Unknown option"),
    ],
)
def test_invalid_option_is_refused(run_cli, arguments, message):
    status, _, stderr = run_cli("extract", *arguments.split())
    assert (status, message in stderr) == (2, True)
