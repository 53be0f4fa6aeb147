"""Speaker ids that may denote one person."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal

import pandas as pd

UNKNOWN_SPEAKER_PREFIX = "unknown "  # followed by the clip's id, under --allow-speaker-overlap
EXAMPLE_COUNT = 3
MIN_NAME_LENGTH = 4  # shorter ids are initials, which often differ by one letter
MAX_CODE_LENGTH = 5  # of an upper-case word such as TIMIT's MJRG, which is not a name
MAX_NAME_TOKENS = 4

# Letters that Unicode does not decompose into a base letter and an accent.
BASE_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\N{LATIN SMALL LETTER DOTLESS I}": "i", "æ": "ae"})
TRANSLITERATIONS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
# Only European accents: in other scripts, a combining mark is a vowel or changes the consonant.
ACCENT = re.compile(r"[\N{COMBINING GRAVE ACCENT}-\N{COMBINING LATIN SMALL LETTER X}]")
TOKEN = re.compile(r"\d+|[^\d\s_.,'\"\N{RIGHT SINGLE QUOTATION MARK}-]+")
QUOTED_LITERAL = re.compile(r"""[=b](['"])(.*)\1""")  # Excel's ="03" and Python's b'03'
SCIENTIFIC_NUMBER = re.compile(r"(?i)\d(?:\.\d+)?e\+\d\d")  # R writes 100000 as 1e+05
NUMBERED_ID = re.compile(r"(?P<prefix>(?:[^\W\d_]+[ _-]?)?)0*(?P<number>\d+)")
SESSION_SUFFIX = re.compile(
    r"(?i)[ _.-](?:(?:pre|post|re)(?:test)?|before|after|baseline|follow[ _-]?up|(?:day|week|visit|session)[ _-]?\d+)$"
)
CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-zß-ÿ])(?=[A-ZÀ-Þ])")


def compute_id_keys(speaker: str) -> set[str]:
    """Return keys that ignore case, accents, separators, word order, leading zeros and export artefacts."""
    text = _split_camel_case(_remove_export_artefacts(speaker)).casefold()
    keys = set()
    for spelling in {text, text.translate(TRANSLITERATIONS)}:
        tokens = _tokenize(spelling)
        keys.add("".join(f"<{token.lstrip('0')}>" if token.isdecimal() else token for token in tokens))
        # The order matters in codes (A1_B2) and in initials (J.K.).
        is_name = not any(token.isdecimal() for token in tokens) and any(len(token) > 1 for token in tokens)
        if is_name:
            keys.add("".join(sorted(tokens)))
    return keys


def group_similar_ids(speakers: Iterable[str]) -> list[list[str]]:
    """Return the groups of two or more `speakers` that share a key. A prefix up to the last `/` must be equal."""
    groups_by_key: dict[tuple[str, str], set[str]] = {}
    keys_by_speaker: dict[str, list[tuple[str, str]]] = {}
    for speaker in set(speakers) - {""}:
        prefix, _, name = speaker.rpartition("/")
        keys_by_speaker[speaker] = [(prefix, key) for key in compute_id_keys(name)]
        group = {speaker}.union(*(groups_by_key.get(key, ()) for key in keys_by_speaker[speaker]))
        groups_by_key |= {key: group for member in group for key in keys_by_speaker[member]}
    distinct_groups = {tuple(sorted(group)) for group in groups_by_key.values() if len(group) > 1}
    return [list(group) for group in sorted(distinct_groups)]


def pair_prefixed_ids(first_ids: Iterable[str], second_ids: Iterable[str]) -> dict[str, str]:
    """Map each of `first_ids` to one of `second_ids` with the same number, if just one has a prefix: `P01` and `1`."""
    second_by_key = {
        (match["number"], bool(match["prefix"])): speaker
        for speaker in sorted(second_ids)
        if (match := NUMBERED_ID.fullmatch(speaker))
    }
    pairs = {}
    for speaker in sorted(first_ids):
        match = NUMBERED_ID.fullmatch(speaker)
        if match and (counterpart := second_by_key.get((match["number"], not match["prefix"]))):
            pairs[speaker] = counterpart
    return pairs


def audit_speaker_ids(clips: pd.DataFrame) -> list[str]:
    """Return a finding for each kind of evidence that the speaker column of `clips` misidentifies people."""
    speakers = [name for name in clips["speaker"].unique() if name and not name.startswith(UNKNOWN_SPEAKER_PREFIX)]
    sexes = collect_sexes(clips)
    misspelt_pairs = [
        [first, second]
        for first, second in _find_misspelt_pairs(speakers)
        if not have_conflicting_sex(sexes.get(first, set()), sexes.get(second, set()))
        and not group_similar_ids([first, second])
    ]
    findings = []
    if groups := group_similar_ids(speakers) + misspelt_pairs + _find_affixed_groups(speakers, sexes):
        examples = format_examples([" and ".join(group) for group in groups])
        findings.append(
            f"These similar speaker ids count as different people: {examples}. "
            "If they are one person, that speaker is in both training and test data."
        )
    if mixed_ids := sorted(speaker for speaker, values in sexes.items() if len(values) > 1):
        findings.append(
            f"These speaker ids have more than one sex: {format_examples(mixed_ids)}. "
            "Either an id denotes several people, or the speaker or sex column has an error."
        )
    return findings


