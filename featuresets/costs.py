"""What the built-in featuresets cost, for `bench list` and --dry-run."""

from typing import NamedTuple


class Cost(NamedTuple):
    """Measured by experiments/featureset_costs.py, with default parameters."""

    seconds_per_minute: float  # of CPU time for a minute of audio, once any model is loaded
    peak_gigabytes: float  # of the process


MEASUREMENT_HARDWARE = "one core of an AMD EPYC 7001 without bfloat16"
COSTS = {
    "mfcc": Cost(0.28, 0.2),
    "lpcc": Cost(0.2, 0.2),
    "rmfcc": Cost(0.4, 0.2),
    "logmel": Cost(0.12, 0.2),
    "spectral": Cost(0.64, 0.3),
    "voice": Cost(1.4, 0.2),
    "is09": Cost(0.39, 0.1),
    "is10": Cost(2.1, 0.2),
    "compare": Cost(2.0, 0.1),
    "egemaps": Cost(2.8, 0.1),
    "whisper-tiny": Cost(4.0, 1.0),
    "whisper-base": Cost(7.7, 1.1),
    "whisper-small": Cost(32, 1.4),
    "whisper-medium": Cost(110, 2.4),
    "whisper-large-v3": Cost(230, 4.0),  # measured on turbo, whose encoder has the same shape
    "whisper-large-v3-turbo": Cost(230, 4.0),
    "wav2vec2": Cost(32, 1.7),
}
DOWNLOAD_GIGABYTES = {  # by the id on the Hugging Face hub
    "openai/whisper-tiny": 0.2,
    "openai/whisper-base": 0.3,
    "openai/whisper-small": 1.0,
    "openai/whisper-medium": 3.1,
    "openai/whisper-large-v3": 3.1,
    "openai/whisper-large-v3-turbo": 1.6,
    "facebook/wav2vec2-base-960h": 0.4,
}
