"""The back end that runs jobs on a Dask cluster."""

import pickle
import time
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.execution.job_files import JobCall, JobWriter
from bench.execution.jobs import Crash, Failure, Job, Outage, skip_cancelled
from bench.execution.progress import ProgressBar
from bench.execution.worker_checks import Requirements, WorkerMismatchError, create_marker, find_mismatch
from benchcore.errors import InputError, create_missing_extra_error, format_error

START_TIMEOUT_SECONDS = 600  # for a worker that a batch queue has yet to start
RESTART_TIMEOUT_SECONDS = 45  # for a nanny to replace a worker that died in a job
POLL_SECONDS = 0.01
REFRESH_SECONDS = 0.5  # between requests for the list of workers
JOBS_PER_THREAD = 2  # submitted at once; the others can still be cancelled


class Cluster:
    """The scheduler at `address`. Every worker must meet `requirements`, whenever it joins."""

    def __init__(self, address: str, requirements: Requirements) -> None:
        self._address, self._requirements = address, requirements
        self._thread_counts: dict[str, int] = {}  # by the address of each checked worker
        self._next_refresh = 0.0
        self._empty_since: float | None = None
        self._timeout_seconds = START_TIMEOUT_SECONDS
        with self._connect() as client:
            self._refresh_workers(client)

    def __call__(self, jobs: Mapping[int, Job], bar: ProgressBar) -> Generator[tuple[int, Any]]:
        """Yield the index and the result of each job. After a Crash, only the jobs already submitted are finished."""
        with self._connect() as client:  # closing it cancels what is still submitted
            yield from self._run_jobs(client, skip_cancelled(jobs), bar)

    @contextmanager
    def _connect(self) -> Iterator[Any]:
        try:
            import distributed
        except ImportError:
            raise create_missing_extra_error("--cluster", "Dask", "cluster") from None
        try:
            client = distributed.Client(self._address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"--cluster {self._address}: no scheduler answers ({error}). Check its address.") from None
        try:
            yield client
        except (OSError, CancelledError, distributed.client.ClosedClientError) as error:
            raise InputError(
                f"--cluster {self._address}: the connection to the scheduler was lost ({format_error(error)}). "
                "Restart it and run again: finished work is in the cache."
            ) from None
        finally:
            client.close()

    def _run_jobs(self, client: Any, queued: Iterator[tuple[int, Job]], bar: ProgressBar) -> Iterator[tuple[int, Any]]:
        from distributed import as_completed

        writer = JobWriter(bar.directory)
        completed = as_completed(loop=client.loop)
        submitted: dict[Any, int] = {}  # job indices by future
        while True:
            if time.monotonic() > self._next_refresh:
                self._refresh_workers(client)
            if not self._thread_counts and self._has_timed_out(bar):
                for index in [*submitted.values(), *dict(queued)]:
                    yield index, self._describe_outage(bar.get_progress_file(index))
                return
            # An adaptive cluster that has no workers starts one only for a submitted job.
            capacity = JOBS_PER_THREAD * max(1, sum(self._thread_counts.values()))
            while len(submitted) < capacity and (item := next(queued, None)):
                index, job = item
                if failure := writer.write_job(index, job.work):
                    yield index, failure
                    continue
                call = JobCall(self._requirements, writer.get_path(index), bar.get_progress_file(index))
                future = client.submit(pickle.loads, pickle.dumps(call), pure=False)
                submitted[future] = index
                completed.add(future)
            if not submitted:
                return
            for future in completed.next_batch(block=False):
                result = _get_result(future)
                self._empty_since = None  # a worker can join and die between two refreshes
                if isinstance(result, Crash):
                    queued = iter(())
                elif isinstance(result, Failure):  # possibly on a new worker that cannot import serbench
                    self._refresh_workers(client)
                yield submitted.pop(future), result
            time.sleep(POLL_SECONDS)

    def _refresh_workers(self, client: Any) -> None:
        """Raise WorkerMismatchError for a new worker that does not meet the requirements."""
        thread_counts = client.nthreads()
        replies = {}
        if thread_counts:
            self._empty_since = None
        if new_addresses := [address for address in thread_counts if address not in self._thread_counts]:
            with create_marker(self._requirements.cache_directory) as marker:
                replies = client.run(
                    find_mismatch, self._requirements, marker, workers=new_addresses, on_error="return"
                )
        for address, reply in replies.items():
            if isinstance(reply, OSError):  # it has just left
                del thread_counts[address]
            elif isinstance(reply, Exception):
                raise WorkerMismatchError(
                    address, f"cannot run serbench ({format_error(reply)}). Install the same version"
                )
            elif reply:
                raise WorkerMismatchError(address, reply)
        self._thread_counts = thread_counts
        self._next_refresh = time.monotonic() + REFRESH_SECONDS

    def _has_timed_out(self, bar: ProgressBar) -> bool:
        """Whether the cluster, which has no workers now, has had none for too long."""
        if self._empty_since is None:
            self._empty_since = time.monotonic()
            self._timeout_seconds = RESTART_TIMEOUT_SECONDS if bar.has_running_jobs() else START_TIMEOUT_SECONDS
            bar.print_message(f"--cluster {self._address}: waiting up to {self._timeout_seconds} s for a worker.")
        return time.monotonic() - self._empty_since > self._timeout_seconds

    def _describe_outage(self, progress_file: Path) -> Outage:
        crash = "The worker died while it ran this job. " if progress_file.exists() else ""
        return Outage(
            f"{crash}--cluster {self._address} has had no workers for {self._timeout_seconds} s. "
            "Start workers with a nanny, which restarts them, and run again: finished work is in the cache."
        )


def _get_result(future: Any) -> Any:
    from distributed import KilledWorker

    try:
        return future.result()
    except InputError:  # of the cache or of a worker, so later jobs would fail too
        raise
    except KilledWorker, CancelledError:
        return Crash("The worker died, or the scheduler cancelled the job.")
    except Exception as error:
        return Failure(format_error(error))
