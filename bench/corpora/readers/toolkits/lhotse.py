"""lhotse's manifests, read without the library, which needs PyTorch."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
import pandas as pd
from msgspec import Meta, Struct

from bench.corpora.corpus import LOCATION_COLUMNS, Corpus, SkippedClip
from bench.corpora.manifests.cells import format_row
from bench.corpora.manifests.records import Record, parse_records, tabulate_records
from bench.corpora.manifests.table_io import read_head, read_text, translate_os_error
from bench.corpora.readers.base import ReaderOptions
from bench.corpora.readers.manifest import get_corpus_name
from bench.corpora.readers.toolkits.audio_commands import parse_audio_command
from bench.corpora.readers.toolkits.base import ToolkitReader, build_listed_corpus
from benchcore.errors import InputError

type Channels = int | Annotated[list[int], Meta(min_length=1)]

DATA_CUT_TYPES = ("MonoCut", "MultiCut", "Cut")
SUPERVISION_FIELDS = ("speaker", "gender", "language", "text")


class Source(Struct):
    type: str
    channels: list[int]
    source: str


class Recording(Struct):
    id: str
    sources: list[Source]
    transforms: list[dict[str, Any]] | None = None


class Supervision(Struct):
    id: str
    start: float  # within its cut, if it has one
    duration: float
    recording_id: str = ""
    channel: Channels = 0
    speaker: str | int | None = None
    gender: str | None = None
    language: str | None = None
    text: str | None = None
    custom: dict[str, Any] | None = None


class Cut(Struct):
    id: str
    start: float
    duration: float
    channel: Channels = 0
    supervisions: list[Supervision] = []
    recording: Recording | None = None
    custom: dict[str, Any] | None = None


class Lhotse(ToolkitReader):
    """lhotse's cuts.jsonl.gz, or supervisions beside their recordings; each supervision is a clip"""

    file_pattern = r".*\.jsonl?(?:\.gz)?"

    @classmethod
    def has_content(cls, path: Path) -> bool:
        head = read_head(path)
        if not head:  # a truncated archive, whose error `read_file` raises
            return path.suffix == ".gz" and bool(re.search("cuts|supervisions", path.name))
        return _is_cut_set(head) or ('"recording_id"' in head and _get_recordings_path(path) is not None)

    @classmethod
    def select_files(cls, paths: list[Path]) -> list[Path]:
        return [path for path in paths if _is_cut_set(read_head(path))] or paths  # the cuts repeat the supervisions

    @classmethod
    def find_companion(cls, path: Path) -> Path | None:
        return _get_recordings_path(path)

    def read_file(self, path: Path, options: ReaderOptions) -> Corpus:
        rows: dict[str, Record] = {}
        skipped: dict[str, SkippedClip] = {}
        listed_spans = set()
        for label, cut in _read_cuts(path, skipped):
            # A cut without supervisions can have its labels in `custom`.
            supervisions = cut.supervisions or [Supervision(cut.id, 0, cut.duration, channel=cut.channel)]
            for number, supervision in enumerate(supervisions, start=1):
                try:
                    row = _build_row(cut, supervision)
                except InputError as error:
                    skipped[supervision.id] = SkippedClip(supervision.id, f"{path.name}, {label}: {error}")
                    continue
                # Every cut that overlaps a supervision lists it.
                span = (supervision.id, row["file"], row["channel_index"], round(row["start"], 3))
                if span not in listed_spans:
                    listed_spans.add(span)
                    rows[f"{number} of {label}"] = row
        sheet = tabulate_records(list(rows.values()), pd.Index(list(rows), dtype=str, name="supervision"))
        sheet = sheet.loc[:, (sheet != "").any()]
        return build_listed_corpus(get_corpus_name(path), sheet, list(skipped.values()), options, path)


def _is_cut_set(head: str) -> bool:
    return bool(re.search(r'"supervisions"\s*:\s*\[|"type"\s*:\s*"(?:Mono|Multi|Mixed|Padding)?Cut"', head))


def _get_recordings_path(path: Path) -> Path | None:
    recordings_path = path.with_name(path.name.replace("supervisions", "recordings"))
    return recordings_path if recordings_path != path and recordings_path.is_file() else None


def _read_records(path: Path) -> Iterator[tuple[str, Record]]:
    with translate_os_error(path):
        records, index = parse_records(path, read_text(path))
    return zip([format_row(index, label) for label in index.tolist()], records, strict=True)


def _convert_record[T](record: Record, struct: type[T], path: Path, label: str) -> T:
    try:
        return msgspec.convert(record, struct)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}, {label} is not a lhotse {struct.__name__.lower()}: {error}.") from None


def _read_cuts(path: Path, skipped: dict[str, SkippedClip]) -> Iterator[tuple[str, Cut]]:
    """Yield each cut of `path` with its line, and add those that have no single recording to `skipped`.

    In a manifest of supervisions, each becomes a cut.
    """
    recordings_path = None if _is_cut_set(read_head(path)) else _get_recordings_path(path)
    if recordings_path:
        entries = _read_records(recordings_path)
        all_recordings = (_convert_record(record, Recording, recordings_path, label) for label, record in entries)
        recordings = {recording.id: recording for recording in all_recordings}
        unused_ids = set(recordings)
        for label, record in _read_records(path):
            supervision = _convert_record(record, Supervision, path, label)
            unused_ids.discard(supervision.recording_id)
            recording = recordings.get(supervision.recording_id)
            yield label, Cut(supervision.id, 0, 0, supervisions=[supervision], recording=recording)
        skipped |= {name: SkippedClip(name, "no supervision lists it") for name in sorted(unused_ids)}
        return
    for label, record in _read_records(path):
        if record.get("type", "Cut") in DATA_CUT_TYPES:
            yield label, _convert_record(record, Cut, path, label)
        else:
            name = str(record.get("id", label))
            skipped[name] = SkippedClip(name, f"{path.name}, {label}: a {record['type']} has no single audio file")


def _build_row(cut: Cut, supervision: Supervision) -> Record:
    """Return the manifest row of `supervision`, or raise InputError with the cause why it has no audio file."""
    if not cut.recording:
        raise InputError("the manifest does not have its recording")
    transforms = [str(transform.get("name")) for transform in cut.recording.transforms or []]
    if transforms := [name for name in transforms if name != "Resample"]:
        raise InputError(f"an augmented copy ({', '.join(transforms)}), whose audio only lhotse computes")
    channels = supervision.channel if isinstance(supervision.channel, list) else [supervision.channel]
    # Where each channel has its own file, that of the first is read.
    source = next((source for source in cut.recording.sources if channels[0] in source.channels), None)
    if not source:
        raise InputError(f"its recording has no channel {channels[0]}")
    is_selection = len(channels) == 1 and len(source.channels) > 1
    file, channel_index = source.source, str(source.channels.index(channels[0])) if is_selection else ""
    if source.type == "command" and (decoded := parse_audio_command(source.source)):
        file, channel_index = decoded.file, decoded.channel_index or channel_index
    elif source.type != "file":
        raise InputError(f"its audio source has the type {source.type}, and only files are read")
    custom = (cut.custom or {}) | (supervision.custom or {})
    row = {name: value for name, value in custom.items() if not isinstance(value, dict)}
    row = {name: value for name, value in row.items() if name.casefold() not in LOCATION_COLUMNS}
    row |= {name: value for name in SUPERVISION_FIELDS if (value := getattr(supervision, name)) is not None}
    start = cut.start + supervision.start
    location = {"file": file, "start": start, "end": start + supervision.duration, "channel_index": channel_index}
    return {"id": supervision.id} | location | row
