"""Compare the leave-one-speaker-out UAR under --tuning-scope block and --tuning-scope fold.

    bench extract --corpus CORPUS --features mfcc,is10 --out CORPUS.parquet
    python -m experiments.tuning_scope CORPUS.parquet...

It uses every second clip of the classes that the corpora share, and generated features of 100 speakers. Without
files, it simulates studies in which the labels belong to speakers, as under --aggregate speaker.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from bench.evaluation.config import FitConfig, Labels
from bench.evaluation.fold_jobs import BranchInput, predict_fold
from bench.splitting.blocks import plan_blocks
from bench.splitting.fold import Fold
from benchcore.context import Context
from benchcore.memoization import job_memo
from classifiers.catalog import parse_classifier
from speed.feature_tables import generate_features


def score_folds(clf, x, labels, folds):
    y_pred, classifier = np.empty(len(x)), parse_classifier(clf)
    with job_memo.set({}):
        for fold in folds:
            result = predict_fold(classifier, FitConfig(Context(), False), [BranchInput(x)], labels, fold, False)
            y_pred[fold.test] = result.y_pred[:, 0]
    return 100 * balanced_accuracy_score(labels.y[:, 0], y_pred)


def list_folds_by_scope(speakers):
    """Return the folds as they are tuned by themselves, and as they are tuned in blocks."""
    masks = (speakers == speaker for speaker in np.unique(speakers))
    folds = [Fold("", np.flatnonzero(~is_test), np.flatnonzero(is_test)) for is_test in masks]
    block_folds = [block.arrange_fold(folds[index]) for index, block in plan_blocks(folds, speakers).items()]
    assert len(block_folds) == len(folds)
    return folds, block_folds


def compare_scopes(name, x, y, speakers):
    labels = Labels(y[:, None].astype(float), speakers, speakers, np.zeros((len(x), 0)))
    folds, block_folds = list_folds_by_scope(speakers)
    for clf in ("ridge", "kernel-ridge", "svm"):
        by_fold, by_block = (score_folds(clf, x, labels, members) for members in (folds, block_folds))
        print(f"{name}, {len(x)} clips, {len(folds)} speakers, {clf}: {by_fold:.1f} {by_block:.1f}", flush=True)


def simulate_screening(clf, effect, seed):
    """Return the AUC and the UAR under each scope, for 20 patients and 30 controls with four clips each."""
    rng, speakers = np.random.default_rng(seed), np.repeat(np.arange(50), 4)
    is_patient = rng.permutation(50) < 20
    y = is_patient[speakers, None].astype(float)
    x = rng.normal(size=(len(y), 20)) + 0.7 * rng.normal(size=(50, 20))[speakers] + effect * y
    labels, scores = Labels(y, speakers, speakers, np.zeros((len(y), 0)), speakers), []
    inputs, config = [BranchInput(x.astype(np.float32))], FitConfig(Context(), False)
    for folds in list_folds_by_scope(speakers):
        probabilities = np.empty(len(is_patient))
        with job_memo.set({}):
            for fold in folds:
                result = predict_fold(parse_classifier(clf), config, inputs, labels, fold, False, class_count=2)
                probabilities[speakers[fold.test[0]]] = result.probabilities[:, 0, 1].mean()
        scores.append(
            [roc_auc_score(is_patient, probabilities), balanced_accuracy_score(is_patient, probabilities > 0.5)]
        )
    return scores


def compare_screening():
    for clf, effect in product(("ridge", "svm:C=1:gamma=1"), (0, 0.35)):
        scores = 100 * np.array([simulate_screening(clf, effect, seed) for seed in range(50)])
        changes = scores[:, 1] - scores[:, 0]
        standard_errors = changes.std(axis=0) / np.sqrt(len(changes))
        summary = (values.round(1) for values in (scores[:, 0].mean(axis=0), changes.mean(axis=0), standard_errors))
        print("{}, effect {}: AUC and UAR {}, change {} ± {}".format(clf, effect, *summary), flush=True)


def compare_corpora(paths):
    tables = [pd.read_parquet(path) for path in paths]
    classes = set.intersection(*(set(table["emotion"]) for table in tables))
    table = pd.concat([table.assign(speaker=f"{index}/" + table["speaker"]) for index, table in enumerate(tables)])
    table = table[table["emotion"].isin(classes)][::2]
    codes = [table[column].factorize(sort=True)[0] for column in ("emotion", "speaker")]
    for name in ("mfcc", "is10"):
        compare_scopes(name, table.filter(regex=f"^{name}_").to_numpy(np.float32), *codes)
    for clip_count in (300, 1000):
        compare_scopes("generated", *generate_features(clip_count, 100, 88))


if __name__ == "__main__":
    if paths := sys.argv[1:]:
        compare_corpora(paths)
    else:
        compare_screening()
