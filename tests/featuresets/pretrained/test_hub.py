"""Checkpoints from a mock hub, which the real client reaches through an in-process transport."""

import hashlib
import json
import pickle
import shutil
from functools import partial
from pathlib import Path

import pytest
from support import SAMPLE_RATE

from bench.corpora.synthesis import synthesize_speech
from benchcore.errors import InputError
from featuresets.catalog import parse_features
from featuresets.pretrained.checkpoints import find_checkpoint

huggingface_hub = pytest.importorskip("huggingface_hub", reason="huggingface-hub is not installed")
httpx = pytest.importorskip("httpx2")

MODEL, COMMIT = "lab/model", "a" * 40
CONFIG = {"model_type": "wav2vec2", "num_hidden_layers": 4, "hidden_size": 16}
SPEECH = synthesize_speech(0, "angry", 0)[:SAMPLE_RATE]


class MockHub:
    def __init__(self):
        self.files, self.requests = {}, []
        self.is_online, self.is_gated, self.failing_file = True, False, None

    def add_files(self, files):
        self.files |= {name: json.dumps(content).encode() for name, content in files.items()}

    def list_downloads(self):
        return sorted(
            path.rpartition("/")[2] for method, path in self.requests if method == "GET" and "resolve" in path
        )

    def handle_request(self, request):
        path = request.url.path
        self.requests.append((request.method, path))
        if not self.is_online:
            raise httpx.ConnectError("no route", request=request)
        if MODEL not in path:
            return httpx.Response(401, headers={"X-Error-Code": "RepoNotFound"})
        if "/tree/" in path:
            entries = [{"type": "file", "path": name, "size": 1, "oid": "b" * 40} for name in self.files]
            return httpx.Response(200, json=entries)
        if path.startswith("/api/"):
            return httpx.Response(200, json={"id": MODEL, "sha": COMMIT})
        name = path.rpartition("/")[2]
        if self.is_gated:
            return httpx.Response(401, headers={"X-Error-Code": "GatedRepo"})
        if name == self.failing_file:
            raise OSError("No space left on device")
        if name not in self.files:
            return httpx.Response(404, headers={"X-Error-Code": "EntryNotFound", "X-Repo-Commit": COMMIT})
        headers = {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(self.files[name]).hexdigest()}
        return httpx.Response(200, headers=headers, content=self.files[name])


@pytest.fixture
def mock_hub(tmp_path, monkeypatch):
    mock = MockHub()
    mock.add_files({"config.json": CONFIG})
    # `set_client_factory` sets these two, but cannot restore them.
    client_factory = partial(httpx.Client, transport=httpx.MockTransport(mock.handle_request))
    monkeypatch.setattr("huggingface_hub.utils._http._GLOBAL_CLIENT_FACTORY", client_factory)
    monkeypatch.setattr("huggingface_hub.utils._http._GLOBAL_CLIENT", None)
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # the client's retries would take 23 s
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    return mock


def cache_like_auto_model():
    for name in ("config.json", "model.safetensors"):
        huggingface_hub.hf_hub_download(MODEL, name)


def extract_features(model):
    return parse_features(f"hf:model={model}:layers=last")[0].featureset.extract(SPEECH)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"preprocessor_config.json": {"do_normalize": False}}, False),
        ({"preprocessor_config.json": {"do_normalize": True}}, True),
        ({"processor_config.json": {"feature_extractor": {"do_normalize": False}}}, False),
        ({"processor_config.json": {"processor_class": "Wav2Vec2Processor"}}, True),
        ({}, True),
    ],
)
def test_partial_cache_fetches_do_normalize_once(mock_hub, files, expected):
    mock_hub.add_files(files | {"model.safetensors": "weights"})
    cache_like_auto_model()
    assert find_checkpoint(MODEL, "").do_normalize is expected
    mock_hub.requests.clear()
    assert (find_checkpoint(MODEL, "").do_normalize, mock_hub.requests) == (expected, [])


def test_do_normalize_is_not_guessed_offline(mock_hub):
    mock_hub.add_files({"preprocessor_config.json": {"do_normalize": False}, "model.safetensors": "weights"})
    cache_like_auto_model()
    mock_hub.is_online = False
    with pytest.raises(InputError, match=r"cached without preprocessor_config\.json.*network access"):
        find_checkpoint(MODEL, "")


