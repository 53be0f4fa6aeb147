"""Interruptions, crashes and lost workers, with real processes."""

import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest
from support import get_predictions, run_bench

import bench as api

needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
FREE_CALL_COUNTS = {"extract": 20, "fit": 2}  # of each stage, before it can block
# A file beside the plugin makes a stage block, crash or kill its process.
PLUGIN = f"""import ctypes, os, signal, time
from pathlib import Path
import numpy as np
from classifiers import Classifier
from featuresets import Featureset

def enter_stage(stage):
    directory = Path(__file__).parent
    with (directory / (stage + ".log")).open("a") as log:
        print(os.getpid(), file=log)
    if len((directory / (stage + ".log")).read_text().split()) > {FREE_CALL_COUNTS}[stage]:
        while (directory / ("block-" + stage)).exists():
            time.sleep(0.02)
    if (directory / ("crash-" + stage)).exists():
        ctypes.string_at(0)
    if (directory / ("kill-" + stage)).exists():
        os.kill(os.getpid(), signal.SIGKILL)

class Level(Featureset):
    def extract(self, waveform):
        enter_stage("extract")
        return np.array([waveform.std(), len(waveform)])

class Centroid(Classifier):
    def estimator(self, context):
        from sklearn.neighbors import NearestCentroid
        enter_stage("fit")
        return NearestCentroid()
"""
GRID = {"plugin": "faults.py", "features": "level,mfcc", "clf": "centroid,ridge"}


@pytest.fixture(autouse=True)
def _plugin_file():
    Path("faults.py").write_text(PLUGIN)


def start_run(corpus, out, **overrides):
    options = {"corpus": corpus, "out": out, "jobs": 2, "cache": "c"} | GRID | overrides
    command = [sys.executable, "-m", "bench", "run", *(f"--{name}={value}" for name, value in options.items())]
    # A shell that runs the tests in the background makes them ignore SIGINT.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL) if os.name == "posix" else None
    return subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=restore_sigint,
    )


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def wait_for_stage(stage):
    """Return the pid of the process that is blocked in `stage`."""
    log = Path(f"{stage}.log")
    wait_until(lambda: log.exists() and len(log.read_text().split()) > FREE_CALL_COUNTS[stage])
    return int(log.read_text().split()[-1])


def compute_expected_predictions(corpus):
    """Return the predictions of an undisturbed run. It uses the session's cache, which no `start_run` writes to."""
    return get_predictions(run_bench(corpus, **GRID))


@needs_posix
def test_sigint_during_worker_startup_prints_no_traceback(corpus_manifest):
    Path("block-extract").touch()
    process = start_run(corpus_manifest, "out")
    parent = psutil.Process(process.pid)
    wait_until(lambda: len(parent.children()) >= 4)  # two workers, and two resource trackers
    time.sleep(0.08)
    os.killpg(process.pid, signal.SIGINT)
    errors = process.communicate(timeout=60)[1]
    assert (process.returncode, "Traceback" in errors) == (130, False), errors


@needs_posix
@pytest.mark.parametrize("stage", ["extract", "fit"])
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGKILL"])
def test_stopped_run_leaves_no_process_and_resumes(corpus_manifest, stage, signal_name):
    Path(f"block-{stage}").touch()
    process = start_run(corpus_manifest, "out")
    wait_for_stage(stage)
    children = psutil.Process(process.pid).children(recursive=True)
    if signal_name == "SIGINT":
        os.killpg(process.pid, signal.SIGINT)
    else:
        process.kill()
    process.wait(20)
    errors = process.communicate(timeout=20)[1]  # returns only when every process has closed the pipe
    wait_until(lambda: not any(map(is_alive, children)), timeout=3)
    if signal_name == "SIGINT":
        assert (process.returncode, "Traceback" in errors, "the same command resumes" in errors) == (130, False, True)
        assert "Warning" not in errors
    Path(f"block-{stage}").unlink()
    assert get_predictions(run_bench(corpus_manifest, cache="c", **GRID)) == compute_expected_predictions(
        corpus_manifest
    )


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@needs_posix
@pytest.mark.parametrize(
    ("fault", "cause", "expected_cells"),
    [
        ("crash-extract", "SIGSEGV", [("mfcc", "centroid"), ("mfcc", "ridge")]),
        ("kill-fit", "lack of memory", [("level", "ridge"), ("mfcc", "ridge")]),
    ],
)
def test_worker_crash_fails_only_affected_cells(corpus_manifest, fault, cause, expected_cells):
    Path(fault).touch()
    process = start_run(corpus_manifest, "out", protocol="split")
    process.communicate(timeout=200)
    results = api.load_results("out")
    assert (process.returncode, results.cells) == (1, expected_cells)
    assert all(cause in failure for failure in results.failures.values())


def test_concurrent_runs_share_cache(corpus_manifest):
    processes = {name: start_run(corpus_manifest, name) for name in ("a", "b")}
    expected = compute_expected_predictions(corpus_manifest)
    for name, process in processes.items():
        errors = process.communicate(timeout=200)[1]
        assert process.returncode == 0, errors
        assert get_predictions(api.load_results(name)) == expected


@pytest.fixture
def local_cluster():
    distributed = pytest.importorskip("distributed", reason="Dask is not installed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, memory_limit=0, silence_logs=50
    ) as cluster:
        yield cluster


@needs_posix
def test_lost_cluster_worker_does_not_change_predictions(corpus_manifest, local_cluster):
    Path("block-fit").touch()
    process = start_run(corpus_manifest, "out", cluster=local_cluster.scheduler_address)
    worker_pid = wait_for_stage("fit")
    assert worker_pid in {child.pid for child in psutil.Process().children(recursive=True)} - {process.pid}
    os.kill(worker_pid, signal.SIGKILL)
    Path("block-fit").unlink()
    errors = process.communicate(timeout=200)[1]
    assert process.returncode == 0, errors
    assert get_predictions(api.load_results("out")) == compute_expected_predictions(corpus_manifest)
