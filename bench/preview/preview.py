"""The public class for the result of a dry run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from bench.report.markdown import escape_markdown, render_document
from bench.report.summary import Summary
from bench.report.table_types import Table, TableEntry
from bench.scoring.formatting import format_count

CORPUS_LEGEND = "No audio was read: a run also drops unusable clips."
CELL_LEGEND = "Folds are counted for each seed. Further refits, as for permutations, are not counted."


@dataclass(repr=False)
class Preview:
    """What a run would do, as `dry_run=True` returns it. Printing it renders its tables.

    Attributes:
        downloads: The `name` of each model or corpus that would be downloaded, and its `gigabytes` if known. If a
            corpus is among them, the other tables are empty.
        corpora: Each `corpus`, with its `clip_count`, `speaker_count` and `labels`.
        folds: Each `fold` of each corpus, with its `training_clip_count` and `test_clip_count`.
        cells: Each cell on each corpus, with its `clip_count` and `fold_count`, and the `cached_clip_count` and
            `cached_fold_count` that need no work.
        failures: The cause for each corpus or cell that cannot run, by its name.
    """

    downloads: pd.DataFrame
    corpora: pd.DataFrame = field(default_factory=pd.DataFrame)
    folds: pd.DataFrame = field(default_factory=pd.DataFrame)
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)
    failures: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        title, tables, conclusion, findings = summarize_preview(self)
        finding_lines = [f"- **{topic}:** {escape_markdown(text)}" for topic, text in findings]
        return render_document(title, tables, ["\n".join(finding_lines), conclusion])

    def _repr_markdown_(self) -> str:
        return repr(self)


def summarize_preview(preview: Preview) -> Summary:
    tables = [] if preview.cells.empty else [_build_corpus_table(preview), _build_cell_table(preview)]
    if not preview.downloads.empty:
        rows = [(name, "–" if pd.isna(size) else f"{size:.1f}") for name, size in preview.downloads.to_numpy()]
        tables.append(_build_table("Downloads", ["Download", "GB"], rows, text_column_count=1))
    findings = [("Failed", f"{name}: {cause}") for name, cause in preview.failures.items()]
    return Summary("Dry run", tables, _format_conclusion(preview), findings)


def _format_conclusion(preview: Preview) -> str:
    if preview.cells.empty:
        return "Nothing was run. The clips and folds are known once the corpus has been downloaded."
    fold_count, cached_count = preview.cells[["fold_count", "cached_fold_count"]].sum()
    downloads = "nothing" if preview.downloads.empty else format_count(len(preview.downloads), "model")
    return (
        f"Nothing was run. The run would download {downloads}, and fit {fold_count - cached_count:,} of "
        f"{format_count(fold_count, 'fold')}."
    )


def _build_corpus_table(preview: Preview) -> Table:
    rows = []
    for name, clip_count, speaker_count, labels in preview.corpora.to_numpy():
        folds = preview.folds[preview.folds["corpus"] == name]
        counts = [f"{count:,}" for count in (clip_count, speaker_count, len(folds))]
        ranges = [_format_range(folds[column]) for column in ("training_clip_count", "test_clip_count")]
        rows.append([name, labels, *counts, *ranges])
    headings = ["Corpus", "Labels", "Clips", "Speakers", "Folds", "Training clips", "Test clips"]
    return _build_table("Corpora", headings, rows, text_column_count=2)._replace(legend=CORPUS_LEGEND)


def _build_cell_table(preview: Preview) -> Table:
    key_columns = ["corpus", "features", "classifier"] if len(preview.corpora) > 1 else ["features", "classifier"]
    rows = []
    for row in preview.cells.to_dict("records"):
        counts = [f"{row[f'cached_{name}']:,} of {row[name]:,}" for name in ("clip_count", "fold_count")]
        rows.append([*(row[name] for name in key_columns), *counts])
    headings = [*map(str.capitalize, key_columns), "Cached clips", "Cached folds"]
    return _build_table("Cells", headings, rows, len(key_columns))._replace(legend=CELL_LEGEND)


def _build_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]], text_column_count: int) -> Table:
    return Table(title, headings, [[TableEntry(text) for text in row] for row in rows], text_column_count)


def _format_range(counts: pd.Series) -> str:
    return f"{counts.min():,}" if counts.min() == counts.max() else f"{counts.min():,} to {counts.max():,}"
