"""The figures of probabilities and of the permutation test."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from bench.report.plots.canvas import add_legend, create_axes
from bench.report.plots.series import draw_curves
from bench.report.plots.style import GREY, LIGHT_BLUE, list_series_styles, truncate_label
from bench.scoring.formatting import HEADINGS, get_display_scale

MAX_BIN_COUNT = 10
MIN_BIN_SIZE = 6  # rows; a smaller bin's frequency is mostly noise
UNIT_LIMITS = (-0.02, 1.02)

# By cell name: whether each row is positive, and its probability of that.
type Outcomes = Mapping[str, tuple[np.ndarray, np.ndarray]]


def plot_roc_curves(outcomes: Outcomes, scores: pd.DataFrame) -> Figure:
    """Plot each cell's ROC curve. `scores` has a row for each, whose sensitivity and specificity are marked."""
    figure, axes = create_axes(2.4, 2.4)
    axes.plot((0, 1), (0, 1), color=GREY, linewidth=0.8, linestyle=":")
    handles, labels = [], []
    for name, row, style in zip(outcomes, scores.to_dict("records"), list_series_styles(len(outcomes)), strict=True):
        false_positive_rates, true_positive_rates, _ = roc_curve(*outcomes[name])
        handles += axes.plot(false_positive_rates, true_positive_rates, lw=1.1, ms=4, markevery=[], **style._asdict())
        axes.plot(1 - row["specificity"], row["sensitivity"], style.marker, color=style.color, markersize=4)
        labels.append(f"{name} (AUC {row['roc_auc']:.2f})")
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=UNIT_LIMITS, ylim=UNIT_LIMITS)
    add_legend(axes, handles, labels)
    return figure


def plot_calibration(outcomes: Outcomes, weights: np.ndarray, positive_class: str) -> Figure:
    """Plot the frequency of `positive_class` against its mean probability, in bins of rows with `weights`."""
    figure, axes = create_axes(2.4, 2.4)
    axes.plot((0, 1), (0, 1), color=GREY, linewidth=0.8, linestyle=":")
    curves = {name: np.column_stack(compute_calibration_points(*outcomes[name], weights)) for name in outcomes}
    draw_curves(axes, curves)
    label = truncate_label(positive_class)
    axes.set(xlabel=f"Probability of {label}", ylabel=f"Fraction of {label}", xlim=UNIT_LIMITS, ylim=UNIT_LIMITS)
    return figure


def compute_calibration_points(
    is_positive: np.ndarray, probabilities: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each bin's mean probability and its fraction of positives. scikit-learn's curve takes no `weights`."""
    bin_count = int(np.clip(len(probabilities) // MIN_BIN_SIZE, 2, MAX_BIN_COUNT))
    edges = np.quantile(probabilities, np.arange(1, bin_count) / bin_count)
    bins = np.unique(edges.searchsorted(probabilities), return_inverse=True)[1]
    totals = np.bincount(bins, weights)
    return np.bincount(bins, weights * probabilities) / totals, np.bincount(bins, weights * is_positive) / totals


def plot_null_distribution(null_scores: pd.Series, score: float, metric: str) -> Figure:
    """Plot a histogram of `null_scores`, with a line at the `score` on the true labels."""
    figure, axes = create_axes(2.6, 1.5)
    scale = get_display_scale(metric)
    *_, bars = axes.hist(null_scores.dropna() * scale, 25, color=LIGHT_BLUE)
    line = axes.axvline(score * scale, color="black")
    axes.set(xlabel=HEADINGS[metric], ylabel="Permutations")
    axes.yaxis.get_major_locator().set_params(integer=True)
    add_legend(axes, [bars, line], ["permuted labels", "true labels"], column_count=2)
    return figure
