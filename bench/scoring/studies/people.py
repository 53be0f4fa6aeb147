"""Which speakers of different corpora may be one person. Counting such a person twice would flatter a test."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from bench.corpora.combining import pair_ambiguous_ids
from bench.corpora.loaded import LoadedCorpus
from bench.scoring.scored_run import ScoredRun


def identify_people(runs: Sequence[ScoredRun], shared_ids: str) -> list[np.ndarray]:
    """Return, for each of `runs`, an index among the people of all runs for each unit of its estimates.

    Units are one person if they share audio, or a speaker id that may denote one person. `shared_ids` is as in
    --shared-ids. Joining two people by mistake costs a degree of freedom, and never lowers the variance on average.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    offsets = np.cumsum([0, *(run.estimates.units.max() + 1 for run in runs)])
    tables = [_index_tested_clips(run, offset) for run, offset in zip(runs, offsets, strict=False)]
    corpora = [LoadedCorpus(run.record.corpus, table) for run, table in zip(runs, tables, strict=True)]
    edges = np.vstack([pairs for pair in combinations(corpora, 2) for pairs in _pair_units(*pair, shared_ids)])
    graph = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(offsets[-1], offsets[-1]))
    return np.split(connected_components(graph, directed=False)[1], offsets[1:-1])


def _index_tested_clips(run: ScoredRun, offset: int) -> pd.DataFrame:
    """Return the tested clips of `run`, with the index of their unit plus `offset` as `unit_index`."""
    clips, estimates = run.clips, run.estimates
    unit_indices = dict(zip(estimates.predictions[0]["speaker"], estimates.units + offset, strict=True))
    unit_names = clips["id"].map(run.group_by_id) if run.sampling_unit == "group" else clips["speaker"]
    table = clips.assign(path=clips["file"], unit_index=unit_names.map(unit_indices))
    return table.dropna(subset="unit_index").astype({"unit_index": int})


def _pair_units(first: LoadedCorpus, second: LoadedCorpus, shared_ids: str) -> Iterator[np.ndarray]:
    """Yield arrays of shape (pair_count, 2): the unit indices that share audio, then those that share a speaker."""
    id_pairs = {} if shared_ids == "different" else pair_ambiguous_ids(first, second, is_certain=shared_ids == "same")
    first_table = first.table.assign(speaker=first.table["speaker"].map(id_pairs).astype(str))
    for column in ("audio_digest", "speaker"):
        left, right = (table[[column, "unit_index"]].drop_duplicates() for table in (first_table, second.table))
        yield left.merge(right, on=column).drop(columns=column).to_numpy(int)
