import pytest
import soundfile
from support import write_csv

import bench as api


@pytest.fixture(scope="session")
def session_manifest(_synthetic_clips, tmp_path_factory):
    return write_csv(_synthetic_clips, tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def shared_model(_synthetic_clips, tmp_path_factory):
    """A model of all speakers but s0, which no test may change. `path` is its file."""
    directory = tmp_path_factory.mktemp("shared")
    manifest = write_csv(_synthetic_clips.query("speaker != 's0'"), directory / "training")
    options = {"features": "mfcc", "preprocess": "trim,loudness", "augment": "none", "jobs": 1}
    api.train(manifest, **options, out=directory / "model")
    return api.load_model(directory / "model")


@pytest.fixture
def speech_clip(clip_table):
    """The path and the samples of a clip of s0."""
    return clip_table["file"][0], soundfile.read(clip_table["file"][0], dtype="float32")[0]