def test_whisper_needs_no_preprocessor_config(mock_hub):
    config = {"model_type": "whisper", "encoder_layers": 4, "d_model": 16}
    mock_hub.add_files({"config.json": config, "preprocessor_config.json": {}, "model.safetensors": "weights"})
    cache_like_auto_model()
    mock_hub.requests.clear()
    assert (find_checkpoint(MODEL, "").revision, mock_hub.requests) == (COMMIT, [])


@pytest.mark.parametrize("weight_file", ["model.safetensors", "pytorch_model.bin"])
@pytest.mark.parametrize("failing_file", ["shard-2", "index"])
def test_interrupted_sharded_download_is_completed(mock_hub, weight_file, failing_file):
    index_file = f"{weight_file}.index.json"
    mock_hub.add_files({index_file: {"weight_map": {"a": "shard-1", "b": "shard-2"}}, "shard-1": 1, "shard-2": 2})
    mock_hub.failing_file = index_file if failing_file == "index" else failing_file
    with pytest.raises(InputError, match=r"No space left.*run again"):
        find_checkpoint(MODEL, "")
    mock_hub.failing_file = None
    directory = find_checkpoint(MODEL, "").directory
    assert [(directory / name).read_text() for name in ("shard-1", "shard-2")] == ["1", "2"]
    assert mock_hub.list_downloads() == sorted(["config.json", index_file, "shard-1", "shard-2"])


def test_only_one_weight_format_is_downloaded(mock_hub):
    mock_hub.add_files(dict.fromkeys(["model.safetensors", "pytorch_model.bin", "tf_model.h5"], "weights"))
    find_checkpoint(MODEL, "")
    assert mock_hub.list_downloads() == ["config.json", "model.safetensors"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"config.json": {"model_type": "bert"}}, "is a bert model"),
        ({"config.json": {"alignment_heads": []}}, r"no usable config\.json"),
        ({"preprocessor_config.json": {"sampling_rate": 24000}}, "sampling_rate=24000"),
    ],
)
def test_unsupported_model_is_refused_before_weight_download(mock_hub, files, message):
    mock_hub.add_files(files | {"model.safetensors": "weights"})
    with pytest.raises(InputError, match=message):
        find_checkpoint(MODEL, "")
    assert "model.safetensors" not in mock_hub.list_downloads()


@pytest.mark.parametrize(("model", "cause"), [(MODEL, "gated model"), ("lab/private", "private model")])
def test_restricted_model_error_suggests_login(mock_hub, model, cause):
    mock_hub.is_gated = True
    with pytest.raises(InputError, match=f"{cause}.*hf auth login"):
        find_checkpoint(model, "")


def test_directory_with_missing_shard_is_refused(tmp_path):
    Path("config.json").write_text(json.dumps(CONFIG))
    Path("model.safetensors.index.json").write_text(json.dumps({"weight_map": {"a": "shard-1"}}))
    with pytest.raises(InputError, match="lacks the shard shard-1"):
        find_checkpoint(str(tmp_path), "")


def test_sharded_bin_weights_without_normalization_match_transformers(mock_hub, checkpoint_directories):
    import torch
    import transformers

    model = transformers.AutoModel.from_pretrained(checkpoint_directories["wav2vec2"])
    weights = model.state_dict()
    weight_map = {key: f"pytorch_model-0000{index % 2 + 1}-of-00002.bin" for index, key in enumerate(weights)}
    for shard in set(weight_map.values()):
        torch.save({key: weights[key] for key in weights if weight_map[key] == shard}, shard)
        mock_hub.files[shard] = Path(shard).read_bytes()
    mock_hub.files["config.json"] = (checkpoint_directories["wav2vec2"] / "config.json").read_bytes()
    mock_hub.add_files({"pytorch_model.bin.index.json": {"metadata": {}, "weight_map": weight_map}})
    mock_hub.add_files({"preprocessor_config.json": {"do_normalize": False}})
    with torch.no_grad():
        states = model(torch.tensor(SPEECH, dtype=torch.float32)[None]).last_hidden_state[0]
    expected = torch.cat([states.mean(0), states.std(0, correction=0)]).numpy()
    assert extract_features(MODEL) == pytest.approx(expected, abs=1e-5)


class MarkerWriter:
    def __reduce__(self):
        return open, ("marker", "w")


def test_pickled_code_in_bin_weights_is_not_run(checkpoint_directories, tmp_path):
    shutil.copy(checkpoint_directories["wav2vec2"] / "config.json", tmp_path)
    Path("pytorch_model.bin").write_bytes(pickle.dumps(MarkerWriter(), protocol=2))
    with pytest.raises(InputError, match="pickled code"):
        extract_features(tmp_path)
    assert not Path("marker").exists()
