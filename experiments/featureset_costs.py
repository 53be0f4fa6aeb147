"""The CPU time and the memory of each featureset, which `bench list` shows. It needs Linux.

python experiments/featureset_costs.py MANIFEST FEATURESET...
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd
import soundfile
import soxr
from threadpoolctl import threadpool_limits

from benchcore.context import Context
from featuresets.catalog import parse_features
from featuresets.extraction import extract_features

CLIP_COUNT = 20
MAX_CPU_SECONDS = 15  # after which a slow model's remaining clips are omitted


def measure_costs(manifest, name):
    """Return the CPU seconds for a minute of audio, those of the first clip, and the peak memory in GB."""
    extractor = parse_features(name)[0].featureset.get_extractor("vector", Context())
    files = pd.read_csv(manifest, dtype=str)["file"].sample(CLIP_COUNT + 1, random_state=0)
    cpu_seconds, audio_seconds = [], []
    with threadpool_limits(1):
        for file in files:
            waveform, sample_rate = soundfile.read(manifest.parent / file, dtype="float32")
            waveform = soxr.resample(waveform, sample_rate, extractor.rate)
            start_time = time.process_time()
            extract_features(extractor, [waveform], ["vector"])
            cpu_seconds.append(time.process_time() - start_time)
            audio_seconds.append(len(waveform) / extractor.rate)
            if sum(cpu_seconds[1:]) > MAX_CPU_SECONDS:
                break
    peak_gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return 60 * sum(cpu_seconds[1:]) / sum(audio_seconds[1:]), cpu_seconds[0], peak_gigabytes


if __name__ == "__main__":
    print("featureset, seconds for a minute of audio, startup seconds, peak GB")
    for name in sys.argv[2:]:
        with ProcessPoolExecutor(1) as executor:  # a new process, for its own peak
            costs = executor.submit(measure_costs, Path(sys.argv[1]), name).result()
        print(name, *(f"{value:.3g}" for value in costs), sep=", ", flush=True)
