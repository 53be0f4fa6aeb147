"""Guessing a --pattern from file names. The guess is only ever shown, since a wrong speaker would leak."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from bench.corpora.file_index import escape_undecodable
from bench.corpora.readers.patterns import AUDIO_SUFFIX, compile_pattern
from bench.corpora.vocabulary import EMOTION_NAMES, SEXES

SEPARATOR = re.compile(r"([/_.\s-]+)")
CHARACTER_RUN = re.compile(r"\d+|[A-Z]+|[a-z]+|.")
SPEAKER_ID = re.compile(r"(?i)(?:spk|spkr|speaker|actor|subj|subject|sub|participant|male|female|[spfm]|s[fm])\d+")
EMOTION_WORDS = {*EMOTION_NAMES, "joy", "afraid", "scared", "amused", "sleepy", "positive", "negative", "stressed"}
MAX_CLASS_COUNT = 12
MAX_LISTED_VALUES = 12


class Part(NamedTuple):
    """One position of the names."""

    values: Sequence[str]  # for each file
    separator: str  # that follows it
    width: int = 0  # if no separator delimits it


def propose_pattern(files: Sequence[str]) -> str:
    """Return a --pattern for the relative paths `files` and what it would give, as text, or "" if there is none."""
    names = [AUDIO_SUFFIX.sub("", escape_undecodable(file)) for file in dict.fromkeys(files)]
    parts = _split_names(names)
    fields = _name_fields(parts)
    if not {"speaker", "emotion"} & set(fields.values()):
        return ""
    pattern = _format_pattern(parts, fields)
    expression = re.compile(f"/(?:{compile_pattern(pattern)})$")
    matches = [match for name in names if (match := expression.search(f"/{name}"))]
    lines = [f"A guess, which is not applied: --pattern '{pattern}' fits {len(matches):,} of {len(names):,} files."]
    for field in expression.groupindex:
        counts = sorted(Counter(match[field] for match in matches).items())
        listing = ", ".join(f"{value} ({count:,})" for value, count in counts[:MAX_LISTED_VALUES])
        lines.append(f"  {field}: {len(counts):,} values: {listing}{', …' if len(counts) > MAX_LISTED_VALUES else ''}")
    lines.append("Use it only if {speaker} is the part that identifies the person; otherwise rename the fields.")
    return "\n".join(lines) if matches else ""


def _split_names(names: Sequence[str]) -> list[Part]:
    """Return the parts of those `names` that have the most frequent sequence of separators."""
    tokens = [SEPARATOR.split(name) for name in names if not re.search(r"""[{}*?'\\]""", name)]
    if not tokens:
        return []
    separators = Counter(tuple(row[1::2]) for row in tokens).most_common(1)[0][0]
    columns = zip(*(row[::2] for row in tokens if tuple(row[1::2]) == separators), strict=True)
    parts = [Part(values, separator) for values, separator in zip(columns, (*separators, ""), strict=True)]
    is_compound = not separators or separators[-1].endswith("/")  # the file name has no separator, as 03a01Fa
    return [*parts[:-1], *_split_by_width(parts[-1])] if is_compound else parts


def _split_by_width(part: Part) -> list[Part]:
    """Split `part` where digits, capitals and small letters meet, if that is at the same index in every name."""
    runs = [CHARACTER_RUN.findall(value) for value in part.values]
    if len({tuple(map(len, row)) for row in runs}) > 1 or len(runs[0]) < 3:
        return [part]
    return [Part(values, "", len(values[0])) for values in zip(*runs, strict=True)]


def _name_fields(parts: Sequence[Part]) -> dict[int, str]:
    """Return a field name by index for each part that groups the files. Parts with equal values share one."""
    groups = {
        index: set(part.values)
        for index, part in reversed(list(enumerate(parts)))
        if 1 < len(set(part.values)) <= len(part.values) / 2 and all(part.values)
    }
    first_indices = {tuple(parts[index].values): index for index in groups}
    candidates = {index: groups[index] for index in sorted(first_indices.values())}
    names = {index: f"part{index + 1}" for index in candidates}

    def assign_role(role: str, indices: Sequence[int]) -> None:
        if indices and role not in names.values():
            names[indices[0]] = role
            del candidates[indices[0]]

    def compute_fraction(index: int, words: Collection[str]) -> float:
        return sum(value.lower() in words for value in groups[index]) / len(groups[index])

    assign_role("emotion", [index for index in candidates if compute_fraction(index, EMOTION_WORDS) >= 0.5])
    assign_role("sex", [index for index in candidates if compute_fraction(index, SEXES) == 1])
    assign_role("speaker", [index for index, values in candidates.items() if all(map(SPEAKER_ID.fullmatch, values))])
    # Otherwise emotions are coded by capital letters, and the speaker comes first.
    codes = [
        index
        for index, values in candidates.items()
        if 2 < len(values) <= MAX_CLASS_COUNT and all(len(value) == 1 and value.isupper() for value in values)
    ]
    assign_role("emotion", codes)
    # A counter that restarts for each class has as many files for each value as there are classes.
    class_count = next((len(groups[index]) for index, name in names.items() if name == "emotion"), 2)
    recurring = [index for index in candidates if len(parts[index].values) > class_count * len(groups[index])]
    assign_role("speaker", sorted(recurring, key=lambda index: len(groups[index]) < 3))
    return {index: names[first_indices[tuple(parts[index].values)]] for index in groups}


def _format_pattern(parts: Sequence[Part], fields: dict[int, str]) -> str:
    pattern = ""
    for index, (values, separator, width) in enumerate(parts):
        if index in fields:
            pattern += "{" + fields[index] + (f":{width}" if width else "") + "}"
        elif len(set(values)) == 1:
            pattern += values[0]
        else:
            pattern += "?" * width or "*"
        pattern += separator
    return pattern
