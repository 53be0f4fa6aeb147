"""results.tex: the tables and the methods paragraph, to \\input into a paper that loads booktabs."""

import re
from collections.abc import Iterable

from bench.report.methods import describe_methods
from bench.report.protocol_text import METRIC_LEGENDS, format_corpus_name, format_title
from bench.report.table_types import Table, TableEntry
from bench.report.tables import build_tables
from bench.scoring.scored_run import ScoredRun

ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"×": r"$\times$", "±": r"$\pm$", "≥": r"$\geq$", "†": r"$\dagger$", "‡": r"$\ddagger$", "–": "--", "−": "$-$"}
)
PREAMBLE = r"""% Needs \usepackage{booktabs}. With graphicx, a table that is too wide shrinks to fit.
\providecommand{\resizebox}[3]{#3}
"""


def render_latex(results: ScoredRun) -> str:
    """Return the content of results.tex."""
    return PREAMBLE + render_tables_and_methods(results)


def render_tables_and_methods(results: ScoredRun) -> str:
    """Return a float for each table of `results`, then the methods paragraph."""
    title, corpus_name = format_title(results), format_corpus_name(results)
    blocks = []
    for index, table in enumerate(build_tables(results)):
        description = METRIC_LEGENDS[results.record.kind] if index == 0 else f"{table.title}."
        label = f"{corpus_name} {table.title.split()[0]}"
        blocks.append(render_table_float(table, f"{title}. {description}", label))
    return "\n".join([*blocks, render_methods(describe_methods(results))])


def render_methods(text: str) -> str:
    return f"\\paragraph{{Methods}} {_escape_latex(text)}\n"


def render_table_float(table: Table, caption: str, label: str) -> str:
    """Return `table` as a `table*` environment. Its legend follows `caption`, and `label` becomes `tab:SLUG`."""
    alignment = "l" * table.text_column_count + "r" * (len(table.headings) - table.text_column_count)
    full_caption = _escape_latex(f"{caption} {table.legend}")
    slug = "-".join(re.findall("[a-z0-9]+", label.lower()))
    lines = [
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{full_caption}}}\label{{tab:{slug}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _render_row(map(TableEntry, table.headings)),
        r"\midrule",
        *map(_render_row, table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _escape_latex(text: str) -> str:
    return " ".join(text.split()).translate(ESCAPES)


def _render_row(entries: Iterable[TableEntry]) -> str:
    return " & ".join(map(_render_entry, entries)) + r" \\"


def _render_entry(entry: TableEntry) -> str:
    text = _escape_latex(entry.text)
    if entry.is_best:
        return rf"\textbf{{{text}}}"
    return rf"$^\dagger${text}" if entry.is_tied else text
