"""Log loss and calibration error of `bench predict` on new speakers, in three speaker folds.

python experiments/calibration.py MANIFEST
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold

import bench

OPTIONS = {"features": "is10", "preprocess": "none", "augment": "none"}


def format_calibration(predictions: pd.DataFrame, labels: pd.Series) -> str:
    """Return the log loss and the expected calibration error (ten bins) of `predictions`, indexed like `labels`."""
    y_true, probabilities = labels[predictions.index], predictions.filter(like="p_").to_numpy()
    confidences = probabilities.max(axis=1)
    is_correct = predictions["emotion"] == y_true
    bin_errors = (is_correct - confidences).groupby(confidences // 0.1).sum()
    return f"log loss {log_loss(y_true, probabilities):.2f}, ECE {np.abs(bin_errors).sum() / len(predictions):.3f}"


table, audio_root = pd.read_csv(sys.argv[1], dtype=str), Path(sys.argv[1]).parent
for classifier_name in ("svm", "ridge", "mlp", "xgboost"):
    calibrated, uncalibrated = [], []
    for train, test in GroupKFold(3).split(table, groups=table["speaker"]):
        model = bench.train(table.iloc[train], audio_root=audio_root, clf=classifier_name, **OPTIONS)
        calibrated.append(model.predict(corpus=table.iloc[test], audio_root=audio_root).set_index(test))
        model.pipeline.inverse_temperatures[0] = None
        uncalibrated.append(model.predict(corpus=table.iloc[test], audio_root=audio_root).set_index(test))
    summaries = [format_calibration(pd.concat(folds), table["emotion"]) for folds in (calibrated, uncalibrated)]
    print(f"{classifier_name}: {summaries[0]}; without temperature scaling: {summaries[1]}")