def collect_sexes(clips: pd.DataFrame) -> dict[str, set[str]]:
    """Return the values of the sex column of `clips` for each speaker who has any."""
    sexes = defaultdict(set)
    if "sex" in clips:
        for speaker, sex in clips[["speaker", "sex"]].drop_duplicates().to_numpy():
            if speaker and sex:
                sexes[speaker].add(sex)
    return dict(sexes)


def have_conflicting_sex(first_sexes: set[str], second_sexes: set[str]) -> bool:
    """Return whether one is female and the other male. Numeric codes can differ between corpora, so are ignored."""
    return (first_sexes, second_sexes) in (({"female"}, {"male"}), ({"male"}, {"female"}))


def format_examples(examples: list[str], total_count: int = 0) -> str:
    """Join the first few `examples`, and count the remainder of `total_count` (default: their number)."""
    remaining_count = (total_count or len(examples)) - EXAMPLE_COUNT
    return "; ".join(examples[:EXAMPLE_COUNT]) + (f"; and {remaining_count:,} more" if remaining_count > 0 else "")


def _remove_export_artefacts(speaker: str) -> str:
    """Undo a literal's quotes, scientific notation, UTF-8 that was decoded as cp1252, and a final `.0` or `?`."""
    if literal := QUOTED_LITERAL.fullmatch(speaker):
        speaker = literal[2]
    if SCIENTIFIC_NUMBER.fullmatch(speaker):
        speaker = f"{Decimal(speaker):f}"
    with suppress(UnicodeError):
        speaker = speaker.encode("cp1252").decode("utf-8")
    return re.sub(r"(?<=\d)\.0+$|(?<=\w)\?+$", "", speaker)


def _find_affixed_groups(speakers: Iterable[str], sexes: dict[str, set[str]]) -> list[list[str]]:
    """Return the groups of ids that differ by a prefix (`P01` and `1`) or by a session (`03_pre` and `03_post`)."""
    ids_by_stem, names_by_scope = defaultdict(list), defaultdict(list)
    for speaker in sorted(speakers):
        ids_by_stem[SESSION_SUFFIX.sub("", speaker)].append(speaker)
        scope, separator, name = speaker.rpartition("/")
        names_by_scope[scope + separator].append(name)
    groups = [group for group in ids_by_stem.values() if len(group) > 1]
    for scope, names in names_by_scope.items():
        counterparts = pair_prefixed_ids(names, filter(str.isdecimal, names))
        pairs = [[scope + number, scope + name] for name, number in counterparts.items()]
        # One conflict shows that the prefix marks other people, such as a control group.
        if not any(have_conflicting_sex(sexes.get(first, set()), sexes.get(second, set())) for first, second in pairs):
            groups += pairs
    return groups


def _split_camel_case(text: str) -> str:
    return CAMEL_CASE_BOUNDARY.sub(" ", unicodedata.normalize("NFC", text))


def _tokenize(text: str) -> list[str]:
    visible_text = "".join(character for character in text if unicodedata.category(character) != "Cf")
    return TOKEN.findall(ACCENT.sub("", unicodedata.normalize("NFKD", visible_text)).translate(BASE_LETTERS))


def _find_misspelt_pairs(speakers: Iterable[str]) -> list[tuple[str, ...]]:
    """Return the pairs of names that differ by one inserted, replaced or transposed letter."""
    speakers_by_pattern = defaultdict(set)
    for speaker in speakers:
        prefix, _, name = speaker.rpartition("/")
        tokens = _tokenize(_split_camel_case(name))
        if len(tokens) > MAX_NAME_TOKENS:
            continue
        words = [token.casefold() for token in tokens]
        is_full_name = len(tokens) > 1 and all(token.isalpha() and len(token) > 1 for token in tokens)
        min_length = MIN_NAME_LENGTH - 1 if is_full_name else MIN_NAME_LENGTH
        for index, token in enumerate(tokens):
            is_code = token.isupper() and len(token) <= MAX_CODE_LENGTH
            if is_code or not token.isalpha():
                continue
            for pattern in _generate_edit_patterns(words[index]):
                if len(pattern) >= min_length:
                    speakers_by_pattern[prefix, *words[:index], pattern, *words[index + 1 :]].add(speaker)
    # Three or more ids that differ at one position are an enumeration, such as spka, spkb and spkc.
    return sorted({tuple(sorted(group)) for group in speakers_by_pattern.values() if len(group) == 2})


def _generate_edit_patterns(word: str) -> Iterator[str]:
    """Yield patterns such that two words share one if they are one edit apart."""
    yield word + "*"
    for index in range(len(word)):
        yield word[:index] + "*" + word[index:]
        yield word[:index] + "*" + word[index + 1 :]
        yield word[:index] + "".join(sorted(word[index : index + 2])).upper() + word[index + 2 :]
