"""A progress bar that also moves while long jobs are still running in other processes."""

import os
import sys
import tempfile
import threading
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from bench.storage.cache import CacheError

BAR_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
PROGRESS_FILE_BYTES = 1000  # the size of a progress file whose job is complete
MIN_ESTIMATE_SECONDS = 2  # workers finish their first jobs almost together, so a shorter interval overstates the rate


class RemainingTimeEstimator:
    """Extrapolates the rate over the more recent half of the completed work.

    That omits the startup, such as importing libraries and loading a model, which can take longer than the work.
    """

    def __init__(self, total_cost: float) -> None:
        self._total_cost = total_cost
        self._times: list[float] = []
        self._completed_costs: list[float] = []

    def add_sample(self, seconds: float, completed_cost: float) -> None:
        """Record that `completed_cost` was reached at the time `seconds`, unless it had been reached before."""
        if completed_cost > (self._completed_costs or [0])[-1]:
            self._times.append(seconds)
            self._completed_costs.append(completed_cost)

    def estimate_seconds(self) -> float | None:
        """Return the seconds that remained at the last sample, or None if the samples do not suffice."""
        if not self._times or self._times[-1] - self._times[0] < MIN_ESTIMATE_SECONDS:
            return None
        completed_cost = self._completed_costs[-1]
        start_index = max(0, bisect_right(self._completed_costs, completed_cost / 2) - 1)
        rate = (completed_cost - self._completed_costs[start_index]) / (self._times[-1] - self._times[start_index])
        return (self._total_cost - completed_cost) / rate


class ProgressBar:
    """The progress of jobs that have the relative `costs`, on standard error.

    A job in another process reports through a progress file below `temporary_root`, which exists while the job runs
    and grows with its progress. Any host that mounts the cache can write one.
    """

    def __init__(self, title: str, costs: Sequence[float], temporary_root: Path) -> None:
        from tqdm import tqdm

        # A log file gets at most one line in 30 s.
        display_options: dict[str, Any] = {"leave": False} if sys.stderr.isatty() else {"delay": 30, "mininterval": 30}
        self._bar = tqdm(desc=title, total=sum(costs), bar_format=BAR_FORMAT, miniters=0, **display_options)
        self._estimator = RemainingTimeEstimator(sum(costs))
        self._costs = costs
        self._fractions = [0.0] * len(costs)
        try:
            self._temporary_directory = tempfile.TemporaryDirectory(
                dir=temporary_root, prefix="progress-", ignore_cleanup_errors=True
            )
        except OSError as error:
            raise CacheError(temporary_root, error.strerror) from None
        self.directory = Path(self._temporary_directory.name)
        self._closed = threading.Event()
        self._poller = threading.Thread(target=self._poll_progress_files, daemon=True)

    def __enter__(self) -> Self:
        self._poller.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closed.set()
        self._poller.join()
        self._bar.close()
        self._temporary_directory.cleanup()

    def get_progress_file(self, job_index: int) -> Path:
        return self.directory / str(job_index)

    def has_running_jobs(self) -> bool:
        """Whether any job has started and not ended."""
        return any(self.directory.glob("*[0-9]"))

    def print_message(self, message: str) -> None:
        self._bar.write(message, file=sys.stderr)

    def set_progress(self, job_index: int, fraction: float) -> None:
        self._fractions[job_index] = max(self._fractions[job_index], fraction)

    def _poll_progress_files(self) -> None:
        while not self._closed.wait(0.25):
            with suppress(OSError), os.scandir(self.directory) as entries:
                for entry in entries:
                    if entry.name.isdecimal():
                        self.set_progress(int(entry.name), entry.stat().st_size / PROGRESS_FILE_BYTES)
            completed_cost = sum(cost * fraction for cost, fraction in zip(self._costs, self._fractions, strict=True))
            self._estimator.add_sample(time.monotonic(), completed_cost)
            if (seconds := self._estimator.estimate_seconds()) is not None:
                self._bar.set_postfix_str(f"{self._bar.format_interval(seconds)} left", refresh=False)
            self._bar.update(min(completed_cost, sum(self._costs) * 0.999) - self._bar.n)


@contextmanager
def show_stage(title: str) -> Iterator[None]:
    """Show `title` on a terminal while a stage runs that has no progress bar."""
    if not sys.stderr.isatty():
        yield
        return
    # The cursor returns to the start of the line, so that a message or a progress bar overwrites the title.
    line = f"{title}…"
    print(line, end="\r", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        print(" " * len(line), end="\r", file=sys.stderr, flush=True)


@contextmanager
def open_progress_file(progress_file: Path) -> Iterator[Callable[[float], None]]:
    """Yield a function that writes a fraction to `progress_file`, which is left behind only if the process dies."""
    _write_progress(progress_file, 0)
    try:
        yield partial(_write_progress, progress_file)
    finally:
        with suppress(OSError):
            progress_file.unlink()


def _write_progress(progress_file: Path, fraction: float) -> None:
    with suppress(OSError), progress_file.open("ab") as file:
        file.truncate(round(fraction * PROGRESS_FILE_BYTES))
