"""The limits on cores and memory."""

import gc
import os
import time
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from support import run_bench

from bench.execution import resources
from bench.execution.jobs import Job, JobExecutor


def test_worker_count_respects_slurm_and_container_limits(monkeypatch):
    limit_file = Path("memory.max")
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**12))
    monkeypatch.setattr(resources, "CGROUP_LIMITS", [limit_file])
    limit_file.write_text("max")
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "8")
    assert resources.compute_worker_counts([9.6e9], resources.count_cores()) == [8]
    limit_file.write_text(str(45 * 10**9))
    assert resources.compute_worker_counts([9.6e9, 1e12], 8) == [3, 1]
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "4000")
    assert resources.compute_worker_counts([9.6e9], 8) == [2]


def test_oversized_jobs_run_sequentially_in_worker(tmp_path):
    def measure_interval():
        start_time = time.time()
        time.sleep(0.2)
        return start_time, time.time(), os.getpid()

    jobs = [Job(measure_interval, memory=1e15)] * 4
    intervals = sorted(result for _, result in JobExecutor(0, tmp_path).run_jobs("", jobs))
    assert all(end_time <= start_time for (_, end_time, _), (start_time, _, _) in pairwise(intervals))
    assert os.getpid() not in [pid for _, _, pid in intervals]


def test_python_api_does_not_tune_calling_process(corpus_manifest, monkeypatch):
    monkeypatch.setattr(gc, "set_threshold", lambda *thresholds: pytest.fail("changed the thresholds of gc"))
    monkeypatch.setattr(resources, "ctypes", None)  # so that a call of mallopt raises AttributeError
    assert not run_bench(corpus_manifest, clf="ridge", protocol="split", cache="c").failures


def test_loky_has_leak_check_setting():
    from joblib.externals.loky import process_executor

    assert process_executor._MEMORY_LEAK_CHECK_DELAY > 0
