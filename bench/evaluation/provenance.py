"""The digests that show later whether a run's data, folds, plugins or tables have changed."""

import dataclasses
from collections.abc import Sequence

from bench.evaluation.dataset import Dataset
from bench.experiment.comparison import find_edited_sources, have_folds_changed
from bench.experiment.schema import Experiment
from bench.splitting.fold import Fold
from bench.splitting.protocol import Protocol
from bench.storage.cache import compute_hash

SHUFFLED_PROTOCOLS = ("kfold", "holdout")


def add_digests(
    experiment: Experiment, sources: tuple[str, ...], dataset: Dataset, folds: Sequence[Fold]
) -> tuple[Experiment, list[str]]:
    """Return `experiment` with this run's digests, and a note for each that differs from its experiment file's."""
    fold_digest = _hash_folds(experiment, folds)
    sources += tuple(f"The auxiliary corpus {clips.name}={clips.compute_digest()}" for clips in dataset.auxiliary)
    updated = dataclasses.replace(experiment, digest=dataset.digest, fold_digest=fold_digest, sources=sources)
    notes = []
    if experiment.digest not in ("", updated.digest):
        notes.append("The clips or labels differ from those that the experiment file was first run on.")
    if have_folds_changed(experiment, updated):
        notes.append("The folds differ from those that the experiment file was first run on.")
    for name in find_edited_sources([experiment, updated]):
        notes.append(f"{name} has changed since the experiment file was first run.")
    return updated, notes


def _hash_folds(experiment: Experiment, folds: Sequence[Fold]) -> str:
    """Return SCHEME:DIGEST. The scheme names the options that decide the folds, so that changing one gives no note."""
    scheme = experiment.protocol
    if Protocol.from_text(experiment.protocol).kind in SHUFFLED_PROTOCOLS:
        scheme += f":seed={experiment.first_seed}:stratify={experiment.stratify}"
    # Row indices identify the clips, since the digest of the data fixes their order.
    return f"{scheme}:{compute_hash(sorted(compute_hash(fold.train, fold.test) for fold in folds))}"
