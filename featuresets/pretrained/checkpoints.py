"""Finding and validating a checkpoint, on the hub or in a directory, without loading it."""

import hashlib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from benchcore.errors import InputError
from featuresets.pretrained import hub
from featuresets.pretrained.files import (
    CONFIG_FILE,
    PREPROCESSOR_FILES,
    find_missing_files,
    list_weight_files,
    read_json_object,
    read_preprocessor_config,
)

SAMPLE_RATE = 16000
ARCHITECTURES = {  # by `model_type`
    "whisper": "Whisper encoder (Radford et al., 2023)",
    "wav2vec2": "wav2vec 2.0 model (Baevski et al., 2020)",
    "hubert": "HuBERT model (Hsu et al., 2021)",
    "wavlm": "WavLM model (Chen et al., 2022)",
}
REMEDY = "Name a model that transformers saved."


@dataclass(frozen=True)
class Checkpoint:
    """The version and the dimensions of a pretrained model whose files are complete in `directory`."""

    revision: str  # the hub's commit, or a digest of a directory's files
    architecture: str
    layer_count: int
    width: int
    do_normalize: bool  # the model takes waveforms of zero mean and unit variance
    directory: Path = field(metadata={"identity": False})
    name: str = field(compare=False, metadata={"identity": False})  # the last part of its id or directory


@dataclass(frozen=True)
class InferenceSettings:
    """All that the hidden states of a waveform depend on."""

    checkpoint: Checkpoint
    depth: int  # the number of layers to run
    pad: float = 0  # the seconds up to which a waveform is padded with silence
    caches_padding: bool = False  # Whisper attends to cached keys and values for the rest of its 30 s
    device: str = "cpu"
    precision: str = "float32"


def find_checkpoint(model: str, revision: str) -> Checkpoint:
    """Return the checkpoint of `model`, a directory or a hub id.

    A hub model is downloaded once, and then stays at that revision unless another is named. Its weights are
    downloaded only after its settings have been accepted.
    """
    directory = Path(model).expanduser()
    is_local = directory.is_dir()
    if not is_local:
        directory = hub.fetch_config(model, revision or None)
    architecture, layer_count, width = _read_architecture(model, directory)
    do_normalize = False
    if architecture != "whisper":  # whose spectrogram follows from config.json alone
        if not is_local:
            hub.fetch_preprocessor_config(model, directory)
        do_normalize = _read_do_normalize(model, directory)
    if not is_local:
        hub.fetch_weights(model, directory)
    _validate_weights(model, directory)
    revision = _hash_checkpoint(directory) if is_local else directory.name
    directory = directory.resolve()
    name = directory.name if is_local else model.rpartition("/")[2]
    return Checkpoint(revision[:40], architecture, layer_count, width, do_normalize, directory, name)


def _read_architecture(model: str, directory: Path) -> tuple[str, int, int]:
    """Return the model type, the layer count and the width."""
    if not (directory / CONFIG_FILE).is_file():
        raise InputError(f"{model} has no usable {CONFIG_FILE} (no such file). {REMEDY}")
    config = read_json_object(directory / CONFIG_FILE)
    try:
        model_type = config["model_type"]
        if model_type in ARCHITECTURES:
            keys = ("encoder_layers", "d_model") if model_type == "whisper" else ("num_hidden_layers", "hidden_size")
            return model_type, int(config[keys[0]]), int(config[keys[1]])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{model} has no usable {CONFIG_FILE} ({error!r}). {REMEDY}") from None
    raise InputError(f"{model} is a {model_type} model. Name one of: {', '.join(ARCHITECTURES)}.")


def _read_do_normalize(model: str, directory: Path) -> bool:
    """Return the checkpoint's own setting. Without one, the default of Wav2Vec2FeatureExtractor applies."""
    config = read_preprocessor_config(directory) or {}
    if (sample_rate := config.get("sampling_rate", SAMPLE_RATE)) != SAMPLE_RATE:
        raise InputError(f"{model} has sampling_rate={sample_rate}. Name a model for audio at {SAMPLE_RATE} Hz.")
    return bool(config.get("do_normalize", True))


def _validate_weights(model: str, directory: Path) -> None:
    names = list_weight_files(directory)
    if not names:
        raise InputError(f"{model} has no model.safetensors or pytorch_model.bin, whole or in shards. {REMEDY}")
    if missing_names := find_missing_files(directory, names):
        raise InputError(f"{model} lacks the shard {missing_names[0]}, which {names[-1]} lists. Complete its download.")


def _hash_checkpoint(directory: Path) -> str:
    """Saved models store this digest, so the order of the files is fixed."""
    paths = [directory / name for name in (CONFIG_FILE, *PREPROCESSOR_FILES, *list_weight_files(directory))]
    digests = [_hash_file(path, path.stat().st_ctime_ns) for path in paths if path.is_file()]
    return hashlib.sha256("".join(digests).encode()).hexdigest()


@cache
def _hash_file(path: Path, ctime_ns: int) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
