"""Cells that list several values: a tied vote, or several speakers."""

import re
from collections.abc import Callable, Collection

from bench.corpora.vocabulary import compute_value_key

# How Python, NumPy, JSON, R and PostgreSQL write a list. An interval such as (1, 2] does not match.
BRACKETED_LIST = re.compile(r"\[(.*)\]|\{(.*)\}|c?\((.*)\)")
QUOTED_ITEM = re.compile(r"""'([^']*)'|"([^"]*)\"""")
ONE_ITEM_TUPLE = re.compile(r"""\(['"]([^'"]*)['"],?\)""")
SEPARATOR = re.compile(r"(?i)\s*[;,|/+&:]\s*|\s+(?:and|or)\s+")
# Unlike the other separators, these do not occur within one name.
LIST_SEPARATOR = re.compile(r"[;|]")


def parse_value_lists(values: Collection[str], is_known: Callable[[str], bool]) -> dict[str, list[str]]:
    """Return the distinct items of each of the `values` that is a list.

    `Smith, John` and `happy+excited` can be single values, so a list needs evidence: quoted items in brackets
    other than a tuple's, or an item that is also a value on its own. `is_known` accepts further items, such as the
    names of emotions.
    """
    keys = {compute_value_key(value) for value in values}
    keys |= {compute_value_key(match[1]) for value in values if (match := ONE_ITEM_TUPLE.fullmatch(value))}
    lists = {}
    for value in values:
        if not (value.isalnum() or _is_number(value)) and (items := _parse_list(value, keys, is_known)):
            lists[value] = list({compute_value_key(item): item for item in items}.values())
    return lists


def _parse_list(value: str, keys: set[str], is_known: Callable[[str], bool]) -> list[str]:
    brackets = BRACKETED_LIST.fullmatch(value)
    text = "".join(brackets.groups("")) if brackets else value
    if brackets and (items := ["".join(groups) for groups in QUOTED_ITEM.findall(text)]):
        # pandas writes a composite key, such as ('lab', 1), as a tuple.
        has_evidence = any(compute_value_key(item) in keys or is_known(item) for item in items)
        return items if has_evidence or not value.startswith("(") else []
    items = [item for item in SEPARATOR.split(text.strip()) if item]
    is_spaced_list = brackets or all(any(map(str.isdigit, word)) or is_known(word) for word in text.split())
    if len(items) == 1 and is_spaced_list:
        items = items[0].split()
    if all(map(is_known, text.split("-"))):  # happy-neutral, but not the level low-medium
        items = text.split("-")
    is_explicit_list = brackets or LIST_SEPARATOR.search(text)
    if len(items) == 1 and not is_explicit_list:  # such as the grade A+
        return []
    occur_alone = [compute_value_key(item) in keys for item in items]
    are_all_known = all(occurs or is_known(item) for item, occurs in zip(items, occur_alone, strict=True))
    if is_explicit_list:
        return items if are_all_known or any(occur_alone) else []
    return items if are_all_known and any(occur_alone) else []


def _is_number(value: str) -> bool:
    return value.lstrip("+-").replace(".", "", 1).isdecimal()
