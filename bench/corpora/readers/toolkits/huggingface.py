"""Hugging Face data sets in Parquet files, read without the `datasets` library, which is a large dependency."""

import filecmp
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bench.corpora.corpus import Corpus
from bench.corpora.file_index import FileIndex
from bench.corpora.manifests.columns import SEGMENT_ROLES, has_role
from bench.corpora.manifests.table_io import convert_to_text, open_parquet, translate_os_error
from bench.corpora.manifests.time_columns import parse_time_name
from bench.corpora.readers.audiofolder import read_card_class_names
from bench.corpora.readers.base import ReaderOptions
from bench.corpora.readers.manifest import build_corpus, find_split_name, get_corpus_name
from bench.corpora.readers.toolkits.base import ToolkitReader
from bench.corpora.readers.toolkits.embedded_audio import extract_audio, has_embedded_audio
from bench.corpora.vocabulary import replace_values
from bench.storage.cache import CACHE_DIRECTORY_NAME, Cache
from bench.storage.locking import check_input_file
from benchcore.errors import InputError

SHARD_NAME = re.compile(r"(.*)-\d{5}-of-(\d{5})(?:-\w+)?\.parquet")
AUDIO_NAME = re.compile(r"(?i)audio|wav|speech|sound|^bytes$")
PATH_COLUMN = "audio_cache_path"


class Huggingface(ToolkitReader):
    """Hugging Face Parquet files, as data/train-00000-of-00001.parquet, with embedded audio and class names"""

    file_pattern = r".*\.parquet"

    @classmethod
    def has_content(cls, path: Path) -> bool:
        with suppress(InputError, OSError), open_parquet(path) as file:
            schema = file.schema_arrow
            if _read_class_names(schema) or _list_audio_columns(schema):
                return True
        return bool(SHARD_NAME.fullmatch(path.name))

    def read_corpus(self, file_index: FileIndex, options: ReaderOptions) -> Corpus:
        root = file_index.root
        paths = [path for path in self.require_files(file_index) if path != options.speaker_sheet]
        # Configurations can hold the same clips, in other formats or with other labels.
        configurations = {path.parent.parent if find_split_name(path.parent.name) else path.parent for path in paths}
        if len(configurations) > 1:
            names = ", ".join(sorted(path.name for path in configurations)[:12])
            raise InputError(f"{root} has several configurations: {names}. Give --corpus one's directory.")
        corpus = _read_shards(root.name, root, paths, options)
        corpus.notes += _describe_missing_shards(paths)
        return corpus

    def read_file(self, path: Path, options: ReaderOptions) -> Corpus:
        return _read_shards(get_corpus_name(path), path.parent, [path], options)


def _read_shards(name: str, root: Path, paths: Sequence[Path], options: ReaderOptions) -> Corpus:
    shards = []
    for path in paths:
        shard, file = _read_shard(path, options), path.relative_to(root).as_posix()
        if "split" not in shard and (split := find_split_name(file)):
            shard["split"] = split
        shards.append(shard.set_axis([f"{number} of {file}" for number in shard.index]))
    sheet, notes = pd.concat(shards).fillna(""), []
    columns, is_embedded = dict(options.columns), PATH_COLUMN in sheet
    if is_embedded:
        columns["file"] = PATH_COLUMN
        sheet = sheet.rename(columns={"file": "audio_name"})
        if any(has_role(column, "rater", columns) for column in sheet):
            sheet[PATH_COLUMN] = _share_copies(sheet["audio_name"], sheet[PATH_COLUMN])
        time_names = [column for column in sheet if parse_time_name(column).role in (*SEGMENT_ROLES, "offset")]
        has_copies = sheet[PATH_COLUMN].str.contains(CACHE_DIRECTORY_NAME).any()
        if has_copies and columns.keys().isdisjoint(SEGMENT_ROLES):
            columns |= dict.fromkeys(SEGMENT_ROLES, "none")
            if time_names:
                notes.append(f"Embedded clips are cut already, so {', '.join(map(repr, time_names))} are not used.")
    corpus = build_corpus(name, sheet, replace(options, columns=columns), str(root), root)
    if is_embedded:
        corpus.table = _restore_file_names(corpus.table)
    corpus.notes += notes
    return corpus


def _share_copies(names: pd.Series, paths: pd.Series) -> list[str]:
    """Return one path for the rows with equal names and bytes, since each rater's row embeds the clip again."""
    first_paths = paths.groupby(names).transform("first")
    return [
        first if Path(first).is_file() and Path(path).is_file() and filecmp.cmp(first, path, shallow=False) else path
        for first, path in zip(first_paths, paths, strict=True)
    ]


