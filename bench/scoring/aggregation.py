"""One prediction for each group of --aggregate: the mean of its clips' probabilities or ratings."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bench.labels.targets import Regression, Target

# Any CSV parser reads this many back exactly, and equal probabilities stay tied in a mean.
PROBABILITY_DECIMALS = 10


def get_probability_columns(classes: Sequence[str]) -> list[str]:
    return [f"p_{name}" for name in classes]


def list_seed_column(rows: pd.DataFrame) -> list[str]:
    """Return ["seed"] if `rows` are predictions of several seeds, which have that column, or else []."""
    return ["seed"] if "seed" in rows else []


def average_by_group(values: np.ndarray, group_indices: np.ndarray) -> np.ndarray:
    """Return the mean (groups, ...) of the rows of `values`, whose `group_indices` are numbered from 0."""
    sums = np.zeros((group_indices.max(initial=-1) + 1, *values.shape[1:]))
    np.add.at(sums, group_indices, values.round(PROBABILITY_DECIMALS))
    return (sums.T / np.bincount(group_indices)).T.round(PROBABILITY_DECIMALS)


def aggregate_predictions(predictions: pd.DataFrame, group_by_id: pd.Series, target: Target) -> pd.DataFrame:
    """Return the columns of `predictions`, `group` and `clip_count`, with a row for each cell, group and target.

    `id`, `file` and `speaker` are those of the group's first clip.
    """
    rows = predictions.assign(group=predictions["id"].map(group_by_id))
    grouped = rows.groupby(["features", "classifier", "group", "target", *list_seed_column(rows)], sort=False)
    group_indices = grouped.ngroup().to_numpy()
    table = grouped.head(1).assign(clip_count=np.bincount(group_indices)).reset_index(drop=True)
    if table.empty:
        return table
    if isinstance(target, Regression):
        return table.assign(predicted=average_by_group(rows["predicted"].to_numpy(float), group_indices))
    columns = get_probability_columns(target.classes)
    table[columns] = probabilities = average_by_group(rows[columns].to_numpy(float), group_indices)
    return table.assign(predicted=target.decode_labels(probabilities.argmax(axis=1)))
