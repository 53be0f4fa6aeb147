"""Cepstral analysis by Praat, on frames of 25 ms that are 10 ms apart."""

from functools import lru_cache
from typing import Any

import numpy as np
from parselmouth import Sound, praat

from benchcore.frames import Waveform

WINDOW_SECONDS = 0.0125  # Praat's Gaussian window spans twice its nominal length
HOP_SECONDS = 0.01
PRE_EMPHASIS_HZ = 50
# Praat gives digital silence a c0 of -8100, which would skew any statistic. The rounding noise of 16 bits is at -640.
C0_FLOOR = -1500.0


def compute_mel_cepstra(waveform: Waveform, sample_rate: int, coefficient_count: int) -> np.ndarray:
    """Return the MFCC of `waveform`, with shape (frame_count, coefficient_count).

    The first column is c0, the energy in dB summed over the mel bands.
    """
    cepstra = Sound(waveform, sample_rate).to_mfcc(coefficient_count - 1, WINDOW_SECONDS, HOP_SECONDS).to_array().T
    cepstra[:, 0] = cepstra[:, 0].clip(min=C0_FLOOR)
    return cepstra


def compute_lp_cepstra(waveform: Waveform, sample_rate: int, order: int, coefficient_count: int) -> np.ndarray:
    """Return the cepstrum of each frame's all-pole model of `order` (Atal, 1974).

    The result has shape (frame_count, coefficient_count), and starts at c1. Praat's conversion is not used: it stops at
    the order of the model, and returns another shape for silence.
    """
    lpc_matrix = praat.call(_compute_lpc(waveform, sample_rate, order), "Down to Matrix (lpc)").values
    lpc = np.zeros((max(coefficient_count, order), lpc_matrix.shape[1]))
    lpc[:order] = lpc_matrix
    cepstra = np.zeros((coefficient_count, lpc_matrix.shape[1]))
    for n in range(coefficient_count):
        cepstra[n] = -lpc[n] - np.arange(1, n + 1) / (n + 1) @ (cepstra[:n] * lpc[:n][::-1])
    return cepstra.T


def compute_lp_residual(waveform: Waveform, sample_rate: int, order: int) -> Waveform:
    """Inverse-filter `waveform` with its LPC coefficients of `order`, to estimate the excitation.

    Returns an array of shape (sample_count,), as `waveform` has.
    """
    # Praat fits the model to the pre-emphasised signal, but its inverse filter applies no emphasis.
    emphasized = Sound(waveform, sample_rate)
    emphasized.pre_emphasize(PRE_EMPHASIS_HZ, normalize=False)
    return praat.call([emphasized, _compute_lpc(waveform, sample_rate, order)], "Filter (inverse)").values[0]


def _compute_lpc(waveform: Waveform, sample_rate: int, order: int) -> Any:
    return _compute_cached_lpc(waveform.astype(np.float64).tobytes(), sample_rate, order)


@lru_cache(maxsize=2)  # LPCC and RMFCC analyse the same clip consecutively
def _compute_cached_lpc(samples: bytes, sample_rate: int, order: int) -> Any:
    sound = Sound(np.frombuffer(samples), sample_rate)
    return praat.call(sound, "To LPC (autocorrelation)", order, WINDOW_SECONDS, HOP_SECONDS, PRE_EMPHASIS_HZ)
