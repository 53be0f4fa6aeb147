"""Each cell's score by class or target, by speaker, and by each metadata column with few values."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bench.corpora.corpus import get_metadata_columns
from bench.labels.groups import get_group_names
from bench.labels.targets import SingleLabel
from bench.scoring.analysis.subsets import SubsetScorer
from bench.scoring.compared_cells import ComparedCells

BREAKDOWN_COLUMNS = ["features", "classifier", "column", "value", "clip_count", "score", "low", "high", "speaker_count"]
MAX_VALUE_COUNT = 12  # a column with more distinct values gets no breakdown
MISSING_VALUE = "(none)"


def tabulate_breakdown(results: ComparedCells, clips: pd.DataFrame) -> pd.DataFrame:
    """Return `BREAKDOWN_COLUMNS`. A score is the primary metric over the classes that the value has.

    A class's `column` is the target's name, and its score is its recall. A target's `column` is "target".
    """
    if not results.cells:
        return pd.DataFrame(columns=BREAKDOWN_COLUMNS)
    target, scorer = results.target, SubsetScorer(results.estimates)
    rows, tables = results.estimates.predictions[0], []
    columns = {target.columns[0]: rows["truth"]} if isinstance(target, SingleLabel) else {"target": rows["target"]}
    for column, values in [*columns.items(), *iterate_small_columns(results, clips, with_speakers=True)]:
        value_indices, names = values.replace("", MISSING_VALUE).factorize(sort=True)
        if column == "speaker":  # one speaker supports no interval
            scores = scorer.score_groups(value_indices)
            low = high = np.full(scores.shape, np.nan)
        else:
            by_value = [_estimate_scores(scorer, value_indices == index) for index in range(len(names))]
            scores, low, high = np.stack(by_value, axis=-1)
        groups = pd.DataFrame({"column": column, "value": names, **_count_by_value(rows, value_indices)})
        table = pd.DataFrame(results.cells, columns=["features", "classifier"]).reset_index().merge(groups, how="cross")
        tables.append(table.assign(score=scores.ravel(), low=low.ravel(), high=high.ravel()))
    return pd.concat(tables).sort_values("index", kind="stable", ignore_index=True)[BREAKDOWN_COLUMNS]


def iterate_small_columns(
    results: ComparedCells, clips: pd.DataFrame, with_speakers: bool = False
) -> Iterator[tuple[str, pd.Series]]:
    """Yield each column of `clips` that has few values and is no target, with its value for each scored row."""
    clips, tested_ids = clips.set_index("id", drop=False), results.estimates.predictions[0]["id"]
    aggregate = results.experiment.aggregate
    groups = get_group_names(clips, aggregate).to_numpy() if aggregate else None
    names = [name for name in get_metadata_columns(clips) if name != "speaker"]
    for name in ["speaker", *names] if with_speakers else names:
        values = tested_ids.map(clips[name])
        is_small = name == "speaker" or 1 < values.nunique() <= MAX_VALUE_COUNT
        if not is_small or any(clips[name].equals(clips[target_name]) for target_name in results.target.columns):
            continue
        # A group of --aggregate has one prediction, so its clips cannot count for different values.
        if groups is None or clips[name].groupby(groups).nunique().max() == 1:
            yield name, values


def _estimate_scores(scorer: SubsetScorer, mask: np.ndarray) -> list[np.ndarray]:
    """Return each cell's score on the rows in `mask`, and its lower and upper bound."""
    scores, residuals, seed_deviations, sample = scorer.score_cells(mask)
    bounds = scorer.estimates.target.bounds
    return [scores, *np.clip(sample.compute_interval(scores, residuals, bounds, seed_deviations), *bounds)]


def _count_by_value(rows: pd.DataFrame, value_indices: np.ndarray) -> dict[str, np.ndarray]:
    rows = rows.assign(value=value_indices, clip_count=rows.get("clip_count", 1))  # a group has several clips
    grouped = rows.drop_duplicates(["value", "id"]).groupby("value")
    return {
        "clip_count": grouped["clip_count"].sum().to_numpy(),
        "speaker_count": grouped["speaker"].nunique().to_numpy(),
    }
