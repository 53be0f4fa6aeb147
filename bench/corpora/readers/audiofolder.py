"""Hugging Face audiofolders, read without the `datasets` library, which is a large dependency."""

from contextlib import suppress
from pathlib import Path

from bench.corpora.corpus import Corpus
from bench.corpora.file_index import FileIndex
from bench.corpora.manifests.table_io import read_text
from bench.corpora.readers.base import Reader, ReaderOptions
from bench.corpora.readers.filename_reader import read_pattern
from bench.corpora.readers.manifest import SPLIT_SHEET, join_splits, read_manifest
from bench.corpora.vocabulary import EMOTION_NAMES
from benchcore.errors import InputError

METADATA_PATTERN = r"metadata\.(?:csv|jsonl|parquet)"


class Audiofolder(Reader):
    """A Hugging Face audiofolder: metadata.csv, .jsonl or .parquet, at the top or in each split's directory"""

    @classmethod
    def can_read(cls, file_index: FileIndex) -> bool:
        return any(file_index.find_matching(METADATA_PATTERN))

    def read_corpus(self, file_index: FileIndex, options: ReaderOptions) -> Corpus:
        root = file_index.root
        files = list(file_index.find_matching(METADATA_PATTERN))
        if not files:
            raise InputError(f"{root} has no metadata.csv, metadata.jsonl or metadata.parquet. Omit --reader.")
        min_depth = files[0].count("/")
        paths = [root / file for file in files if file.count("/") == min_depth]
        if len({path.parent for path in paths}) < len(paths):
            raise InputError(f"{paths[0].parent} has metadata in two formats. Pass one of the files to --corpus.")
        splits = [(path.parent.name, read_manifest(path, options)) for path in paths]
        corpus = join_splits(root, splits) if len(splits) > 1 else _add_split_column(splits[0][1])
        for column, class_names in read_card_class_names(root / "README.md").items():
            table = corpus.table
            if column in table:
                labels = table[column].replace(class_names)
                is_emotion = "emotion" in table and table["emotion"].equals(table[column])
                corpus.table = table.assign(**{column: labels})
                if is_emotion:
                    corpus.table["emotion"] = labels
        return corpus


class ClassDirectories(Reader):
    """A directory for each emotion, as train/angry/a.wav; it names no speakers, for which there is --pattern"""

    @classmethod
    def can_read(cls, file_index: FileIndex) -> bool:
        directory_names = {Path(file).parent.name.lower() for file in file_index.audio_files}
        return len(directory_names & EMOTION_NAMES.keys()) > 1

    def read_corpus(self, file_index: FileIndex, options: ReaderOptions) -> Corpus:
        return _add_split_column(read_pattern(file_index, "{emotion}/*"))


def _add_split_column(corpus: Corpus) -> Corpus:
    """Add a `split` column if every file is below a directory such as train/."""
    splits = corpus.table["file"].map(_find_split_name)
    if "split" not in corpus.table and (splits != "").all():
        corpus.table = corpus.table.assign(split=splits)
    return corpus


def _find_split_name(file: str) -> str:
    for directory in file.split("/")[:-1]:
        if match := SPLIT_SHEET.fullmatch(directory):
            return match[1]
    return ""


def read_card_class_names(card_path: Path) -> dict[str, dict[str, str]]:
    """Return the class name of each integer code, by column, from the front matter of a dataset card."""
    import yaml

    names_by_column = {}
    with suppress(OSError, yaml.YAMLError, LookupError, TypeError, AttributeError):  # all of this is optional
        front_matter = read_text(card_path).split("---")[1]
        dataset_info = yaml.load(front_matter, yaml.BaseLoader)["dataset_info"]
        if isinstance(dataset_info, list):
            dataset_info = dataset_info[0]
        for feature in dataset_info["features"]:
            if isinstance(feature.get("dtype"), dict) and "class_label" in feature["dtype"]:
                names = feature["dtype"]["class_label"]["names"]
                if not isinstance(names, dict):
                    names = {str(code): name for code, name in enumerate(names)}
                names_by_column[feature["name"]] = names | {"-1": ""}
    return names_by_column
