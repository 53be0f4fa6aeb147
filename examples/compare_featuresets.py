"""Is a new featureset better than MFCC? Run: python examples/compare_featuresets.py [CORPUS]"""

import sys

import numpy as np

import bench
from featuresets import Featureset, check_featureset


class Brightness(Featureset):
    """The level and the spectral centroid of each 20 ms frame."""

    hop = 0.02

    def extract(self, waveform):
        frame_length = round(self.hop * self.rate)
        frame_count = len(waveform) // frame_length
        frames = waveform[: frame_count * frame_length].reshape(frame_count, frame_length)
        power = np.abs(np.fft.rfft(frames * np.hanning(frame_length))) ** 2 + 1e-10
        centroid = power @ np.fft.rfftfreq(frame_length, 1 / self.rate) / power.sum(axis=1)
        return np.column_stack([10 * np.log10(power.sum(axis=1)), centroid])

    def columns(self, column_count):
        return ["level", "centroid"]


check_featureset(Brightness)
corpus = sys.argv[1] if len(sys.argv) > 1 else "demo"
results = bench.run(corpus, plugin=Brightness, features="mfcc,brightness,mfcc+brightness", baseline="mfcc")
print(results)
