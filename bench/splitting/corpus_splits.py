"""A corpus's own training, development and test sets."""

from collections.abc import Iterator

import numpy as np

from benchcore.errors import InputError

# The prefixes of the values of the split column, by role.
SPLIT_PREFIXES = {"train": ("train",), "dev": ("dev", "val"), "test": ("test", "eval")}
SPLIT_EXAMPLE = "split:train=0:dev=1:test=2"


def parse_split_codes(text: str) -> dict[str, list[str]]:
    """Return the values of the split column that `train=0:dev=1:test=2/3` names for each role."""
    codes = {}
    for pair in filter(None, text.split(":")):
        role, _, values = (part.strip() for part in pair.partition("="))
        if role not in SPLIT_PREFIXES or role in codes or not values:
            raise InputError(f"--protocol split:{text} is not valid. Name each role once, as in {SPLIT_EXAMPLE}.")
        codes[role] = [value.strip().lower() for value in values.split("/")]
    all_values = [value for values in codes.values() for value in values]
    if len(set(all_values)) < len(all_values):
        raise InputError(f"--protocol split:{text} gives one value two roles. Name each value once.")
    return codes


def iterate_corpus_splits(
    splits: np.ndarray, codes: dict[str, list[str]]
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield each test set's name, its rows, and the rows not to train on, from the split column and its role `codes`.

    A development set joins the training set, since tuning holds out its own speakers. It is tested if nothing else is.
    """
    roles: dict[str, list[str]] = {role: [] for role in SPLIT_PREFIXES}
    names = np.unique(splits).tolist()
    for name in names:
        spellings = {name.lower(), name.removesuffix(".0")}  # a sheet may write the code 2 as 2.0
        explicit_roles = [role for role, values in codes.items() if not spellings.isdisjoint(values)]
        matches = explicit_roles or [
            role for role, prefixes in SPLIT_PREFIXES.items() if name.lower().startswith(prefixes)
        ]
        if not matches:
            raise InputError(
                f"The split column holds {name!r}, which is not train, dev or test. Its values are "
                f"{', '.join(names[:10])}. Assign their roles, as in --protocol {SPLIT_EXAMPLE}."
            )
        roles[matches[0]].append(name)
    for role in codes:
        if not roles[role]:
            raise InputError(f"--protocol split: no clip has {role}={'/'.join(codes[role])} in the split column.")
    test_names = roles["test"] or roles["dev"]
    if not test_names:
        raise InputError("--protocol split: no clip is in a test or dev split. Use --protocol loso or holdout:0.2.")
    for name in test_names:
        yield name, splits == name, np.isin(splits, test_names)
