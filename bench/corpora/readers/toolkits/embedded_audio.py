"""Copying the audio that a Parquet file embeds to the cache, a few rows at a time, so that each clip is a file."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench.corpora.manifests.table_io import open_parquet, translate_os_error
from bench.storage.cache import AUDIO_DIRECTORY, Cache, compute_hash, round_to_blocks

BATCH_ROW_COUNT = 16
BUFFER_BYTES = 2**20
MAX_NAME_LENGTH = 60  # characters, of up to 4 bytes each


def has_embedded_audio(dtype: Any) -> bool:
    """Whether the pyarrow `dtype` is bytes, Hugging Face's Audio, or its decoded form with `array`."""
    from pyarrow import types

    if types.is_struct(dtype):
        return "bytes" in dtype.names or {"array", "sampling_rate"} <= set(dtype.names)
    return bool(types.is_binary(dtype) or types.is_large_binary(dtype))


def extract_audio(path: Path, column: str, listed_names: Sequence[str], cache: Cache) -> tuple[list[str], list[str]]:
    """Return the name and the path of the audio in each row of `column` of the Parquet file at `path`.

    `listed_names` are for the rows that store no name. A row without bytes has its name as its path, or else "".
    """
    status = path.stat()
    key = compute_hash("embedded audio", str(path.resolve()), column, status.st_size, status.st_mtime_ns)
    directory = cache.root / AUDIO_DIRECTORY / key
    entry = cache.load_entry(key)
    if not entry or entry["signatures"] != _list_signatures(directory, entry["rows"]):
        entry = {"rows": _copy_audio(path, column, listed_names, directory, cache)}
        cache.store_entry(key, entry | {"signatures": _list_signatures(directory, entry["rows"])})
    with suppress(OSError):
        os.utime(directory)  # the time of its last use, for eviction
    names = [name or f"{path.name}#{number}" for number, (name, _) in enumerate(entry["rows"], start=1)]
    return names, [str(directory / copy_name) if copy_name else name for name, copy_name in entry["rows"]]


def _copy_audio(
    path: Path, column: str, listed_names: Sequence[str], directory: Path, cache: Cache
) -> list[tuple[str, str]]:
    """Return each row's name, and that of its copy in `directory` if it has one."""
    rows, used_names = [], set()
    for index, (stored_name, content) in enumerate(_iterate_audio(path, column)):
        name, copy_name = stored_name or listed_names[index], ""
        if content is not None:
            # The name is the data set's, so it must not choose the directory.
            safe_name = re.sub(r"[^\w.-]", "_", re.split(r"[/\\]", name)[-1])[-MAX_NAME_LENGTH:].strip(".")
            is_taken = safe_name.casefold() in used_names
            copy_name = f"row {index + 1}/{safe_name or 'audio'}" if is_taken or not safe_name else safe_name
            used_names.add(safe_name.casefold())
            cache.write_file(directory / copy_name, content)
            cache.size_log.add_bytes(round_to_blocks(len(content)))
        rows.append((name, copy_name))
    return rows


def _list_signatures(directory: Path, rows: Sequence[tuple[str, str]]) -> list[tuple[int, int]]:
    """Return the size and the modification time of each copy, so that a deleted or changed one is written again."""
    try:
        statuses = [(directory / copy_name).stat() for _, copy_name in rows if copy_name]
    except OSError:
        return []
    return [(status.st_size, status.st_mtime_ns) for status in statuses]


def _iterate_audio(path: Path, column: str) -> Iterator[tuple[str, bytes | None]]:
    with translate_os_error(path), open_parquet(path, BUFFER_BYTES) as file:
        for row_group in range(file.num_row_groups):
            for batch in file.iter_batches(BATCH_ROW_COUNT, [row_group], [column], use_threads=False):
                for value in batch.column(0).to_pylist():
                    audio = value if isinstance(value, dict) else {"bytes": value}
                    yield str(audio.get("path") or ""), audio.get("bytes") or _encode_samples(audio)


def _encode_samples(audio: dict[str, Any]) -> bytes | None:
    """Return the `array` of `audio` as a float WAV file, or None if it has none."""
    if not (audio.get("array") and audio.get("sampling_rate")):
        return None
    import numpy as np
    import soundfile

    samples, file = np.array(audio["array"], float), io.BytesIO()
    is_channel_first = samples.ndim == 2 and len(samples) < samples.shape[1]
    soundfile.write(
        file, samples.T if is_channel_first else samples, int(audio["sampling_rate"]), "FLOAT", format="WAV"
    )
    return file.getvalue()
