"""Which clips each fold trains and tests on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.corpora.corpus import find_column
from bench.corpora.vocabulary import unify_spellings
from bench.splitting.corpus_splits import iterate_corpus_splits, parse_split_codes
from bench.splitting.fold import Fold
from bench.splitting.matrix import iterate_matrix_splits
from benchcore.context import Task
from benchcore.errors import InputError, create_unknown_name_error
from classifiers.fitting.stratification import stratify_folds

PROTOCOL_FORMS = ("loso", "kfold:K", "holdout:FRACTION", "group:COLUMN", "split", "cross", "matrix")


class SpeakerSplitter(NamedTuple):
    """The inputs that determine which speakers share a fold under `kfold` and `holdout`."""

    seed: int
    y: np.ndarray  # (rows, targets), NaN where unrated
    task: Task


@dataclass(frozen=True)
class Protocol:
    kind: str
    value: str
    is_stratified: bool = True

    def __str__(self) -> str:
        return f"{self.kind}:{self.value}" if self.value else self.kind

    @classmethod
    def from_text(cls, text: str, is_stratified: bool = True) -> Protocol:
        """Parse a value of --protocol. Raises InputError."""
        kind, _, value = (part.strip() for part in text.partition(":"))
        form = next((form for form in PROTOCOL_FORMS if form.partition(":")[0] == kind), None)
        if kind == "split":
            parse_split_codes(value)
        elif form is None or (":" in form) != bool(value):
            raise create_unknown_name_error("protocol", text, PROTOCOL_FORMS)
        if kind == "kfold" and not (value.isdecimal() and int(value) >= 2):
            raise InputError(f"--protocol {text}: K must be an integer of at least 2, as in kfold:5.")
        if kind == "holdout" and not (value.replace(".", "", 1).isdecimal() and 0 < float(value) < 1):
            raise InputError(f"--protocol {text}: the fraction must be between 0 and 1, as in holdout:0.2.")
        return cls(kind, value, is_stratified)

    def format_description(self, tested_fraction: str) -> str:
        """Return the protocol in words. `tested_fraction` counts the speakers of a holdout, as "3 of 15"."""
        return {
            "holdout": f"{tested_fraction} speakers held out",
            "loso": "leave one speaker out",
            "kfold": f"{self.value} speaker folds",
            "group": f"leave one {self.value} out",
            "split": "the corpus's own split",
            "cross": "leave one corpus out",
            "matrix": "transfer between corpora",
        }[self.kind]

    def make_folds(self, table: pd.DataFrame, splitter: SpeakerSplitter, allow_overlap: bool) -> list[Fold]:
        """Return the folds over the rows of `table`. Raises InputError if a speaker would be on both sides."""
        speakers = table["speaker"].to_numpy(str)
        if len(np.unique(speakers)) < 2 and not (allow_overlap and self.kind in ("group", "split")):
            raise InputError(
                f"--protocol {self} requires at least 2 speakers, got 1 ({str(speakers[0])!r}). "
                "Add a second speaker, or check the speaker column."
            )
        folds = []
        for name, is_test, is_excluded in self._iterate_masks(table, speakers, splitter):
            shared_speakers = [] if allow_overlap else find_shared_speakers(speakers[~is_excluded], speakers[is_test])
            if shared_speakers:
                raise InputError(
                    f"--protocol {self} puts speaker {shared_speakers[0]!r} on both sides of fold {name!r} "
                    f"({len(shared_speakers)} in all), which inflates scores. Use --protocol loso or kfold:K, "
                    "or add --allow-speaker-overlap for a table marked as speaker-dependent."
                )
            train = np.flatnonzero(~is_excluded)
            if not len(train):
                raise InputError(f"Fold {name!r} has no clip to train on that is not also tested. Check --protocol.")
            folds.append(Fold(name, train, np.flatnonzero(is_test)))
        return folds

    def _iterate_masks(
        self, table: pd.DataFrame, speakers: np.ndarray, splitter: SpeakerSplitter
    ) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """Yield each fold's name, a mask of its test rows, and a mask of the rows that it must not train on."""
        if self.kind == "split":
            yield from iterate_corpus_splits(_read_group_column(table, "split"), parse_split_codes(self.value))
        elif self.kind == "matrix":
            yield from iterate_matrix_splits(table["corpus"].to_numpy(str), speakers)
        elif self.kind in ("kfold", "holdout"):
            fold_indices = self._assign_speakers(speakers, splitter)
            for index in range(1 if self.kind == "holdout" else int(self.value)):
                is_test = fold_indices == index
                yield str(index + 1), is_test, is_test
        else:
            column = {"loso": "speaker", "cross": "corpus"}.get(self.kind, self.value)
            groups = _read_group_column(table, column)
            for group in np.unique(groups):
                is_test = groups == group
                yield str(group), is_test, is_test

    def _assign_speakers(self, speakers: np.ndarray, splitter: SpeakerSplitter) -> np.ndarray:
        """Return the fold index of each row. A holdout tests fold 0."""
        names, codes = np.unique(speakers, return_inverse=True)
        if self.kind == "holdout":
            test_count = np.clip(round(float(self.value) * len(names)), 1, len(names) - 1)
            fold_sizes = np.array([test_count, len(names) - test_count])
        elif int(self.value) > len(names):
            raise InputError(f"--protocol {self}: there are only {len(names)} speakers. Reduce K.")
        else:
            fold_sizes = np.bincount(np.arange(len(names)) % int(self.value))
        shuffled_ranks = np.random.default_rng(splitter.seed).permutation(len(names)).argsort()
        speaker_indices = shuffled_ranks[codes]
        fold_indices = np.repeat(np.arange(len(fold_sizes)), fold_sizes)
        if self.is_stratified:
            fold_indices = stratify_folds(fold_indices, speaker_indices, splitter.y, splitter.task, fold_sizes)
        return fold_indices[speaker_indices]


def find_shared_speakers(train_speakers: np.ndarray, test_speakers: np.ndarray) -> list[str]:
    return sorted(set(train_speakers.tolist()) & set(test_speakers.tolist()))


def _read_group_column(table: pd.DataFrame, name: str) -> np.ndarray:
    name = find_column(table, name, "--protocol")
    if (is_empty := table[name] == "").any():
        raise InputError(f"{table['file'][is_empty].iloc[0]} has no {name}, which --protocol needs. Add the value.")
    return unify_spellings(table[name]).to_numpy(str)
