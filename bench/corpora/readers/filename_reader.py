"""Readers of corpora whose file names contain the speaker and the emotion."""

import filecmp
import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

import pandas as pd

from bench.audio.formats import SUFFIXES
from bench.corpora.corpus import Corpus, SkippedClip, fill_column
from bench.corpora.file_index import FileIndex, decode_path, escape_undecodable, get_stem
from bench.corpora.readers.base import Reader, ReaderOptions
from bench.corpora.readers.patterns import AUDIO_SUFFIX, compile_pattern
from bench.corpora.vocabulary import standardize_emotions
from bench.storage.cache import CACHE_DIRECTORY_NAME
from benchcore.errors import InputError

type FileMatches = Mapping[str, re.Match[str] | None]

MATCH_NOTHING = "$^"  # a regular expression that matches no name
MAX_FOREIGN_FRACTION = 0.02  # of the files that match `path_pattern`; one such file is always tolerated


class FilenameReader(Reader):
    """A published corpus, declared by class attributes. Those without a default are required; see builtin.py.

    Each `*_pattern` is a regular expression.
    """

    title: ClassVar[str]
    clip_count: ClassVar[int] = 0  # as published; 0 if unknown
    # Matches the end of a path, without the suffix. Named groups become columns; `speaker` and `emotion` are required.
    path_pattern: ClassVar[str]
    # Other corpora imitate `path_pattern`, so the valid speaker ids and emotion codes identify this one.
    speaker_pattern: ClassVar[str]
    emotion_pattern: ClassVar[str]
    code_tables: ClassVar[Mapping[str, dict[str, str]]] = {}  # the value for each code, by column
    id_format: ClassVar[str] = "{stem}"  # may name columns; files with one id are copies of one clip
    female_pattern: ClassVar[str] = ""  # matches the ids of the female speakers; without it there is no sex column
    ignore_pattern: ClassVar[str] = MATCH_NOTHING  # occurs in the paths of files that are not speech
    preferred_directory: ClassVar[str] = ""  # of the copy to use
    default_where: ClassVar[Mapping[str, str]] = {}  # the default of --where

    @classmethod
    def can_read(cls, file_index: FileIndex) -> bool:
        return cls.matches_files(file_index.audio_files, file_index.root.as_posix())

    @classmethod
    def matches_files(cls, files: Sequence[str], root: str = "") -> bool:
        """Return whether `files`, relative to `root`, are this corpus or a subset, with few other files among them."""
        matches = [match for match in _match_paths(cls.path_pattern, files, root).values() if match]
        valid_count = sum(
            1
            for match in matches
            if re.fullmatch(cls.speaker_pattern, match["speaker"])
            and re.fullmatch(cls.emotion_pattern, match["emotion"])
        )
        foreign_count = len(matches) - valid_count
        max_foreign_count = max(1, MAX_FOREIGN_FRACTION * len(matches))
        return foreign_count < valid_count and foreign_count <= max_foreign_count and valid_count > len(files) / 5

    def read_corpus(self, file_index: FileIndex, options: ReaderOptions) -> Corpus:
        root = file_index.root.as_posix()
        speech_files = [file for file in file_index.audio_files if not re.search(self.ignore_pattern, f"{root}/{file}")]
        matches = {
            file: match if match and re.fullmatch(self.emotion_pattern, match["emotion"]) else None
            for file, match in _match_paths(self.path_pattern, speech_files, root).items()
        }
        corpus = _build_corpus(self.title, file_index, matches, "the corpus's file names")
        corpus.published_clip_count = self.clip_count
        corpus.where = self.default_where
        table = corpus.table
        for column, code_table in self.code_tables.items():
            table[column] = table[column].replace(code_table)
        table["emotion"] = standardize_emotions(table["emotion"])
        table["id"] = [self.id_format.format(stem=get_stem(row["file"]), **row) for row in table.to_dict("records")]
        if self.female_pattern:
            sexes = table["speaker"].str.fullmatch(self.female_pattern).map({True: "female", False: "male"})
            table["sex"] = sexes.where(table["speaker"].str.fullmatch(self.speaker_pattern), "")
        is_preferred = table["file"].str.contains(self.preferred_directory, regex=False)
        preferred_first = pd.concat([table[is_preferred], table[~is_preferred]])
        return _drop_copies(corpus, preferred_first.drop_duplicates("id"))


