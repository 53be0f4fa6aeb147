"""The description and audit of a corpus, for `bench info`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bench.audit.analysis import analyze_audio, create_audit_source
from bench.audit.findings import CHECKS, audit_corpus
from bench.audit.predictors import Exclusions
from bench.audit.shortcuts import Shortcut, score_shortcuts
from bench.corpora.corpus import Corpus, get_metadata_columns
from bench.corpora.loader import load_corpus
from bench.corpora.readers.pattern_proposal import propose_pattern
from bench.experiment.schema import Experiment
from bench.extraction.runner import ExtractionRunner
from bench.extraction.store import FeatureStore
from bench.labels.labelling import MAX_CLASS_COUNT, LabelledClips, label_corpus, require_speakers
from bench.labels.targets import Target
from bench.report.markdown import escape_markdown, render_pipe_table
from bench.scoring.formatting import HEADINGS, format_count, format_score
from bench.storage.leases import hold_cache_leases
from benchcore.errors import InputError

BAR_WIDTH = 40
MAX_SHORTCUT_ROWS = 20


@dataclass(repr=False)
class Description:
    """The result of `bench.info`. Its `repr` is the text that `bench info` prints.

    Attributes:
        name: The name of the corpus.
        clips: A row for each usable clip, with its duration, sample rate and format.
        skipped: The `file` and the `cause` of each unusable clip.
        findings: The text of each finding of the audit.
        shortcuts: The score with which each variable alone predicts a target, with one speaker held out at a time.
        notes: The notes on the corpus and its labels.
        targets: The names of the target columns.
        has_classes: Whether there is one target, and its values are classes.
    """

    name: str
    clips: pd.DataFrame
    skipped: pd.DataFrame
    findings: list[str]
    shortcuts: pd.DataFrame  # its columns are the fields of Shortcut
    notes: list[str]
    targets: tuple[str, ...]
    has_classes: bool

    def __repr__(self) -> str:
        return self._render_text(str)

    def _repr_markdown_(self) -> str:
        return self._render_text(escape_markdown)

    def _render_text(self, escape_text: Callable[[str], str]) -> str:
        """`escape_text` applies outside tables, since a terminal would show the backslashes."""

        def format_list(lines: list[str]) -> str:
            return "\n".join(f"- {escape_text(line)}" for line in lines)

        clips = self.clips
        sections = {f"# {escape_text(self.name)}": format_list([*_summarize_clips(clips), *self.notes])}
        if len(clips):
            if self.has_classes:
                sections["## Labels"] = _format_classes(clips, self.targets[0])
            elif self.targets:
                sections["## Labels"] = _format_ratings(clips, self.targets)
            sections["## Lengths"] = _format_histogram(clips["audio_seconds"].to_numpy())
            if len(self.shortcuts):
                sections["## Shortcuts"] = _format_shortcuts(self.shortcuts)
            sections["## Audit"] = format_list(self.findings or [f"Nothing found. It looks for {CHECKS}."])
        if len(self.skipped):
            sections["## Skipped"] = format_list([f"{file}: {cause}" for file, cause in self.skipped.to_numpy()])
        return "\n\n".join(f"{heading}\n\n{text}" for heading, text in sections.items())


@hold_cache_leases()
def describe_corpus(experiment: Experiment) -> Description:
    """Load, decode and audit the corpus of `experiment`. Unusable clips are listed in the result, not refused."""
    runner = ExtractionRunner(experiment)
    corpus = load_corpus(experiment, runner.store.cache)
    # A corpus that `bench run` would refuse is still described, since the description shows the cause.
    has_labels = experiment.target or experiment.classes or {*corpus.targets} <= {*corpus.table}
    labelled = label_corpus(corpus, experiment) if has_labels else None
    table = labelled.table if labelled and len(labelled.table) else corpus.table
    clips, unusable, _ = runner.extract_sources(table, [create_audit_source()])
    targets = labelled.columns if labelled else ()
    is_single_label = len(targets) == 1 and experiment.task == "classification"
    has_classes = is_single_label and clips[targets[0]].nunique() <= MAX_CLASS_COUNT
    notes = [*corpus.notes, *(labelled.notes if labelled else []), *_describe_unknown_speakers(corpus, clips)]
    if labelled and labelled.unlabelled_count:
        notes.append(f"{format_count(labelled.unlabelled_count, 'more clip')} with no label among those used.")
    target = None
    if labelled and len(labelled.table) and len(clips):
        try:
            target = labelled.build_target(clips)
        except InputError as error:
            notes.append(str(error))
    findings, shortcuts = _audit_clips(corpus, clips, target, runner.store) if len(clips) else ([], [])
    skipped_rows = [(entry.file, entry.cause) for entry in (*corpus.skipped, *unusable)]
    skipped = pd.DataFrame(skipped_rows, columns=["file", "cause"])
    name = f"{corpus.name} (synthetic speech)" if corpus.synthetic else corpus.name
    scores = pd.DataFrame(shortcuts, columns=list(Shortcut._fields))
    return Description(name, clips, skipped, findings, scores, notes, targets, has_classes)


def _audit_clips(
    corpus: Corpus, clips: pd.DataFrame, target: Target | None, store: FeatureStore
) -> tuple[list[str], list[Shortcut]]:
    analysis = analyze_audio(clips, store)
    # Each clip with an unknown speaker is a separate group.
    groups = clips["speaker"].mask(clips["speaker"] == "", clips["id"]).factorize()[0]
    shortcuts = []
    if target and groups.any():
        shortcuts = score_shortcuts(clips, analysis, target, Exclusions.from_groups(groups))
    return [finding.text for finding in audit_corpus(corpus, clips, analysis, target, shortcuts)], shortcuts


def _describe_unknown_speakers(corpus: Corpus, clips: pd.DataFrame) -> Iterator[str]:
    is_unknown = clips["speaker"] == ""
    if not is_unknown.any():
        return
    count_text = f"{format_count(is_unknown.sum(), 'clip')} with no known speaker"
    try:
        require_speakers(LabelledClips(clips, (), "classification", 0), corpus.name, allow_overlap=False)
    except InputError as error:
        yield f"{count_text}. {error}"
        if proposal := propose_pattern(clips["file"].tolist()):
            yield proposal
    else:
        yield f"{count_text}, which `bench run` leaves out."


def _summarize_clips(clips: pd.DataFrame) -> Iterator[str]:
    speaker_count = len(set(clips["speaker"].unique()) - {""})
    speakers = f", {format_count(speaker_count, 'speaker')}" if speaker_count else ""
    yield f"{format_count(len(clips), 'usable clip')}, {clips['audio_seconds'].sum() / 3600:.2f} hours{speakers}."
    for (rate, encoding), count in clips[["audio_rate", "audio_format"]].value_counts().items():
        yield f"{rate:,} Hz, {encoding}: {format_count(count, 'clip')}."
    yield f"Columns: {', '.join(get_metadata_columns(clips))}."


def _format_classes(clips: pd.DataFrame, column: str) -> str:
    counts = clips.groupby(["speaker", column]).size().unstack(fill_value=0)
    row_names = [*(escape_markdown(speaker) or "(unknown)" for speaker in counts.index), "**All**"]
    rows = [*counts.to_numpy(), counts.to_numpy().sum(axis=0)]
    cells = [[name, *map(str, row), str(row.sum())] for name, row in zip(row_names, rows, strict=True)]
    return render_pipe_table(["Speaker", *map(escape_markdown, counts.columns), "**All**"], cells, 1)


def _format_ratings(clips: pd.DataFrame, columns: tuple[str, ...]) -> str:
    rows = []
    for name in columns:
        values = pd.to_numeric(clips[name], errors="coerce")
        summary = (f"{value:.3g}" for value in (values.min(), values.mean(), values.max()))
        rows.append([escape_markdown(name), str((clips[name] != "").sum()), *summary])
    return render_pipe_table(["Target", "Rated", "Lowest", "Mean", "Highest"], rows, 1)


def _format_histogram(seconds: np.ndarray) -> str:
    counts, edges = np.histogram(seconds, 10)
    bars = ["#" * int(np.ceil(BAR_WIDTH * count / counts.max())) for count in counts]
    return "\n".join(
        f"    {low:6.1f} to {high:6.1f} s {count:7,} {bar}".rstrip()
        for low, high, count, bar in zip(edges, edges[1:], counts, bars, strict=False)
    )


def _format_shortcuts(shortcuts: pd.DataFrame) -> str:
    rows = [
        [escape_markdown(name), escape_markdown(target), format_score(metric, score), format_score(metric, chance)]
        for name, target, metric, score, chance, _ in shortcuts[:MAX_SHORTCUT_ROWS].itertuples(index=False)
    ]
    table = render_pipe_table(["Variable", "Target", HEADINGS[shortcuts["metric"][0]], "Chance"], rows, 2)
    legend = "The score of each variable alone, with one speaker left out at a time."
    if len(shortcuts) > len(rows):
        legend += f" These are the first {len(rows)} of {len(shortcuts):,}, by their margin over chance."
    return f"{table}\n\n{legend}"
