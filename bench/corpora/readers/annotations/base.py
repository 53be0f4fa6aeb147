"""The reader that turns the intervals of annotation files into the rows of a manifest."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bench.corpora.corpus import LOCATION_COLUMNS, Corpus, SkippedClip
from bench.corpora.file_index import FileIndex, escape_undecodable
from bench.corpora.manifests.columns import has_role
from bench.corpora.manifests.records import Record, tabulate_records
from bench.corpora.readers.annotations.recordings import RecordingFinder
from bench.corpora.readers.annotations.tiers import Annotation, Tier, find_value, join_texts
from bench.corpora.readers.base import ReaderOptions
from bench.corpora.readers.manifest import build_corpus
from bench.corpora.readers.patterns import compile_pattern
from bench.corpora.readers.toolkits.base import ToolkitReader
from bench.corpora.speaker_ids import format_examples
from bench.storage.locking import check_input_file
from benchcore.component import declare_parameter
from benchcore.errors import InputError

type Columns = dict[str, list[Tier]]  # the tiers of one file, by the column that they fill

SPEAKER_SUFFIX = re.compile(r"(?P<column>.+)@(?P<speaker>.+)")  # ELAN's convention, as in emotion@Anna
ROLE_NAME = r"[ab]|(?:s|sp|spk|speaker)[ _-]?0?[012ab]|left|right|interview(?:er|ee)|caller|agent|child|patient"


class MissingTierError(InputError):
    """No tier gives the clips, as in files of word alignments."""


class AnnotationReader(ToolkitReader):
    """Each labelled interval of one tier is a clip, and each other tier is a column."""

    clips: str = declare_parameter("", "the tier whose intervals are the clips (default: that of the target)")
    names: str = declare_parameter("", "how the tiers' names give the speaker, as {speaker} or {speaker}-{column}")

    def read_annotation(self, path: Path) -> Annotation:
        """Return the content of the file at `path`, or raise InputError."""
        raise NotImplementedError

    def read_corpus(self, file_index: FileIndex, options: ReaderOptions) -> Corpus:
        paths = [path for file in file_index.files if self.can_read_file(path := file_index.root / file)]
        finder = RecordingFinder(FileIndex(options.audio_root) if options.audio_root else file_index)
        corpus = self._read_paths(file_index.root, paths or self.require_files(file_index), finder, options)
        corpus.skipped += [SkippedClip(file, "no annotation file describes it") for file in finder.list_unused()]
        return corpus

    def read_file(self, path: Path, options: ReaderOptions) -> Corpus:
        finder = RecordingFinder(FileIndex(options.audio_root or path.parent))
        return self._read_paths(path.parent, [path], finder, options)

    def _read_paths(self, root: Path, paths: Sequence[Path], finder: RecordingFinder, options: ReaderOptions) -> Corpus:
        for path in paths:
            check_input_file(path)
        annotations = {path: self.read_annotation(path) for path in paths}
        columns_by_path = {path: self._group_tiers(annotation, options) for path, annotation in annotations.items()}
        all_names = list(dict.fromkeys(name for columns in columns_by_path.values() for name in columns))
        clip_column = self._select_clip_column(root, all_names, options)
        rows: dict[str, Record] = {}
        skipped = []
        for path, columns in columns_by_path.items():
            name = escape_undecodable(path.relative_to(root).as_posix())
            recording = escape_undecodable(finder.find_recording(path, annotations[path]))
            file_rows = _build_rows(columns, clip_column)
            if not file_rows:
                skipped.append(SkippedClip(name, f"it has no labelled interval in a tier {clip_column}"))
            rows |= {f"{name}, {label}": row | {"file": recording} for label, row in file_rows}
        causes = _find_unusable_rows(rows)
        skipped += [SkippedClip(label, cause) for label, cause in causes.items()]
        rows = {label: row for label, row in rows.items() if label not in causes}
        sheet = tabulate_records(list(rows.values()), pd.Index(list(rows), dtype=str, name="at"))
        if sheet.empty:
            raise InputError(f"{root} has no clip that can be read. {skipped[0].file}: {skipped[0].cause}.")
        roles = {role: name.casefold() for role, name in options.columns.items()}
        roles |= {name: name for name in ("file", "start", "end")}  # a tier can have any name
        sheet_options = replace(options, columns=roles, audio_root=finder.root)
        corpus = build_corpus(root.name, sheet, sheet_options, str(root), root)
        corpus.skipped += skipped
        corpus.notes += [f"The clips are the labelled intervals of the tier {clip_column}.", *_list_notes(rows, corpus)]
        return corpus

    def _group_tiers(self, annotation: Annotation, options: ReaderOptions) -> Columns:
        """Return the tiers by column, with the speaker that each one's name gives."""
        expression = re.compile(compile_pattern(self.names)) if self.names else SPEAKER_SUFFIX
        if "speaker" not in expression.groupindex:
            raise InputError(f"names={self.names} has no {{speaker}}. Write, for example, names={{speaker}}-emotion.")
        columns: Columns = defaultdict(list)
        for tier in annotation.tiers:
            column = tier.name
            if match := expression.fullmatch(tier.name):
                column = match.groupdict().get("column") or next(iter(options.targets), "emotion")
                tier = replace(tier, speaker=tier.speaker or match["speaker"].strip())
            elif tier.speaker:  # as in `Anna_emotion` or `emotion S1`, whose participant is Anna
                affix = f"(?:{re.escape(tier.speaker)}|{ROLE_NAME})"
                column = re.sub(rf"(?i)^{affix}[\s_.:-]+(?=.)|[\s_.:-]+{affix}$", "", tier.name)
            column = column.strip().casefold() or "unnamed"
            columns[f"tier_{column}" if column in LOCATION_COLUMNS else column].append(tier)
        return dict(columns)

    def _select_clip_column(self, root: Path, names: Sequence[str], options: ReaderOptions) -> str:
        if self.clips:
            matches = [name for name in names if name == self.clips.casefold()]
        else:
            matches = [target.casefold() for target in options.targets if target.casefold() in names]
            for role in ("emotion", "speaker"):
                matches = matches or [name for name in names if has_role(name, role, options.columns)]
        if not matches:
            reader_name = type(self).__name__.lower()
            raise MissingTierError(
                f"{root} has no tier {self.clips or 'of labels'}; its tiers are: {', '.join(names[:20]) or 'none'}. "
                f"Name the labels with --column emotion=TIER, or the clips with --reader {reader_name}:clips=TIER. "
                f"If each tier is named after its speaker, add --reader '{reader_name}:names={{speaker}}'. "
                "To use whole files instead, describe their names with --pattern."
            )
        return "emotion" if "emotion" in matches else matches[0]


