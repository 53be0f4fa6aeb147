"""Running jobs on every core, longest first."""

import os
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from pickle import PicklingError
from typing import Any, Literal, NamedTuple

from bench.execution.processes import block_interrupts, describe_worker_crash, initialize_worker
from bench.execution.progress import ProgressBar, open_progress_file
from bench.execution.resources import compute_worker_counts, count_cores, limit_native_threads, prefault_blas_buffer
from bench.storage.cache import CacheError
from benchcore.context import progress_callback
from benchcore.errors import format_error

# Threads share one copy of a large model. Streams overlap only within one process, so the GPU's jobs are threads too.
type JobMode = Literal["process", "thread", "gpu"]
GPU_THREADS = 10  # folds that train on a GPU together


class Job(NamedTuple):
    """A function without arguments, and what decides when and where it runs."""

    work: Callable[[], Any]
    cost: float = 1  # relative to the other jobs of its stage
    mode: JobMode = "process"
    memory: float = 0  # a rough peak, in bytes
    is_cancelled: Callable[[], bool] = lambda: False  # true once its result is no longer needed


class Failure(NamedTuple):
    """The result of a job that did not return."""

    cause: str


class Crash(Failure):
    """The job's worker died. Another job may have caused that."""


class Outage(Failure):
    """The cluster has no workers left."""


# Yields the index and the result of each job. It may stop early, after it has yielded a Crash.
type Backend = Callable[[Mapping[int, Job], ProgressBar], Generator[tuple[int, Any]]]


class JobExecutor:
    """Runs jobs in processes or threads, or on a cluster. Their temporary files go below `temporary_root`."""

    def __init__(self, max_worker_count: int, temporary_root: Path) -> None:
        self.max_worker_count = max_worker_count  # 0 for one on each core
        self.temporary_root = temporary_root
        self.cluster: Backend | None = None  # if set, it gets all jobs

    def run_jobs(self, title: str, jobs: Sequence[Job]) -> Generator[tuple[int, Any]]:
        """Yield each job's index and its result or Failure, as they finish. A cancelled job may yield nothing."""
        if not jobs:
            return
        longest_first = dict(sorted(enumerate(jobs), key=lambda item: -item[1].cost))
        with ProgressBar(title, [job.cost for job in jobs], self.temporary_root) as bar:
            for backend, group in self._assign_backends(longest_first):
                for index, result in _run_isolating_crashes(backend, group, bar):
                    bar.set_progress(index, 1)
                    yield index, result

    def _assign_backends(self, jobs: dict[int, Job]) -> Iterator[tuple[Backend, dict[int, Job]]]:
        if self.cluster:
            yield self.cluster, jobs
            return
        for mode in dict.fromkeys(job.mode for job in jobs.values()):
            mode_jobs = {index: job for index, job in jobs.items() if job.mode == mode}
            max_count = self.max_worker_count or (GPU_THREADS if mode == "gpu" else count_cores())
            if mode == "process" and self.max_worker_count != 1:
                for worker_count, group in _group_by_memory(mode_jobs, max_count):
                    yield partial(_run_in_processes, worker_count), group
            else:
                yield partial(_run_in_threads, max_count), mode_jobs


def run_work(work: Callable[[], Any], set_progress: Callable[[float], None]) -> Any:
    """Return the result of `work`, or a Failure for its exception."""
    with progress_callback.set(set_progress):
        try:
            prefault_blas_buffer()
            return work()
        except CacheError:
            raise
        except (Exception, SystemExit) as error:
            return Failure(format_error(error))


def _group_by_memory(jobs: dict[int, Job], max_count: int) -> Iterator[tuple[int, dict[int, Job]]]:
    """Yield a worker count and its jobs. Counts in a group are within a factor of 2, so large jobs slow no others."""
    job_bytes = [job.memory for job in jobs.values()]
    counts = dict(zip(jobs, compute_worker_counts(job_bytes, max_count), strict=True))
    groups: dict[int, dict[int, Job]] = {}
    for index, count in counts.items():
        groups.setdefault(count.bit_length(), {})[index] = jobs[index]
    for group in groups.values():
        yield min(counts[index] for index in group), group


def _run_isolating_crashes(backend: Backend, jobs: dict[int, Job], bar: ProgressBar) -> Iterator[tuple[int, Any]]:
    """A worker's death interrupts other jobs too. Each is retried alone, and fails only if it crashes again."""
    while jobs := dict(skip_cancelled(jobs)):
        interrupted = {}
        with closing(backend(dict(jobs), bar)) as results:
            for index, result in results:
                job = jobs.pop(index)
                if isinstance(result, Crash):
                    interrupted[index] = job
                else:
                    yield index, result
        for index, job in skip_cancelled(interrupted):
            bar.get_progress_file(index).unlink(missing_ok=True)
            yield from backend({index: job}, bar)


def skip_cancelled(jobs: Mapping[int, Job]) -> Iterator[tuple[int, Job]]:
    """Yield the index and the job for each of `jobs` that is not cancelled by the time that it is reached."""
    return ((index, job) for index, job in jobs.items() if not job.is_cancelled())


def _run_in_threads(thread_count: int, jobs: Mapping[int, Job], bar: ProgressBar) -> Generator[tuple[int, Any]]:
    def run_job(index: int, job: Job) -> tuple[int, Any]:
        return index, run_work(job.work, partial(bar.set_progress, index))

    with limit_native_threads():
        results = _dispatch_calls(run_job, skip_cancelled(jobs), backend="threading", n_jobs=thread_count)
        yield from _iterate_results(results)


def _run_in_processes(worker_count: int, jobs: Mapping[int, Job], bar: ProgressBar) -> Generator[tuple[int, Any]]:
    from joblib import parallel_config

    pending = dict.fromkeys(jobs)
    arguments = ((index, job.work, bar.get_progress_file(index), os.getpid()) for index, job in skip_cancelled(jobs))
    # Given one worker, joblib would use this process, which a job that barely fits could then kill.
    options = {"n_jobs": worker_count} if worker_count > 1 else {"n_jobs": 2, "pre_dispatch": 1}
    try:
        with parallel_config("loky", inner_max_num_threads=1), block_interrupts():
            results = _dispatch_calls(_run_in_worker, arguments, **options)
        for index, result in _iterate_results(results):
            del pending[index]
            yield index, result
    except (BrokenExecutor, PicklingError) as error:
        started = [index for index in pending if bar.get_progress_file(index).exists()]
        for index in started or list(pending)[:1]:
            yield index, Crash(describe_worker_crash(error))


def _run_in_worker(index: int, work: Callable[[], Any], progress_file: Path, parent_pid: int) -> tuple[int, Any]:
    if parent_pid != os.getpid():  # joblib starts no workers in a daemonic process
        initialize_worker(parent_pid)
    with open_progress_file(progress_file) as set_progress:
        return index, run_work(work, set_progress)


def _dispatch_calls(function: Callable[..., Any], arguments: Iterable[tuple], **options: Any) -> Generator[Any]:
    from joblib import Parallel, delayed

    parallel = Parallel(return_as="generator_unordered", batch_size=1, **options)
    return parallel(delayed(function)(*values) for values in arguments)


def _iterate_results(results: Generator[Any]) -> Iterator[Any]:
    try:
        for result in results:  # noqa: UP028  (`yield from` would close it outside the filter)
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of the jobs that an early close drops
            results.close()
