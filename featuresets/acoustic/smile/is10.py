"""IS10 with two of openSMILE's components replaced by NumPy, which gives the same values in 70% of the time.

Before its line spectral pairs, openSMILE resamples each frame to 11 kHz by an inverse DFT that adds one term at a time.
Its framer copies one sample at a time. The frames of 60 ms remain openSMILE's, since jitter needs their timestamps.
"""

from functools import cache
from pathlib import Path

import numpy as np

from featuresets.acoustic.smile.engine import use_engine

SAMPLE_RATE = 16000
FRAME_LENGTH, HOP_LENGTH, FFT_LENGTH = 400, 160, 512
RESAMPLED_FRAME_LENGTH, RESAMPLED_FFT_LENGTH = 275, 352  # the same durations at 11 kHz
BIN_COUNT = RESAMPLED_FRAME_LENGTH // 2  # openSMILE drops the higher bins
STOCK_CONFIG = "is09-13/IS10_paraling_compat.conf"
SPECTRA_CONFIG, FUNCTIONALS_CONFIG = (Path(__file__).with_name(name) for name in ("is10_spectra.conf", "is10.conf"))


def compute_is10(samples: np.ndarray) -> np.ndarray:
    """Return the functionals of int16 `samples` at `SAMPLE_RATE`, as `Engine.compute_outputs` does."""
    starts = np.arange(0, len(samples) - FRAME_LENGTH + 1, HOP_LENGTH)
    frames = samples[starts[:, None] + np.arange(FRAME_LENGTH)] / np.float32(32767)
    with use_engine(STOCK_CONFIG, SAMPLE_RATE, SPECTRA_CONFIG) as engine:
        spectra = engine.compute_outputs(frames=frames).reshape(len(frames), FFT_LENGTH)
    # Unlike BLAS, einsum adds in openSMILE's order, and so rounds alike.
    resampled = np.einsum("fk,kt->ft", spectra[:, : 2 * BIN_COUNT], _compute_basis()) / (FFT_LENGTH // 2)
    with use_engine(STOCK_CONFIG, SAMPLE_RATE, FUNCTIONALS_CONFIG) as engine:
        return engine.compute_outputs(samples, frames=frames, resampled=resampled)


@cache
def _compute_basis() -> np.ndarray:
    """Return (2 × `BIN_COUNT`, `RESAMPLED_FRAME_LENGTH`): each bin's cosine, then its sine."""
    phases = 2 * np.pi * np.outer(np.arange(BIN_COUNT), np.arange(RESAMPLED_FRAME_LENGTH)) / RESAMPLED_FFT_LENGTH
    return np.stack([np.cos(phases), np.sin(phases)], axis=1).reshape(2 * BIN_COUNT, -1).astype(np.float32)
