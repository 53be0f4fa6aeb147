"""Parsers of the files of one SEMAINE session."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from bench.corpora.manifests.table_io import read_text

RATING_STEP_SECONDS = 0.02
TRACE_NAME = re.compile(
    r"[RA]\d+[SR](?P<recording>\d+)T(?P<target>[UO])C(?:Po|Sp|Ob|Pr)\d?D(?P<dimension>[A-Za-z]+)\.txt"
)
NUMBER_PATTERN = r"[-+]?(?:\d{1,9}\.?\d*|\.\d+)(?:[eE][-+]?\d\d?)?"
TRACE_LINE = re.compile(rf"(?m)^[ \t]*({NUMBER_PATTERN})[ \t]+({NUMBER_PATTERN})(?!\S)")  # time in seconds, rating
TURN_START = re.compile(r"(?m)^---recording.*$")
TURN_END = re.compile(r"(?m)^\.\s*$")
WORD_LINE = re.compile(r"(?m)^[ \t]*(\d{1,9})[ \t]+(\d{1,9})\b")  # start and end in milliseconds


def read_session_info(path: Path) -> dict[str, str]:
    """Return the attributes of the session.xml at `path`, and as `user` the id of the only subject with that role."""
    with suppress(OSError, ElementTree.ParseError):  # the traces' file names also give the recording
        root = ElementTree.fromstring(read_text(path).strip())
        user_ids = [child.get("id", "") for child in root.iter("subject") if child.get("role", "").lower() == "user"]
        return root.attrib | {"user": user_ids[0] if len(user_ids) == 1 else ""}
    return {}


def parse_turns(transcript: str) -> list[tuple[float, float]]:
    """Return the start and end in seconds of each turn of a word-level `transcript`, or (0, 0) if it has no words."""
    turns = []
    for block in TURN_START.split(transcript)[1:]:
        word_times = WORD_LINE.findall(TURN_END.split(block)[0])
        if word_times:
            turns.append((int(word_times[0][0]) / 1000, int(word_times[-1][1]) / 1000))
        else:
            turns.append((0.0, 0.0))
    return turns


def compute_mean_rating(traces: Sequence[str], duration: float) -> np.ndarray:
    """Return the mean of `traces`, the contents of each rater's file, every RATING_STEP_SECONDS up to `duration`.

    A time that no trace covers is NaN.
    """
    times = np.arange(0, duration, RATING_STEP_SECONDS)
    rating_sums, rater_counts = np.zeros(len(times)), np.zeros(len(times))
    for trace in traces:
        points = np.array(TRACE_LINE.findall(trace), dtype=float)
        if len(points):
            trace_times, ratings = points[np.argsort(points[:, 0], kind="stable")].T
            is_covered = (times >= trace_times[0] - RATING_STEP_SECONDS) & (times <= trace_times[-1])
            rating_sums += np.interp(times, trace_times, ratings) * is_covered
            rater_counts += is_covered
    return np.divide(rating_sums, rater_counts, out=np.full(len(times), np.nan), where=rater_counts > 0)
