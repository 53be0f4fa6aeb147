"""The checks and the records of a run's test conditions."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from bench.audio.transforms.base import Chain, Transform
from bench.scoring.record import ConditionRecord
from benchcore.errors import InputError


def check_directories(transforms: Iterable[Transform], clips: pd.DataFrame) -> None:
    """Raise InputError if a directory of `transforms` has unusable recordings, or the audio of one of `clips`."""
    for directory in {directory for transform in transforms for directory in transform.list_directories()}:
        corpus_files = {Path(path).resolve() for path in clips["path"].unique()}
        for path in directory.list_files():
            if path.resolve() in corpus_files:
                raise InputError(
                    f"{directory.root} contains {path.name}, a file of the corpus, so a held-out speaker could be "
                    "mixed into training or test clips. Name a directory of other recordings."
                )
        directory.check_files()


def build_condition_records(
    conditions: Mapping[str, Chain], augmentations: Sequence[Transform]
) -> list[ConditionRecord]:
    """Return a record for each of `conditions`, marked if one of `augmentations` has the same kind of transform."""
    trained_kinds = {kind for augmentation in augmentations for kind in augmentation.list_kinds()}
    records = []
    for name, chain in conditions.items():
        settings = [
            (f"{transform.kind}:{key}", value)
            for transform in chain.transforms
            for key, value in transform.get_settings().items()
        ]
        in_training = not trained_kinds.isdisjoint(chain.list_kinds())
        records.append(ConditionRecord(name, chain.describe_copy(), settings, in_training))
    return records
