"""The clips that most cells get wrong. Such a clip is often mislabelled, or badly recorded."""

import pandas as pd

from bench.labels.targets import Regression, Target

CLIP_COLUMNS = ["id", "file", "speaker", "target", "truth"]
MISCLASSIFIED_COLUMNS = [*CLIP_COLUMNS, "predicted", "error_count", "prediction_count"]


def find_misclassified_clips(predictions: pd.DataFrame, target: Target) -> pd.DataFrame:
    """Return `MISCLASSIFIED_COLUMNS` for each clip and target with more wrong than right `predictions`, worst first.

    `predicted` is the most frequent wrong class, or the mean predicted rating. A rating is wrong if its error exceeds
    the standard deviation of the target's true ratings.
    """
    if predictions.empty:
        return pd.DataFrame(columns=MISCLASSIFIED_COLUMNS)
    if isinstance(target, Regression):
        deviations = predictions.groupby("target")["truth"].transform("std", ddof=0)
        rows = predictions.assign(error=(predictions["predicted"] - predictions["truth"]).abs() / deviations)
        rows["is_wrong"] = rows["error"] > 1
        summary = rows.groupby(["id", "target"]).agg(predicted=("predicted", "mean"), severity=("error", "mean"))
    else:
        rows = predictions.assign(is_wrong=predictions["predicted"] != predictions["truth"])
        counts = rows[rows["is_wrong"]].groupby(["id", "target", "predicted"]).size().reset_index(name="severity")
        summary = counts.sort_values("severity", ascending=False, kind="stable").groupby(["id", "target"]).first()
    table = rows.groupby(["id", "target"]).agg(
        **{name: (name, "first") for name in ("file", "speaker", "truth")},
        error_count=("is_wrong", "sum"),
        prediction_count=("is_wrong", "size"),
    )
    table = table[2 * table["error_count"] > table["prediction_count"]].join(summary).reset_index()
    table = table.sort_values(["error_count", "severity"], ascending=False, kind="stable", ignore_index=True)
    return table[MISCLASSIFIED_COLUMNS]
