"""Columns of ratings and of binary labels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bench.corpora.loaded import LoadedCorpus, format_keep_option
from bench.corpora.missing_values import is_missing_label, is_missing_number
from bench.corpora.ratings import find_missing_codes, find_mistyped_ratings
from bench.corpora.vocabulary import compute_value_key
from benchcore.errors import InputError

BINARY_VALUES = {"0": "0", "no": "0", "1": "1", "yes": "1"}  # by value key, which is 0 for false and 1 for true
MIN_RATING_LEVEL_COUNT = 4  # -1 is a rating beside 0, 1 and 2, but may mean unrated beside 0 to 3


def parse_ratings(corpus: LoadedCorpus, values: pd.Series) -> pd.Series:
    """Return `values`, a column of the corpus, with one spelling for each number and "" where a clip is unrated."""
    is_rated = ~_is_unrated(values)
    numbers = pd.to_numeric(values.where(is_rated), errors="coerce").astype(float)
    _require_valid(corpus, values, np.isfinite(numbers) | ~is_rated, "a number with a decimal point")
    return numbers.astype(str).where(is_rated, "")


def parse_binary_labels(corpus: LoadedCorpus, values: pd.Series) -> pd.Series:
    """Return `values`, a column of the corpus, as "0", "1", and "" where a clip is unrated."""
    labels = values.map({value: BINARY_VALUES.get(compute_value_key(value)) for value in values.unique()})
    is_rated = ~_is_unrated(values)
    expected = "0 or 1 (several targets are binary, unless --task is regression)"
    _require_valid(corpus, values, labels.notna() | ~is_rated, expected)
    return labels.astype(str).where(is_rated, "")


def check_rating_scale(corpus: LoadedCorpus, column: str, ratings: pd.Series) -> list[str]:
    """Return an error for each of the parsed `ratings` of `column` that is off the others' scale, such as -999."""
    numbers = pd.to_numeric(ratings, errors="coerce")
    kept_numbers = pd.to_numeric(pd.Series(list(corpus.kept_values[column]), dtype=str), errors="coerce")
    numbers = numbers.mask(numbers.isin(kept_numbers))
    outliers = find_missing_codes(numbers, MIN_RATING_LEVEL_COUNT) or find_mistyped_ratings(numbers)
    scale = numbers[~numbers.isin(outliers)]
    errors = []
    for outlier in outliers:
        rows = corpus.table.loc[numbers.index[numbers == outlier]]
        value = rows[column].iloc[0]
        errors.append(
            f"{corpus.name}: the {column} of {corpus.format_rows(rows)} is {value}, and the other ratings range from "
            f"{scale.min():g} to {scale.max():g}. If it is a rating, add {format_keep_option(column, value)}; "
            "otherwise correct or empty those cells."
        )
    return errors


def check_rater_values(corpus: LoadedCorpus, column: str) -> list[str]:
    """Like `check_rating_scale`, for each rater's values, since their mean would hide a code such as -99."""
    rows = corpus.ratings[(corpus.ratings["target"] == column) & corpus.ratings["id"].isin(corpus.table["id"])]
    if rows.empty:
        return []
    table = pd.DataFrame({"id": rows["id"] + " by " + rows["rater"], column: rows["value"]})
    by_rater = replace(corpus, table=table, has_row_numbers=False)
    return check_rating_scale(by_rater, column, parse_ratings(by_rater, table[column]))


def _is_unrated(values: pd.Series) -> pd.Series:
    return is_missing_number(values) | is_missing_label(values)


def _require_valid(corpus: LoadedCorpus, values: pd.Series, is_valid: pd.Series, expected: str) -> None:
    if len(invalid_values := values[~is_valid].head(1)):
        raise InputError(
            f"{corpus.name}, {corpus.format_rows(corpus.table.loc[invalid_values.index])}: {values.name} is "
            f"{invalid_values.iloc[0]!r}, which is not {expected}. Leave an unrated cell empty."
        )
