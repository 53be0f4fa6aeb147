"""Whisper's variants beside the stock encoder in float32, on one thread and once loaded: speed, and agreement.

The agreement is the mean cosine between clip vectors of the last layer, each side centred on its mean over the clips.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from benchcore.context import Context
from featuresets.catalog import parse_features
from speed.harness import Row
from speed.suites.deep.pretrained import FILES

MODEL = "whisper-small"
VARIANTS = [("cached", "float32"), ("none", "float32"), ("cached", "int8")]
CLIP_STRIDE = 17
type Encode = Callable[[np.ndarray], np.ndarray]


def run_suite(work_directory: Path) -> Iterator[Row]:
    import torch

    torch.set_num_threads(1)
    waveforms = [soundfile.read(file, dtype="float32")[0] for file in FILES[::CLIP_STRIDE]]
    stock_vectors, stock_seconds = time_encoder(load_stock_encoder(), waveforms)
    for padding, precision in VARIANTS:
        vectors, seconds = time_encoder(load_variant(padding, precision), waveforms)
        cosines = (vectors * stock_vectors).sum(axis=1)
        yield {
            "Padding": padding,
            "Precision": precision,
            "Stock, s a clip": stock_seconds,
            "bench, s a clip": seconds,
            "Ratio": stock_seconds / seconds,
            "Mean cosine": f"{cosines.mean():.3f}",
            "Lowest cosine": f"{cosines.min():.3f}",
        }


def time_encoder(encode: Encode, waveforms: Sequence[np.ndarray]) -> tuple[np.ndarray, float]:
    """Return the centred unit vector of each of `waveforms`, and the CPU seconds for one."""
    encode(waveforms[0])
    start_time = time.process_time()
    vectors = np.stack([encode(waveform) for waveform in waveforms])
    seconds = (time.process_time() - start_time) / len(waveforms)
    vectors -= vectors.mean(axis=0)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), seconds


def load_variant(padding: str, precision: str) -> Encode:
    featureset = parse_features(f"{MODEL}:layers=last:padding={padding}")[0].featureset
    extractor = featureset.get_extractor("vector", Context(precision=precision))
    return lambda waveform: extractor.extract(waveform)[featureset.get_selected_columns()]


def load_stock_encoder() -> Encode:
    """Return transformers' encoder, pooled by the mean and the deviation of the clip's own frames."""
    import torch
    from transformers import AutoFeatureExtractor, AutoModel

    name = f"openai/{MODEL}"
    preprocess = partial(AutoFeatureExtractor.from_pretrained(name), sampling_rate=16000, return_tensors="pt")
    encoder = AutoModel.from_pretrained(name, dtype=torch.float32).encoder

    @torch.inference_mode()
    def encode_waveform(waveform: np.ndarray) -> np.ndarray:
        frames = encoder(**preprocess(waveform)).last_hidden_state[0, : -(-len(waveform) // 320)].numpy()
        return np.concatenate([frames.mean(axis=0), frames.std(axis=0)])

    return encode_waveform
