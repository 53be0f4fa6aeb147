"""results.md, which is also what a run prints."""

import re
from collections.abc import Iterable, Sequence

from tabulate import tabulate

from bench.report.methods import describe_methods
from bench.report.protocol_text import describe_protocol, format_title
from bench.report.table_types import Table, TableEntry
from bench.report.tables import build_tables
from bench.scoring.scored_run import ScoredRun

# "<" before a space opens no tag, and "_" between two alphanumeric characters no emphasis.
SPECIAL_CHARACTER_PATTERN = re.compile(r"[\\|*`\[~$&]|<(?! )|(?<![^\W_])_|_(?![^\W_])")


def render_markdown(results: ScoredRun) -> str:
    """Return the content of results.md."""
    trailing_blocks = ["## Protocol", render_topics(describe_protocol(results))]
    if results.cells:
        trailing_blocks += ["## Methods", escape_markdown(describe_methods(results))]
    return render_document(format_title(results), build_tables(results), trailing_blocks)


def render_document(heading: str, tables: Iterable[Table], trailing_blocks: Sequence[str]) -> str:
    """Return `heading` and `tables` as Markdown, followed by `trailing_blocks`, which are Markdown already."""
    blocks = [f"# {escape_markdown(heading)}"]
    for index, table in enumerate(tables):
        if index > 0:  # the document's heading is that of the first table
            blocks.append(f"## {escape_markdown(table.title)}")
        headings = [escape_markdown(text) for text in table.headings]
        rows = [[_render_entry(entry) for entry in row] for row in table.rows]
        blocks += [render_pipe_table(headings, rows, table.text_column_count), escape_markdown(table.legend)]
    return "\n\n".join(filter(None, [*blocks, *trailing_blocks])) + "\n"


def render_topics(topics: Iterable[tuple[str, str]]) -> str:
    """Return a list with an item for each (topic, text)."""
    return "\n".join(f"- **{topic}:** {escape_markdown(text)}" for topic, text in topics)


def escape_markdown(text: str) -> str:
    """Return `text` on one line, escaped so that it is not parsed as Markdown or HTML."""
    return SPECIAL_CHARACTER_PATTERN.sub(r"\\\g<0>", " ".join(text.split()))


def render_pipe_table(headings: Sequence[str], rows: Sequence[Sequence[str]], text_column_count: int) -> str:
    """Return a Markdown table whose first `text_column_count` columns are left-aligned, and the rest right-aligned."""
    alignment = ["left"] * text_column_count + ["right"] * (len(headings) - text_column_count)
    return tabulate(rows, headings, tablefmt="pipe", disable_numparse=True, colalign=alignment)


def _render_entry(entry: TableEntry) -> str:
    text = escape_markdown(entry.text)
    if entry.is_best:
        return f"**{text}**"
    return f"†{text}" if entry.is_tied else text
