"""Matching the labels of one corpus to a fixed set of classes: those of a model, or of the tested corpus."""

from collections.abc import Iterable, Sequence

from bench.corpora.vocabulary import compute_value_key


def find_matching_classes(label: str, requested_classes: Sequence[str], classes: Sequence[str]) -> list[str]:
    """Return those of `classes` that have a name in common with `label`, or with its entry of --classes."""
    if label in classes:
        return [label]
    keys = _compute_keys(label, *(entry for entry in requested_classes if _compute_keys(entry) & _compute_keys(label)))
    return [name for name in classes if keys & _compute_keys(name)]


def omit_foreign_classes(
    requested_classes: Sequence[str], own_labels: Iterable[str], foreign_labels: Iterable[str]
) -> tuple[str, ...]:
    """Return --classes without the names that are only among `foreign_labels`, as joy in happy+joy."""
    foreign_keys = _compute_keys(*foreign_labels) - _compute_keys(*own_labels)
    entries = (
        [name for name in entry.split("+") if not _compute_keys(name) <= foreign_keys] for entry in requested_classes
    )
    return tuple("+".join(names) for names in entries if names)


def _compute_keys(*classes: str) -> set[str]:
    """Return a key for each name in `classes`, which may be merged with +. Spellings of one word have one key."""
    return {compute_value_key(name) for entry in classes for name in entry.split("+")}
