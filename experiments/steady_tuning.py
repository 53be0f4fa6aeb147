"""Compare --tuning steady with --tuning best on subsets of a corpus's speakers.

    bench extract --corpus CORPUS --features whisper-base:layers=all --out features.parquet
    python experiments/steady_tuning.py features.parquet [LAYER_COUNT]

A subset of k speakers has folds that train on k - 1. Each draw trains on that many, and tests on all others.
With LAYER_COUNT, `layers=tuned` precedes ridge regression.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

from benchcore.context import Context
from classifiers.catalog import parse_classifier
from featuresets.pretrained.selection import LayerSelection

DRAW_COUNTS = {4: 16, 6: 10, 8: 6, 10: 4}  # by subset size


def score_draw(x, y, speakers, is_training, layer_count, steady_tuning):
    """Return the UAR on the rows that are not `is_training`."""
    context = Context(steady_tuning=steady_tuning)
    labels = y[is_training, None].astype(float), speakers[is_training]
    if layer_count:
        x = LayerSelection(layer_count, context).fit(x[is_training], *labels).transform(x)
    model = parse_classifier("ridge").build_model(context).fit(x[is_training], *labels)
    return 100 * balanced_accuracy_score(y[~is_training], model.predict(x[~is_training])[:, 0])


def compare_tuning(path, layer_count=0):
    table = pd.read_parquet(path)
    x = table.select_dtypes("float32").to_numpy()
    y, speakers = (table[column].factorize()[0] for column in ("emotion", "speaker"))
    rng, rows = np.random.default_rng(1), []
    for size, draw_count in DRAW_COUNTS.items():
        for _ in range(draw_count):
            training_speakers = rng.permutation(speakers.max() + 1)[: min(size - 1, speakers.max())]
            draw = x, y, speakers, np.isin(speakers, training_speakers), int(layer_count)
            rows.append({"speakers": size, "best": score_draw(*draw, False), "steady": score_draw(*draw, True)})
    means = pd.DataFrame(rows).groupby("speakers").mean()
    means.loc["mean"] = means.mean()
    print(means.assign(gain=means["steady"] - means["best"]).round(1).T.to_string())


if __name__ == "__main__":
    compare_tuning(*sys.argv[1:])
