"""IEMOCAP: ten actors in five sessions of dialogues."""

import re
from collections.abc import Iterator

import pandas as pd

from bench.corpora.corpus import Corpus, SkippedClip
from bench.corpora.file_index import FileIndex
from bench.corpora.manifests.table_io import read_text
from bench.corpora.readers.base import Reader, ReaderOptions
from bench.corpora.vocabulary import EMOTION_NAMES, SEXES
from benchcore.errors import InputError

LABEL_FILE_PATTERN = r"dialog/EmoEvaluation/Ses[^/]*\.txt"
TRANSCRIPT_FILE_PATTERN = r"dialog/transcriptions/Ses[^/]*\.txt"
LABEL_LINE = re.compile(
    r"\[[\d.]+\s*-\s*[\d.]+\]\s+"
    r"(?P<id>(?P<dialogue>Ses(?P<session>0[1-5])[FM]_(?P<kind>impro|script)\w+)_(?P<sex>[FM])\d{3})\s+(?P<code>[a-z]{3})"
    r"\s+\[(?P<valence>\d\.?\d*),\s*(?P<arousal>\d\.?\d*),\s*(?P<dominance>\d\.?\d*)\]\s*"
)
TRANSCRIPT_LINE = re.compile(r"(?m)^(Ses\S+)\s+\[[\d.]+-[\d.]+\]:[ \t]*(.*?)\s*$")
CLASS_SETS = {
    "four classes": "angry,happy,neutral,sad",
    "four classes with excited merged into happy": "angry,happy+excited,neutral,sad",
    "six classes": "angry,happy,neutral,sad,excited,frustrated",
}
CLIP_COUNT = 10039
MIN_RATING, MAX_RATING = 1.0, 5.0


class Iemocap(Reader):
    """IEMOCAP, as Session1/dialog/EmoEvaluation and Session1/sentences/wav; --where kind=improvised selects a subset"""

    @classmethod
    def can_read(cls, file_index: FileIndex) -> bool:
        return any(file_index.find_matching(LABEL_FILE_PATTERN))

    def read_corpus(self, file_index: FileIndex, options: ReaderOptions) -> Corpus:
        files_by_id = file_index.index_audio_by_stem()
        transcripts: dict[str, str] = {}
        for file in file_index.find_matching(TRANSCRIPT_FILE_PATTERN):
            transcripts |= TRANSCRIPT_LINE.findall(read_text(file_index.root / file))
        rows_by_id, skipped = {}, []
        for location, line in _read_label_lines(file_index):
            match = LABEL_LINE.fullmatch(line)
            if not match:
                skipped.append(SkippedClip(location, "not a label line that IEMOCAP has"))
            elif (clip_id := match["id"]) not in rows_by_id:
                expected_file = f"Session{int(match['session'])}/sentences/wav/{match['dialogue']}/{clip_id}.wav"
                row = file_index.get_location(files_by_id.get(clip_id, expected_file))
                rows_by_id[clip_id] = row | _build_row(match, transcripts.get(clip_id, ""))
        if not rows_by_id:
            raise InputError(
                f"{file_index.root} has no labels in Session*/dialog/EmoEvaluation. Unpack all of IEMOCAP."
            )
        table = pd.DataFrame(rows_by_id.values())
        return Corpus("IEMOCAP", table, skipped, published_clip_count=CLIP_COUNT, class_sets=CLASS_SETS)


def _read_label_lines(file_index: FileIndex) -> Iterator[tuple[str, str]]:
    """Yield the location and the text of each line that has the consensus labels of an utterance."""
    for file in file_index.find_matching(LABEL_FILE_PATTERN):
        for line_number, line in enumerate(read_text(file_index.root / file).splitlines(), start=1):
            if line.startswith("["):
                yield f"{file}, line {line_number}", line


def _build_row(match: re.Match[str], transcript: str) -> dict[str, str]:
    row = {
        "id": match["id"],
        # The letter after the session number identifies who wore the motion markers. Both actors speak in a dialogue.
        "speaker": f"Ses{match['session']}{match['sex']}",
        "sex": SEXES[match["sex"].lower()],
        "session": str(int(match["session"])),
        "dialogue": match["dialogue"],
        "kind": "improvised" if match["kind"] == "impro" else "scripted",
        "emotion": EMOTION_NAMES.get(match["code"], ""),  # xxx: the raters did not agree
        "sentence": transcript,
    }
    for dimension in ("valence", "arousal", "dominance"):
        row[dimension] = str(min(max(float(match[dimension]), MIN_RATING), MAX_RATING))
    return row
