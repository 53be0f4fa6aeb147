"""Arrays, open files and paths behind one interface, for extraction in the calling process."""

import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from numbers import Real
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from bench.audio.decoding import Clip, measure_duration, read_segment
from bench.audio.formats import SUFFIXES
from bench.corpora.audio_files import list_audio_files
from bench.corpora.corpus import get_clips
from bench.models.inputs.arrays import SampleArray
from bench.models.inputs.segmentation import SegmentReader
from benchcore.errors import InputError

type AudioInput = str | os.PathLike[str] | np.ndarray | IO[bytes] | bytes
type SampleRates = float | Sequence[float] | None


class Recording(NamedTuple):
    """Both functions raise InputError or OSError if the audio is unusable."""

    name: str
    read_segment: SegmentReader
    measure_duration: Callable[[], float]


def list_inputs(audio: Any) -> list[Any]:
    """Return the clips that `audio` stands for: itself, or its items."""
    # A column of paths or of arrays has a dtype too. That of a torch tensor has no kind.
    is_numeric_array = hasattr(audio, "dtype") and getattr(audio.dtype, "kind", "f") not in "OUT"
    if is_path(audio) or _is_file(audio) or is_numeric_array or not isinstance(audio, Iterable):
        return [audio]
    items = list(audio)
    return [np.array(items)] if items and all(isinstance(item, Real) for item in items) else items


def is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def check_sample_rate_applies(items: Sequence[Any], sample_rate: SampleRates) -> None:
    """Raise InputError if there is a `sample_rate`, and none of `items` is an array."""
    if sample_rate is not None and all(is_path(item) or _is_file(item) for item in items):
        raise InputError("sample_rate applies to arrays, and none was given: a file states its own. Omit sample_rate.")


def open_recordings(items: Sequence[Any], sample_rate: SampleRates, cleanup: ExitStack) -> list[Recording]:
    """Return the recordings of `items`. Raises InputError if a type, a shape or `sample_rate` is invalid.

    `cleanup` removes the temporary copies of open files.
    """
    sample_rates = list(sample_rate) if isinstance(sample_rate, Iterable) else [sample_rate] * len(items)
    if len(sample_rates) != len(items):
        raise InputError(f"sample_rate has {len(sample_rates)} values for {len(items)} clips. Give one, or one each.")
    recordings: list[Recording] = []
    for index, (item, item_rate) in enumerate(zip(items, sample_rates, strict=True)):
        if is_path(item):
            table = list_audio_files(item)
            recordings += map(_open_clip, table["file"], get_clips(table), strict=True)
        elif _is_file(item):
            name = item.name if isinstance(getattr(item, "name", None), str) else f"file {index}"
            recordings.append(_open_clip(name, Clip(_copy_file(item, name, cleanup))))
        else:
            array = SampleArray(f"array {index}", item, item_rate)
            recordings.append(Recording(f"array {index}", array.read_segment, array.measure_duration))
    return recordings


def _is_file(item: object) -> bool:
    return isinstance(item, bytes) or hasattr(item, "read")


def _open_clip(name: str, clip: Clip) -> Recording:
    return Recording(name, partial(read_segment, clip), partial(measure_duration, clip.path))


def _copy_file(file: IO[bytes] | bytes, name: str, cleanup: ExitStack) -> str:
    """Return the path of a temporary copy of `file`. The decoder seeks, which a pipe or an upload cannot."""
    file = io.BytesIO(file) if isinstance(file, bytes) else file
    if isinstance(file, io.TextIOBase) or getattr(file, "closed", False) or not hasattr(file, "seekable"):
        raise InputError(f'{name} is not open for reading bytes. Open it with open(path, "rb").')
    suffix = Path(name).suffix.lower()
    path = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), f"audio{suffix if suffix in SUFFIXES else ''}")
    if file.seekable():
        file.seek(0)
    with path.open("wb") as copy:
        shutil.copyfileobj(file, copy)
    return str(path)
