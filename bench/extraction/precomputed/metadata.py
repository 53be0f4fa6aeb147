"""The feature source of `metadata`: manifest columns as numbers and indicator variables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bench.corpora.corpus import find_column
from bench.corpora.loaded import LoadedCorpus
from bench.corpora.missing_values import is_missing, is_missing_number
from bench.corpora.vocabulary import compute_value_key
from bench.extraction.features import ClipSet
from bench.extraction.imputation_notes import count_missing, describe_missing, format_names
from bench.extraction.precomputed.leakage import find_label_copy
from bench.labels.numeric_labels import check_rating_scale, parse_ratings
from bench.labels.targets import Regression, Target
from bench.storage.cache import compute_hash
from benchcore.context import FeatureType
from benchcore.errors import InputError
from featuresets.fusion import FeatureBranch

MAX_CATEGORY_COUNT = 100
MAX_CONFLICT_FRACTION = 0.02  # a copy may have a typing error; a confounder that is this strong is a copy in effect


@dataclass(frozen=True)
class MetadataFeatures:
    values: np.ndarray  # float32 of shape (row_count, column_count); NaN is a missing value
    names: list[str]
    speakers: pd.Series  # of the clips, which are the first rows
    key: str
    output_type: FeatureType = "vector"

    def list_notes(self, branch: FeatureBranch) -> list[str]:
        notes = [f"{branch.name} is encoded as the columns {format_names(self.names)}."]
        if missing := count_missing(self.values[: len(self.speakers)]):
            notes.append(describe_missing(branch.name, missing, self.names, self.speakers))
        return notes


@dataclass(frozen=True)
class MetadataSource:
    """The FeatureSource of the manifest's `columns`. Each of `copy_count` augmented copies repeats a clip's values."""

    columns: tuple[str, ...]
    copy_count: int = 0
    specs: tuple[()] = ()

    @property
    def key(self) -> str:
        return compute_hash("metadata", self.columns)

    def open_features(self, clips: ClipSet) -> MetadataFeatures:
        table = pd.concat([_encode_column(clips.table[name]) for name in self._find_columns(clips.table)], axis=1)
        values = np.tile(table.to_numpy(np.float32), (1 + self.copy_count, 1))
        return MetadataFeatures(values, list(table), clips.table["speaker"], compute_hash(values))

    def check_columns(self, corpus: LoadedCorpus, clips: pd.DataFrame, target: Target) -> None:
        """Raise InputError if a column is unusable for the labelled `clips`, or is `target` in any form."""
        for name in self._find_columns(clips):
            values = clips[name]
            if name in target.columns:
                raise InputError(f"metadata:columns has {name}, which is the target. Remove it.")
            if _is_numeric(values):
                if errors := check_rating_scale(corpus, name, parse_ratings(corpus, values)):
                    raise InputError(errors[0])
            elif (category_count := _encode_categories(values).nunique()) > MAX_CATEGORY_COUNT:
                raise InputError(
                    f"metadata:columns has {name}, whose {category_count:,} values are not numbers. Remove it."
                )
            if name == "speaker":
                raise InputError("metadata:columns has speaker, which says nothing about a new speaker. Remove it.")
            encoded = _encode_column(values)
            if encoded.drop_duplicates().dropna().shape[0] < 2:
                raise InputError(
                    f"metadata:columns has {name}, which has fewer than 2 values in these clips. Remove it."
                )
            for target_name in _find_copied_targets(encoded, corpus, clips, target):
                raise InputError(f"metadata:columns has {name}, which is {target_name} in another form. Remove it.")

    def _find_columns(self, table: pd.DataFrame) -> Sequence[str]:
        return [find_column(table, name, "metadata") for name in self.columns]


def _is_numeric(values: pd.Series) -> bool:
    """A column of mostly numbers is numeric, so that a value such as "45 y" is refused and does not make categories."""
    distinct_values = values[~is_missing_number(values)].drop_duplicates()
    return bool(pd.to_numeric(distinct_values, errors="coerce").notna().mean() > 0.5)


def _encode_categories(values: pd.Series) -> pd.Series:
    keys = values.map({value: compute_value_key(value) for value in values.unique()})
    return keys.mask(is_missing(values))


def _encode_column(values: pd.Series) -> pd.DataFrame:
    """Return `values` as one column of numbers, or as an indicator for each category; two categories need only one."""
    if _is_numeric(values):
        return pd.to_numeric(values, errors="coerce").astype(float).to_frame()
    categories = _encode_categories(values)
    is_binary = categories.nunique() == 2
    indicators = pd.get_dummies(categories, str(values.name), prefix_sep="=", drop_first=is_binary, dtype=float)
    return indicators.mask(categories.isna(), axis=0)


def _find_copied_targets(
    encoded: pd.DataFrame, corpus: LoadedCorpus, clips: pd.DataFrame, target: Target
) -> Iterator[str]:
    speakers = clips["speaker"].factorize()[0]
    for name in target.columns:
        labels = target.encode_labels(clips[name])
        if isinstance(target, Regression):
            is_copy = _is_rating_copy(encoded.to_numpy(), labels, speakers)
        else:
            unmerged = np.where(np.isnan(labels), np.nan, corpus.table.loc[clips.index, name].factorize()[0])
            is_copy = any(_is_class_copy(encoded.to_numpy(), codes, speakers) for codes in (labels, unmerged))
        if is_copy:
            yield name


def _select_observations(values: np.ndarray, labels: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """Return the distinct complete rows (speaker, label, *values): a speaker's many clips are no further evidence."""
    rows = np.column_stack([speakers, labels, values])
    return np.unique(rows[~np.isnan(rows).any(axis=1)], axis=0)


def _is_class_copy(values: np.ndarray, labels: np.ndarray, speakers: np.ndarray) -> bool:
    """Whether each class has one value, and not all the same. A strong confounder has exceptions, and is allowed."""
    rows = _select_observations(values, labels, speakers)
    value_codes = np.unique(rows[:, 2:], axis=0, return_inverse=True)[1]
    counts = pd.crosstab(rows[:, 1], value_codes).to_numpy()
    if len(counts) < 2 or len(np.unique(counts.argmax(axis=1))) < 2:
        return False
    return bool(len(rows) - counts.max(axis=1).sum() <= MAX_CONFLICT_FRACTION * len(rows))


def _is_rating_copy(values: np.ndarray, ratings: np.ndarray, speakers: np.ndarray) -> bool:
    rows = _select_observations(values, ratings, speakers)
    if len(rows) < 3:
        return False
    is_linear = pd.DataFrame(rows[:, 1:]).corr().iloc[0, 1:].abs().max() > 1 - 1e-6
    return is_linear or find_label_copy(rows[:, 2:], rows[:, 1], rows[:, 0], is_rating=True) is not None
