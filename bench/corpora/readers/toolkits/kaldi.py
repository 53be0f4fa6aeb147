"""Kaldi data directories, which ESPnet and other toolkits also use."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from bench.corpora.corpus import LOCATION_COLUMNS, Corpus, SkippedClip
from bench.corpora.manifests.table_io import read_text, translate_os_error
from bench.corpora.readers.base import ReaderOptions
from bench.corpora.readers.toolkits.audio_commands import parse_audio_command
from bench.corpora.readers.toolkits.base import ToolkitReader, build_listed_corpus
from benchcore.errors import InputError

MAPPING_FILE = re.compile(r"(utt|spk)2(\w+)")
# These describe the files, or repeat utt2spk.
IGNORED_MAPPINGS = ("utt", "dur", "num_frames", "num_samples", "uniq", "file", *LOCATION_COLUMNS)
ARCHIVE_ENTRY = r".*:\d+(?:\[.*\])?"
PERTURBED_ID = r"sp\d\.\d+-"  # as perturb_data_dir_speed.sh prefixes utterances and their speakers
SEGMENT_FIELDS = ("recording", "start", "end", "channel_index", "surplus")


class Kaldi(ToolkitReader):
    """A Kaldi data directory: wav.scp, utt2spk, labels as in utt2emo, and optionally segments"""

    file_pattern = r"wav\.scp"

    def read_file(self, path: Path, options: ReaderOptions) -> Corpus:
        directory, segments_path = path.parent, path.with_name("segments")
        recordings = _read_recordings(path)
        if segments_path.is_file():
            table, skipped = _join_segments(segments_path, recordings)
        else:
            table, skipped = recordings, []
        table, unlisted = _add_mappings(table, directory, [*options.targets, *options.columns.values()])
        is_perturbed = table["id"].str.match(PERTURBED_ID) & ~table["id"].str.startswith("sp1.0-")
        causes = table.pop("cause").mask(is_perturbed, "a speed-perturbed copy of another clip")
        is_skipped = causes != ""
        skipped += [*map(SkippedClip, table["id"][is_skipped], causes[is_skipped], strict=True), *unlisted]
        if (table["channel_index"] == "").all():
            del table["channel_index"]
        source = segments_path if segments_path.is_file() else path
        return build_listed_corpus(directory.name, table[~is_skipped], skipped, options, source)


def _read_mapping(path: Path, requires_value: bool = False) -> pd.DataFrame:
    """Return the `id` and the `value` on each line of the file at `path`, indexed by line number."""
    with translate_os_error(path):
        lines = pd.Series(read_text(path).split("\n"), dtype=str).str.strip()
    lines.index = pd.RangeIndex(1, len(lines) + 1, name="line")
    lines = lines[lines != ""]
    table = _split_fields(lines, ("id", "value"))
    if requires_value and (is_empty := table["value"] == "").any():
        line_number = is_empty.idxmax()
        raise InputError(f"{path}, line {line_number}: {lines[line_number]!r} has no value. Write KEY VALUE.")
    if (is_repeated := table["id"].duplicated()).any():
        key = table["id"][is_repeated.idxmax()]
        first_line, second_line = table.index[table["id"] == key][:2]
        raise InputError(f"{path}, lines {first_line} and {second_line} both have the key {key!r}. Keep one of them.")
    return table


def _split_fields(lines: pd.Series, names: Sequence[str]) -> pd.DataFrame:
    """Split `lines` at whitespace into the columns `names`, of which the last has the rest. pandas is far slower."""
    import pyarrow
    from pyarrow import compute

    fields = compute.ascii_split_whitespace(pyarrow.array(lines), max_splits=len(names) - 1)
    padded_fields = compute.list_slice(fields, 0, len(names), return_fixed_size_list=True)
    columns = {name: compute.list_element(padded_fields, index).fill_null("") for index, name in enumerate(names)}
    return pyarrow.table(columns).to_pandas().set_axis(lines.index)


def _read_recordings(path: Path) -> pd.DataFrame:
    """Return the `id`, `file` and `channel_index` of each line of wav.scp, or the `cause` why it has no file."""
    table = _read_mapping(path, requires_value=True).rename(columns={"value": "file"})
    files, channel_indices, causes = table["file"].tolist(), [""] * len(table), [""] * len(table)
    is_indirect = table["file"].str.endswith("|") | table["file"].str.fullmatch(ARCHIVE_ENTRY)
    for index in is_indirect.to_numpy().nonzero()[0]:
        value, location = files[index], f"{path.name}, line {table.index[index]}"
        if not value.endswith("|"):
            causes[index] = f"{location} points into a Kaldi archive ({value}); list the audio file instead"
        elif source := parse_audio_command(value):
            files[index], channel_indices[index] = source
        else:
            causes[index] = f"{location} is a command, which is never run ({value[:80]}); list its output as a file"
    return table.assign(file=files, channel_index=channel_indices, cause=causes).astype(str)


def _join_segments(path: Path, recordings: pd.DataFrame) -> tuple[pd.DataFrame, list[SkippedClip]]:
    """Return a row for each line of the segments file at `path`, and the `recordings` that have no segment."""
    segments = _read_mapping(path, requires_value=True)
    segments = segments.assign(**_split_fields(segments["value"], SEGMENT_FIELDS)).drop(columns="value")
    if (is_invalid := (segments["end"] == "") | (segments.pop("surplus") != "")).any():
        raise InputError(f"{path}, line {is_invalid.idxmax()} does not have the form UTTERANCE RECORDING START END.")
    indices = pd.Index(recordings["id"]).get_indexer(pd.Index(segments["recording"]))
    unused_ids = pd.Index(recordings["id"]).delete(indices[indices >= 0])
    sources = recordings.reset_index(drop=True).reindex(indices).set_axis(segments.index)
    is_unknown = sources["file"].isna()
    sources = sources.fillna("")
    # A command that selects a channel has only that one.
    channel_indices = sources["channel_index"].where(sources["channel_index"] != "", segments["channel_index"])
    causes = sources["cause"].mask(is_unknown, "wav.scp does not list its recording " + segments["recording"])
    table = segments.assign(file=sources["file"], channel_index=channel_indices, cause=causes)
    return table, [SkippedClip(recording, "no line of segments lists it") for recording in unused_ids]


def _add_mappings(
    table: pd.DataFrame, directory: Path, requested_names: Sequence[str]
) -> tuple[pd.DataFrame, list[SkippedClip]]:
    """Add a column for `text`, each utt2NAME and spk2NAME, and each file that is one of `requested_names`.

    Also return the utterances that only those files list.
    """
    unlisted: dict[str, SkippedClip] = {}
    # utt2spk is read before the files that need its speakers.
    for path in sorted(directory.iterdir(), key=lambda path: (path.name.startswith("spk2"), path.name)):
        match = MAPPING_FILE.fullmatch(path.name)
        key_column = "speaker" if match and match[1] == "spk" else "id"
        name = path.name if path.name in ("text", *requested_names) else match[2] if match else ""
        name = "speaker" if name == "spk" else name
        if name in ("", *IGNORED_MAPPINGS, *table) or key_column not in table or not path.is_file():
            continue
        values = _read_mapping(path, requires_value=name == "speaker").set_index("id")["value"]
        indices = values.index.get_indexer(pd.Index(table[key_column]))
        table[name] = values.array.take(indices, allow_fill=True, fill_value="")
        if key_column == "id" and (indices >= 0).sum() < len(values):
            for key in values.index.delete(indices[indices >= 0]):
                unlisted.setdefault(key, SkippedClip(key, f"{path.name} lists it, but wav.scp or segments does not"))
    return table, list(unlisted.values())
