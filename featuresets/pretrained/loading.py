"""Loading a checkpoint's encoder for inference. Only the most recent one stays in memory."""

import threading
from collections.abc import Collection, Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
import transformers
from safetensors import safe_open
from torch import Tensor

from benchcore.errors import InputError
from benchcore.memoization import load_or_compute
from featuresets.pretrained.checkpoints import Checkpoint
from featuresets.pretrained.files import list_weight_files
from featuresets.pretrained.whisper import WhisperNetwork

# Of Whisper with a transcription head, of the bare model or a classifier, and of the encoder alone.
ENCODER_PREFIXES = ("model.encoder.", "encoder.", "")
LOAD_LOCK = threading.RLock()  # threads share one copy


def load_network(checkpoint: Checkpoint, device: str, precision: str) -> Any:
    """Return a `WhisperNetwork`, or transformers' model for another architecture."""
    with LOAD_LOCK:
        return _load_network(checkpoint, device, precision)


def load_padding_states(checkpoint: Checkpoint, device: str, precision: str) -> list[Tensor]:
    """Return the keys and values of Whisper's padding, for each layer."""
    with LOAD_LOCK:
        return _load_padding_states(checkpoint, device, precision)


@lru_cache(maxsize=1)
def _load_network(checkpoint: Checkpoint, device: str, precision: str) -> Any:
    _load_network.cache_clear()  # otherwise the previous model is released only after this one is loaded
    _load_padding_states.cache_clear()
    dtype = torch.float32 if precision == "int8" else getattr(torch, precision)
    try:
        if checkpoint.architecture == "whisper":
            # Quantised weights that are cached never read the originals, which are therefore only mapped.
            network = _load_whisper(checkpoint, device, None if precision == "int8" else dtype)
        else:
            network = _load_wav2vec2(checkpoint)
    except UnpicklingError:  # whose message recommends weights_only=False
        raise InputError(
            f"The .bin weights in {checkpoint.directory} are damaged, or hold pickled code, which is never run. "
            "Name a checkpoint with model.safetensors."
        ) from None
    if precision == "int8":
        from featuresets.pretrained.quantization import quantize_layers

        quantize_layers(network.encoder.layers, checkpoint.revision)
    return network.to(device, dtype).eval().requires_grad_(False)


@lru_cache(maxsize=1)
def _load_padding_states(checkpoint: Checkpoint, device: str, precision: str) -> list[Tensor]:
    compute_states = cache(load_network(checkpoint, device, precision).compute_padding_states)

    def load_layer_states(index: int) -> Tensor:
        key = f"{checkpoint.revision} {device} {precision} {torch.__version__} padding {index}"
        return torch.from_numpy(load_or_compute(key, lambda: compute_states()[index].cpu().numpy())).to(device)

    # One entry for each layer: serialising all at once would take three times their memory.
    return [load_layer_states(index) for index in range(checkpoint.layer_count)]


def _load_whisper(checkpoint: Checkpoint, device: str, dtype: torch.dtype | None) -> WhisperNetwork:
    """Read the encoder's tensors one by one: `from_pretrained` would load the decoder too, and keep the file mapped."""
    from transformers.models.whisper.modeling_whisper import WhisperEncoder

    with torch.device("meta"):
        encoder = WhisperEncoder(transformers.WhisperConfig.from_pretrained(checkpoint.directory))
    names = {prefix + name: name for prefix in ENCODER_PREFIXES for name in encoder.state_dict()}
    tensors = _read_tensors(checkpoint.directory, names, is_mapped=dtype is None)
    state = {names[stored_name]: tensor.to(device, dtype) for stored_name, tensor in tensors}
    _refuse_missing_weights(checkpoint, encoder.load_state_dict(state, strict=False, assign=True).missing_keys)
    return WhisperNetwork(encoder)


def _read_tensors(directory: Path, names: Collection[str], is_mapped: bool) -> Iterator[tuple[str, Tensor]]:
    """Yield those of `names` that the weight files in `directory` have, each with its tensor."""
    for path in (directory / name for name in list_weight_files(directory)):
        if path.suffix == ".safetensors":
            with safe_open(path, "pt", backend="mmap" if is_mapped else "pread") as file:
                yield from ((name, file.get_tensor(name)) for name in file.offset_keys() if name in names)
        elif path.suffix != ".json":
            tensors = torch.load(path, "cpu", weights_only=True)
            yield from ((name, tensors.pop(name)) for name in list(tensors) if name in names)


def _load_wav2vec2(checkpoint: Checkpoint) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model, loading_info = transformers.AutoModel.from_pretrained(
        checkpoint.directory,
        output_loading_info=True,
        local_files_only=True,
        trust_remote_code=False,
        weights_only=True,
    )
    # transformers would fill them with random numbers. The mask embedding is used in training only.
    _refuse_missing_weights(checkpoint, set(loading_info["missing_keys"]) - {"masked_spec_embed"})
    return model


def _refuse_missing_weights(checkpoint: Checkpoint, missing_names: Iterable[str]) -> None:
    if name := min(missing_names, default=""):
        raise InputError(f"The checkpoint in {checkpoint.directory} lacks weights, such as {name}.")
