"""openSMILE's standard sets."""

from typing import ClassVar

import numpy as np

from benchcore.frames import Waveform
from featuresets.acoustic.smile.engine import use_engine
from featuresets.acoustic.smile.is10 import STOCK_CONFIG, compute_is10
from featuresets.base import Featureset


class Smile(Featureset):
    """The base class of openSMILE's functionals. `config` is one of its configuration files."""

    output_type = "vector"
    libraries = ("opensmile",)
    config: ClassVar[str]

    def extract(self, waveform: Waveform) -> np.ndarray:
        # Without the clipping, +1.0 would wrap to -32768.
        samples = (waveform.astype(np.float32) * 32768).clip(-32768, 32767).astype(np.int16)
        values = self._compute_functionals(samples)
        # A clip that is too short gives no output.
        return values if len(values) else np.full(len(self.columns(0)), np.nan, np.float32)

    def columns(self, column_count: int) -> list[str]:
        with use_engine(self.config, self.rate) as engine:
            return engine.list_output_names()

    def _compute_functionals(self, samples: np.ndarray) -> np.ndarray:
        with use_engine(self.config, self.rate) as engine:
            return engine.compute_outputs(samples)


class Is09(Smile):
    """openSMILE's set of the INTERSPEECH 2009 emotion challenge, 384 values (Schuller et al., 2009)."""

    config = "is09-13/IS09_emotion.conf"


class Is10(Smile):
    """openSMILE's set of the INTERSPEECH 2010 paralinguistic challenge, 1,582 values (Schuller et al., 2010)."""

    config = STOCK_CONFIG
    peak_bytes_per_second = 4e6  # most stages buffer all frames, in buffers that double: 1.7 GB for 600 s

    def _compute_functionals(self, samples: np.ndarray) -> np.ndarray:
        return compute_is10(samples)


class Compare(Smile):
    """openSMILE's ComParE 2016 set, 6,373 values (Schuller et al., 2016)."""

    config = "compare/ComParE_2016.conf"


class Egemaps(Smile):
    """The extended Geneva minimalistic acoustic parameter set v02, 88 values (Eyben et al., 2016)."""

    config = "egemaps/v02/eGeMAPSv02.conf"
