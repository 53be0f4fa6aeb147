"""The manifests of NeMo and SpeechBrain."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import pandas as pd

from bench.audio.decoding import MAX_SECONDS
from bench.corpora.corpus import Corpus
from bench.corpora.file_index import decode_path
from bench.corpora.manifests.columns import assign_roles, has_role
from bench.corpora.manifests.paths import locate_files
from bench.corpora.manifests.records import Record, parse_records, tabulate_records
from bench.corpora.manifests.table_io import read_head, read_text, translate_os_error
from bench.corpora.readers.base import ReaderOptions
from bench.corpora.readers.manifest import get_corpus_name, list_base_directories, read_clip_sheet
from bench.corpora.readers.toolkits.base import RECIPE_DEPTH, ToolkitReader, build_listed_corpus
from benchcore.errors import InputError

PLACEHOLDER = r"^(?:\{\w+\}|\$\w+)[/\\]*"  # {data_root} in JSON, $data_root in CSV
KEYED_RECORD = re.compile(r'\s*\{\s*"[^"]*"\s*:\s*\{[^{}]*"(?:wav|audio|file|path|file_?path|audio_path|wav_path)"\s*:')
CSV_HEADER = re.compile(r"ID,.*\bwav\b")
DEFAULT_SAMPLE_RATE = 16000  # for a file that cannot be opened, which extraction then reports


class Nemo(ToolkitReader):
    """A NeMo manifest: JSON lines with audio_filepath, and optionally offset and duration"""

    file_pattern = r".*\.json(?:\.gz)?"  # a .jsonl file is an ordinary manifest

    @classmethod
    def has_content(cls, path: Path) -> bool:
        return '"audio_filepath"' in read_head(path)

    def read_file(self, path: Path, options: ReaderOptions) -> Corpus:
        sheet = read_clip_sheet(path, options)
        if "offset" in sheet:  # it is the start even if every duration is null
            options = replace(options, columns={"start": "offset", **options.columns})
        elif "duration" not in options.columns.values():
            sheet = sheet.drop(columns="duration", errors="ignore")  # that of the whole file
        return build_listed_corpus(get_corpus_name(path), sheet, [], options, path)


class Speechbrain(ToolkitReader):
    """A SpeechBrain manifest: JSON with an object for each id, or CSV, with paths as in {data_root}/a.wav"""

    file_pattern = r".*\.(?:json|csv)"

    @classmethod
    def has_content(cls, path: Path) -> bool:
        head = read_head(path)
        if path.suffix.lower() == ".json":
            return bool(KEYED_RECORD.match(head))
        # Any other CSV file is an ordinary manifest.
        return bool(CSV_HEADER.match(head) and re.search(r",\s*\$\w+/|\bstart,\s*stop\b", head))

    def read_file(self, path: Path, options: ReaderOptions) -> Corpus:
        if path.suffix.lower() == ".json":
            with translate_os_error(path):
                records, index = parse_records(path, read_text(path))
            sheet = tabulate_records(list(map(_flatten_audio, records)), index)
        else:
            sheet = read_clip_sheet(path, options).rename(columns={"ID": "id"})
        if "wav_opts" in sheet and "start" not in sheet:  # as written before SpeechBrain 0.5
            for name in ("start", "stop"):
                sheet[name] = sheet["wav_opts"].str.extract(rf"\b{name}:(\d+)")[0].fillna("")
        for name in sheet:
            if has_role(name, "file", options.columns):
                sheet[name] = sheet[name].str.replace(PLACEHOLDER, "", regex=True)
        if _has_sample_indices(sheet) and "start" not in options.columns:
            sheet = _convert_sample_indices(sheet, options, path)
        elif "start" not in sheet and not {"length", "duration"} & set(options.columns.values()):
            sheet = sheet.drop(columns=["length", "duration"], errors="ignore")  # that of the whole file
        return build_listed_corpus(get_corpus_name(path), sheet, [], options, path)


def _flatten_audio(record: Record) -> Record:
    """SpeechBrain's `read_audio` also takes {"file": ..., "start": ..., "stop": ...} in place of a path."""
    for name, value in record.items():
        if isinstance(value, dict) and "file" in value:
            return record | {key: value[key] for key in ("start", "stop") if key in value} | {name: value["file"]}
    return record


def _has_sample_indices(sheet: pd.DataFrame) -> bool:
    """`start` and `stop` count samples by convention, but some recipes write seconds."""
    if "start" not in sheet or "stop" not in sheet:
        return False
    starts, stops = (pd.to_numeric(sheet[name], errors="coerce") for name in ("start", "stop"))
    return bool((stops - starts.fillna(0)).max() > MAX_SECONDS and not (pd.concat([starts, stops]) % 1).any())


def _convert_sample_indices(sheet: pd.DataFrame, options: ReaderOptions, path: Path) -> pd.DataFrame:
    """Return `sheet` with `start` and `end` in seconds, at the sample rate of each row's file."""
    from bench.audio.reader import open_track

    @cache
    def read_sample_rate(file: str) -> int:
        try:
            with open_track(decode_path(file)) as reader:
                return reader.sample_rate
        except InputError, OSError:
            return DEFAULT_SAMPLE_RATE

    table = assign_roles(sheet, options.columns, str(path))
    if "file" not in table:
        return sheet
    files = table["file"].str.replace("\\", "/").tolist()
    paths = locate_files(files, list_base_directories(options, path.parent, RECIPE_DEPTH))
    sample_rates = pd.Series(list(map(read_sample_rate, paths)), sheet.index)
    times = {}
    for name, role in (("start", "start"), ("stop", "end")):
        seconds = pd.to_numeric(sheet[name], errors="coerce") / sample_rates
        times[role] = seconds.astype(str).where(seconds.notna(), sheet[name])  # a non-number is refused later
    times["end"] = times["end"].mask(sheet["start"] == sheet["stop"], "")  # SpeechBrain then reads to the end
    return sheet.drop(columns=["stop", "length", "duration"], errors="ignore").assign(**times)
