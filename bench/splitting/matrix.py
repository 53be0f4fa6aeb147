"""The folds of `--protocol matrix`: each corpus trains for all others, and for each of its own speakers."""

from collections.abc import Iterator

import numpy as np

from benchcore.errors import InputError

TRANSFER_FOLD_PREFIX = "trained on "  # followed by the name of a corpus


def iterate_matrix_splits(corpora: np.ndarray, speakers: np.ndarray) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield each fold's name, its test rows, and the rows not to train on, from each row's corpus and speaker."""
    is_other_by_corpus = {str(name): corpora != name for name in np.unique(corpora)}
    for name, is_other in is_other_by_corpus.items():
        yield TRANSFER_FOLD_PREFIX + name, is_other, is_other
    for name, is_other in is_other_by_corpus.items():
        own_speakers = np.unique(speakers[~is_other]).tolist()
        if len(own_speakers) < 2:
            raise InputError(
                f"--protocol matrix holds out the speakers of each corpus, and {name} has only {own_speakers[0]!r}. "
                "Omit that corpus, or use --protocol cross."
            )
        for speaker in own_speakers:
            is_test = ~is_other & (speakers == speaker)
            yield f"{name}/{speaker.removeprefix(f'{name}/')}", is_test, is_test | is_other
