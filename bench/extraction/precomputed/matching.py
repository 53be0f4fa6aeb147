"""Matching the rows of a --table with clips."""

import filecmp
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from bench.audio.formats import SUFFIXES
from bench.corpora.file_index import decode_path
from bench.extraction.precomputed.segment_rows import find_segment_rows
from bench.storage.table_files import unescape_formula
from benchcore.errors import InputError

ABSENT, REPEATED, FOREIGN = -1, -2, -3  # in place of a row index; FOREIGN: only a file of the same name elsewhere
FEATURE_SUFFIXES = (".npy", ".npz", ".pt", ".csv", ".txt", ".htk", ".arff", ".mat", ".pkl", ".json")
GENERIC_DIRECTORY = re.compile(r"(?:wave?|flac|mp3|audio|clip|recording|file|sound|speech|data|train|dev|test)s?")
COMPARED_FILE_COUNT = 10
OPENSMILE_DEFAULT_NAMES = ("unknown", "noname")

type PathParts = tuple[str, ...]  # the components of a path


def match_rows(
    path: Path, key_columns: Mapping[str, pd.Series], clips: pd.DataFrame, times: np.ndarray | None = None
) -> tuple[str, np.ndarray]:
    """Return the name of the first of `key_columns` that has one row for each of `clips`, and those row indices.

    `path` is the table's file, and `times` the start and the end of each of its rows, if it has them. Raises InputError
    if there is no such column, or the keys name another corpus's files.
    """
    attempts, has_other_files = [], False
    for name, cells in key_columns.items():
        keys = list(map(_normalize_key, cells.tolist()))
        if times is not None and _has_paths(keys) and ("start" in clips or len(set(keys)) < len(keys)):
            rows = _match_segments(keys, times, clips, path.parent)
        else:
            rows = _match_column(keys, clips, path.parent)
        if (rows == FOREIGN).any():
            clip = clips.iloc[int(np.argmax(rows == FOREIGN))]
            file_name = _split_path(decode_path(clip["path"]))[-1:]
            foreign_key = next(key for key in keys if _split_path(key)[-1:] == file_name)
            raise InputError(
                f"{path} lists the files of another corpus: its {name} column has {foreign_key}, but the clip is "
                f"{clip['path']}. If they are the same recordings, key the rows by the corpus's clip ids, such as "
                f"{clip['id']}."
            )
        # Two sheets can each number their rows, so a number does not override paths that disagree.
        if has_other_files and all(map(str.isdecimal, keys)):
            continue
        if (rows >= 0).all():
            return name, rows
        if (rows == ABSENT).sum() == 1 and (
            _match_column([_normalize_key(name), *keys], clips, path.parent) >= 0
        ).all():
            raise InputError(
                f"{path} has no header row: its first row is that of {name}. Add a row of column names, "
                "as in file,f1,f2."
            )
        attempts.append((rows, keys))
        has_other_files = has_other_files or (_has_paths(keys) and bool((rows == ABSENT).any()))
    if not attempts:
        raise InputError(f"{path} has no id or file column, so its rows cannot be matched with clips.")
    rows, keys = max(attempts, key=lambda attempt: (attempt[0] != ABSENT).sum())
    code, problem = (ABSENT, "no row") if (rows == ABSENT).any() else (REPEATED, "more than one row")
    clip_ids = clips["id"][rows == code]
    hint = ""
    if keys[0] in OPENSMILE_DEFAULT_NAMES:
        hint = " Run openSMILE with -instname FILE, which names each row."
    elif times is not None:
        hint = f" Its first row runs from {times[0, 0]:g} s to {times[0, 1]:g} s, and the times must be the clips'."
    elif code == REPEATED:
        hint = " A table of frames needs functionals first."
    raise InputError(
        f"{path} has {problem} for {len(clip_ids):,} of the clips, such as {clip_ids.iloc[0]}. "
        f"Give every clip one row, keyed by its id or file. Its first key is {keys[0]!r}.{hint}"
    )


def _match_segments(keys: Sequence[str], times: np.ndarray, clips: pd.DataFrame, table_directory: Path) -> np.ndarray:
    """Like `_match_column`, where `keys` name recordings and `times` the segments of them."""
    key_codes, distinct_keys = pd.factorize(np.array(keys, object))
    recording_codes = clips["path"].factorize()[0]
    codes = _match_column(distinct_keys.tolist(), clips.drop_duplicates("path"), table_directory)[recording_codes]
    candidates = find_segment_rows(key_codes, times, codes, clips)
    rows = np.array([REPEATED if len(rows) > 1 else next(iter(rows), ABSENT) for rows in candidates])
    return _discard_shared_rows(np.where(codes < 0, codes, rows))


def _normalize_key(cell: str) -> str:
    """openSMILE writes its keys in single quotes."""
    return unescape_formula(cell).strip("'").replace("\\", "/").removeprefix("./")


def _has_paths(keys: Iterable[str]) -> bool:
    return any(key.lower().endswith(SUFFIXES) for key in keys)


