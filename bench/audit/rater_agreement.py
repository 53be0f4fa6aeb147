"""The audit's finding on how far the raters of a clip agree."""

import math
from collections.abc import Iterator

import pandas as pd

from bench.corpora.corpus import Corpus
from bench.corpora.raters.agreement import compute_alpha
from bench.labels.targets import Regression, Target


def describe_agreement(corpus: Corpus, target: Target) -> Iterator[str]:
    """Yield a finding for each column of `target` that has raters, over all rated clips, the tied ones too."""
    is_interval = isinstance(target, Regression)
    for column in target.columns:
        ratings = corpus.ratings[(corpus.ratings["target"] == column) & corpus.ratings["id"].isin(corpus.table["id"])]
        ratings = ratings[ratings["id"].duplicated(keep=False)]
        if ratings.empty:
            continue
        alpha = compute_alpha(ratings["value"], ratings["id"], is_interval)
        yield (
            f"Agreement of {ratings['rater'].nunique():,} raters on {column}, in {ratings['id'].nunique():,} clips "
            f"with several ratings: Krippendorff's alpha is {'undefined' if math.isnan(alpha) else f'{alpha:.2f}'} "
            f"({'interval' if is_interval else 'nominal'}), where 0 is chance and 1 is perfect."
            + ("" if is_interval else f" All raters agree on {_compute_unanimous_fraction(ratings):.0%} of them.")
        )


def _compute_unanimous_fraction(ratings: pd.DataFrame) -> float:
    return float((ratings.groupby("id")["value"].nunique() == 1).mean())
