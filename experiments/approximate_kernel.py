"""Find out whether `svm` and its approximation differ by the grid, the loss or the way that classes are combined.

    bench extract --corpus CORPUS --features is10 --out features.parquet
    python experiments/approximate_kernel.py CORPUS features.parquet FOLD_COUNT [COPIES.npy]

With COPIES.npy, training adds the copies of `--augment speed,noise:count=2`, whose features that file caches. "Best"
settings are chosen on the test folds, so they bound what any tuning on that grid could reach with one setting.
"""

import sys
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC

from bench.audio.augmentation import parse_augmentation
from benchcore.context import Context
from classifiers.catalog import parse_classifier
from classifiers.fitting.scaling import Scaler
from classifiers.fitting.weighting import compute_class_weights
from classifiers.solvers.kernels import compute_distances, compute_kernel
from classifiers.solvers.least_squares import solve_dual
from featuresets.acoustic.smile.sets import Is10

WIDE_GAMMAS, WIDE_PENALTIES = (0.06, 0.25, 0.5, 1, 4), (0.1, 0.3, 1, 3, 10, 100)
DEFAULT_GAMMAS, DEFAULT_PENALTIES = (0.25, 1, 4), (0.1, 1, 10, 100)


def extract_copies(files):
    transforms, rng = parse_augmentation("speed") + parse_augmentation("noise:count=2"), np.random.default_rng(0)
    clips = (soundfile.read(file, dtype="float32") for file in files)
    vectors = [[Is10().extract(transform.transform_waveform(*clip, rng)) for transform in transforms] for clip in clips]
    return np.array(vectors).swapaxes(0, 1)


def predict_hinge(kernel, test_kernel, y, weights, penalty):
    return SVC(kernel="precomputed", C=penalty).fit(kernel, y, weights).predict(test_kernel)


def predict_squares(kernel, test_kernel, y, weights, penalty):
    classes = np.unique(y)
    coefficients, intercepts = next(solve_dual(kernel, 2.0 * (y[:, None] == classes) - 1, weights, [0.5 / penalty]))
    return classes[(test_kernel @ coefficients + intercepts).argmax(axis=1)]


def predict_pairwise_squares(kernel, test_kernel, y, weights, penalty):
    classes = np.unique(y)
    votes = np.zeros((len(test_kernel), len(classes)))
    for pair in combinations(classes, 2):
        rows = np.flatnonzero(np.isin(y, pair))
        y_pred = predict_squares(kernel[np.ix_(rows, rows)], test_kernel[:, rows], y[rows], weights[rows], penalty)
        votes += y_pred[:, None] == classes
    return classes[votes.argmax(axis=1)]


def predict_fold(x, y, speakers, x_test):
    """Yield the name of a model, its setting and its predictions."""
    for spec in ("svm", "svm:exact=1"):
        estimator = parse_classifier(spec).estimator(Context(row_count=len(x)))
        yield f"{spec}, tuned", None, estimator.fit(x, y, speakers).predict(x_test)
    scaler, weights = Scaler().fit(x), compute_class_weights(y)
    x, x_test = scaler.transform(x), scaler.transform(x_test)
    distances = compute_distances(x, x), compute_distances(x_test, x)
    for gamma in WIDE_GAMMAS:
        problem = (*(compute_kernel(values, gamma) for values in distances), y, weights)
        for penalty in WIDE_PENALTIES:
            setting, y_pred = (gamma, penalty), predict_hinge(*problem, penalty)
            yield "hinge, one against one, best of a wider grid", setting, y_pred
            if gamma in DEFAULT_GAMMAS and penalty in DEFAULT_PENALTIES:
                yield "hinge, one against one, best", setting, y_pred
                yield "squares, one against one, best", setting, predict_pairwise_squares(*problem, penalty)
                yield "squares, one against the rest, best", setting, predict_squares(*problem, penalty)


def compare_models(corpus, features_path, fold_count, copies_path=None):
    table = pd.read_parquet(features_path)
    x = table.filter(like="is10_").to_numpy(np.float32)[None]
    y, speakers = (table[column].factorize(sort=True)[0] for column in ("emotion", "speaker"))
    if copies_path:
        if not Path(copies_path).exists():
            np.save(copies_path, extract_copies(Path(corpus, file) for file in table["file"]))
        x = np.concatenate([x, np.load(copies_path)])
    predictions = defaultdict(lambda: np.zeros_like(y))
    for fold in range(int(fold_count)):
        is_test = speakers % int(fold_count) == fold
        labels = (np.tile(values[~is_test], len(x)) for values in (y, speakers))
        for name, setting, y_pred in predict_fold(np.vstack(x[:, ~is_test]), *labels, x[0, is_test]):
            predictions[name, setting][is_test] = y_pred
    scores = [(name, 100 * balanced_accuracy_score(y, y_pred)) for (name, _), y_pred in predictions.items()]
    print(pd.DataFrame(scores, columns=["model", "UAR"]).groupby("model").max().round(1))


if __name__ == "__main__":
    compare_models(*sys.argv[1:])
