"""The base class of the readers of other tools' file formats."""

import re
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import ClassVar

import pandas as pd

from bench.corpora.corpus import Corpus, SkippedClip
from bench.corpora.file_index import FileIndex
from bench.corpora.readers.base import Reader, ReaderOptions
from bench.corpora.readers.manifest import build_corpus, read_splits
from bench.corpora.speaker_ids import format_examples
from benchcore.errors import InputError

RECIPE_DEPTH = 2  # a recipe writes data/train/, and its paths start where it runs
MAX_PROBED_FILE_COUNT = 50  # at one depth, since a corpus can have a JSON file beside every clip


class ToolkitReader(Reader):
    """A format whose files list clips. --corpus names one file, or a directory with one file for each split.

    `read_file` turns a file into a text table, and `build_listed_corpus` then treats that as it does a manifest.
    """

    file_pattern: ClassVar[str]  # a regular expression for the names of the files, in any case

    @classmethod
    def has_content(cls, path: Path) -> bool:
        """Return whether `path`, whose name matches `file_pattern`, has this format. It must not raise."""
        return True

    @classmethod
    def can_read_file(cls, path: Path) -> bool:
        return bool(re.fullmatch(cls.file_pattern, path.name, re.IGNORECASE)) and cls.has_content(path)

    @classmethod
    def can_read(cls, file_index: FileIndex) -> bool:
        return bool(cls.find_files(file_index))

    @classmethod
    def find_files(cls, file_index: FileIndex) -> list[Path]:
        """Return the files with a matching name at the least depth at which one has this format."""
        expression = re.compile(cls.file_pattern, re.IGNORECASE)
        files = (file for file in file_index.files if expression.fullmatch(file.rpartition("/")[2]))
        for _, group in groupby(files, key=lambda file: file.count("/")):
            paths = [file_index.root / file for file in group]
            if any(map(cls.has_content, islice(paths, MAX_PROBED_FILE_COUNT))):
                return paths
        return []

    def read_corpus(self, file_index: FileIndex, options: ReaderOptions) -> Corpus:
        paths = self.require_files(file_index)
        used_paths = self.select_files([path for path in paths if self.has_content(path)])
        corpus = read_splits(file_index.root, used_paths, partial(self.read_file, options=options))
        # A damaged file can look like another format.
        known_paths = {*used_paths, *map(self.find_companion, used_paths), options.speaker_sheet}
        if unused_names := [path.name for path in paths if path not in known_paths]:
            corpus.notes.append(f"These files are not read as lists of clips: {format_examples(unused_names)}.")
        return corpus

    @classmethod
    def select_files(cls, paths: list[Path]) -> list[Path]:
        """Return those of `paths` to read, if some repeat the others."""
        return paths

    @classmethod
    def find_companion(cls, path: Path) -> Path | None:
        """Return the other file that `read_file` reads for `path`, if there is one."""
        return None

    def require_files(self, file_index: FileIndex) -> list[Path]:
        """Return the result of `find_files`, or raise InputError if it is empty."""
        if paths := self.find_files(file_index):
            return paths
        raise InputError(f"{file_index.root} has no file of this format: {self.get_summary()}. Omit --reader.")

    def read_file(self, path: Path, options: ReaderOptions) -> Corpus:
        """Return the corpus that the file at `path` lists, or raise InputError."""
        raise NotImplementedError


def build_listed_corpus(
    name: str, sheet: pd.DataFrame, skipped: list[SkippedClip], options: ReaderOptions, path: Path
) -> Corpus:
    """Return the corpus `name` from the `sheet` of the file at `path`, which also lists the `skipped` clips."""
    if sheet.empty and skipped:
        raise InputError(f"{path} lists no clip that can be read. {skipped[0].file}: {skipped[0].cause}.")
    if sheet.empty:
        raise InputError(f"{path} lists no clip. Check that it is the right file.")
    corpus = build_corpus(name, sheet, options, str(path), path.parent, RECIPE_DEPTH)
    corpus.skipped = [*skipped, *corpus.skipped]
    return corpus
