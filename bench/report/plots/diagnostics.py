"""The figures that help to explain a score: ratings, clip lengths, training curves and feature maps."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from bench.report.plots.canvas import ReportFigure, add_legend, create_axes
from bench.report.plots.style import BLUE, GREY, ORANGE, list_series_styles, truncate_label, wrap_labels

MAX_LEGEND_ENTRY_COUNT = 12
MAP_PANEL_SIZE = 2.0  # inches
MAP_LEGEND_LABEL_WIDTH = 16


def plot_agreement(predictions: pd.DataFrame, target_name: str) -> Figure:
    """Plot the `predicted` column of `predictions` against its `truth` column, with the identity line."""
    y_true, y_pred = predictions["truth"], predictions["predicted"]
    figure, axes = create_axes(2.4, 2.4)
    axes.scatter(y_true, y_pred, 6, BLUE, alpha=0.35, linewidths=0, rasterized=True)
    axes.axline((y_true.mean(), y_true.mean()), slope=1, color=GREY, linewidth=0.8)
    axes.set(xlabel=f"Rated {truncate_label(target_name)}", ylabel="Predicted")
    axes.set_aspect("equal", "datalim")
    return figure


def plot_frame_counts(durations: pd.Series) -> Figure:
    """Plot a histogram of the clips' frame counts (25 ms window, 10 ms hop), from their `durations` in seconds."""
    figure, axes = create_axes(2.8, 1.5)
    axes.hist(1 + (durations - 0.025) // 0.01, 40, color=BLUE)
    axes.set(xlabel="Frames of 10 ms in a clip", ylabel="Clips")
    axes.yaxis.get_major_locator().set_params(integer=True)
    return figure


def plot_training_curves(fit_infos: list[dict]) -> Figure:
    """Plot the training and validation loss in each fold's `fit_infos`, with a marker at the selected epoch."""
    figure, axes = create_axes(2.8, 1.9)
    handles = {}

    def plot_losses(label: str, losses: list[float], **style: Any) -> None:
        if losses:
            (handles[label],) = axes.plot(range(1, len(losses) + 1), losses, linewidth=0.7, **style)

    for fit_info in fit_infos:
        marker = {"marker": "o", "markersize": 3, "markevery": [fit_info["epoch"] - 1]}
        plot_losses("training", fit_info["curves"]["loss"], color=BLUE, linestyle="--")
        plot_losses("held-out speakers", fit_info["curves"]["held_out_loss"], color=ORANGE, **marker)
    axes.set(xlabel="Epoch", ylabel="Loss")
    axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    add_legend(axes, list(handles.values()), handles, column_count=2)
    return figure


def plot_feature_map(points: pd.DataFrame, color_columns: dict[str, pd.Series]) -> Figure:
    """Plot the `x` and `y` of `points` in one panel for each of `color_columns`.

    A numeric column gets a colorbar, and a categorical one a legend if it has few values.
    """
    figure = ReportFigure((MAP_PANEL_SIZE, MAP_PANEL_SIZE * len(color_columns)))
    grid_options = {"left": 0, "right": 1, "bottom": 0, "top": 1, "hspace": 0.15}
    panels = figure.subplots(len(color_columns), squeeze=False, gridspec_kw=grid_options)[:, 0]
    coordinates = points[["x", "y"]].to_numpy()
    for axes, (name, values) in zip(panels, color_columns.items(), strict=True):
        axes.set(title=wrap_labels([f"by {name}"])[0], xticks=[], yticks=[], frame_on=False)
        if pd.api.types.is_float_dtype(values):
            collection = axes.scatter(*coordinates.T, 7, values, linewidths=0, rasterized=True)
            figure.colorbar(collection, axes.inset_axes((1.04, 0.15, 0.04, 0.7)))
        else:
            _draw_groups(axes, coordinates, values.replace("", "(none)"))
    return figure


def _draw_groups(axes: Any, coordinates: Any, values: pd.Series) -> None:
    group_indices, groups = values.factorize(sort=True)
    point_style = {"markersize": 3, "markeredgewidth": 0, "alpha": 0.8, "rasterized": True}
    handles = []
    for index, style in enumerate(list_series_styles(len(groups))):
        handles += axes.plot(*coordinates[group_indices == index].T, style.marker, color=style.color, **point_style)
    if len(groups) <= MAX_LEGEND_ENTRY_COUNT:
        labels = wrap_labels(groups, MAP_LEGEND_LABEL_WIDTH)
        axes.legend(handles, labels, loc="center left", bbox_to_anchor=(1, 0.5), markerscale=1.7, handlelength=0.8)
