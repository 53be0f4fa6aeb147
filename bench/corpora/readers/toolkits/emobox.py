"""EmoBox's metadata of a corpus: the files of its folds, its label map, and the speakers in its STM file."""

import re
from pathlib import Path

import msgspec
import pandas as pd

from bench.corpora.corpus import Corpus
from bench.corpora.file_index import FileIndex
from bench.corpora.manifests.cells import format_row
from bench.corpora.manifests.table_io import read_head, read_text, translate_os_error
from bench.corpora.readers.base import ReaderOptions
from bench.corpora.readers.manifest import read_clip_sheet
from bench.corpora.readers.toolkits.base import ToolkitReader, build_listed_corpus
from bench.corpora.vocabulary import replace_values, standardize_emotions
from benchcore.errors import InputError

FOLD_FILE = r"[^/]*_(train|valid|test)_fold_?(\d+)\.jsonl?"
STM_NAME = "data.seg.wrd.stm"
STM_TAGS = re.compile(r"<id=(.*),lang=.*?,spk=(.*),emotion=")
# The other fields describe the file. `channel` is 1 for all of them, and selects nothing.
USED_FIELDS = ("id", "wav", "emo", "start_time", "end_time")


class Emobox(ToolkitReader):
    """EmoBox's data/NAME directory, with its folds for --protocol group:fold or split"""

    file_pattern = r".*\.jsonl?"

    @classmethod
    def has_content(cls, path: Path) -> bool:
        head = read_head(path)
        return all(f'"{name}"' in head for name in ("wav", "emo", "dataset", "channel"))

    @classmethod
    def can_read(cls, file_index: FileIndex) -> bool:
        return any(file_index.find_matching(rf"fold_\d+/{FOLD_FILE}"))

    def read_corpus(self, file_index: FileIndex, options: ReaderOptions) -> Corpus:
        paths = [file_index.root / file for file in file_index.find_matching(rf"fold_\d+/{FOLD_FILE}")]
        directories = sorted({path.parent.parent for path in paths})
        if len(directories) != 1:
            names = ", ".join(directory.name for directory in directories[:12]) or "none"
            raise InputError(f"{file_index.root} has these EmoBox corpora: {names}. Give --corpus one's directory.")
        # Each list exists as .json and as .jsonl, of which EmoBox reads the latter.
        paths_by_part = {re.findall(FOLD_FILE, path.name)[0]: path for path in sorted(paths, key=lambda p: p.suffix)}
        tables = [
            _read_clips(path, options).assign(split=split, fold=fold) for (split, fold), path in paths_by_part.items()
        ]
        sheet, note = _assign_folds(pd.concat(tables).fillna(""))
        corpus = _build_corpus(sheet, options, directories[0])
        corpus.notes.append(note)
        return corpus

    def read_file(self, path: Path, options: ReaderOptions) -> Corpus:
        is_fold = re.fullmatch(r"fold_\d+", path.parent.name)
        return _build_corpus(_read_clips(path, options), options, path.parent.parent if is_fold else path.parent)


def _read_clips(path: Path, options: ReaderOptions) -> pd.DataFrame:
    sheet = read_clip_sheet(path, options).rename(columns={"key": "id"})
    for name in ("id", "wav", "emo"):
        is_missing = sheet.get(name, pd.Series("", sheet.index)) == ""
        if is_missing.any():
            field = "key" if name == "id" else name
            raise InputError(f"{path}, {format_row(sheet.index, is_missing.idxmax())} has no {field}. Add it.")
    return sheet.reindex(columns=USED_FIELDS, fill_value="").astype(str)


def _assign_folds(rows: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Return a row for each clip, with the `fold` that tests it or else its `split`, and a note on the protocol."""
    clips = rows.drop_duplicates(list(USED_FIELDS))
    if rows["fold"].nunique() == 1:
        return clips.drop(columns="fold"), "--protocol split uses EmoBox's split."
    clips, test_rows = clips.drop(columns=["split", "fold"]), rows[rows["split"] == "test"]
    if not test_rows["id"].is_unique or len(test_rows) < clips["id"].nunique():
        return clips, "EmoBox's folds do not test each clip exactly once, so there is no fold column."
    folds = clips["id"].map(test_rows.set_index("id")["fold"])
    return clips.assign(fold=folds), f"--protocol group:fold uses EmoBox's {folds.nunique()} folds."


def _build_corpus(sheet: pd.DataFrame, options: ReaderOptions, directory: Path) -> Corpus:
    if (is_repeated := sheet["id"].duplicated()).any():
        key = sheet["id"][is_repeated].iloc[0]
        raise InputError(f"{directory}: the key {key} is listed with different values. Keep one of them.")
    sheet = sheet.loc[:, (sheet != "").any()].set_axis(pd.Index(sheet["id"], name="key"))
    notes = []
    if sheet.empty:
        return build_listed_corpus(directory.name, sheet, [], options, directory / "fold_1")
    if sheet["id"].str.fullmatch(r"iemocap-Ses\d\d[FM]_.*_[FM]\d+").all():
        # The STM file has the first field of the name, which both actors of a dialogue share.
        sheet["speaker"] = sheet["id"].str.replace(r"iemocap-(Ses\d\d).*_([FM])\d+", r"\1\2", regex=True)
    elif (directory / STM_NAME).is_file():
        sheet["speaker"] = sheet["id"].map(_read_speakers(directory / STM_NAME)).astype(str).fillna("")
        notes.append(f"The speakers are those of EmoBox's {STM_NAME}.")
    label_map = _read_label_map(directory / "label_map.json")
    sheet["emotion"] = standardize_emotions(replace_values(sheet["emo"], label_map))
    merged_labels = sheet.groupby("emotion")["emo"].unique()
    notes += [f"{' and '.join(old)} are one class, {new}." for new, old in merged_labels.items() if len(old) > 1]
    if "emo" not in options.columns.values():
        del sheet["emo"]
    corpus = build_listed_corpus(directory.name, sheet, [], options, directory / f"{directory.name}.jsonl")
    corpus.notes += notes
    return corpus


def _read_speakers(path: Path) -> dict[str, str]:
    """Return the speaker for each key, from the tags, since the fields before them can hold spaces."""
    speakers = {}
    with translate_os_error(path):
        lines = read_text(path).split("\n")
    for line_number, line in enumerate(lines, start=1):
        if match := STM_TAGS.search(line):
            speakers[match[1]] = match[2]
        elif line.strip():
            raise InputError(f"{path}, line {line_number} has no <id=,lang=,spk=,emotion=> tags. Restore the file.")
    return speakers


def _read_label_map(path: Path) -> dict[str, str]:
    try:
        with translate_os_error(path):
            return msgspec.json.decode(read_text(path), type=dict[str, str]) if path.is_file() else {}
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not a JSON object of labels: {error}. Correct or remove it.") from None
