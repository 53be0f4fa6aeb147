"""Databases in audformat, from a directory or through audb."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from bench.corpora.corpus import Corpus
from bench.corpora.file_index import FileIndex
from bench.corpora.manifests.columns import parse_seconds
from bench.corpora.manifests.table_io import convert_to_text, read_sheet
from bench.corpora.readers.base import Reader, ReaderOptions
from bench.corpora.readers.manifest import build_corpus
from bench.corpora.speaker_ids import format_examples
from bench.corpora.vocabulary import standardize_emotions
from benchcore.component import declare_parameter
from benchcore.errors import InputError, create_missing_extra_error, create_unknown_name_error

type Tables = dict[str, pd.DataFrame]  # by table id

SEGMENT_COLUMNS = ["file", "start", "end"]
# Words in the id of a table whose files are not speech, or whose raters had more than the audio.
OTHER_SIGNALS = {"laryngo", "laryngograph", "egg", "song", "sung", "singing"}
OTHER_MODALITIES = {"face", "facial", "video", "visual", "audiovisual", "multimodal"}


class Audformat(Reader):
    """An audformat database: db.yaml with its tables"""

    tables: tuple[str, ...] = declare_parameter((), "the tables with the labels, if several have the target")

    @classmethod
    def can_read(cls, file_index: FileIndex) -> bool:
        return any(file_index.find_matching(r"db\.yaml"))

    def read_corpus(self, file_index: FileIndex, options: ReaderOptions) -> Corpus:
        header_path = file_index.root / next(file_index.find_matching(r"db\.yaml"), "db.yaml")
        directory = header_path.parent
        database = _load_database(directory)
        all_tables = {name: _flatten_table(table) for name, table in database.tables.items()}
        targets = options.targets or (options.columns.get("emotion", "emotion"),)
        tables = all_tables if self.tables else _select_speech_tables(all_tables, targets)
        label_table_names = self._select_label_tables(tables, targets)
        if not label_table_names:
            raise InputError(f"{header_path} has no table of files. Check the database.")
        label_columns = [*targets, "split"]
        clips = _merge_label_tables({name: tables[name] for name in label_table_names}, label_columns, directory)
        for name, table in tables.items():
            key_columns = ["file"] if database[name].is_filewise else SEGMENT_COLUMNS
            excluded_columns = [column for column in (*SEGMENT_COLUMNS, *label_columns) if column not in key_columns]
            metadata = table.drop(columns=excluded_columns, errors="ignore").drop_duplicates(key_columns)
            clips = clips.combine_first(clips[key_columns].merge(metadata, how="left", on=key_columns))
        clips = _add_speaker_metadata(clips.fillna(""), database)
        if (clips["start"] == "0.0").all() and (clips["end"] == "").all():
            clips = clips.drop(columns=["start", "end"])
        corpus = build_corpus(database.name, clips, options, str(header_path), directory)
        if "emotion" in corpus.table:
            corpus.table["emotion"] = standardize_emotions(corpus.table["emotion"])
        corpus.notes.append(f"The labels come from the tables {', '.join(label_table_names)}.")
        if omitted_names := [name for name in all_tables if name not in tables]:
            corpus.notes.append(
                f"These tables do not describe speech alone, and are not used: {format_examples(omitted_names)}. "
                "To use one, add --reader audformat:tables=NAME."
            )
        return corpus

    def _select_label_tables(self, tables: Tables, targets: Sequence[str]) -> list[str]:
        """Return the requested table names, or else those with a target, preferring the gold standard, or else all."""
        for name in self.tables:
            if name not in tables:
                raise create_unknown_name_error("table", name, tables)
        if self.tables:
            return list(self.tables)
        selected_names = []
        for target in targets:
            # EmoDB 2.0 lists the clips that published results omit in a table marked as ambiguous.
            names = [name for name, table in tables.items() if target in table and "ambiguous" not in name]
            gold_standard_names = [name for name in names if name.endswith(".gold_standard")]
            selected_names += gold_standard_names or names
        return list(dict.fromkeys(selected_names or tables))


def fetch_database(spec: str) -> tuple[Path, str]:
    """Return the directory and the version of `spec`, which is NAME or NAME@VERSION. audb downloads and caches it."""
    audb = _import_audb(spec)
    name, _, version = spec.partition("@")
    try:
        database = audb.load(name, version=version or None, full_path=False, verbose=False)
    except Exception as error:  # each backend raises different types
        raise InputError(
            f"audb cannot load {name!r}: {error} Check the name, the network and ~/.config/audb.yaml."
        ) from None
    return Path(database.root), database.meta["audb"]["version"]


def _load_database(directory: Path) -> Any:
    """Load a copy of the tables, since audformat prefers a .pkl file beside them, and unpickling can execute code."""
    import audformat

    with tempfile.TemporaryDirectory() as copy_directory:
        for path in directory.glob("db.*"):
            if path.suffix in (".yaml", ".parquet"):
                shutil.copy(path, copy_directory)
            elif path.suffix == ".csv":
                table = read_sheet(path, lambda name: name == "file")
                for column in {"start", "end"} & set(table):  # audformat would read plain seconds as nanoseconds
                    table[column] = pd.to_timedelta(parse_seconds(table[column], str(path)), "s")
                table.to_csv(Path(copy_directory, path.name), index=False)
        try:
            return audformat.Database.load(copy_directory, load_data=True, verbose=False)
        except Exception as error:  # from YAML, Arrow or audformat's validation
            cause = str(error).replace(copy_directory, str(directory))
            raise InputError(f"{directory} cannot be read as audformat: {cause}") from None


def _flatten_table(table: Any) -> pd.DataFrame:
    """Return `table` as strings, with SEGMENT_COLUMNS. A column is named after its scheme, unless several share it."""
    schemes = {name: column.scheme_id for name, column in table.columns.items() if column.scheme_id}
    scheme_counts = Counter(schemes.values())
    new_names = {name: scheme for name, scheme in schemes.items() if scheme_counts[scheme] == 1}
    rows = convert_to_text(table.df.rename(columns=new_names).reset_index())
    for column, default in (("start", "0.0"), ("end", "")):
        times = parse_seconds(rows[column], column) if column in rows else pd.Series(float("nan"), rows.index)
        rows[column] = times.astype(str).mask(times.isna(), default)
    if table.split and table.split.type != "other":
        rows["split"] = table.split.type
    return rows


def _select_speech_tables(tables: Tables, targets: Sequence[str]) -> Tables:
    """Drop the tables of other signals and modalities, unless only they have a target, and the files of the former."""
    words = {name: set(re.split(r"[._-]", name.lower())) for name in tables}
    speech_tables = {
        name: table for name, table in tables.items() if words[name].isdisjoint(OTHER_SIGNALS | OTHER_MODALITIES)
    }
    if any(_has_column(tables, target) and not _has_column(speech_tables, target) for target in targets):
        return tables
    # A general table, such as `files`, lists every signal. Only an emotion label shows that a file is speech too.
    other_files = {file for name, table in tables.items() if words[name] & OTHER_SIGNALS for file in table["file"]}
    other_files -= {file for table in speech_tables.values() if "emotion" in table for file in table["file"]}
    speech_tables = {name: table[~table["file"].isin(other_files)] for name, table in speech_tables.items()}
    return speech_tables if any(len(table) for table in speech_tables.values()) else tables


def _has_column(tables: Tables, column: str) -> bool:
    return any(column in table for table in tables.values())


def _merge_label_tables(tables: Tables, label_columns: Sequence[str], directory: Path) -> pd.DataFrame:
    """Return one row for each segment of `tables`, with NaN for missing values. They must agree in `label_columns`."""
    rows = pd.concat(tables.values())
    segments = rows.mask(rows == "").fillna({"end": ""}).groupby(SEGMENT_COLUMNS, sort=False)
    present_columns = [column for column in label_columns if column in rows]
    if (segments[present_columns].nunique() > 1).any(axis=None):
        raise InputError(f"{directory}: the tables {', '.join(tables)} disagree. Add --reader audformat:tables=NAME.")
    return segments.first().reset_index()


def _add_speaker_metadata(clips: pd.DataFrame, database: Any) -> pd.DataFrame:
    """Return `clips` with the attributes that the speaker scheme gives each speaker, such as their sex."""
    labels = getattr(database.schemes.get("speaker"), "labels", None)
    if isinstance(labels, str):
        speakers = database[labels].df
    elif isinstance(labels, dict) and all(isinstance(attributes, dict) for attributes in labels.values()):
        speakers = pd.DataFrame.from_dict(labels, orient="index")
    else:
        return clips
    speakers = speakers.drop(columns=[column for column in speakers if column in clips])
    speakers = convert_to_text(speakers.rename_axis("speaker").reset_index())
    return clips.merge(speakers, how="left", on="speaker").fillna("") if "speaker" in clips else clips


def is_database_cached(spec: str) -> bool:
    """Return whether audb has a complete copy of `spec`: of any version, unless it names one."""
    name, _, version = spec.partition("@")
    copies = _import_audb(spec).cached(name=name)
    return any(copy.complete and version in ("", copy.version) for copy in copies.itertuples())


def _import_audb(spec: str) -> ModuleType:
    try:
        import audb
    except ImportError:
        raise create_missing_extra_error(f"audb:{spec}", "audb", "audb") from None
    return audb