def _match_column(keys: Sequence[str], clips: pd.DataFrame, table_directory: Path) -> np.ndarray:
    """Return a row index or a code for each clip: by its id, its file as written, or the end of its path."""
    row_by_key = _index_rows(keys)
    attempts = []
    for column in ("file", "id", "path") if _has_paths(keys) else ("id", "file"):
        names = [name.replace("\\", "/") for name in clips[column].tolist()]
        attempts.append(_discard_shared_rows(np.array([row_by_key.get(name, ABSENT) for name in names])))
        if (attempts[-1] >= 0).all():
            return attempts[-1]
    rows = _discard_shared_rows(_match_paths(keys, clips, table_directory))
    return max([*attempts, rows], key=lambda attempt: (attempt != ABSENT).sum())


def _match_paths(keys: Sequence[str], clips: pd.DataFrame, table_directory: Path) -> np.ndarray:
    """A key matches if the clip's path ends with it, or if both agree from the corpus's directory down."""
    paths = [decode_path(path) for path in clips["path"].tolist()]
    key_parts, clip_parts = list(map(_split_path, keys)), list(map(_split_path, paths))
    row_by_parts = _index_rows(key_parts)
    rows = np.array([_find_longest_ending(parts, row_by_parts) for parts in clip_parts])
    if (rows >= 0).all():
        return rows
    root_depth = _find_root_depth(clip_parts)
    moved_rows = _match_endings(key_parts, [parts[root_depth:] for parts in clip_parts])
    # A weaker match: the fewest trailing components that identify a clip, which another corpus could share.
    depth = _find_identifying_depth(clip_parts, len(set(paths)))
    same_name_rows = _match_endings(key_parts, [parts[-depth:] for parts in clip_parts])
    candidates = np.where(moved_rows == ABSENT, same_name_rows, moved_rows)
    compared_indices = np.flatnonzero((rows == ABSENT) & (candidates >= 0))[:COMPARED_FILE_COUNT]
    comparisons = {_compare_files(keys[candidates[index]], paths[index], table_directory) for index in compared_indices}
    if comparisons == {True}:
        return np.where(rows == ABSENT, candidates, rows)
    if False not in comparisons:
        rows = np.where(rows == ABSENT, moved_rows, rows)
    return np.where((rows == ABSENT) & (candidates != ABSENT), FOREIGN, rows)


def _split_path(path: str) -> PathParts:
    """Return the components of `path`, without differences of case, Unicode form or file format."""
    path = unicodedata.normalize("NFC", path).casefold().replace("\\", "/")
    if path.endswith((*SUFFIXES, *FEATURE_SUFFIXES)):
        path = path.rpartition(".")[0]
    return tuple(part for part in path.split("/") if part not in ("", ".", "..", "~"))


def _find_root_depth(clip_parts: Sequence[PathParts]) -> int:
    """Return the index of the deepest component that all clips share and that could name their corpus."""
    common_parts = os.path.commonprefix([parts[:-1] for parts in clip_parts])  # noqa: RUF071
    indices = [index for index, part in enumerate(common_parts) if not GENERIC_DIRECTORY.fullmatch(part)]
    return max(indices, default=0)


def _find_identifying_depth(clip_parts: Sequence[PathParts], file_count: int) -> int:
    """Return the fewest trailing components, at most 4, that distinguish all `file_count` files."""
    for depth in (1, 2, 3):
        if len({parts[-depth:] for parts in clip_parts}) == file_count:
            return depth
    return 4


def _find_longest_ending(parts: PathParts, row_by_parts: Mapping[Hashable, int]) -> int:
    endings = (parts[start:] for start in range(len(parts)))
    return next((row_by_parts[ending] for ending in endings if ending in row_by_parts), ABSENT)


def _match_endings(key_parts: Sequence[PathParts], endings: Sequence[PathParts]) -> np.ndarray:
    rows_by_length = {length: _index_rows(parts[-length:] for parts in key_parts) for length in set(map(len, endings))}
    return np.array([rows_by_length[len(ending)].get(ending, ABSENT) for ending in endings])


def _compare_files(key: str, clip_path: str, table_directory: Path) -> bool | None:
    """Whether the file that `key` names has the clip's bytes. None if it is not on this computer."""
    for candidate in (table_directory / key, Path(key)):
        with suppress(OSError, ValueError):
            if candidate.suffix.lower() == Path(clip_path).suffix.lower():
                return filecmp.cmp(candidate, clip_path, shallow=False)
    return None


def _index_rows(keys: Iterable[Hashable]) -> dict[Hashable, int]:
    row_by_key: dict[Hashable, int] = {}
    for row, key in enumerate(keys):
        row_by_key[key] = REPEATED if key in row_by_key else row
    return row_by_key


def _discard_shared_rows(rows: np.ndarray) -> np.ndarray:
    """Return `rows` with ABSENT in place of each row index that several clips match."""
    counts = Counter(rows.tolist())
    return np.array([ABSENT if row >= 0 and counts[row] > 1 else row for row in rows.tolist()])
