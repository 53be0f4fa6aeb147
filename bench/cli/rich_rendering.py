"""Rendering a summary with rich, which adapts to the terminal's width and respects NO_COLOR."""

import re
from collections.abc import Iterator, Sequence

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from bench.report.summary import Finding, Summary
from bench.report.tables import Table, TableEntry

COLUMN_GAP = 2
CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def print_summary(summary: Summary) -> None:
    """Print `summary` to standard output. The conclusion follows the tables, so that it stays on the screen."""
    console = Console()
    console.print(_create_text(summary.title, "bold"))
    for index, table in enumerate(summary.tables):
        console.print()
        if index > 0 and table.title:  # the summary's title is that of the first table
            console.print(_create_text(table.title, "bold"))
        for part in _split_table(table, console.width):
            console.print(part)
        if table.legend:
            console.print(_create_text(table.legend, "dim"))
    console.print()
    if summary.findings:
        console.print(_build_findings_grid(summary.findings))
        console.print()
    console.print(_create_text(summary.conclusion, "bold"))


def _split_table(table: Table, max_width: int) -> Iterator[rich.table.Table]:
    """Yield `table` in parts of at most `max_width` characters. Each repeats the text columns; no number is cut."""
    columns = [
        [_create_text(heading), *(_render_entry(row[index]) for row in table.rows)]
        for index, heading in enumerate(table.headings)
    ]
    widths = [max(text.cell_len for text in column) + COLUMN_GAP for column in columns]
    text_indices, number_indices = range(table.text_column_count), range(table.text_column_count, len(columns))
    # Long names are folded, which leaves at least half of a line for the numbers.
    text_width = min(sum(widths[index] for index in text_indices), max_width // 2)
    available_width = max_width + COLUMN_GAP - text_width
    parts: list[list[int]] = [[]]
    for index in number_indices:
        if parts[-1] and sum(widths[member] for member in (*parts[-1], index)) > available_width:
            # An interval stays with its score.
            is_interval = table.headings[index].endswith("95% CI") and len(parts[-1]) > 1
            parts.append([parts[-1].pop()] if is_interval else [])
        parts[-1].append(index)
    for part in parts:
        yield _build_rich_table([columns[index] for index in (*text_indices, *part)], table.text_column_count)


def _build_rich_table(columns: Sequence[Sequence[Text]], text_column_count: int) -> rich.table.Table:
    """`columns` each start with their heading."""
    table = rich.table.Table(
        box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False, header_style=""
    )
    for index, column in enumerate(columns):
        if index < text_column_count:
            table.add_column(column[0], overflow="fold")
        else:
            table.add_column(column[0], justify="right", no_wrap=True)
    for row in zip(*(column[1:] for column in columns), strict=True):
        table.add_row(*row)
    return table


def _build_findings_grid(findings: Sequence[Finding]) -> rich.table.Table:
    grid = rich.table.Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for topic, text in findings:
        grid.add_row(_create_text(f"{topic}:", "bold red" if topic == "Failed" else "yellow"), _create_text(text))
    return grid


def _render_entry(entry: TableEntry) -> Text:
    if entry.is_best:
        return _create_text(entry.text, "bold green")
    return _create_text(f"†{entry.text}" if entry.is_tied else entry.text)


def _create_text(text: str, style: str = "") -> Text:
    """Return `text` on one line. A label is interpreted neither as rich's markup nor as an escape sequence."""
    return Text(CONTROL_CHARACTER_PATTERN.sub("\N{REPLACEMENT CHARACTER}", " ".join(text.split())), style)
