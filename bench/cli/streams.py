"""Standard streams whose failure cannot interrupt a command before it has saved its work."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO


class GuardedStream:
    """Records the first error of `stream`, such as a closed pipe or a full device, and discards later output."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or io.StringIO()  # None if the file descriptor was closed at startup
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._record_error():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._record_error():
            self._stream.flush()

    @contextmanager
    def _record_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.error = self.error or error
            # The interpreter flushes the descriptor again at exit, and new worker processes inherit it.
            with suppress(OSError), open(os.devnull, "wb") as null_device:  # noqa: PTH123
                os.dup2(null_device.fileno(), self._stream.fileno())


@contextmanager
def guard_standard_streams() -> Iterator[GuardedStream]:
    """Guard standard output and standard error, and yield the former."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows writes to a pipe in a code page that lacks † and ≥
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    stdout = GuardedStream(sys.stdout)
    with redirect_stdout(stdout), redirect_stderr(GuardedStream(sys.stderr)):
        try:
            yield stdout
        finally:
            stdout.flush()
