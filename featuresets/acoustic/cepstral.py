"""The cepstral featuresets: the vocal tract (MFCC, LPCC) and its excitation (RMFCC)."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from benchcore.component import declare_parameter
from benchcore.frames import Waveform
from featuresets.base import Featureset

# At 16 kHz Praat has 27 mel bands, and silently returns no more coefficients than that.
type Coefficients = Annotated[int, Meta(ge=2, le=27)]
type Order = Annotated[int, Meta(ge=2, le=100)]


class Cepstral(Featureset):
    """The base class of cepstra that Praat computes on frames of 25 ms that are 10 ms apart."""

    output_type = "frames"
    hop = 0.01
    libraries = ("praat-parselmouth",)
    coefficients: Coefficients = declare_parameter(13, "values per frame")

    def columns(self, column_count: int) -> list[str]:
        return ["energy", *(f"c{index}" for index in range(1, column_count))]


class Mfcc(Cepstral):
    """Mel-frequency cepstral coefficients, the first being energy."""

    def extract(self, waveform: Waveform) -> np.ndarray:
        from featuresets.acoustic.praat import compute_mel_cepstra

        return compute_mel_cepstra(waveform, self.rate, self.coefficients)


class Lpcc(Cepstral):
    """Cepstral coefficients of the linear prediction filter."""

    order: Order = declare_parameter(16, "order of linear prediction")

    def extract(self, waveform: Waveform) -> np.ndarray:
        from featuresets.acoustic.praat import compute_lp_cepstra

        return compute_lp_cepstra(waveform, self.rate, self.order, self.coefficients)

    def columns(self, column_count: int) -> list[str]:
        return [f"c{index + 1}" for index in range(column_count)]


class Rmfcc(Cepstral):
    """MFCC of the linear prediction residual: the excitation without the vocal tract."""

    order: Order = declare_parameter(16, "order of linear prediction")

    def extract(self, waveform: Waveform) -> np.ndarray:
        from featuresets.acoustic.praat import compute_lp_residual, compute_mel_cepstra

        return compute_mel_cepstra(compute_lp_residual(waveform, self.rate, self.order), self.rate, self.coefficients)
