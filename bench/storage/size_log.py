"""A running total of the cache's size, so that a command need not list its entries to check the limit."""

import os
from array import array
from contextlib import suppress
from pathlib import Path

MAX_LOG_BYTES = 2**20  # beyond this, listing the entries once is cheaper than reading the log in every command


class SizeLog:
    """The file `path`, to which each process appends the size of what it stores.

    A replaced entry counts twice, which only makes the next listing come earlier. Nothing depends on a write to it.
    """

    def __init__(self, path: Path) -> None:
        self._path = path

    def add_bytes(self, byte_count: int) -> None:
        """Append `byte_count`, unless the log is absent: it would then omit the existing entries."""
        with suppress(OSError):
            descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0))
            try:
                os.write(descriptor, array("Q", [byte_count]))
            finally:
                os.close(descriptor)

    def reset_total(self) -> None:
        with suppress(OSError):
            self._path.write_bytes(b"")

    def is_within(self, limit_bytes: float) -> bool:
        """Whether the log shows that the entries take at most `limit_bytes`. False if they have to be listed."""
        try:
            content = self._path.read_bytes()
            return 0 < len(content) <= MAX_LOG_BYTES and sum(array("Q", content)) <= limit_bytes
        except OSError, ValueError:
            return False
