"""The consensus of a clip's raters, and that of each rater's peers.

`values` has an entry for each rating, and `clips` the id of its clip, under the same unique index.
"""

import pandas as pd

ROUNDING_TOLERANCE = 0.005  # --min-agreement 0.67 accepts two of three
MEAN_DECIMALS = 6


def count_votes(values: pd.Series, clips: pd.Series) -> pd.DataFrame:
    """Return for each clip its most frequent `label`, that label's `agreement` as a fraction, and `is_tied`."""
    return _summarize_counts(_count_labels(values, clips))


def meets_threshold(agreements: pd.Series, min_agreement: float) -> pd.Series:
    return agreements >= min_agreement - ROUNDING_TOLERANCE * (min_agreement < 1)


def compute_peer_labels(values: pd.Series, clips: pd.Series, min_agreement: float) -> pd.Series:
    """Return for each rating the majority label of the clip's other ratings, or "" if they have none."""
    counts = _count_labels(values, clips)
    # The result depends only on the clip and on the label that is left out.
    pairs = counts[["clip", "label"]].set_axis(["source", "omitted"], axis=1).reset_index(names="pair")
    peers = pairs.merge(counts, left_on="source", right_on="clip")
    peers = peers.assign(clip=peers["pair"], count=peers["count"] - (peers["label"] == peers["omitted"]))
    votes = _summarize_counts(peers[peers["count"] > 0])
    labels = votes["label"][~votes["is_tied"] & meets_threshold(votes["agreement"], min_agreement)]
    labels = labels.reindex(pairs["pair"], fill_value="").set_axis(pd.MultiIndex.from_frame(counts[["clip", "label"]]))
    return labels.reindex(pd.MultiIndex.from_arrays([clips, values])).set_axis(values.index)


def compute_peer_means(values: pd.Series, clips: pd.Series) -> pd.Series:
    """Return for each numeric rating the mean of the clip's other ratings, or NaN if it has none."""
    by_clip = values.groupby(clips)
    peer_counts = by_clip.transform("size") - 1
    return (by_clip.transform("sum") - values) / peer_counts.where(peer_counts > 0)


def _count_labels(values: pd.Series, clips: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({"clip": clips, "label": values}).value_counts().reset_index()


def _summarize_counts(counts: pd.DataFrame) -> pd.DataFrame:
    by_clip = counts.groupby("clip")["count"]
    top_rows = counts.assign(agreement=counts["count"] / by_clip.transform("sum"))
    top_rows = top_rows[counts["count"] == by_clip.transform("max")]
    top_rows = top_rows.assign(is_tied=top_rows.duplicated("clip", keep=False))
    return top_rows.drop_duplicates("clip").set_index("clip")[["label", "agreement", "is_tied"]]
