"""Memory limits of extraction, and failures that must affect only their cell."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import SAMPLE_RATE, get_predictions, write_audio

import bench
from bench.audio.decoding import Clip
from bench.execution import jobs, resources
from bench.execution.jobs import JobExecutor
from bench.extraction.extractor import Extractor
from bench.extraction.store import FeatureStore, create_feature_spec
from bench.storage.cache import Cache
from classifiers import Classifier
from featuresets import Featureset
from featuresets.acoustic.smile.sets import Is10

# Extracts with 8 MB of address space to spare, and then with no limit.
LIMITED_EXTRACTION = """
import resource, numpy as np, psutil
from featuresets.acoustic.smile.sets import Is10
waveform = np.random.default_rng(0).normal(0, 0.1, 16000 * 8).astype("float32")
featureset = Is10()
featureset.extract(waveform[:4000])
soft, hard = resource.getrlimit(resource.RLIMIT_AS)
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 8_000_000, hard))
try:
    print(featureset.extract(waveform)[-1])
except MemoryError as error:
    print(error)
resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
print(round(featureset.extract(waveform)[-1]))
"""


class Level(Featureset):
    def extract(self, waveform):
        return np.array([waveform.std(), len(waveform)])


class Oversized(Featureset):
    def extract(self, waveform):
        return np.empty(2**58, np.uint8)


class Buffering(Level):
    peak_bytes_per_second = Is10.peak_bytes_per_second


@pytest.mark.parametrize("clf", ["ridge,vote:frames=50", "vote:frames=50,ridge"])
def test_vector_plugin_fails_only_frame_cells(corpus_manifest, clf):
    results = bench.run(corpus_manifest, features=Level, clf=clf, jobs=1, cache=clf[:4])
    assert list(results.failures) == [("level", "vote:frames=50")]
    assert "frames are needed" in results.failures["level", "vote:frames=50"]
    assert get_predictions(results) == get_predictions(bench.run(corpus_manifest, features=Level, clf="ridge", jobs=1))


def test_memory_error_names_remedy(corpus_manifest):
    results = bench.run(corpus_manifest, features=[Oversized, Level], clf="ridge", jobs=1)
    assert results.cells == [("level", "ridge")]
    assert "Out of memory" in results.failures["oversized", "ridge"]
    assert "--jobs" in results.failures["oversized", "ridge"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_opensmile_raises_instead_of_truncating_clip():
    process = subprocess.run([sys.executable, "-c", LIMITED_EXTRACTION], capture_output=True, text=True, check=True)
    # The last feature of IS10 is the duration.
    assert process.stdout.splitlines() == ["openSMILE cannot buffer all frames of the clip", "8"]


@pytest.mark.parametrize("are_segments", [False, True])
def test_available_memory_limits_concurrency_of_long_clips(tmp_path, monkeypatch, are_segments):
    worker_counts = {}  # by duration
    extracted_durations = []

    def run_in_threads(worker_count, group, bar):
        for index, result in jobs._run_in_threads(1, group, bar):
            worker_counts.update(dict.fromkeys(extracted_durations, worker_count))
            extracted_durations.clear()
            yield index, result

    def record_duration(self, waveform):
        extracted_durations.append(len(waveform) // SAMPLE_RATE)
        return np.ones(1)

    monkeypatch.setattr(Buffering, "extract", record_duration)
    monkeypatch.setattr(jobs, "_run_in_processes", run_in_threads)
    monkeypatch.setattr(resources, "get_available_memory", lambda: 7e9)
    clips = []
    for seconds in (1, 600, 599):
        path = write_audio(tmp_path / f"{seconds}.wav", np.random.default_rng(0).normal(0, 0.1, seconds * 1000), 1000)
        clips.append(Clip(str(path), end=seconds) if are_segments else Clip(str(path)))
    extractor = Extractor(FeatureStore(Cache(tmp_path)), JobExecutor(8, tmp_path), clips)
    extractor.extract_specs("", [create_feature_spec(Buffering(), "vector")], "process")
    assert worker_counts == {1: 8, 600: 1, 599: 1}


def test_failed_cell_skips_remaining_folds(corpus_manifest):
    class Broken(Classifier):
        def estimator(self, context):
            with Path("attempts").open("a") as file:
                file.write("x")
            raise ValueError("broken")

    results = bench.run(corpus_manifest, features="mfcc", clf=[Broken, "ridge"], jobs=1)
    assert results.cells == [("mfcc", "ridge")]
    assert Path("attempts").read_text() == "x"
