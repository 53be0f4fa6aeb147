"""The permutations of labels that are equally likely if the labels are independent of the audio."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.splitting.fold import Fold

RECORDING_COLUMNS = ("session", "file")  # clips that share one of these share a channel, and often a label


class PermutationScheme(NamedTuple):
    """Labels are exchanged between the units of one block. All rows of a unit have the same labels."""

    unit_indices: np.ndarray  # of each row
    unit_labels: np.ndarray  # (units, targets), NaN where unrated
    unit_blocks: np.ndarray

    def permute_labels(self, seed: int, index: int) -> np.ndarray:
        """Return the labels (rows, targets) of permutation number `index`."""
        sort_keys = np.random.default_rng([seed, index]).random(len(self.unit_blocks))
        shuffled_units = np.lexsort((sort_keys, self.unit_blocks))
        labels = np.empty_like(self.unit_labels)
        labels[np.argsort(self.unit_blocks, kind="stable")] = self.unit_labels[shuffled_units]
        return labels[self.unit_indices]


def plan_permutations(
    table: pd.DataFrame, y: np.ndarray, groups: np.ndarray | None, folds: Sequence[Fold]
) -> tuple[PermutationScheme, str]:
    """Return the scheme for the labels `y` of the clips in `table`, and a phrase that describes it.

    Speakers with one label exchange it with each other. The labels of any other speaker are permuted among that
    speaker's `groups` of --aggregate, sessions, recordings or clips: the first of those that have one label each.
    """
    clusters, cluster_noun = table["speaker"].factorize()[0], "speakers"
    if groups is not None and not _is_constant_within(clusters, groups).all():
        clusters, cluster_noun = groups, "groups"  # such as families, which have several speakers
    has_one_label = _is_constant_within(y, clusters)
    subunits, subunit_noun = _find_subunits(table, y, groups, clusters)
    unit_indices = _combine_codes(clusters, np.where(has_one_label, -1, subunits))
    # Stratified folds balance the true labels. Permuted ones must keep that balance, or they would score lower.
    fold_blocks = _assign_fold_blocks(folds, clusters)
    corpora = table["corpus"].factorize()[0] if "corpus" in table else np.zeros(len(table), int)
    row_blocks = _combine_codes(np.where(has_one_label, -1, clusters), fold_blocks, corpora)
    first_rows = np.unique(unit_indices, return_index=True)[1]
    scheme = PermutationScheme(
        unit_indices, pd.DataFrame(y).groupby(unit_indices).first().to_numpy(), row_blocks[first_rows]
    )
    between = f"among the {cluster_noun}" + (" of each fold" if fold_blocks.max() > 0 else "")
    within = f"among each speaker's {subunit_noun}"
    if has_one_label.all():
        return scheme, between
    return scheme, f"{between} who have one label, and otherwise {within}" if has_one_label.any() else within


def _is_constant_within(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Return for each row whether its unit has one value in each column of `values`, apart from NaN."""
    return (pd.DataFrame(values).groupby(units).transform("nunique") <= 1).all(axis=1).to_numpy()


def _find_subunits(
    table: pd.DataFrame, y: np.ndarray, groups: np.ndarray | None, clusters: np.ndarray
) -> tuple[np.ndarray, str]:
    if groups is not None:
        return groups, "groups"
    for column in RECORDING_COLUMNS:
        if column in table and table[column].duplicated().any():
            subunits = _combine_codes(clusters, table[column].factorize()[0])
            if _is_constant_within(y, subunits).all():
                return subunits, f"{column}s"
    return np.arange(len(table)), "clips"


def _assign_fold_blocks(folds: Sequence[Fold], clusters: np.ndarray) -> np.ndarray:
    """Return a block for each row: 0 if its fold tests one cluster, -1 if it is never tested, or one for its fold."""
    blocks = np.full(len(clusters), -1)
    for number, fold in enumerate(folds, start=1):
        blocks[fold.test] = number if len(np.unique(clusters[fold.test])) > 1 else 0
    return blocks


def _combine_codes(*codes: np.ndarray) -> np.ndarray:
    """Return a code from 0 for each distinct combination of `codes`."""
    return np.unique(np.column_stack(codes), axis=0, return_inverse=True)[1]
