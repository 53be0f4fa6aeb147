"""The standard names of emotions, and the merging of variant spellings of a value."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping

import pandas as pd

# Each standard name, with the other forms of the word.
# Synonyms are not merged: joy and happiness can be different classes.
EMOTION_FORMS = {
    "angry": "anger ang",
    "anxious": "anxiety",
    "bored": "boredom bor",
    "calm": "calmness",
    "contempt": "contemptuous",
    "disgusted": "disgust dis",
    "excited": "excitement exc",
    "fearful": "fear fea",
    "frustrated": "frustration fru",
    "happy": "happiness hap",
    "neutral": "neutrality neu",
    "other": "oth",
    "sad": "sadness",
    "surprised": "surprise sur",
}
EMOTION_NAMES = {form: name for name, forms in EMOTION_FORMS.items() for form in (name, *forms.split())}
SEXES = {"f": "female", "female": "female", "woman": "female", "m": "male", "male": "male", "man": "male"}
BOOLEAN_NUMBERS = {"false": "0", "true": "1"}
FINAL_PERIOD = re.compile(r"(?<=[^\W\d_])\.$")
NUMBER = re.compile(r"([+-]?)0*(\d+?)(?:\.0*|(\.\d*?[1-9])0*)?")


def parse_code_table(text: str) -> dict[str, str]:
    """Return the mapping that `text` lists as pairs, such as `A=angry S=sad`."""
    return dict(pair.split("=") for pair in text.split())


def fold_text(text: str) -> str:
    """Return `text` with normalised case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def compute_value_key(value: str) -> str:
    """Return one key for the spellings of a category: `H` and `h`, `1.0` and `TRUE`, `anger` and `angry.`."""
    if number := NUMBER.fullmatch(value):
        sign, integer, fraction = number.groups("")
        magnitude = integer + fraction
        return f"-{magnitude}" if sign == "-" and magnitude != "0" else magnitude
    text = FINAL_PERIOD.sub("", fold_text(value))
    return EMOTION_NAMES.get(text) or BOOLEAN_NUMBERS.get(text, text)


def match_values(requested: str, available: Iterable[str], distinct: Collection[str] = ()) -> list[str]:
    """Return the `available` spellings of `requested`. A value in `distinct` is not merged with its other spellings."""
    key = compute_value_key(requested)
    matches = [value for value in available if compute_value_key(value) == key]
    if requested in matches and requested in distinct:
        return [requested]
    return [value for value in matches if value not in distinct] or matches


def replace_values(values: pd.Series, replacements: Mapping[str, str]) -> pd.Series:
    """Return `values.replace(replacements)`, in a time that is independent of the number of `replacements`."""
    return values.map(lambda value: replacements.get(value, value)).astype(values.dtype)


def standardize_emotions(labels: pd.Series) -> pd.Series:
    """Return `labels` with the standard name for each form in EMOTION_FORMS. Other labels are unchanged."""
    return labels.map({label: EMOTION_NAMES.get(fold_text(label), label) for label in labels.unique()})


def unify_spellings(
    values: pd.Series, compute_key: Callable[[str], str] = fold_text, kept_values: Collection[str] = ()
) -> pd.Series:
    """Return `values` with one spelling for those with an equal result of `compute_key`, except `kept_values`."""
    counts = values.value_counts().to_dict()
    groups: dict[str, list[str]] = {}
    for value in sorted(map(str, counts), key=lambda value: (-counts[value], value)):
        if value not in kept_values:
            groups.setdefault(compute_key(value), []).append(value)
    spellings: dict[str, str] = {}
    for key, group in groups.items():
        is_emotion = compute_key is compute_value_key and key in EMOTION_FORMS
        spelling = _choose_emotion_spelling(key, group) if is_emotion else _choose_spelling(group)
        spellings |= dict.fromkeys(group, group[0] if spelling in kept_values else spelling)
    return replace_values(values, spellings)


def _choose_emotion_spelling(standard_name: str, spellings: list[str]) -> str:
    """Return the lower-case spelling, or `standard_name` if several forms of the word occur."""
    forms = {fold_text(spelling) for spelling in spellings}
    return forms.pop() if len(forms) == 1 else standard_name


def _choose_spelling(spellings_by_frequency: list[str]) -> str:
    """Return the shortest number, or else the most frequent spelling."""
    return min(filter(NUMBER.fullmatch, spellings_by_frequency), key=len, default=spellings_by_frequency[0])