def _restore_file_names(table: pd.DataFrame) -> pd.DataFrame:
    """Replace the paths in the cache with the stored names, in `file` and in the ids that were derived from it."""
    names = table["audio_name"]
    is_repeated = table["file"].groupby(names).transform("nunique") > 1
    unique_names = names.mask(is_repeated, "row " + table.index.to_series().groupby(table["file"]).transform("first"))
    ids = [
        name + clip_id.removeprefix(file) if clip_id.startswith(file) else clip_id
        for name, clip_id, file in zip(unique_names, table["id"], table["file"], strict=True)
    ]
    return table.drop(columns=["audio_name", PATH_COLUMN]).assign(file=names, id=ids)


def _read_shard(path: Path, options: ReaderOptions) -> pd.DataFrame:
    """Return the text table of `path`. With embedded audio, `file` is the stored name, and PATH_COLUMN the copy."""
    check_input_file(path)
    with translate_os_error(path), open_parquet(path) as file:
        schema = file.schema_arrow
        audio_column = _select_audio_column(path, schema, options)
        names = [field.name for field in schema if _is_text_type(field.type)]
        table = file.read(names, use_threads=False).to_pandas(ignore_metadata=True, integer_object_nulls=True)
        sheet = convert_to_text(table).reindex(range(1, file.metadata.num_rows + 1))  # it may have no column
    card_paths = [directory / "README.md" for directory in path.parents[:3]]
    card_names = next(filter(None, map(read_card_class_names, card_paths)), {})
    for name, class_names in (card_names | _read_class_names(schema)).items():
        if name in sheet:
            _check_class_codes(path, sheet[name], class_names)
            sheet[name] = replace_values(sheet[name], class_names)
    if not audio_column:
        return sheet
    listed_names = next((sheet[name].tolist() for name in sheet if has_role(name, "file", {})), [""] * len(sheet))
    files, paths = extract_audio(path, audio_column, listed_names, options.cache or Cache())
    sheet = sheet.drop(columns=[name for name in sheet if name.casefold() == "file"])
    return sheet.assign(file=files, **{PATH_COLUMN: paths}).astype(str)


def _select_audio_column(path: Path, schema: Any, options: ReaderOptions) -> str:
    if "file" in options.columns:
        names = [field.name for field in schema if has_embedded_audio(field.type)]
        return next((name for name in names if has_role(name, "file", options.columns)), "")
    names = _list_audio_columns(schema)
    matches = [name for name in names if has_role(name, "file", {})]
    if len(matches or names) > 1:
        raise InputError(f"{path}: {names[0]!r} and {names[1]!r} could both be the audio. Add --column file=NAME.")
    return next(iter(matches or names), "")


def _list_audio_columns(schema: Any) -> list[str]:
    """Return the columns that can embed audio, and that their name or the metadata calls audio."""
    features = _read_features(schema, "Audio")
    names = [field.name for field in schema if has_embedded_audio(field.type)]
    return [name for name in names if name in features or AUDIO_NAME.search(name) or has_role(name, "file", {})]


def _is_text_type(dtype: Any) -> bool:
    """Whether a column is small, as a label is. Others hold images, samples or features."""
    from pyarrow import types

    if types.is_list(dtype) or types.is_large_list(dtype):
        return bool(types.is_string(dtype.value_type) or types.is_large_string(dtype.value_type))
    return not (types.is_nested(dtype) or has_embedded_audio(dtype))


def _read_features(schema: Any, feature_type: str) -> dict[str, dict[str, Any]]:
    """Return the features of `feature_type` by column, from the metadata that `datasets` writes."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            name: item
            for name, item in features.items()
            if isinstance(item, dict) and item.get("_type") == feature_type
        }
    return {}


def _read_class_names(schema: Any) -> dict[str, dict[str, str]]:
    """Return the name of each integer code, by column. -1 is no label."""
    return {
        column: {str(code): str(name) for code, name in enumerate(feature.get("names") or [])} | {"-1": ""}
        for column, feature in _read_features(schema, "ClassLabel").items()
    }


def _check_class_codes(path: Path, codes: pd.Series, class_names: dict[str, str]) -> None:
    is_unnamed = codes.str.fullmatch(r"-?\d+") & ~codes.isin([*class_names, *class_names.values()])
    if is_unnamed.any():
        row_number = is_unnamed.idxmax()
        raise InputError(
            f"{path}, row {row_number}: {codes.name} is {codes[row_number]}, but the metadata names "
            f"{len(class_names) - 1} classes. Correct the label or the metadata."
        )


def _describe_missing_shards(paths: Sequence[Path]) -> list[str]:
    shards = [match.groups() for path in paths if (match := SHARD_NAME.fullmatch(path.name))]
    return [
        f"Only {count} of the {int(total)} files of {prefix} are present."
        for prefix, total in dict.fromkeys(shards)
        if (count := shards.count((prefix, total))) < int(total)
    ]
