"""The reader of manifests: sheets with a row for each clip."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from bench.corpora.corpus import Corpus, SkippedClip
from bench.corpora.file_index import FileIndex, decode_path, get_stem
from bench.corpora.manifests.cells import format_row
from bench.corpora.manifests.channels import STREAM_COLUMNS, add_stream_columns
from bench.corpora.manifests.columns import assign_roles, check_speaker_columns, has_role
from bench.corpora.manifests.paths import locate_files
from bench.corpora.manifests.segments import add_segments
from bench.corpora.manifests.table_io import SHEET_SUFFIXES, read_sheet
from bench.corpora.readers.base import Reader, ReaderOptions
from bench.storage.locking import is_same_file
from benchcore.errors import InputError

SPLIT_WORD = "train|dev|val|valid|validation|test"
SPLIT_SHEET = re.compile(rf"(?i)(?:.*[_.-])?({SPLIT_WORD})")
SPLIT_IN_NAME = re.compile(rf"(?i)(?<![a-z])(?:{SPLIT_WORD}|eval)\d*(?![a-z])")
FOOTER = r"(?:(?:grand )?totals?|sum):?|```|~~~"  # in the file column: a total, or a Markdown fence


class Manifest(Reader):
    """A sheet (CSV, TSV, Excel, JSON Lines, Parquet) with file, speaker and emotion columns, or its directory"""

    @classmethod
    def can_read(cls, file_index: FileIndex) -> bool:
        return bool(find_sheets(file_index))

    def read_corpus(self, file_index: FileIndex, options: ReaderOptions) -> Corpus:
        root, sheets = file_index.root, find_sheets(file_index, options.speaker_sheet)
        if not sheets:
            raise InputError(f"{root} has no sheet of clips. Give --corpus the one to use.")
        return read_splits(root, sheets, partial(read_manifest, options=options))


def read_manifest(path: Path, options: ReaderOptions) -> Corpus:
    """Return the corpus that the sheet at `path` lists, read with --column, --header and --audio-root of `options`."""
    name, sheet = get_corpus_name(path), read_clip_sheet(path, options)
    corpus = build_corpus(name, sheet, options, str(path), path.parent)
    target_directory = path.resolve().parent
    if path.is_symlink() and not options.audio_root and not _has_audio(corpus):
        target_corpus = build_corpus(name, sheet, options, str(path), target_directory)
        if _has_audio(target_corpus):
            corpus = target_corpus
            corpus.notes.append(f"{path.name} is a link with no audio beside it, so paths start at the link's target.")
    corpus.speaker_namespace = str(target_directory)  # links to one manifest list the same speakers
    return corpus


def read_clip_sheet(path: Path, options: ReaderOptions) -> pd.DataFrame:
    """Return the sheet at `path` as a text table, whose header is the row with a file column."""
    return read_sheet(path, partial(has_role, role="file", overrides=options.columns), options.header)


def get_corpus_name(path: Path) -> str:
    """Return the name of the corpus that the file at `path` lists."""
    stem = Path(path.name.removesuffix(".gz")).stem
    return path.parent.name if stem.lower() in ("manifest", "metadata") else f"{path.parent.name}/{stem}"


def build_corpus(
    name: str, sheet: pd.DataFrame, options: ReaderOptions, source: str, directory: Path, parent_count: int = 0
) -> Corpus:
    """Return the corpus `name` from the text table `sheet`. `source` names the sheet in an error.

    `directory` and `parent_count` are as for `list_base_directories`. With a `rater` column, the rows of one clip
    remain, and share its id.
    """
    table = assign_roles(sheet, options.columns, source)
    if "file" not in table:
        columns = ", ".join(map(str, sheet.columns[:12])) or "none"
        raise InputError(f"{source} has no file column; its columns are: {columns}. Add --column file=NAME.")
    has_file = table["file"] != ""
    skipped = [SkippedClip(format_row(table.index, label), "it names no file") for label in table.index[~has_file]]
    table = table[has_file]
    files = table["file"].str.replace("\\", "/").str.strip('"').str.replace(r"^(?:\./)+", "", regex=True)
    base_directories = list_base_directories(options, directory, parent_count)
    table = table.assign(file=files, path=locate_files(files.tolist(), base_directories))
    for label, row in table[files.str.fullmatch(FOOTER, case=False)].iterrows():
        if not Path(decode_path(row["path"])).is_file():
            skipped.append(SkippedClip(format_row(table.index, label), f"{row['file']!r} is a footer, not a file"))
            table = table.drop(index=label)
    if table.empty:
        raise InputError(f"{source} lists no clip. Add a row for each, below the header.")
    table, notes = add_segments(table, options.columns, options.targets, source)
    notes += check_speaker_columns(table, options.columns, source)
    table = add_stream_columns(table, source)
    if "rater" in table and table.duplicated(_get_location_columns(table)).any():
        return Corpus(name, _share_clip_ids(table), skipped, notes, speaker_namespace=str(directory))
    table = table.assign(id=_build_clip_ids(table))
    distinct_rows = _drop_repeated_rows(table, source)
    if repeat_count := len(table) - len(distinct_rows):
        notes.append(f"Each clip counts once; {repeat_count:,} repeated rows were left out.")
    return Corpus(name, distinct_rows, skipped, notes, speaker_namespace=str(directory))


def list_base_directories(options: ReaderOptions, directory: Path, parent_count: int = 0) -> list[Path]:
    """Return where relative paths may start: --audio-root, or else `directory`, its parents and the working directory.

    `parent_count` is for toolkits, whose recipes write their lists below the directory in which they run.
    """
    return [options.audio_root] if options.audio_root else [directory, *directory.parents[:parent_count], Path.cwd()]


def read_splits(root: Path, paths: Sequence[Path], read_path: Callable[[Path], Corpus]) -> Corpus:
    """Return the corpus of the one of `paths`, or of all of them if each is named after a different split."""
    if len(paths) == 1:
        return read_path(paths[0])
    names = [path.relative_to(root).as_posix() for path in paths]
    splits = list(map(find_split_name, names))
    if "" in splits or len(set(splits)) < len(splits):
        raise InputError(
            f"{root} has several lists of clips: {', '.join(names[:12])}. Give --corpus the one to use. "
            "For a sheet of the speakers' details, add --speakers FILE."
        )
    return join_splits(root, [(split, read_path(path)) for split, path in zip(splits, paths, strict=True)])


def find_split_name(file: str) -> str:
    """Return the last word of the path `file` that names a split, such as train or test1, or else ""."""
    words = SPLIT_IN_NAME.findall(file)
    return words[-1].lower() if words else ""


def join_splits(root: Path, splits: Sequence[tuple[str, Corpus]]) -> Corpus:
    """Return one corpus, named after the directory `root`, from pairs of a split's name and its corpus."""
    tables, skipped, notes = [], [], []
    for split, corpus in splits:
        table = corpus.table
        tables.append(table.assign(id=f"{split}/" + table["id"], split=table.get("split", split)))
        skipped += corpus.skipped
        notes += corpus.notes
    table = pd.concat(tables, ignore_index=True).fillna("")
    return Corpus(root.name, table, skipped, notes, speaker_namespace=str(root))


