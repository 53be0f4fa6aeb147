"""A model's predictions for groups of clips, aggregated as the folds of `bench run --aggregate` do."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bench.labels.groups import check_group_values, get_group_names
from bench.models.trained_model import ModelCard
from bench.scoring.aggregation import average_by_group, get_probability_columns
from benchcore.errors import InputError

NO_AGGREGATION = "none"
ONE_SPEAKER_GROUP = "all clips"


def select_aggregation(card: ModelCard, option: str, has_groups: bool, splits_recordings: bool) -> str:
    """Return the column to aggregate by: the `option` --aggregate, or the model's own. "" gives a row for each clip.

    `has_groups` is false for audio without a corpus, unless it is all one speaker's.
    """
    if option == NO_AGGREGATION:
        return ""
    if option and not has_groups:
        raise InputError(f"--aggregate {option} needs the clips' columns. Name a --corpus, or add --one-speaker.")
    if option and splits_recordings:
        raise InputError("--aggregate combines whole clips, and --window and --vad split them. Omit one of them.")
    return option or (card.aggregate if has_groups and not splits_recordings else "")


def find_groups(clip_columns: Mapping[str, np.ndarray], aggregate: str, one_speaker: bool) -> pd.Series:
    """Return the group of each clip. Raises InputError if a clip has none."""
    table = pd.DataFrame(clip_columns)
    if one_speaker:
        return pd.Series(ONE_SPEAKER_GROUP, table.index)
    try:
        check_group_values(table, aggregate, {})
    except InputError as error:
        raise InputError(f"{error} For a row for each clip, add --aggregate {NO_AGGREGATION}.") from None
    return get_group_names(table, aggregate)


def aggregate_clip_rows(table: pd.DataFrame, groups: pd.Series, card: ModelCard) -> pd.DataFrame:
    """Return a row for each of the `groups` of the clips in `table`. Most of its clips decide `out_of_distribution`."""
    group_indices, names = groups.factorize()

    def average_columns(column_names: str | list[str]) -> np.ndarray:
        return average_by_group(table[column_names].to_numpy(float), group_indices)

    columns = {"group": names.to_numpy(), "clip_count": np.bincount(group_indices)}
    for target in card.targets:
        if card.kind == "regression":
            columns[target] = average_columns(target)
        elif card.kind == "multi-label":
            probabilities = average_columns(f"p_{target}")
            columns |= {target: np.where(probabilities > 0.5, "1", "0"), f"p_{target}": probabilities}
        else:
            probability_names = get_probability_columns(card.classes)
            probabilities = average_columns(probability_names)
            columns[target] = np.array(card.classes)[probabilities.argmax(axis=1)]
            columns |= dict(zip(probability_names, probabilities.T, strict=True))
    return pd.DataFrame(columns | {"out_of_distribution": average_columns("out_of_distribution") > 0.5})
