"""Resolving the text of --baseline and --compare to cells, and to pairs of cells."""

import re
from collections.abc import Sequence
from itertools import product

from bench.experiment.migrations import UNPADDED_SUFFIX
from benchcore.errors import InputError, create_unknown_name_error

type CellName = tuple[str, str]  # features, classifier
type CellPair = tuple[CellName, CellName]  # a cell, and the reference that is subtracted from it

SEPARATOR = re.compile(r"\s+vs\.?\s+", re.IGNORECASE)


def find_named_cells(text: str, cells: Sequence[CellName], flag: str) -> list[CellName]:
    """Return the `cells` that `text` names: in full, or by their featureset or classifier. The error names `flag`."""
    matches = [cell for cell in cells if _is_named(text, cell)]
    # The migration of an old experiment file adds this parameter to its featuresets.
    matches = matches or [cell for cell in cells if _is_named(text, (cell[0].replace(UNPADDED_SUFFIX, ""), cell[1]))]
    if not matches:
        raise create_unknown_name_error(flag, text, map(format_cell_option, cells))
    return matches


def parse_comparisons(texts: Sequence[str], cells: Sequence[CellName]) -> list[CellPair]:
    """Return the distinct pairs of `cells` that the values `texts` of --compare name. Raises InputError.

    Two featuresets are paired under each classifier, and two classifiers on each featureset.
    """
    pairs: dict[frozenset[CellName], CellPair] = {}
    for text in texts:
        for pair in _parse_comparison(text, cells):
            pairs.setdefault(frozenset(pair), pair)
    return list(pairs.values())


def format_cell_option(cell: CellName) -> str:
    """Return the text by which an option names `cell`."""
    return " x ".join(cell)


def format_comparison_option(pair: CellPair) -> str:
    """Return the value of --compare that names `pair`."""
    return " vs ".join(map(format_cell_option, pair))


def _parse_comparison(text: str, cells: Sequence[CellName]) -> list[CellPair]:
    if len(cells) < 2:
        raise InputError(
            f"--compare {text!r} requires at least 2 cells, got 1. Name more in --features or --clf, or if it comes "
            "from an experiment file, add --compare none."
        )
    example = f"--compare '{format_comparison_option((cells[1], cells[0]))}'"
    names = SEPARATOR.split(text.strip())
    if len(names) != 2:
        raise InputError(f"--compare {text!r} must be two names with 'vs' between them, as in {example}.")
    first_cells, second_cells = (find_named_cells(name, cells, "--compare name") for name in names)
    if set(first_cells) & set(second_cells):
        raise InputError(f"--compare {text!r} compares a cell with itself. Name different cells, as in {example}.")
    pairs = list(product(first_cells, second_cells))
    if len(pairs) > 1:
        pairs = [(first, second) for first, second in pairs if first[0] == second[0] or first[1] == second[1]]
    if not pairs:
        raise InputError(f"--compare {text!r} is ambiguous. Name both cells in full, as in {example}.")
    return pairs


def _is_named(text: str, cell: CellName) -> bool:
    return text in cell or cell == tuple(re.split(r"\s+x\s+|\s*[×,]\s*", text.strip()))
