"""Parsing the name of a time column into its role in a segment and its unit."""

import re
from typing import NamedTuple

from bench.corpora.manifests.columns import normalize_name

# Seconds per unit. None: the unit depends on a rate that the manifest does not give.
UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "ssmsec", "hhmmssms", "hhmmss", "mmss"), 1.0),
    **dict.fromkeys(("ms", "msec", "msecs", "millis", "millisec", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "usec", "microseconds"), 1e-6),
    **dict.fromkeys(("min", "mins", "minutes"), 60.0),
    **dict.fromkeys(("sample", "samples", "frame", "frames", "pal", "ntsc"), None),
}
TIME_NAME = re.compile(
    r"(?:seg|segment|utt|utterance|turn|clip|chunk|interval|audio|time|t)?"
    r"(?:(?P<start>start|begin|beginning|beg|onset|tmin|xmin|from)"
    r"|(?P<end>end|stop|finish|tmax|xmax|to)"
    r"|(?P<offset>offset)"
    r"|(?P<duration>duration|dur|length))"
    rf"(?:time|timestamp|offset)?(?:in)?(?P<unit>{'|'.join(UNITS)})?"
)
TIME_WORD = re.compile(
    r"(?<![a-z])(?:start|begin|end|stop|onset|offset|time|timestamp|timecode|duration|secs?|seconds|ms|t0|t1)(?![a-z])"
)


class TimeColumn(NamedTuple):
    """A parsed column name."""

    name: str
    role: str  # start, end, duration, or offset, which is either bound; empty if the name has none
    unit: str  # a key of UNITS; empty if the name has none


def parse_time_name(name: str) -> TimeColumn:
    """Return the role and the unit of a column `name` such as `onset`, `end_ms` or `Begin Time - ss.msec`."""
    if match := TIME_NAME.fullmatch(normalize_name(name.replace("µ", "u"))):
        role = next(role for role in ("start", "end", "offset", "duration") if match[role])
        return TimeColumn(name, role, match["unit"] or "")
    words = re.findall(r"[a-z]+", _separate_words(name))
    return TimeColumn(name, "", words[-1] if words and words[-1] in UNITS else "")


def is_time_name(name: str) -> bool:
    """Whether `name` suggests a time, even one with no role in a segment."""
    return bool(parse_time_name(name).role or TIME_WORD.search(_separate_words(name)))


def _separate_words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