def _find_unusable_rows(rows: dict[str, Record]) -> dict[str, str]:
    """Return the cause for each of `rows` that cannot be a clip, by its name."""
    rows_by_span = defaultdict(list)
    for row in rows.values():
        rows_by_span[row["file"], row["start"], row["end"]].append(row)
    causes = {}
    for label, row in rows.items():
        if not row["file"]:
            causes[label] = "its recording was not found; if that is elsewhere, add --audio-root"
        elif not row["start"] < row["end"]:
            causes[label] = "it has no times, or does not end after its start"
        elif any(other != row for other in rows_by_span[row["file"], row["start"], row["end"]]):
            causes[label] = "another interval has the same times, and other values"
    return causes


def _list_notes(rows: dict[str, Record], corpus: Corpus) -> Iterator[str]:
    counts = Counter(column for row in rows.values() for column, value in row.items() if value is None)
    for column, count in counts.items():
        yield f"{count:,} clips span several values of the tier {column}, and have none."
    if "speaker" in corpus.table:
        recording_counts = corpus.table.groupby("speaker")["file"].nunique()
        names = recording_counts.index[recording_counts > 1]
        if roles := names[names.str.fullmatch(ROLE_NAME, case=False)].tolist():
            yield (
                f"The speakers {format_examples(roles)} are in several recordings, and each counts as one person. If "
                "they are roles, a person can be on both sides of a fold: write the people's ids in the tiers."
            )


def _build_rows(columns: Columns, clip_column: str) -> list[tuple[str, Record]]:
    """Return the name and the row of each interval of `clip_column`. A column with several values there is None."""
    rows = []
    speaker_columns = [name for name in columns if has_role(name, "speaker", {})]
    for tier_number, clip_tier in enumerate(columns.get(clip_column, []), start=1):
        # One speaker's tiers say nothing about another's clips, even where both speak at once.
        own_columns = {
            name: [tier for tier in tiers if not clip_tier.speaker or tier.speaker in ("", clip_tier.speaker)]
            for name, tiers in columns.items()
            if name != clip_column
        }
        suffix = f" ({tier_number})" if [tier.name for tier in columns[clip_column]].count(clip_tier.name) > 1 else ""
        for start, end, text, interval_name in clip_tier.intervals:
            row: Record = {"start": start, "end": end, clip_column: text}
            for name, tiers in own_columns.items():
                is_transcript = name in ("word", "words") or has_role(name, "sentence", {})
                row[name] = join_texts(tiers, start, end) if is_transcript else find_value(tiers, start, end)
            if clip_tier.speaker and not speaker_columns:
                row["speaker"] = clip_tier.speaker
            rows.append((f"tier {clip_tier.name}{suffix}, {interval_name}", row))
    return rows
