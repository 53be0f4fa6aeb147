"""MSP-Podcast and MELD: published corpora whose label tables are joined to the audio files by clip id."""

import re
from pathlib import Path

import pandas as pd

from bench.corpora.corpus import Corpus, SkippedClip
from bench.corpora.file_index import FileIndex, get_stem
from bench.corpora.manifests.table_io import read_sheet
from bench.corpora.readers.base import Reader, ReaderOptions
from bench.corpora.vocabulary import parse_code_table, standardize_emotions
from benchcore.errors import InputError

MSP_LABEL_FILE_PATTERN = r"labels_con[sc]ensus\.csv"
MSP_COLUMNS = parse_code_table(
    "FileName=id EmoClass=emotion EmoAct=arousal EmoVal=valence EmoDom=dominance "
    "SpkrID=speaker Gender=sex Split_Set=split"
)
MSP_EMOTIONS = parse_code_table("A=angry S=sad H=happy U=surprised F=fearful D=disgusted C=contempt N=neutral O=other")
MELD_COLUMNS = parse_code_table(
    "Dialogue_ID=dialogue Utterance_ID=turn Speaker=speaker Emotion=emotion Sentiment=sentiment Utterance=sentence"
)
MELD_CLIP_COUNT = 13708


class MspPodcast(Reader):
    """MSP-Podcast, as Labels/labels_consensus.csv and Audios/"""

    @classmethod
    def can_read(cls, file_index: FileIndex) -> bool:
        return any(file_index.find_matching(MSP_LABEL_FILE_PATTERN)) and has_clip_names(file_index, "MSP-PODCAST_")

    def read_corpus(self, file_index: FileIndex, options: ReaderOptions) -> Corpus:
        label_file = next(file_index.find_matching(MSP_LABEL_FILE_PATTERN), "labels_consensus.csv")
        table = _read_columns(file_index.root / label_file, MSP_COLUMNS)
        table = table.assign(
            id=table["id"].map(lambda name: Path(name).stem),
            emotion=table["emotion"].map(MSP_EMOTIONS).fillna(""),  # X: the raters did not agree
            speaker=table["speaker"].replace("Unknown", ""),
            sex=table["sex"].replace("Unknown", ""),
        )
        corpus = join_audio_files("MSP-Podcast", table, file_index, file_index.index_audio_by_stem())
        corpus.notes.append(f"This release of MSP-Podcast lists {len(table):,} clips.")
        return corpus


class Meld(Reader):
    """MELD, as train_sent_emo.csv and train_splits/dia0_utt0.mp4 or .wav"""

    @classmethod
    def can_read(cls, file_index: FileIndex) -> bool:
        has_labels = any(file_index.find_matching(r"(?:train|dev|test)_sent_emo\.csv"))
        return has_labels and has_clip_names(file_index, r"dia\d+_utt\d+")

    def read_corpus(self, file_index: FileIndex, options: ReaderOptions) -> Corpus:
        root = file_index.root
        split_tables = []
        for split in ("train", "dev", "test"):
            if label_file := next(file_index.find_matching(rf"{split}_sent_emo\.csv"), ""):
                split_tables.append(_read_columns(root / label_file, MELD_COLUMNS).assign(split=split))
        if not split_tables:
            raise InputError(f"{root} has no train_sent_emo.csv. Put MELD's tables beside its clip directories.")
        table = pd.concat(split_tables, ignore_index=True)
        has_several_speakers = table["speaker"].str.contains(r"(?i)\band\b|[,/&]|^(?:all|both|everyone)$")
        table = table.assign(
            id=table["split"] + "/dia" + table["dialogue"] + "_utt" + table["turn"],
            emotion=standardize_emotions(table["emotion"].replace("joy", "happy")),
            speaker=table["speaker"].mask(has_several_speakers, ""),  # such a clip belongs to no speaker's fold
        )
        files_by_id = {}
        for file in reversed(file_index.audio_files):
            split_match = re.search("train|dev|test", (root / file).parent.name)
            clip_id = f"{split_match[0]}/{get_stem(file)}" if split_match else file
            files_by_id[clip_id] = file
        corpus = join_audio_files("MELD", table, file_index, files_by_id)
        corpus.published_clip_count = MELD_CLIP_COUNT
        return corpus


def has_clip_names(file_index: FileIndex, pattern: str) -> bool:
    """Return whether an audio file's stem starts with `pattern`, since other corpora reuse the tables' names.

    Without any audio this is true, so that the reader reports the missing files.
    """
    return not file_index.audio_files or any(re.match(pattern, get_stem(file)) for file in file_index.audio_files)


def _read_columns(path: Path, new_names: dict[str, str]) -> pd.DataFrame:
    """Return the columns of the table at `path` that are keys of `new_names`, renamed."""
    table = read_sheet(path, lambda name: name in new_names)
    if missing_names := [name for name in new_names if name not in table]:
        raise InputError(f"{path} has no {missing_names[0]} column. Use the published table, or name a manifest.")
    return table[list(new_names)].rename(columns=new_names)


def join_audio_files(name: str, table: pd.DataFrame, file_index: FileIndex, files_by_id: dict[str, str]) -> Corpus:
    """Return `table` with locations. A row without a file gets its id as its path, and is later reported as missing."""
    table = table.drop_duplicates("id").reset_index(drop=True)
    locations = [file_index.get_location(files_by_id.get(clip_id, clip_id)) for clip_id in table["id"].tolist()]
    unlisted_ids = sorted(files_by_id.keys() - set(table["id"]))
    skipped = [SkippedClip(files_by_id[clip_id], "no row of the tables lists it") for clip_id in unlisted_ids]
    return Corpus(name, table.join(pd.DataFrame(locations, columns=["file", "path"])), skipped)
