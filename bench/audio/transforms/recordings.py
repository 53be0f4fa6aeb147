"""A user's directory of noise recordings, voices or impulse responses."""

import os
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bench.audio.formats import SUFFIXES
from bench.audio.transforms.signals import loop_signal
from bench.storage.cache import compute_hash
from benchcore.errors import InputError
from benchcore.frames import Waveform

if TYPE_CHECKING:
    pass

MAX_DRAW_COUNT = 100  # of segments, until one is not digital silence
MAX_CHECKED_FILE_COUNT = 200
MAX_RESPONSE_SECONDS = 10


class RecordingDirectory(NamedTuple):
    """The audio files below `root`. Only the part of a file that a clip needs is decoded."""

    root: Path
    signature: str  # changes when a file is added, removed or written

    def list_files(self) -> list[Path]:
        """Return the files in an order that does not depend on the file system."""
        return _list_files_once(self)

    def check_files(self) -> None:
        """Raise InputError if one of a sample of the files cannot be decoded, or if they hold only silence."""
        files = self.list_files()
        for path in files[:: 1 + len(files) // MAX_CHECKED_FILE_COUNT]:
            _read_segment(path, 0.1, 0)
        self._draw_samples(MAX_RESPONSE_SECONDS, np.random.default_rng(0), is_from_start=False)

    def draw_segment(self, sample_count: int, sample_rate: int, rng: np.random.Generator) -> Waveform:
        """Return `sample_count` samples from a random offset in a random file, which is repeated if it is shorter."""
        import soxr

        samples, file_rate = self._draw_samples(sample_count / sample_rate, rng, is_from_start=False)
        samples = soxr.resample(samples - samples.mean(), file_rate, sample_rate)
        start = int(rng.integers(len(samples))) if len(samples) < sample_count else 0
        return loop_signal(samples, start, sample_count)

    def draw_impulse_response(self, sample_rate: int, rng: np.random.Generator) -> Waveform:
        """Return the start of a random file at `sample_rate`."""
        import soxr

        samples, file_rate = self._draw_samples(MAX_RESPONSE_SECONDS, rng, is_from_start=True)
        # The padding keeps the ringing of the resampler around a peak at either end.
        return soxr.resample(np.pad(samples, file_rate // 100), file_rate, sample_rate)

    def _draw_samples(self, seconds: float, rng: np.random.Generator, *, is_from_start: bool) -> tuple[Waveform, int]:
        files = self.list_files()
        for _ in range(MAX_DRAW_COUNT):
            path = files[rng.integers(len(files))]
            samples, sample_rate = _read_segment(path, seconds, 0 if is_from_start else rng.random())
            if samples.any():
                return samples, sample_rate
        raise InputError(f"The audio files in {self.root} are silent. Name a directory of audible recordings.")


def scan_directory(directory: str, kind: str) -> RecordingDirectory:
    """Return the recordings of the option `kind:directory=...`. Raises InputError if there are none."""
    root = Path(os.path.expanduser(directory)).resolve()  # noqa: PTH111  (Path.expanduser raises for an unknown user)
    if not root.is_dir():
        problem = "is not a directory" if root.exists() else "does not exist"
        raise InputError(f"{kind}:directory={directory} {problem}. Name a directory of audio files.")
    if not (files := _list_files(root)):
        raise InputError(f"{kind}:directory={directory} contains no audio file. Add some, or name another directory.")
    statuses = [path.stat() for path in files]
    versions = [(status.st_size, status.st_mtime_ns, status.st_ctime_ns) for status in statuses]
    return RecordingDirectory(root, compute_hash([str(path) for path in files], versions))


def _list_files(root: Path) -> list[Path]:
    paths = (path for path in root.rglob("[!.]*") if path.suffix.lower() in SUFFIXES)
    return sorted((path for path in paths if path.is_file()), key=Path.as_posix)


@lru_cache(16)
def _list_files_once(directory: RecordingDirectory) -> list[Path]:
    return _list_files(directory.root)


def _read_segment(path: Path, seconds: float, offset_fraction: float) -> tuple[Waveform, int]:
    """Return at most `seconds` of the first channel, and its sample rate. A mixdown would filter a room's response."""
    from bench.audio.reader import open_track

    try:
        with open_track(str(path)) as reader:
            sample_count = int(seconds * reader.sample_rate) + 1
            start = int(offset_fraction * max(0, reader.estimated_sample_count - sample_count))
            samples = reader.read_samples(start, start + sample_count)[:, 0]
        if not np.isfinite(samples).all():
            raise InputError("some samples are not numbers")
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {error}. Remove the file from its directory.") from None
    return samples, reader.sample_rate
