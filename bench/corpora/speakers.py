"""The speaker column: entries that denote no single person, and several ids for one person."""

import re
from collections.abc import Collection

import pandas as pd

from bench.corpora.file_index import get_stem
from bench.corpora.loaded import LoadedCorpus, format_keep_option, format_value_counts
from bench.corpora.missing_values import is_missing_label
from bench.corpora.ratings import find_missing_codes
from bench.corpora.speaker_ids import EXAMPLE_COUNT, format_examples, group_similar_ids
from bench.corpora.value_lists import parse_value_lists
from bench.corpora.vocabulary import fold_text, replace_values, unify_spellings

NO_SINGLE_SPEAKER_PATTERN = (
    r"none|nobody|anon(?:ymous)?|all|both|everyone|others?|multiple|several|various|mixed|overlap|crowd"
    r"|(?:no|unknown|multiple|several|other)[ _-]?speakers?|speaker[ _-]?unknown"
    r"|-\d+(?:\.0)?"  # a negative code, such as -1 or -999
    r"|.*\S(?: (?:and|&) |\s*;\s*)\S.*|\[.+,.+\]"  # a list, even if none of its people speaks alone
)
INITIALS = re.compile(r"(?:[^\W\d_]\.?){2,3}")
POSSIBLE_NAMES = ("Na", "Nan", "Nil")
MAX_SINGLE_CLIP_FRACTION = 0.4
MIN_SINGLE_CLIP_COUNT = 8


def clear_missing_speakers(corpus: LoadedCorpus) -> None:
    """Empty each speaker value of `corpus` that denotes no single person, since it could include the test speaker."""
    speakers = corpus.table["speaker"]
    ids = pd.Series(sorted(set(speakers.unique()) - {""} - corpus.kept_values["speaker"]), dtype=str)
    missing_ids = set(ids[is_missing_label(ids) | ids.str.fullmatch(NO_SINGLE_SPEAKER_PATTERN, case=False)])
    named_ids = set(ids) - missing_ids
    lists = parse_value_lists(named_ids, is_known=lambda _: False)
    missing_ids |= {value for value, items in lists.items() if len(items) > 1}
    missing_ids |= _find_survey_codes(named_ids)
    for value in sorted(missing_ids):
        if value.isdecimal() or _could_be_name(value, named_ids):
            corpus.speaker_errors.append(
                f"{corpus.name}: the speaker of {corpus.format_rows(corpus.table[speakers == value])} is {value!r}, "
                f"which could be a missing value or a person. If it is one person, add "
                f"{format_keep_option('speaker', value)}; otherwise empty those cells."
            )
    is_cleared = speakers.isin(missing_ids)
    if is_cleared.any():
        option = format_keep_option("speaker", min(missing_ids))
        corpus.notes.append(
            f"These speaker values denote no single person: {format_value_counts(speakers[is_cleared])}. "
            f"To keep one as a speaker, add an option such as {option}."
        )
    replacements = {value: items[0] for value, items in lists.items()} | dict.fromkeys(missing_ids, "")
    corpus.table = corpus.table.assign(speaker=replace_values(speakers, replacements))


def merge_speaker_spellings(corpus: LoadedCorpus, merge_similar: bool) -> None:
    """Merge the ids that differ in case or spacing, and with `merge_similar` those such as `03` and `3.0`."""
    original = corpus.table["speaker"]
    speakers = unify_spellings(original, fold_text, corpus.kept_values["speaker"])
    if len(changed_ids := original[original != speakers]):
        example = changed_ids.min()
        corpus.notes.append(f"Speaker ids that differ only in case or spacing, such as {example!r}, are one person.")
    if merge_similar and (groups := _find_similar_groups(speakers, corpus.kept_values["speaker"])):
        first_ids = {speaker: group[0] for group in groups for speaker in group}
        speakers = replace_values(speakers, first_ids)
        examples = format_examples([" = ".join(group) for group in groups])
        corpus.notes.append(f"These speaker ids are one person: {examples}.")
    corpus.table = corpus.table.assign(speaker=speakers)


def check_similar_ids(corpus: LoadedCorpus) -> None:
    """Add to `corpus.speaker_errors` if ids such as `03` and `3.0` remain, which only the user can resolve."""
    table = corpus.table
    if groups := _find_similar_groups(table["speaker"], corpus.kept_values["speaker"]):
        first_rows = table[table["speaker"].isin(groups[0][:EXAMPLE_COUNT])].drop_duplicates("speaker")
        examples = format_examples([" and ".join(map(repr, group)) for group in groups])
        corpus.speaker_errors.append(
            f"{corpus.name}: these speaker ids may be one person: {examples}. See {corpus.format_rows(first_rows)}. "
            "Add --similar-ids same or --similar-ids different, or correct the ids."
        )


def check_clip_ids(corpus: LoadedCorpus) -> None:
    """Set `corpus.may_have_clip_ids` if so many speaker ids have one clip that they may identify clips."""
    speakers = corpus.table["speaker"][corpus.table["speaker"] != ""]
    single_clips = corpus.table.loc[speakers.drop_duplicates(keep=False).index]
    if len(single_clips) < MIN_SINGLE_CLIP_COUNT:
        return
    # A formula may have filled only the unknown speakers from the file name.
    file_name_count = sum(
        speaker in (clip_id, file, file.rpartition("/")[2], get_stem(file))
        for speaker, clip_id, file in single_clips[["speaker", "id", "file"]].to_numpy()
    )
    if len(single_clips) > MAX_SINGLE_CLIP_FRACTION * len(speakers) or file_name_count >= MIN_SINGLE_CLIP_COUNT:
        corpus.may_have_clip_ids = True
        corpus.notes.append(
            f"{len(single_clips):,} of {len(speakers):,} clips have a speaker id that no other clip has, such as "
            f"{single_clips['speaker'].min()!r}. These may be clip ids, so a speaker can be on both sides. "
            "If each id is a different person, add --similar-ids different."
        )


def _find_similar_groups(speakers: pd.Series, kept_values: set[str]) -> list[list[str]]:
    return group_similar_ids(set(speakers.unique()) - kept_values)


def _find_survey_codes(ids: Collection[str]) -> set[str]:
    """Return an id such as 999 if it is far from the other numeric ids. 99 is too common as an id."""
    numbers = pd.Series([float(value) for value in ids if value.isdecimal()], dtype=float)
    codes = {f"{code:.0f}" for code in find_missing_codes(numbers, min_scale_size=0)}
    return {value for value in ids if value in codes and re.fullmatch("9{3,}", value)}


def _could_be_name(value: str, other_ids: Collection[str]) -> bool:
    """`NA` could be initials beside `JK`, and `Nan` a name beside `Anna`, but neither is an id beside `03`."""
    if value in POSSIBLE_NAMES:
        return any(other.isalpha() and other.istitle() for other in other_ids)
    if value.replace(".", "") not in ("NA", "na"):
        return False
    has_same_case = str.isupper if value.isupper() else str.islower
    return any(INITIALS.fullmatch(other) and has_same_case(other) for other in other_ids)
