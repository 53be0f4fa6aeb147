"""Short-time spectra, by librosa."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from benchcore.component import declare_parameter
from benchcore.frames import Waveform
from featuresets.base import Featureset


class Logmel(Featureset):
    """Mel spectrogram in dB, on frames of 25 ms that are 10 ms apart."""

    output_type = "frames"
    hop = 0.01
    libraries = ("librosa",)
    bands: Annotated[int, Meta(ge=2, le=128)] = declare_parameter(40, "mel bands")

    def extract(self, waveform: Waveform) -> np.ndarray:
        import librosa

        power = librosa.feature.melspectrogram(
            y=waveform, sr=self.rate, n_fft=400, hop_length=160, n_mels=self.bands, center=False
        )
        return librosa.power_to_db(power, top_db=None).T

    def columns(self, column_count: int) -> list[str]:
        return [f"band{index}" for index in range(column_count)]


class Spectral(Featureset):
    """20 MFCC, the pitch and magnitude of each bin, and the 85% roll-off: 2,071 values every 46 ms."""

    rate = 11025
    output_type = "frames"
    hop = 512 / 11025
    libraries = ("librosa",)

    def extract(self, waveform: Waveform) -> np.ndarray:
        import librosa

        # The same padding as center=True, which warns of a clip shorter than n_fft.
        spectrum = np.abs(librosa.stft(np.pad(waveform, 1024), n_fft=2048, hop_length=512, center=False))
        mel = librosa.feature.melspectrogram(S=spectrum**2, sr=self.rate)
        blocks = (
            librosa.feature.mfcc(S=librosa.power_to_db(mel), n_mfcc=20),
            *librosa.piptrack(S=spectrum, sr=self.rate),
            librosa.feature.spectral_rolloff(S=spectrum, sr=self.rate, roll_percent=0.85),
        )
        return np.vstack(blocks, dtype=np.float32).T

    def columns(self, column_count: int) -> list[str]:
        counts = {"mfcc": 20, "pitch": 1025, "magnitude": 1025}
        return [*(f"{name}{index}" for name, count in counts.items() for index in range(count)), "rolloff"]
