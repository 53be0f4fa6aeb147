"""SEMAINE, prepared as in Balakrishnan and Rege's study."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.audio.decoding import measure_duration
from bench.corpora.corpus import Corpus, SkippedClip
from bench.corpora.file_index import FileIndex
from bench.corpora.manifests.table_io import read_sheet, read_text
from bench.corpora.readers.base import Reader, ReaderOptions
from bench.corpora.readers.semaine_files import (
    RATING_STEP_SECONDS,
    TRACE_NAME,
    compute_mean_rating,
    parse_turns,
    read_session_info,
)
from bench.corpora.vocabulary import parse_code_table
from benchcore.component import Fraction, Positive, declare_parameter
from benchcore.errors import InputError

SESSION_FILE_PATTERN = r"Sessions/\d+/[^/]+"
# Expectation (E) is rated on another scale, and the study omits it. Any other code is used as the column name.
DIMENSIONS = parse_code_table(
    "A=activation V=valence P=power I=intensity Am=amusement Hp=happiness Sd=sadness An=anger "
    "Fr=fear Dg=disgust Ct=contempt"
)
ROUNDING_TOLERANCE = 1e-9


class RatedTrack(NamedTuple):
    """The recording of one person in one session."""

    common_values: dict[str, str]  # the columns that are equal in all its clips
    turns: list[tuple[float, float]]  # start and end, in seconds
    ratings: dict[str, np.ndarray]  # by dimension, at intervals of RATING_STEP_SECONDS


class Semaine(Reader):
    """SEMAINE, as Sessions/16/ with its audio, word-level transcripts and rating traces"""

    operator: bool = declare_parameter(False, "add the operators' turns")
    threshold: float = declare_parameter(0.0, "a mean rating above this is positive")
    seconds: Positive = declare_parameter(4.0, "longer turns are split into equal segments")
    coverage: Fraction = declare_parameter(0.2, "fraction of the rated sessions in which a dimension must occur")
    speakers: str = declare_parameter(
        "", "a sheet in the corpus directory, with a recording or session column and a speaker column"
    )

    @classmethod
    def can_read(cls, file_index: FileIndex) -> bool:
        return any(file_index.find_matching(r"Sessions/\d+/(?:session\.xml|[^/]*User[ _]HeadMounted[^/]*)"))

    def read_corpus(self, file_index: FileIndex, options: ReaderOptions) -> Corpus:
        root = file_index.root
        skipped: list[SkippedClip] = []
        tracks = list(self._read_tracks(file_index, skipped))
        scales = self._compute_scales(tracks)
        rows = [row for track in tracks for row in self._split_turns(track, scales, skipped)]
        if not rows:
            example = f" For example, {skipped[0].file}: {skipped[0].cause}." if skipped else ""
            raise InputError(f"{root} has no session with audio, a word-level transcript and ratings.{example}")
        corpus = Corpus("SEMAINE", pd.DataFrame(rows).fillna(""), skipped, targets=tuple(scales))
        self._assign_speakers(corpus, root)
        return corpus

    def _read_tracks(self, file_index: FileIndex, skipped: list[SkippedClip]) -> Iterator[RatedTrack]:
        """Yield the usable tracks, and append the others to `skipped`."""
        files_by_session: dict[int, dict[str, str]] = {}
        for file in file_index.find_matching(SESSION_FILE_PATTERN):
            path = file_index.root / file
            files_by_session.setdefault(int(path.parent.name), {}).setdefault(path.name, file)
        roles = ("user", "operator") if self.operator else ("user",)
        for session, files_by_name in sorted(files_by_session.items()):
            session_info = read_session_info(file_index.root / files_by_name.get("session.xml", "session.xml"))
            if session_info.get("character", "").lower() in ("beginning", "end", "forbidden"):
                continue
            for role in roles:
                try:
                    yield _read_track(file_index, str(session), files_by_name, session_info, role)
                except InputError as error:
                    skipped.append(SkippedClip(f"session {session}, {role}", str(error)))

    def _compute_scales(self, tracks: list[RatedTrack]) -> dict[str, float]:
        """Return the divisor of each dimension that is rated in at least `coverage` of the rated sessions."""
        rated_pairs = {(track.common_values["session"], dimension) for track in tracks for dimension in track.ratings}
        session_counts = Counter(dimension for _, dimension in rated_pairs)
        min_session_count = self.coverage * len({session for session, _ in rated_pairs}) - ROUNDING_TOLERANCE
        scales = {}
        for dimension in dict.fromkeys([*DIMENSIONS.values(), *sorted(session_counts)]):
            peaks = [np.nanmax(np.abs(track.ratings[dimension])) for track in tracks if dimension in track.ratings]
            if peaks and session_counts[dimension] >= min_session_count:
                # Ratings slightly exceed ±1. Division, unlike min-max scaling, keeps neutral at 0.
                scales[dimension] = max(1.0, *peaks)
        return scales

    def _split_turns(
        self, track: RatedTrack, scales: dict[str, float], skipped: list[SkippedClip]
    ) -> Iterator[dict[str, str]]:
        """Yield a row for each rated segment of each turn, and append the others to `skipped`."""
        for turn_number, (turn_start, turn_end) in enumerate(track.turns, start=1):
            turn_id = f"{track.common_values['session']}_{track.common_values['role']}_{turn_number}"
            if turn_end <= turn_start:
                skipped.append(SkippedClip(turn_id, "the turn has no words within the recording"))
                continue
            segment_count = max(1, math.ceil((turn_end - turn_start) / self.seconds - ROUNDING_TOLERANCE))
            boundaries = np.linspace(turn_start, turn_end, segment_count + 1).round(3).tolist()
            for segment_number, (start, end) in enumerate(pairwise(boundaries), start=1):
                clip_id = f"{turn_id}_{segment_number}"
                if labels := self._compute_labels(track, scales, start, end):
                    yield track.common_values | {"id": clip_id, "start": str(start), "end": str(end)} | labels
                else:
                    skipped.append(SkippedClip(clip_id, "no rater covers it"))

    def _compute_labels(self, track: RatedTrack, scales: dict[str, float], start: float, end: float) -> dict[str, str]:
        """Return a binary label and a mean rating for each dimension that is rated between `start` and `end`."""
        steps = slice(round(start / RATING_STEP_SECONDS), round(end / RATING_STEP_SECONDS) + 1)
        labels = {}
        for dimension, scale in scales.items():
            if dimension in track.ratings:
                ratings = track.ratings[dimension][steps] / scale
                ratings = ratings[~np.isnan(ratings)]
                if len(ratings):
                    labels[dimension] = "1" if np.mean(ratings > self.threshold) > 0.5 else "0"
                    labels[f"{dimension}_mean"] = f"{ratings.mean():.4f}"
        return labels

    def _assign_speakers(self, corpus: Corpus, root: Path) -> None:
        """Fill the speaker column from the `speakers` sheet, or with recording numbers if session.xml has no ids."""
        table = corpus.table
        is_user = table["role"] == "user"
        if self.speakers:
            sheet = read_sheet(root / self.speakers, lambda name: name.strip().lower() == "speaker")
            sheet.columns = sheet.columns.str.lower()
            key_column = next((name for name in ("session", "recording") if name in sheet), None)
            if not key_column or "speaker" not in sheet:
                raise InputError(f"{self.speakers} requires a speaker column, and a recording or session column.")
            speakers_by_key = dict(zip(sheet[key_column].str.lstrip("0"), sheet["speaker"], strict=True))
            table["speaker"] = table[key_column].map(speakers_by_key).fillna("")
        elif (table["speaker"][is_user] == "").any():
            table["speaker"] = "recording " + table["recording"]
            corpus.unit = "recording"
            corpus.notes.append(
                "The folds are recording-independent, not speaker-independent: a few people made two recordings. "
                "If you know who, add --reader semaine:speakers=SHEET."
            )
        # A few operators occur in all sessions and no file identifies them, so they count as one speaker.
        table["speaker"] = table["speaker"].where(is_user, "operators")


def _read_track(
    file_index: FileIndex, session: str, files_by_name: dict[str, str], session_info: dict[str, str], role: str
) -> RatedTrack:
    """Return the track of `role`, which is user or operator. Raises InputError if it is incomplete."""
    root = file_index.root
    audio_file = _find_file(files_by_name, rf".*{role.title()}[ _]HeadMounted.*\.wav", "head-mounted recording")
    transcript_pattern = rf"wordLevel_alignedTranscript.*_{role}(?:\.txt)?"
    transcript_file = _find_file(files_by_name, transcript_pattern, "word-level transcript")
    try:
        duration = measure_duration(str(root / audio_file))
    except (OSError, InputError) as error:
        raise InputError(f"{Path(audio_file).name} cannot be decoded: {error}") from None
    traces_by_dimension: dict[str, list[str]] = {}
    recording = session_info.get("recording", "")
    for name, file in files_by_name.items():
        match = TRACE_NAME.fullmatch(name)
        if match and match["target"] == role[0].upper() and match["dimension"] != "E":
            dimension = DIMENSIONS.get(match["dimension"], match["dimension"])
            traces_by_dimension.setdefault(dimension, []).append(read_text(root / file))
            recording = recording or match["recording"]
    ratings = {dimension: compute_mean_rating(traces, duration) for dimension, traces in traces_by_dimension.items()}
    ratings = {dimension: values for dimension, values in ratings.items() if not np.isnan(values).all()}
    if not ratings:
        raise InputError("it has no ratings")
    common_values = file_index.get_location(audio_file) | {
        "session": session,
        "recording": recording.lstrip("0"),
        "role": role,
        "speaker": session_info.get("user", ""),
        "character": session_info.get("character", "").lower(),
    }
    turns = [(start, min(end, duration)) for start, end in parse_turns(read_text(root / transcript_file))]
    return RatedTrack(common_values, turns, ratings)


def _find_file(files_by_name: dict[str, str], pattern: str, description: str) -> str:
    for name, file in files_by_name.items():
        if re.fullmatch(pattern, name):
            return file
    raise InputError(f"it has no {description}")
