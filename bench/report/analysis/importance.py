"""The tables and the sentences on --importance."""

from collections.abc import Iterator

import pandas as pd

from bench.evaluation.feature_groups.permuting import REPEAT_COUNT
from bench.labels.targets import Regression, SingleLabel
from bench.report.table_types import Table, TableEntry
from bench.scoring.formatting import HEADINGS, format_interval, format_score
from bench.scoring.scored_run import ScoredRun

CELL_COLUMNS = ["features", "classifier"]
MAX_LISTED_CELLS = 4
MAX_LISTED_GROUPS = 15  # of each cell
LISTED_FEATURE_COUNT = 3  # for each class or rating
UNSCALED_METRIC = "pearson"  # effect sizes are formatted like it


def select_listed_groups(results: ScoredRun) -> pd.DataFrame:
    """Return the most important groups of the best cells that have any. In joined runs, some cells may have none."""
    cells = results.cell_comparisons.merge(results.importance[CELL_COLUMNS].drop_duplicates())
    rows = cells.nlargest(MAX_LISTED_CELLS, "score")[CELL_COLUMNS].merge(results.importance)
    return rows.groupby(CELL_COLUMNS).head(MAX_LISTED_GROUPS)


def select_listed_effects(results: ScoredRun) -> pd.DataFrame:
    """Return the largest effects in the best cell's featureset, with the class or else the target as `label`."""
    features = select_listed_groups(results)["features"].iloc[0]
    rows = results.effect_sizes[results.effect_sizes["features"] == features].dropna(subset="effect_size")
    rows = rows.assign(label=rows["class" if isinstance(results.target, SingleLabel) else "target"])
    rows = rows.sort_values("effect_size", key=abs, ascending=False, kind="stable")
    return rows.groupby("label").head(LISTED_FEATURE_COUNT).sort_values("label", kind="stable")


def get_effect_name(results: ScoredRun) -> str:
    return "Pearson's r" if isinstance(results.target, Regression) else "Cohen's d"


def build_importance_tables(results: ScoredRun) -> Iterator[Table]:
    """Yield the table of importances and that of effect sizes, if the run has them."""
    if results.importance.empty:
        return
    yield _build_group_table(results)
    if not (effects := select_listed_effects(results)).empty:
        yield _build_effect_table(results, effects)


def describe_importance(results: ScoredRun) -> Iterator[str]:
    """Yield the sentences of the methods paragraph."""
    if results.importance.empty:
        return
    yield (
        f"The importance of a group of features is the drop in {HEADINGS[results.target.primary_metric]} when its "
        f"columns were permuted together among each fold's test clips, {REPEAT_COUNT} times and without refitting "
        "(Breiman, 2001); its interval is paired."
    )
    contrast = "with each rating" if isinstance(results.target, Regression) else "of each class against the others"
    yield f"The effect size of a single feature is {get_effect_name(results)} {contrast}, over all clips."


def _build_group_table(results: ScoredRun) -> Table:
    metric, groups, rows = results.target.primary_metric, select_listed_groups(results), []
    for row in groups.to_dict("records"):
        texts = [row["features"], row["classifier"], row["feature_group"], format_score(metric, row["importance"])]
        rows.append([TableEntry(text) for text in (*texts, format_interval(metric, row["low"], row["high"]))])
    legend = "Groups that carry the same information mask each other. The intervals are not corrected for their number."
    if len(groups) < len(results.importance):
        legend += f" These are the best cells' first groups; importance.csv has all {len(results.importance):,} rows."
    headings = ["Features", "Classifier", "Group", f"{HEADINGS[metric]} drop", "95% CI"]
    return Table("Importance of feature groups", headings, rows, text_column_count=3, legend=legend)


def _build_effect_table(results: ScoredRun, effects: pd.DataFrame) -> Table:
    rows = []
    for row in effects.to_dict("records"):
        texts = [row["label"], row["feature"], format_score(UNSCALED_METRIC, row["effect_size"])]
        rows.append([TableEntry(text) for text in (*texts, format_interval(UNSCALED_METRIC, row["low"], row["high"]))])
    headings = ["Class" if isinstance(results.target, SingleLabel) else "Target", "Feature"]
    headings += [get_effect_name(results), "95% CI"]
    legend = "These were selected as the largest, so they are overestimates; effect_sizes.csv has every feature."
    return Table(f"Effect sizes in {effects['features'].iloc[0]}", headings, rows, text_column_count=2, legend=legend)
