"""Scores and counts as text."""

import math

# Each metric is in one of these two: displayed in percent, or as it is.
PERCENT_HEADINGS = {
    "weighted_recall": "WR",
    "weighted_precision": "WP",
    "weighted_f1": "WF1",
    "accuracy": "Accuracy",
    "unweighted_recall": "UAR",
    "unweighted_precision": "UP",
    "unweighted_f1": "UF1",
    "f1": "F1",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
}
UNSCALED_HEADINGS = {"ccc": "CCC", "pearson": "Pearson", "rmse": "RMSE", "mae": "MAE", "roc_auc": "ROC AUC"}
HEADINGS = PERCENT_HEADINGS | UNSCALED_HEADINGS


def get_display_scale(metric: str) -> int:
    """Return the factor by which `metric` is displayed: 100 for a percentage."""
    return 100 if metric in PERCENT_HEADINGS else 1


def format_score(metric: str, value: float) -> str:
    """Return `value` as tables display `metric`, or a dash for NaN."""
    text = f"{value:z.3f}" if get_display_scale(metric) == 1 else f"{100 * value:z.1f}"
    return "–" if math.isnan(value) else text.replace("-", "−")


def format_difference(metric: str, difference: float) -> str:
    return ("+" if difference > 0 else "") + format_score(metric, difference)


def format_interval(metric: str, low: float, high: float) -> str:
    return "–" if math.isnan(low) else f"{format_score(metric, low)} to {format_score(metric, high)}"


def format_p_value(p_value: float) -> str:
    if math.isnan(p_value):
        return "–"
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
