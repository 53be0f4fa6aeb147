"""Jobs reach a cluster's workers as files in the shared cache, so their data never passes through the scheduler."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from bench.execution.jobs import Crash, Failure, run_work
from bench.execution.progress import open_progress_file
from bench.execution.resources import limit_native_threads
from bench.execution.worker_checks import Requirements, WorkerMismatchError, find_mismatch
from bench.storage.cache import CacheError
from bench.storage.library_caches import redirect_library_caches
from benchcore.errors import format_error

SHARED_ARRAY_BYTES = 2**20  # a larger array is written once for all jobs, and memory-mapped


class JobWriter:
    """Writes the pickles of jobs, and the large arrays that they share, to `directory`."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._arrays: dict[int, np.ndarray] = {}  # by id; the reference keeps the id from being reused

    def get_path(self, job_index: int) -> Path:
        return self._directory / f"{job_index}.pickle"

    def write_job(self, job_index: int, work: Callable[[], Any]) -> Failure | None:
        """Write `work` to its path, or return why it cannot be pickled."""
        try:
            with self.get_path(job_index).open("wb") as file:
                pickler = cloudpickle.Pickler(file)
                pickler.persistent_id = self._write_array
                pickler.dump(work)
        except OSError as error:
            raise CacheError(self._directory.parent, error.strerror) from None
        except Exception as error:
            return Failure(f"The job cannot be sent to a worker ({format_error(error)}).")
        return None

    def _write_array(self, value: object) -> str | None:
        if type(value) is not np.ndarray or value.dtype.hasobject or value.nbytes < SHARED_ARRAY_BYTES:
            return None
        path = self._directory / f"{id(value)}.npy"
        if id(value) not in self._arrays:
            np.save(path, value)
            self._arrays[id(value)] = value
        return str(path)


@dataclass
class JobCall:
    """Unpickling it runs the job. Sent as bytes, since a worker exits if it cannot import the function of a task."""

    requirements: Requirements
    path: Path
    progress_file: Path

    def __reduce__(self) -> tuple[Callable[..., Any], tuple]:
        return run_job_file, (self.requirements, self.path, self.progress_file)


def run_job_file(requirements: Requirements, path: Path, progress_file: Path) -> Any:
    """On a worker, return the job's result or Failure. A worker may get a job before the client has checked it."""
    from distributed import get_worker

    if mismatch := find_mismatch(requirements, path):
        raise WorkerMismatchError(get_worker().address, mismatch)
    if progress_file.exists():  # Dask would pass the job on until it has killed several workers
        return Crash("The worker died while it ran this job: it crashed in native code, or ran out of memory.")
    redirect_library_caches(requirements.cache_directory.parent)
    with open_progress_file(progress_file) as set_progress, limit_native_threads():
        return run_work(partial(_load_and_run, path), set_progress)


def _load_and_run(path: Path) -> Any:
    with path.open("rb") as file:
        unpickler = pickle.Unpickler(file)
        unpickler.persistent_load = lambda array_path: np.asarray(np.load(array_path, mmap_mode="r"))  # type: ignore[method-assign]
        work = unpickler.load()
    return work()
