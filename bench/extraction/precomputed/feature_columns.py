"""Selecting the feature columns of a --table, and stacking their rows in the order of the clips."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.corpora.corpus import RATER_PREFIX
from bench.corpora.manifests.columns import ROLES, SEGMENT_ROLES, has_role, normalize_name
from bench.corpora.manifests.headers import UNNAMED
from bench.corpora.manifests.time_columns import parse_time_name
from bench.extraction.precomputed.leakage import find_row_counters
from bench.extraction.precomputed.matching import match_rows
from bench.extraction.precomputed.parsing import is_free_text, parse_column
from bench.extraction.precomputed.reading import Column, read_columns
from bench.extraction.precomputed.segment_rows import read_times
from benchcore.errors import InputError

# Both are compared after normalize_name. openSMILE writes `name` and `frameTime`.
ID_NAME = re.compile(r"(?:clip|file|audio|wav|utt|utterance|sample|segment|recording|instance)?(?:id|name)?|key")
METADATA_NAME = re.compile(
    r"unnamed\d+|indexlevel\d+|index|frametime|frameindex|framelength|fold|y|(?:label|target|class|emotion)(?:id|idx|code)?|"
    + "|".join(" ".join(ROLES.values()).split())
)
MAX_KEY_NAME_LENGTH = 100  # while the delimiter is detected, a whole row of a wide table can be one cell
MAX_UNNAMED_KEYS = 3  # text columns of any name that are tried as the key
BLOCK_SIZE = 256  # columns that are transposed at once


class FeatureMatrix(NamedTuple):
    """The features of a --table, with a row for each clip."""

    values: np.ndarray  # float32 of shape (clip_count, column_count); NaN is a missing value
    names: list[str]
    unused_names: list[str]  # of the table's other columns


def read_feature_matrix(path: Path, clips: pd.DataFrame) -> FeatureMatrix:
    """Return the features of the table at `path` for the rows of the corpus table `clips`.

    Raises InputError if a clip has no unique row, a value is not a number, or no column is a feature.
    """
    columns = read_columns(path, _is_key)
    if not any(map(len, columns.values())):
        raise InputError(f"{path} has no rows. Give every clip one row, keyed by its id or file.")
    named_columns = [name for name in columns if not name.startswith(UNNAMED)]
    if len(named_columns) == 1 and _is_key(named_columns[0]) and len(columns) > 2:
        raise InputError(
            f"{path}: the header row names only the column {named_columns[0]!r}. Name every column in a single header "
            "row. For a pandas MultiIndex, set table.columns = table.columns.map('_'.join) first."
        )
    key_name, row_indices = match_rows(path, _get_key_columns(columns), clips, read_times(columns))
    corpus_names = {name.removeprefix(RATER_PREFIX).casefold() for name in clips} | {key_name.casefold()}
    candidates = {
        name: column
        for name, column in columns.items()
        if name.casefold() not in corpus_names and not _is_metadata(name)
    }
    numeric_columns = _parse_columns(path, candidates, row_indices, clips["id"].tolist())
    for name in find_row_counters(numeric_columns):
        del numeric_columns[name]
    if not numeric_columns:
        raise InputError(
            f"{path} has no column of features. These are keys, labels, row numbers or columns of the corpus: "
            f"{', '.join(list(columns)[:12])}."
        )
    names, values = _stack_columns(numeric_columns, row_indices)
    if all(np.isnan(row).all() for row in values):
        raise InputError(f"{path} has no value for any clip: every cell of its features is empty.")
    return FeatureMatrix(values, names, [name for name in columns if name not in numeric_columns])


def _is_key(name: str) -> bool:
    if len(name) > MAX_KEY_NAME_LENGTH:
        return False
    normalized = normalize_name(name)
    return bool(normalized and ID_NAME.fullmatch(normalized)) or has_role(name, "file", {})


def _is_metadata(name: str) -> bool:
    is_label = METADATA_NAME.fullmatch(normalize_name(name))
    return bool(is_label) or _is_key(name) or parse_time_name(name).role in SEGMENT_ROLES


def _get_key_columns(columns: Mapping[str, Column]) -> dict[str, pd.Series]:
    """Return the columns that could identify a clip, in order of preference: files, ids, then any other text."""
    text_columns = {name: column for name, column in columns.items() if isinstance(column, pd.Series)}
    key_names = sorted(filter(_is_key, text_columns), key=lambda name: not has_role(name, "file", {}))
    other_names = [name for name in text_columns if name not in key_names][:MAX_UNNAMED_KEYS]
    return {name: text_columns[name] for name in (*key_names, *other_names)}


def _parse_columns(
    path: Path, columns: Mapping[str, Column], row_indices: np.ndarray, clip_ids: list[str]
) -> dict[str, np.ndarray]:
    """Return `columns` as numbers, in the file's row order. Text is parsed only at `row_indices`, and is else NaN.

    A column of free text is omitted, unless the table has nothing else, so that the error names its value.
    """
    numeric_columns = {}
    has_numbers = any(isinstance(column, np.ndarray) or not is_free_text(column) for column in columns.values())
    for name, column in columns.items():
        if isinstance(column, np.ndarray):
            numeric_columns[name] = column
        elif not (has_numbers and is_free_text(column.iloc[row_indices])):
            parsed_values = parse_column(column.iloc[row_indices], clip_ids, f"{path}: {name}")
            numeric_columns[name] = np.full((len(column), *parsed_values.shape[1:]), np.nan)
            numeric_columns[name][row_indices] = parsed_values
    return numeric_columns


def _stack_columns(columns: Mapping[str, np.ndarray], row_indices: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Return the feature names, and `columns` at `row_indices` as a float32 matrix. A list is several features."""
    features: list[tuple[str, np.ndarray]] = []
    for name, column in columns.items():
        if column.ndim == 1:
            features.append((name, column))
        else:
            features += [(f"{name}[{index}]", item) for index, item in enumerate(column.T)]
    values = np.empty((len(row_indices), len(features)), np.float32)
    for start in range(0, len(features), BLOCK_SIZE):
        with np.errstate(over="ignore"):
            block = np.array([column for _, column in features[start : start + BLOCK_SIZE]], np.float32)
        block[np.isinf(block)] = np.nan
        values[:, start : start + BLOCK_SIZE] = block.take(row_indices, axis=1).T
    return [name for name, _ in features], values
