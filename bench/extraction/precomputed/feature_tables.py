"""The feature source of a --table: features that were computed elsewhere, with a row for each clip."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from bench.extraction.features import ClipSet
from bench.extraction.imputation_notes import count_missing, describe_missing, format_names
from bench.extraction.precomputed.feature_columns import read_feature_matrix
from bench.extraction.precomputed.leakage import find_label_copy
from bench.labels.targets import Regression, Target
from bench.storage.cache import compute_hash
from benchcore.context import FeatureType
from benchcore.errors import InputError
from featuresets.base import Featureset
from featuresets.fusion import FeatureBranch

ROWS_PER_HASH_BLOCK = 256  # bounds the size of the copy that hashing makes


class FeatureTable(Featureset):
    """The catalog's entry for a --table, by which --features names it. A TableSource reads it."""

    output_type = "vector"
    path: ClassVar[Path]


@dataclass(frozen=True)
class TableFeatures:
    """The rows of a --table for the clips of a run."""

    path: Path
    values: np.ndarray  # float32 of shape (clip_count, column_count); NaN is a missing value
    names: list[str]
    unused_names: list[str]
    key: str
    speakers: pd.Series
    output_type: FeatureType = "vector"

    def list_notes(self, branch: FeatureBranch) -> list[str]:
        notes = [
            f"{len(self.names):,} columns of {self.path.name} are features ({format_names(self.names, 8)}). "
            f"Not used: {', '.join(self.unused_names)}."
        ]
        if missing := count_missing(self.values):
            notes.append(describe_missing(self.path.name, missing, self.names, self.speakers))
        return notes


@dataclass(frozen=True)
class TableSource:
    """The FeatureSource of the --table at `path`. It needs no extraction."""

    path: Path
    specs: tuple[()] = ()

    @property
    def key(self) -> str:
        return str(self.path)

    def open_features(self, clips: ClipSet) -> TableFeatures:
        """Read the table for `clips`. Raises InputError if it cannot be used, or if it holds their target."""
        values, names, unused_names = read_feature_matrix(self.path, clips.table)
        if clips.target and clips.corpus_table is not None:
            is_rating = isinstance(clips.target, Regression)
            speakers = clips.table["speaker"].factorize()[0]
            for target_name, labels in _encode_labels(clips.table, clips.target, clips.corpus_table):
                index = find_label_copy(values, labels, speakers, is_rating)
                if index is not None:
                    raise InputError(
                        f"{self.path}: the column {names[index]} is {target_name} in another form. Remove it."
                    )
        blocks = (values[start : start + ROWS_PER_HASH_BLOCK] for start in range(0, len(values), ROWS_PER_HASH_BLOCK))
        return TableFeatures(self.path, values, names, unused_names, compute_hash(*blocks), clips.table["speaker"])


def create_table_featureset(path: Path) -> type[FeatureTable]:
    """Return the catalog's entry for --table `path`. Raises InputError if there is no such file."""
    if not path.expanduser().is_file():
        raise InputError(f"--table {path}: no such file.")
    docstring = f"Features that were computed elsewhere, from {path.name}."
    attributes = {"path": path.expanduser(), "__doc__": docstring, "__module__": __name__}
    return type("FeatureTable", (FeatureTable,), attributes)


def _encode_labels(clips: pd.DataFrame, target: Target, corpus_table: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the name and the codes of each target column, and its codes before --classes merged any classes."""
    for name in target.columns:
        codes = target.encode_labels(clips[name])
        yield name, codes
        if not isinstance(target, Regression):
            label_by_id = dict(zip(corpus_table["id"].tolist(), corpus_table[name].tolist(), strict=True))
            unmerged_codes = np.where(np.isnan(codes), np.nan, pd.factorize(clips["id"].map(label_by_id))[0])
            if np.nanmax(unmerged_codes) > np.nanmax(codes):
                yield name, unmerged_codes
