"""The cores and the memory of this computer, container or Slurm job."""

import atexit
import ctypes
import gc
import os
import platform
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path

WORKER_BYTES = 400_000_000  # of a worker's libraries, before any data
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # options of mallopt
CGROUP_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def compute_worker_counts(job_bytes: Iterable[float], max_count: int) -> list[int]:
    """For each job size, return how many such jobs fit in 80% of the available memory, from 1 to `max_count`."""
    usable_bytes = 0.8 * get_available_memory()
    return [max(1, min(max_count, int(usable_bytes // (WORKER_BYTES + size)))) for size in job_bytes]


def count_cores() -> int:
    """Return the number of cores that this process, its container and its Slurm job may use."""
    from joblib import cpu_count  # respects CPU affinity and container quotas

    # Not every Slurm configuration sets the CPU affinity of a job.
    slurm_count = _read_slurm_limit("SLURM_CPUS_PER_TASK") or _read_slurm_limit("SLURM_CPUS_ON_NODE")
    return min(cpu_count(), slurm_count) if slurm_count else cpu_count()


def get_available_memory() -> int:
    """Return the bytes that this process may still allocate, within the limits of its container and Slurm job."""
    import psutil

    slurm_mebibytes = _read_slurm_limit("SLURM_MEM_PER_NODE") or _read_slurm_limit("SLURM_MEM_PER_CPU") * count_cores()
    limits = [slurm_mebibytes * 2**20]
    for file in CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # there is no such file, or it says "max"
            limits.append(int(file.read_text()))
    used_bytes = psutil.Process().memory_info().rss
    return min([psutil.virtual_memory().available, *(limit - used_bytes for limit in limits if limit)])


def limit_native_threads() -> AbstractContextManager:
    """Limit BLAS and OpenMP to one thread, as in a worker process: sums, and so scores, must not depend on --jobs."""
    import scipy.linalg  # noqa: F401  (its BLAS can be limited only once it is loaded)
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)


@cache
def prefault_blas_buffer() -> None:
    """Map the pages of OpenBLAS's packing buffer, by one product that fills it.

    Its float32 kernel prefetches beyond the part that a small product uses. Where those pages are unmapped, a virtual
    machine runs such products, as of `mlp`, at a third of their speed.
    """
    import numpy as np

    np.ones((32, 1024), np.float32) @ np.ones((1024, 2048), np.float32)


def keep_freed_memory() -> None:
    """Stop glibc from releasing freed memory, whose pages the next clip or split would fault in again.

    Like `reduce_garbage_collections`, it lasts until the process exits. So only the command's process and the workers
    call it, never a process that uses the Python API.
    """
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((M_TRIM_THRESHOLD, 2**28), (M_MMAP_THRESHOLD, 2**25), (M_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)


def reduce_garbage_collections() -> None:
    """Collect less often, and not at exit: the libraries' objects take a tenth of a second to traverse each time."""
    gc.set_threshold(10_000, 10, 1000)
    atexit.register(gc.freeze)


def _read_slurm_limit(name: str) -> int:
    value = os.environ.get(name, "")
    return int(value) if value.isdecimal() else 0