def read_pattern(file_index: FileIndex, pattern: str) -> Corpus:
    """Return the corpus of the files of `file_index` that match a --pattern, such as `{speaker}_{emotion}_*.wav`."""
    root = file_index.root
    suffix = next((suffix for suffix in SUFFIXES if pattern.lower().endswith(suffix)), "")
    path_matches = _match_paths(compile_pattern(pattern), file_index.audio_files, root.as_posix())
    matches = {file: match if file.lower().endswith(suffix) else None for file, match in path_matches.items()}
    corpus = _build_corpus(root.name, file_index, matches, f"the pattern {pattern!r}")
    corpus.speaker_namespace = str(root)
    # One name in two directories can be two recordings, so only equal content makes a copy.
    files_by_name: dict[str, list[str]] = {}
    is_original = []
    for file, match in matches.items():
        if match:
            earlier_files = files_by_name.setdefault(match[0], [])
            is_copy = any(filecmp.cmp(root / file, root / other, shallow=False) for other in earlier_files)
            is_original.append(not is_copy)
            earlier_files.append(file)
    table = corpus.table.assign(id=corpus.table["file"])
    return _drop_copies(corpus, table[is_original])


def add_pattern_fields(corpus: Corpus, pattern: str) -> None:
    """Add to `corpus` the fields of a --pattern, from its files or else its ids. A row that lacks one is skipped."""
    table, expression = corpus.table, re.compile(f"/(?:{compile_pattern(pattern)})$")
    # The directories of audio that a reader copied to the cache say nothing about the clips.
    paths = ["" if CACHE_DIRECTORY_NAME in path else decode_path(path).replace("\\", "/") for path in table["path"]]
    attempts = []
    # An id that was derived from the file adds nothing but its times.
    clip_ids = ["" if file in clip_id else clip_id for clip_id, file in zip(table["id"], table["file"], strict=True)]
    for names in (table["file"].tolist(), paths, clip_ids):
        attempts.append([expression.search(f"/{AUDIO_SUFFIX.sub('', name)}") for name in names])
        if all(attempts[-1]):
            break
    matches = max(attempts, key=lambda attempt: sum(map(bool, attempt)))
    if not any(matches):
        raise InputError(
            f"No file of {corpus.name} matches the pattern {pattern!r}. One of them is {table['file'].iloc[0]}."
        )
    for name in expression.groupindex:
        values = pd.Series([escape_undecodable(match[name]) if match else "" for match in matches], table.index, str)
        table = fill_column(table, name, values, f"--pattern {pattern}")
    field_columns = [name for name in table if name.casefold() in expression.groupindex]
    is_incomplete = (table[field_columns] == "").any(axis=1)
    cause = f"its name does not fit the pattern {pattern!r}"
    corpus.skipped += [SkippedClip(clip_id, cause) for clip_id in table["id"][is_incomplete].unique()]
    corpus.table = table[~is_incomplete]


def _match_paths(pattern: str, files: Sequence[str], root: str) -> FileMatches:
    # The match can extend into `root`, since users also pass the directory of one speaker or class.
    expression = re.compile(f"/(?:{pattern})$")
    return {file: expression.search(f"{root}/{file.rpartition('.')[0]}") for file in files}


def _build_corpus(name: str, file_index: FileIndex, matches: FileMatches, pattern_description: str) -> Corpus:
    rows, skipped = [], []
    for file, match in matches.items():
        if match:
            fields = {column: escape_undecodable(value) for column, value in match.groupdict("").items()}
            rows.append(file_index.get_location(file) | fields)
        else:
            skipped.append(SkippedClip(escape_undecodable(file), f"its name does not fit {pattern_description}"))
    if not rows:
        example = f" One of them is {next(iter(matches))}." if matches else ""
        raise InputError(f"No audio file in {file_index.root} matches {pattern_description}.{example}")
    return Corpus(name, pd.DataFrame(rows), skipped)


def _drop_copies(corpus: Corpus, original_rows: pd.DataFrame) -> Corpus:
    if copy_count := len(corpus.table) - len(original_rows):
        corpus.notes.append(f"Each clip counts once; {copy_count:,} further copies were left out.")
    corpus.table = original_rows.reset_index(drop=True)
    return corpus
