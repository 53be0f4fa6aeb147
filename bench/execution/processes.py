"""A worker process: its initialisation, its exit with its parent, and the cause of its crash."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from bench.execution.resources import keep_freed_memory, reduce_garbage_collections


def restart_workers() -> None:
    """Shut the idle workers down, so that the next jobs run in new processes."""
    from joblib.externals.loky import get_reusable_executor

    get_reusable_executor(reuse=True).shutdown()


@contextmanager
def block_interrupts() -> Iterator[None]:
    """Block SIGINT. New workers inherit the mask, so Ctrl-C cannot make them print tracebacks while they start."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    from joblib.externals.loky.backend import resource_tracker as loky_tracker

    for tracker in (resource_tracker, loky_tracker):  # starting one lifts the block
        tracker.ensure_running()
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


@cache
def initialize_worker(parent_pid: int) -> None:
    """Make this worker ignore SIGINT and exit with the process `parent_pid`, and tune its memory management."""
    import psutil
    from joblib.externals.loky import process_executor

    def exit_with_parent() -> None:
        psutil.wait_procs([psutil.Process(parent_pid)])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops its workers, and prints one message
    threading.Thread(target=exit_with_parent, daemon=True).start()  # a killed parent cannot stop its workers
    # loky would detect the import of torch as a memory leak, and restart the worker. See pyproject.toml.
    process_executor._MEMORY_LEAK_CHECK_DELAY = float("inf")
    keep_freed_memory()
    reduce_garbage_collections()


def describe_worker_crash(error: Exception) -> str:
    """Return the message for loky's `error`, which a terminated worker or an unpicklable job has caused."""
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    if not isinstance(error, TerminatedWorkerError):  # loky attaches the traceback of a pickling error, as text
        lines = str(error.__cause__ or error).strip('"\n').splitlines()
        return f"The job cannot be sent to a worker process ({lines[-1]}). Use --jobs 1."
    cause = next((name for name in ("SIGKILL", "SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL") if name in str(error)), "")
    if cause == "SIGKILL":
        return "The worker was killed (SIGKILL), most likely for lack of memory."
    return f"The worker crashed in native code ({cause})." if cause else "The worker crashed, or ran out of memory."