def _has_audio(corpus: Corpus) -> bool:
    return any(Path(decode_path(path)).is_file() for path in corpus.table["path"])


def find_sheets(file_index: FileIndex, speaker_sheet: Path | None = None) -> list[Path]:
    """Return the sheets of least depth other than `speaker_sheet`, or those of them named `manifest`."""
    root = file_index.root
    # Excel's lock files start with ~$.
    sheets = [file for file in file_index.files if file.lower().endswith(SHEET_SUFFIXES) and "~$" not in file]
    sheets = [sheet for sheet in sheets if not (speaker_sheet and is_same_file(speaker_sheet, root / sheet))]
    shallowest_sheets = [sheet for sheet in sheets if sheet.count("/") == sheets[0].count("/")]
    manifests = [sheet for sheet in shallowest_sheets if get_stem(sheet).lower() == "manifest"]
    return [root / sheet for sheet in manifests or shallowest_sheets]


def _get_location_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in ("path", "start", "end", *STREAM_COLUMNS) if name in table]


def _share_clip_ids(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table`, which has a row for each rater of a clip, with one `id` and one `file` for each clip."""
    clips = table.groupby(_get_location_columns(table), sort=False)
    if "id" in table and clips["id"].nunique().max() > 1:  # it identifies the ratings
        table = table.drop(columns="id")
    clip_indices = clips.ngroup()
    first_rows = table[~clip_indices.duplicated()]
    clip_ids, files = _build_clip_ids(first_rows).array, first_rows["file"].array
    return table.assign(id=clip_ids[clip_indices.to_numpy()], file=files[clip_indices.to_numpy()])


def _build_clip_ids(table: pd.DataFrame) -> pd.Series:
    """Return the `id` column if it identifies every row, or else ids such as `a.wav@1.5-4.0#channel1`."""
    if "id" in table and table["id"].is_unique and (table["id"] != "").all():
        return table["id"]
    clip_ids = table["file"]
    if "start" in table:
        clip_ids = clip_ids + "@" + table["start"] + "-" + table["end"]
    for column in table.columns.intersection(STREAM_COLUMNS):
        suffixes = "#" + column.removesuffix("_index") + table[column]
        clip_ids = clip_ids + suffixes.where(table[column] != "", "")
    return clip_ids


def _drop_repeated_rows(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """Return `table` with one row for each clip. Raises InputError if the rows of one clip have different values."""
    location_columns = _get_location_columns(table)
    if not table.duplicated(location_columns).any():
        return table
    distinct_rows = table.drop_duplicates([name for name in table if name not in ("id", "file")])
    is_conflict = distinct_rows.duplicated(location_columns)
    if is_conflict.any():
        row = distinct_rows[is_conflict].iloc[0]
        first_row_number = (distinct_rows[location_columns] == row[location_columns]).all(axis=1).idxmax()
        raise InputError(
            f"{source}, {table.index.name or 'row'}s {first_row_number} and {row.name} both list {row['file']}, with "
            "different values. Keep one row for each clip, name the columns of their segments with "
            "--column start=NAME,end=NAME, or that of their raters with --column rater=NAME."
        )
    return distinct_rows
