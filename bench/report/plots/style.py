"""The fonts, colours and labels of all figures. No series is identified by its colour alone."""

import textwrap
from collections.abc import Iterable
from typing import Any, NamedTuple

RC_PARAMS: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.labelspacing": 0.3,
    "legend.borderpad": 0,
    "legend.handlelength": 2.8,  # shows a dash pattern on both sides of a marker
    "pdf.fonttype": 42,  # publishers reject the default Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "",
    "text.parse_math": False,  # a label may contain dollar signs
    "text.hinting": "no_hinting",  # so that a label has the same width at every resolution
    "savefig.dpi": 200,
}
# Okabe and Ito's colour-blind-safe palette, without its yellow, which is too light for lines.
PALETTE = ("#0072b2", "#e69f00", "#000000", "#56b4e9", "#d55e00", "#009e73", "#cc79a7")
BLUE, ORANGE, LIGHT_BLUE, GREY = PALETTE[0], PALETTE[1], PALETTE[3], "#767676"
# The three tuples have coprime lengths, so that combinations do not repeat.
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "*")
LINE_STYLES = ("-", "--", "-.")
ROTATED_TICK_STYLE = {"ha": "right", "rotation_mode": "anchor"}
LINE_HEIGHT = 0.115  # inches, of a tick label
MAX_WRAPPED_LABEL_LENGTH = 120
AXIS_LABEL_WIDTH = 32  # characters in a line
LEGEND_LABEL_WIDTH = 44


class SeriesStyle(NamedTuple):
    """Keywords of `Axes.plot`."""

    color: str
    marker: str
    linestyle: str


def list_series_styles(series_count: int) -> list[SeriesStyle]:
    """Return a style for each series. They differ in colour, and also in grey."""
    cycles = (PALETTE, MARKERS, LINE_STYLES)
    return [SeriesStyle(*(values[index % len(values)] for values in cycles)) for index in range(series_count)]


def truncate_label(label: object, max_length: int = LEGEND_LABEL_WIDTH) -> str:
    """Return `label` on one line, without its middle if it is longer than `max_length`."""
    text = " ".join(str(label).split())
    half_length = max_length // 2
    return text if len(text) <= max_length else f"{text[: half_length - 1]}…{text[-half_length:]}"


def wrap_labels(labels: Iterable[object], width: int = AXIS_LABEL_WIDTH) -> list[str]:
    """Return `labels` in lines of at most `width` characters, broken at spaces or else before a parameter."""
    return [_wrap_text(truncate_label(label, MAX_WRAPPED_LABEL_LENGTH), width) for label in labels]


def compute_row_height(labels: Iterable[str]) -> float:
    """Return the inches that a row needs for any of the wrapped `labels`."""
    return LINE_HEIGHT * max((label.count("\n") + 1 for label in labels), default=1) + 0.03


def _wrap_text(text: str, width: int) -> str:
    # textwrap breaks only at ASCII whitespace, so a tab marks each further break point.
    marked_text = text.replace(":", "\t:").replace("+", "\t+")
    lines = textwrap.wrap(marked_text, width, expand_tabs=False, replace_whitespace=False)
    return "\n".join(lines).replace("\t", "")
