"""Giving each clip of a corpus the consensus of its raters: the majority label, or the mean rating."""

import pandas as pd

from bench.corpora.loaded import LoadedCorpus
from bench.corpora.missing_values import is_missing_label, is_missing_number
from bench.corpora.raters.consensus import MEAN_DECIMALS, count_votes, meets_threshold
from bench.corpora.vocabulary import compute_value_key, unify_spellings
from bench.experiment.schema import Experiment

DIMENSIONS = ("valence", "arousal", "dominance")


def merge_raters(corpus: LoadedCorpus, experiment: Experiment) -> None:
    """Give `corpus.table` the consensus in each rated column, and drop the missing values from `corpus.ratings`."""
    folded_targets, tables = {name.casefold() for name in experiment.target or corpus.targets}, []
    for column, rows in corpus.ratings.groupby("target", sort=False):
        name, values, kept_values = str(column), rows["value"], corpus.kept_values[str(column)]
        is_target = name.casefold() in folded_targets
        numbers = pd.to_numeric(values, errors="coerce")
        is_scale = experiment.task == "regression" or (name in DIMENSIONS and not is_target)
        rows = rows[~is_missing_label(values) | values.isin(kept_values)]
        if is_scale and numbers.notna().any():
            rows = rows[~is_missing_number(rows["value"])]
            labels = numbers[rows.index].groupby(rows["id"]).mean().dropna().round(MEAN_DECIMALS).astype(str)
            note = f"{name} is the mean of {_format_rater_counts(rows)}."
        else:
            rows = rows.assign(value=unify_spellings(rows["value"], compute_value_key, kept_values))
            labels, note = _vote(rows, name, experiment.min_agreement)
        corpus.table = corpus.table.assign(**{name: corpus.table["id"].map(labels).astype(str).fillna("")})
        if is_target:
            corpus.notes.append(note)
        tables.append(rows)
    if tables:
        corpus.ratings = pd.concat(tables, ignore_index=True)


def _vote(rows: pd.DataFrame, column: str, min_agreement: float) -> tuple[pd.Series, str]:
    """Return the label of each clip that has one, and a note that counts the others."""
    votes = count_votes(rows["value"], rows["id"])
    is_weak = ~votes["is_tied"] & ~meets_threshold(votes["agreement"], min_agreement)
    note = f"{column} is the most frequent label of {_format_rater_counts(rows)}. "
    note += f"Unlabelled: {votes['is_tied'].sum():,} of {len(votes):,} rated clips for a tie"
    if min_agreement:
        note += f", and {is_weak.sum():,} for an agreement below {min_agreement:g}"
    return votes["label"][~votes["is_tied"] & ~is_weak], f"{note}."


def _format_rater_counts(rows: pd.DataFrame) -> str:
    counts = rows["id"].value_counts()
    bounds = sorted({counts.min(), counts.max()}) if len(counts) else [0]
    return f"{' to '.join(map(str, bounds))} raters for each clip"
