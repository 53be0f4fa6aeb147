"""The digests of a study's experiment file, which has an entry for each --corpus where that of a run has one."""

from collections.abc import Sequence
from dataclasses import replace

from bench.experiment.schema import Experiment

SEPARATOR = "|"


def join_digests(study: Experiment, runs: Sequence[Experiment]) -> Experiment:
    """Return `study` with the digests of its `runs`. A corpus that has no run gets empty entries."""
    runs_by_corpus = {run.corpus: run for run in runs}
    ordered_runs = [runs_by_corpus.get((source,), Experiment()) for source in study.corpus]
    return replace(
        study,
        digest=SEPARATOR.join(run.digest for run in ordered_runs),
        fold_digest=SEPARATOR.join(run.fold_digest for run in ordered_runs),
        sources=tuple(dict.fromkeys(entry for run in runs for entry in run.sources)),
    )


def select_corpus(study: Experiment, index: int) -> Experiment:
    """Return `study` with one corpus and its digests. There are none if the number of corpora has changed."""
    digests, fold_digests = study.digest.split(SEPARATOR), study.fold_digest.split(SEPARATOR)
    if not len(digests) == len(fold_digests) == len(study.corpus):
        digests = fold_digests = [""] * len(study.corpus)
    return replace(study, corpus=(study.corpus[index],), digest=digests[index], fold_digest=fold_digests[index])
