"""Voice quality, by Praat's methods."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from benchcore.component import declare_parameter
from benchcore.errors import InputError
from benchcore.frames import Waveform
from featuresets.acoustic.harmonicity import compute_harmonicity
from featuresets.base import Featureset
from featuresets.pooling import SILENCE_DB, compute_frame_levels

JITTERS = {"local": "local", "absolute": "local, absolute", "rap": "rap", "ppq5": "ppq5", "ddp": "ddp"}
SHIMMERS = {"local": "local", "db": "local_dB", "apq3": "apq3", "apq5": "apq5", "apq11": "apq11", "dda": "dda"}
HOP_SECONDS = 0.01
PERIOD_FACTOR, AMPLITUDE_FACTOR = 1.3, 1.6  # Praat's limits on the ratio of neighbouring cycles


class Voice(Featureset):
    """Jitter, shimmer, harmonics-to-noise ratio and probability of voicing, 16 values."""

    output_type = "vector"
    libraries = ("praat-parselmouth",)
    floor: Annotated[float, Meta(ge=50)] = declare_parameter(60.0, "lowest pitch, Hz")
    ceiling: Annotated[float, Meta(le=4000)] = declare_parameter(800.0, "highest pitch, Hz")

    def __post_init__(self) -> None:
        if self.floor >= self.ceiling:
            raise InputError(f"voice: set floor ({self.floor:g}) below ceiling ({self.ceiling:g}).")

    def extract(self, waveform: Waveform) -> np.ndarray:
        from parselmouth import Sound, praat

        # Praat's analyses need several periods of the lowest pitch.
        min_sample_count = int(10 * self.rate / self.floor)
        waveform = np.pad(waveform, (0, max(0, min_sample_count - len(waveform))))
        sound = Sound(waveform, self.rate)
        pitch = self.track_pitch(sound)
        pulses = praat.call([sound, pitch], "To PointProcess (cc)")
        # The whole time range, the shortest and the longest period, and the maximum ratio of adjacent periods.
        period_arguments = (0, 0, 0.8 / self.ceiling, 1.25 / self.floor, PERIOD_FACTOR)
        jitters = [praat.call(pulses, f"Get jitter ({variant})", *period_arguments) for variant in JITTERS.values()]
        shimmers = [
            praat.call([sound, pulses], f"Get shimmer ({variant})", *period_arguments, AMPLITUDE_FACTOR)
            for variant in SHIMMERS.values()
        ]
        ratios = compute_harmonicity(waveform, self.rate, self.floor, HOP_SECONDS)
        hnr = [ratios.mean(), ratios.std()] if len(ratios) else [np.nan, np.nan]
        return np.array([*jitters, *shimmers, *hnr, *self._compute_voicing_statistics(waveform, pitch)])

    def columns(self, column_count: int) -> list[str]:
        return [
            *(f"jitter_{variant}" for variant in JITTERS),
            *(f"shimmer_{variant}" for variant in SHIMMERS),
            *("hnr_mean", "hnr_std", "voicing_mean", "voicing_std", "voiced_share"),
        ]

    def track_pitch(self, sound: Any) -> Any:
        """Return the `parselmouth.Pitch` of the `parselmouth.Sound` `sound`, between `floor` and `ceiling`."""
        return sound.to_pitch(HOP_SECONDS, self.floor, self.ceiling)

    def _compute_voicing_statistics(self, waveform: Waveform, pitch: Any) -> list[float]:
        """Return the mean and the standard deviation of the probability of voicing, and the fraction of voiced frames.

        That probability is the height of a frame's strongest autocorrelation peak in the pitch range.
        """
        candidates = pitch.to_array()
        is_in_range = (candidates["frequency"] > 0) & (candidates["frequency"] <= self.ceiling)
        is_audible = compute_frame_levels(waveform, self.rate, pitch.n_frames, HOP_SECONDS) > SILENCE_DB
        probability = np.where(is_in_range, candidates["strength"], 0).max(axis=0)[is_audible]
        return [probability.mean(), probability.std(), np.mean(pitch.selected_array["frequency"][is_audible] > 0)]
