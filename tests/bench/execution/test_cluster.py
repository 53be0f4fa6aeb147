"""Jobs on a real Dask scheduler and workers, on loopback."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from support import run_bench, write_csv

import bench
from bench import InputError
from bench.execution import cache_keys, cluster
from bench.execution.jobs import Failure, Job, JobExecutor, Outage
from bench.execution.worker_checks import collect_requirements
from classifiers.catalog import parse_classifier

distributed = pytest.importorskip("distributed", reason="Dask is not installed")
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def start_cluster(worker_count, processes=False, thread_count=1):
    return distributed.LocalCluster(
        n_workers=worker_count,
        threads_per_worker=thread_count,
        processes=processes,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        memory_limit=0,
        silence_logs=50,
    )


@contextmanager
def start_worker(local_cluster):
    """Start a worker process without a nanny."""
    options = ["--no-nanny", "--no-dashboard", "--nthreads", "1", "--host", "127.0.0.1"]
    command = [sys.executable, "-m", "distributed.cli.dask_worker", local_cluster.scheduler_address, *options]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as worker:
        try:
            yield
        finally:
            worker.kill()


def create_executor(local_cluster, cache_directory, requirements=None):
    executor = JobExecutor(0, cache_directory)
    requirements = requirements or collect_requirements([], cache_directory, [])
    executor.cluster = cluster.Cluster(local_cluster.scheduler_address, requirements)
    return executor


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def create_fatal_job():
    return Job(partial(signal.raise_signal, signal.SIGKILL), cost=2)


@needs_posix
def test_fatal_job_fails_alone(tmp_path):
    jobs = [create_fatal_job(), Job(lambda: time.sleep(0.3) or "interrupted"), Job(partial(abs, -2))]
    with start_cluster(1, processes=True, thread_count=2) as local_cluster:
        results = dict(create_executor(local_cluster, tmp_path).run_jobs("", jobs))
    assert "The worker died while it ran this job" in results.pop(0).cause
    assert results == {1: "interrupted", 2: 2}


@needs_posix
def test_jobs_fail_when_no_worker_is_left(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "RESTART_TIMEOUT_SECONDS", 0.2)
    jobs = [Job(partial(abs, -2)), create_fatal_job()]
    with start_cluster(0) as local_cluster, start_worker(local_cluster):
        executor = create_executor(local_cluster, tmp_path)
        results = [dict(executor.run_jobs("", stage)) for stage in (jobs[:1], jobs[1:], jobs)]
    assert results[0] == {0: 2}
    assert results[1][0].cause.startswith("The worker died while it ran this job. --cluster")
    assert [type(result) for result in results[2].values()] == [Outage, Outage]


def test_late_worker_joins_running_stage(tmp_path):
    def wait_for_both_workers():
        (tmp_path / f"worker-{distributed.get_worker().name}").touch()
        deadline = time.monotonic() + 60
        while len(list(tmp_path.glob("worker-*"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        return distributed.get_worker().name

    def add_worker():
        wait_until(lambda: any(tmp_path.glob("worker-*")))
        local_cluster.scale(2)

    with start_cluster(1) as local_cluster:
        threading.Thread(target=add_worker).start()
        results = dict(create_executor(local_cluster, tmp_path).run_jobs("", [Job(wait_for_both_workers)] * 4))
    assert set(results.values()) == {0, 1}


@pytest.mark.parametrize("name", ["Python", "serbench", "av", "scikit-learn"])
def test_worker_with_other_software_is_refused(tmp_path, name):
    requirements = collect_requirements([parse_classifier("xgboost")], tmp_path, [])
    actual = requirements.environment[name]
    requirements.environment[name] = "0.1"
    expected = f"has {name} {actual}, and this host has {name} 0.1"
    with start_cluster(1) as local_cluster, pytest.raises(InputError, match=expected):
        create_executor(local_cluster, tmp_path, requirements)


@pytest.mark.parametrize(
    ("options", "library"),
    [({"clf": "xgboost"}, "xgboost"), ({"clf": "vote"}, "xgboost"), ({"features": "logmel"}, "librosa")],
)
def test_workers_are_checked_for_component_libraries(corpus_manifest, monkeypatch, options, library):
    def get_version(name):  # a mock: in-process workers are checked in another thread
        is_worker = threading.current_thread() is not threading.main_thread()
        return "2.0" if is_worker and name == library else "1.0"

    monkeypatch.setattr(cache_keys, "_get_version", get_version)
    with start_cluster(1) as local_cluster, pytest.raises(InputError, match=f"has {library} 2.0"):
        run_bench(corpus_manifest, cluster=local_cluster.scheduler_address, **options)


def test_late_worker_is_checked_before_first_job(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "REFRESH_SECONDS", 1000)  # so that the job reaches it first
    requirements = collect_requirements([], tmp_path, [str(tmp_path / "absent.wav")])
    with start_cluster(0) as local_cluster:
        executor = create_executor(local_cluster, tmp_path, requirements)
        local_cluster.scale(1)
        with pytest.raises(InputError, match=r"the worker tcp://127\S+ cannot read \S+absent.wav"):
            list(executor.run_jobs("", [Job((tmp_path / "ran").touch)]))
    assert not (tmp_path / "ran").exists()


def test_late_worker_without_serbench_is_reported(tmp_path):
    Path("bench.py").write_text("raise ImportError('not installed')")  # `python -m` finds it first
    with start_cluster(0) as local_cluster:
        executor = create_executor(local_cluster, tmp_path)
        with start_worker(local_cluster), pytest.raises(InputError, match=r"tcp://127\S+ cannot run serbench"):
            list(executor.run_jobs("", [Job(os.getpid)]))


def test_large_array_is_written_once_and_unpicklable_job_fails_alone(tmp_path):
    array = np.arange(200_000.0)

    def read_element(index):
        return array[index], len(list(tmp_path.rglob("*.npy")))

    jobs = [Job(partial(read_element, 5)), Job(partial(id, (n for n in ()))), Job(partial(read_element, 7))]
    with start_cluster(1) as local_cluster:
        results = dict(create_executor(local_cluster, tmp_path).run_jobs("", jobs))
    assert isinstance(results.pop(1), Failure)
    assert results == {0: (5, 1), 2: (7, 1)}


def test_cluster_writes_the_tables_of_a_local_run(clip_table):
    clip_table["diagnosis"] = clip_table["speaker"].isin(["s0", "s2"]).map({True: "yes", False: "no"})
    clip_table["emotion"] = clip_table["emotion"].where(clip_table["emotion"].isin(["angry", "sad"]))
    clips = clip_table[clip_table.index % 3 < 2].dropna()
    is_first = clips["speaker"] < "s3"
    tables = {"whole": clips, "first": clips[is_first], "second": clips[~is_first]}
    whole, first, second = (write_csv(table, Path(name).resolve()) for name, table in tables.items())
    transforms = {"preprocess": "trim", "augment": "gain", "test_conditions": "noise"}
    screening = {"target": "diagnosis", "aggregate": "speaker", "positive_class": "yes"}
    cases = {
        "conditions.csv": {"corpus": whole, "clf": "svm:C=1/10,kernel-ridge", "tuning_scope": "block", **transforms},
        "group_predictions.csv": {"corpus": whole, "permutations": 2, **screening},
        "importance.csv": {"corpus": whole, "clf": "mlp:sizes=4:epochs=5", "seed": "0,1", "importance": True},
        "learning_curve.csv": {"corpus": whole, "sweep": "coefficients=13/4", "learning_curve": True},
        "auxiliary_effects.csv": {"corpus": first, "auxiliary_corpus": second, "features": "mfcc:coefficients=13/4"},
        "matrix.csv": {"corpus": [first, second], "protocol": "matrix"},
        "mean_scores.csv": {"corpus": [first, second], "per_corpus": True},
    }

    def run_and_read_tables(options, out, **execution):
        defaults = {"features": "mfcc", "clf": "ridge:alpha=1", "protocol": "kfold:2"}
        assert not bench.run(**defaults | options, out=out, **execution).failures
        return {str(path.relative_to(out)): path.read_text() for path in Path(out).rglob("*.csv")}

    with start_cluster(1) as local_cluster:
        for index, (file_name, options) in enumerate(cases.items()):
            expected = run_and_read_tables(options, f"local{index}", cache="local", jobs=1)
            address = local_cluster.scheduler_address
            assert run_and_read_tables(options, f"remote{index}", cache="shared", cluster=address) == expected
            assert file_name in expected
