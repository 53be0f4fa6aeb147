import numpy as np
import pytest
from media import OTHER_SPEECH, SPEECH, encode_media
from support import SAMPLE_RATE, read_corpus, write_audio, write_csv

import bench
from bench.audio.decoding import read_clip
from bench.corpora.corpus import get_clips
from bench.experiment.options import make_experiment
from bench.extraction.runner import ExtractionRunner
from bench.models.inputs.files import split_recordings
from bench.models.inputs.segmentation import Segmentation
from benchcore.errors import InputError

STEREO_CALL = np.column_stack([SPEECH, OTHER_SPEECH])


def write_manifest(directory, files, waveform=STEREO_CALL, **columns):
    for file in files:
        write_audio(directory / file, waveform)
    return write_csv({"file": files, "speaker": ["a", "b"], "emotion": ["sad", "angry"], **columns}, directory)


def read_waveforms(table):
    return np.column_stack([read_clip(clip).resample_to(SAMPLE_RATE) for clip in get_clips(table)])


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("channel", ["0", "1"]),
        ("Channel", ["0.0", "1.0"]),
        ("channel", ["1", "2"]),
        ("channel", ["A", "B"]),
        ("channel_id", ["left", "right"]),
        ("channel_index", ["0", "1"]),
    ],
)
def test_channel_column_selects_channel(tmp_path, column, values):
    table = read_corpus(write_manifest(tmp_path, ["call.wav"] * 2, **{column: values})).table
    np.testing.assert_allclose(read_waveforms(table), STEREO_CALL, atol=1e-4)


@pytest.mark.parametrize("values", [["1", "2"], ["A", "B"], ["2", "2"]])
def test_ambiguous_numbering_is_refused(tmp_path, values):
    with pytest.raises(InputError, match="name the column channel_index"):
        read_corpus(write_manifest(tmp_path, ["a.wav", "b.wav"], channel=values))


@pytest.mark.parametrize(
    ("files", "waveform", "values"),
    [
        (["a.wav", "b.wav"], STEREO_CALL, ["phone", "studio"]),
        (["a.wav", "b.wav"], SPEECH, ["1", "2"]),
        (["03-01-04-01-01-01-01.wav", "03-02-05-01-01-01-02.wav"], STEREO_CALL, ["01", "02"]),
    ],
)
def test_descriptive_channel_column_selects_nothing(tmp_path, files, waveform, values):
    table = read_corpus(write_manifest(tmp_path, files, waveform, channel=values)).table
    assert [clip.channel for clip in get_clips(table)] == [None, None]
    assert table["channel"].tolist() == values


def test_missing_channel_is_named(tmp_path):
    table = read_corpus(write_manifest(tmp_path, ["call.wav"] * 2, channel=["0", "2"])).table
    with pytest.raises(InputError, match="no channel 2: it has 2, counted from 0"):
        read_waveforms(table)


def test_track_column_selects_track(tmp_path):
    encode_media(tmp_path / "a.mkv", "matroska", "flac", STEREO_CALL.T)
    manifest = write_csv({"file": "a.mkv", "speaker": ["a", "b"], "emotion": "sad", "track": [0, 1]}, tmp_path)
    np.testing.assert_allclose(read_waveforms(read_corpus(manifest).table), STEREO_CALL, atol=1e-4)


def test_windows_inherit_channel(tmp_path):
    table = read_corpus(write_manifest(tmp_path, ["call.wav"] * 2, channel=[0, 1])).table
    windows, _ = split_recordings(table, Segmentation(window=1), ExtractionRunner(make_experiment(jobs=1)))
    assert windows["id"].is_unique
    np.testing.assert_allclose(
        read_waveforms(windows[windows["start"] == "1.0"]), STEREO_CALL[SAMPLE_RATE : 2 * SAMPLE_RATE], atol=1e-4
    )


def test_extracted_features_are_per_channel(tmp_path):
    table = bench.extract(write_manifest(tmp_path, ["call.wav"] * 2, channel=[0, 1]), features="mfcc", jobs=1)
    expected = bench.Features("mfcc", rate=SAMPLE_RATE).transform(read_waveforms(table.assign(path=table["file"])).T)
    assert table["channel_index"].tolist() == ["0", "1"]
    np.testing.assert_allclose(table.select_dtypes(np.float32), expected, rtol=1e-4, atol=1e-4)
