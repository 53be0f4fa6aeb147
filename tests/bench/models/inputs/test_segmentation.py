import base64
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import PLAIN_TRAINING, SAMPLE_RATE, write_audio

import bench as api

FORMAT_1 = Path(__file__).parents[3] / "fixtures" / "format-1"
LOUD_NOISE = np.random.default_rng(0).uniform(-0.9, 0.9, 2 * SAMPLE_RATE)


@pytest.fixture
def recording(speech_clip):
    """Speech from 0 s, loud noise from 2 s, digital silence from 4 s, and speech from 6 s to at most 8 s."""
    speech = np.pad(speech_clip[1], (0, 2 * SAMPLE_RATE - len(speech_clip[1])))
    samples = np.concatenate([speech, LOUD_NOISE, np.zeros(2 * SAMPLE_RATE), speech])
    return write_audio(Path("long.wav"), samples, subtype="FLOAT"), samples


def read_first_figure(page_path):
    return base64.b64decode(re.search(r'base64,([^"]+)', Path(page_path).read_text())[1]).decode()


def test_stored_model_gives_noise_no_emotion(run_cli):
    arguments = ("predict", FORMAT_1 / "random.model", write_audio(Path("noise.wav"), LOUD_NOISE))
    status, stdout, errors = run_cli(*arguments)
    assert (status, "noise.wav" in stdout) == (0, False)
    assert "Skipped noise.wav: no speech" in errors
    assert "--keep-non-speech" in errors
    assert "noise.wav" in run_cli(*arguments, "--keep-non-speech")[1]


def test_table_without_speech_is_empty_and_has_all_columns(shared_model, speech_clip):
    predictions = shared_model.predict([LOUD_NOISE, np.zeros(SAMPLE_RATE)], sample_rate=SAMPLE_RATE)
    assert predictions.attrs["skipped"] == {"array 0": "no speech", "array 1": "silent"}
    assert (len(predictions), list(predictions)) == (0, list(shared_model.predict(speech_clip[0])))


@pytest.mark.parametrize(
    ("options", "expected_starts"),
    [({"window": 2}, [0, 6]), ({"window": 2, "keep_non_speech": True}, [0, 2, 6]), ({"vad": True}, [0, 6])],
)
def test_file_and_array_give_the_same_segments(shared_model, recording, options, expected_starts):
    path, samples = recording
    predictions = shared_model.predict(path, **options)
    assert predictions["start"].tolist() == pytest.approx(expected_starts, abs=0.2)
    array_predictions = shared_model.predict(samples, sample_rate=SAMPLE_RATE, **options)
    pd.testing.assert_frame_equal(array_predictions, predictions.assign(file="array 0"), atol=1e-5)


def test_windows_of_vad_lie_within_its_segments(shared_model, recording):
    segments = shared_model.predict(recording[0], vad=True)
    windows = shared_model.predict(recording[0], vad=True, window=0.8)
    assert len(windows) == 2 * len(segments)
    assert windows["start"][::2].tolist() == segments["start"].tolist()
    assert windows["end"][1::2].tolist() == segments["end"].tolist()


def test_vad_names_recordings_without_segments(shared_model, recording):
    paths = [write_audio(Path("noise.wav"), LOUD_NOISE), "missing.wav", recording[0]]
    predictions = shared_model.predict(paths, vad=True)
    assert set(predictions["file"]) == {"long.wav"}
    assert predictions.attrs["skipped"] == {"noise.wav": "no speech", "missing.wav": "no such file"}


def test_report_draws_timeline_beside_output(run_cli, shared_model, recording):
    arguments = ("predict", shared_model.path, recording[0].rename("<b>.wav"), "--vad", "--report")
    assert run_cli(*arguments, "--out", "calls.csv")[0] == 0
    page = Path("calls.html").read_text()
    assert ("&lt;b&gt;.wav" in page, "<b>.wav" in page) == (True, False)
    figure = read_first_figure("calls.html")
    assert all(f">{text}<" in figure for text in (*shared_model.card.classes, "0:06"))
    Path("timeline.html").write_text("existing")
    assert "--overwrite" in run_cli(*arguments)[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vad": True, "keep_non_speech": True}, "Replace --vad"),
        ({"report": True}, "Add --vad or --window"),
        ({"vad": True, "report": "a.wav"}, r"must end in \.html"),
        ({"vad": True, "hop": 1}, "Add --window"),
    ],
)
def test_conflicting_options_are_refused(shared_model, options, message):
    with pytest.raises(api.InputError, match=message):
        shared_model.predict("a.wav", **options)


@pytest.mark.parametrize("options", [{"target": "loud,smiling"}, {"target": "valence,arousal", "task": "regression"}])
def test_timeline_has_a_panel_for_each_target(session_manifest, recording, options):
    model = api.train(session_manifest, features="mfcc", clf="ridge", jobs=1, **options, **PLAIN_TRAINING)
    model.predict(recording[1], sample_rate=SAMPLE_RATE, window=2, hop=1, report=True)
    assert all(f">{name}<" in read_first_figure("timeline.html") for name in model.card.targets)
    model.predict(LOUD_NOISE, sample_rate=SAMPLE_RATE, vad=True, report="empty.html")
    assert "No segment was scored." in Path("empty.html").read_text()
