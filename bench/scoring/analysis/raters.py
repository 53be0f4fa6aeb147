"""The score of a rater against the consensus of the clip's other raters: the level that a listener reaches."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bench.corpora.corpus import Corpus
from bench.corpora.raters.consensus import compute_peer_labels, compute_peer_means
from bench.corpora.vocabulary import compute_value_key
from bench.labels.targets import Regression, SingleLabel, Target
from bench.scoring.record import RaterRecord

ALL_RATERS = ""


def score_raters(
    corpus: Corpus, clips: pd.DataFrame, tested_ids: pd.Series, target: Target, min_agreement: float
) -> list[RaterRecord]:
    """Return for each target column the primary metric of all ratings, and then of each rater's.

    `clips` are the labelled rows of `corpus`, and `tested_ids` the tested ones. All rated clips of the tested speakers
    count: to leave out the tied clips would select those on which the scored rater agrees with the others.
    """
    if corpus.ratings.empty:
        return []
    speakers = corpus.table["speaker"]
    clip_ids = corpus.table["id"][speakers.isin(speakers[corpus.table["id"].isin(tested_ids)])]
    records: list[RaterRecord] = []
    for column in target.columns:
        ratings = corpus.ratings[(corpus.ratings["target"] == column) & corpus.ratings["id"].isin(clip_ids)]
        if ratings.empty:
            continue
        if isinstance(target, Regression):
            values = ratings["value"].astype(float)
            y_true, y_pred = compute_peer_means(values, ratings["id"]).to_numpy(), values.to_numpy()
        else:
            codes = _map_class_codes(corpus.table, clips, column, target)
            peer_labels = compute_peer_labels(ratings["value"], ratings["id"], min_agreement)
            y_true, y_pred = (_encode_votes(labels, codes) for labels in (peer_labels, ratings["value"]))
        records += _score_column(y_true, y_pred, ratings["rater"], column, target)
    return records


def _map_class_codes(table: pd.DataFrame, clips: pd.DataFrame, column: str, target: Target) -> dict[str, float]:
    """Return the class that each label of `table` became in `clips`, after --classes, by the label's key."""
    labels = clips["id"].map(table.set_index("id")[column])
    codes = dict(zip(labels, target.encode_labels(clips[column]), strict=True))
    return {compute_value_key(label): code for label, code in codes.items()}


def _encode_votes(labels: pd.Series, codes: dict[str, float]) -> np.ndarray:
    return labels.map({label: codes.get(compute_value_key(label), np.nan) for label in labels.unique()}).to_numpy(float)


def _score_column(
    y_true: np.ndarray, y_pred: np.ndarray, raters: pd.Series, column: str, target: Target
) -> Iterator[RaterRecord]:
    target = replace(target, columns=(column,))
    if isinstance(target, SingleLabel):  # a vote for a label outside the classes is an error
        y_pred = np.nan_to_num(y_pred, nan=len(target.classes))
        target = replace(target, classes=(*target.classes, ""))
    is_scored = ~np.isnan(y_true) & ~np.isnan(y_pred)
    if not is_scored.any():
        return
    rater_indices, names = raters[is_scored].factorize(sort=True)
    target_indices = np.zeros(len(rater_indices), int)
    by_rater = target.accumulate_encoded(
        y_true[is_scored], y_pred[is_scored], target_indices, rater_indices, len(names)
    )
    scores = target.compute_overall_score(np.concatenate([by_rater.sum(axis=0, keepdims=True), by_rater]))
    counts = [len(rater_indices), *np.bincount(rater_indices)]
    for name, count, score in zip((ALL_RATERS, *names), counts, scores, strict=True):
        yield RaterRecord(column, name, int(count), None if np.isnan(score) else float(score))
