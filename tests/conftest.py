import os
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from support import DATA_DIRECTORY, write_audio, write_csv
from threadpoolctl import threadpool_limits

from bench.cli import main
from bench.corpora.synthesis import EMOTIONS, synthesize_speech
from bench.execution.resources import keep_freed_memory, reduce_garbage_collections

settings.register_profile(
    "quick", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_configure():
    # As in the command's own process. Tests that run it in this one would otherwise be slower.
    keep_freed_memory()
    reduce_garbage_collections()


def pytest_runtest_setup(item):
    if item.get_closest_marker("corpus") and not DATA_DIRECTORY.is_dir():
        pytest.skip("the real corpora are not in ../shared/data")


@pytest.fixture(autouse=True, scope="session")
def _isolate_cache_and_threads(tmp_path_factory):
    os.environ["BENCH_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    with threadpool_limits(1):  # tests already run on every core
        yield


@pytest.fixture(autouse=True)
def _isolate_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def _synthetic_clips(tmp_path_factory):
    directory, rows, rng = tmp_path_factory.mktemp("speech"), [], np.random.default_rng(0)
    for speaker, emotion, repetition in product(range(5), EMOTIONS, range(3)):
        style = EMOTIONS[emotion]
        ratings = np.array([style.smile, style.effort, style.roughness]) + 3 + rng.normal(0, 0.1, 3)
        waveform = synthesize_speech(speaker, emotion, repetition)
        path = write_audio(directory / f"s{speaker}_{emotion}_{repetition}.wav", waveform)
        rows.append(
            {
                "file": str(path),
                "speaker": f"s{speaker}",
                "sex": "female" if speaker % 2 else "male",
                "emotion": emotion,
                "split": "test" if speaker == 0 else "train",
                "loud": str(int(style.effort > 0)),
                "smiling": "" if repetition == 2 else str(int(emotion == "happy")),
            }
            | dict(zip(("valence", "arousal", "dominance"), ratings.round(2).astype(str), strict=True))
        )
    return pd.DataFrame(rows)


@pytest.fixture
def clip_table(_synthetic_clips):
    """The rows of a small synthetic corpus: five speakers, four emotions, three repetitions. Its split tests s0."""
    return _synthetic_clips.copy()


@pytest.fixture
def corpus_manifest(clip_table, tmp_path):
    """The path of a manifest of `clip_table`, in a directory of its own."""
    return write_csv(clip_table, tmp_path / "corpus")


@pytest.fixture
def run_cli(capsys):
    """Return a function that runs the command in this process, and returns its exit status, stdout and stderr."""

    def call_main(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call_main


@pytest.fixture(scope="session")
def checkpoint_directories(tmp_path_factory):
    """A directory for each architecture, with a random model of four layers of 16."""
    torch = pytest.importorskip("torch", reason="PyTorch is not installed")
    transformers = pytest.importorskip("transformers", reason="transformers is not installed")
    whisper = {"d_model": 16, "encoder_layers": 4, "decoder_layers": 1, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
    whisper |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "init_std": 0.2}
    other_settings = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 32}
    other_settings |= {"conv_dim": [8] * 7, "num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}
    torch.manual_seed(0)
    directories = {name: tmp_path_factory.mktemp("model") / name for name in ("whisper", "wav2vec2", "hubert", "wavlm")}
    for name, directory in directories.items():
        config = transformers.AutoConfig.for_model(name, **(whisper if name == "whisper" else other_settings))
        transformers.AutoModel.from_config(config).save_pretrained(directory)
    return directories
