"""Exclusive use of the GPU by the thread that captures a CUDA graph, as PyTorch requires."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class CaptureGate:
    """A readers-writer lock: ordinary GPU work holds it shared, and a graph capture holds it exclusively."""

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._active_count = 0  # threads that may issue CUDA work
        self._pending_count = 0  # captures that are waiting or running

    @contextmanager
    def share_device(self) -> Iterator[None]:
        """Hold the shared lock. All CUDA work of a thread must run inside this context."""
        self._acquire_shared_lock()
        try:
            yield
        finally:
            self._release_shared_lock()

    def wait_for_captures(self) -> None:
        """Inside `share_device`, let the pending captures run, and return after them."""
        self._release_shared_lock()
        self._acquire_shared_lock()

    @contextmanager
    def reserve_device(self) -> Iterator[None]:
        """Inside `share_device`, wait until every other thread is idle, and hold the exclusive lock."""
        try:
            with self._condition:  # held to the end, so captures run one at a time
                self._pending_count += 1
                try:
                    self._release_shared_lock()
                    self._condition.wait_for(lambda: not self._active_count)
                    yield
                finally:
                    self._pending_count -= 1
                    self._condition.notify_all()
        finally:
            self._acquire_shared_lock()

    def _acquire_shared_lock(self) -> None:
        with self._condition:
            self._condition.wait_for(lambda: not self._pending_count)
            self._active_count += 1

    def _release_shared_lock(self) -> None:
        with self._condition:
            self._active_count -= 1
            self._condition.notify_all()
