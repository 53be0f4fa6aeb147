"""The score that a clip's length, its level or a column of the corpus reaches alone."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.audit.analysis import AudioAnalysis
from bench.audit.predictors import Exclusions, Predictor
from bench.corpora.corpus import get_metadata_columns
from bench.corpora.manifests.columns import has_role
from bench.labels.targets import Target
from benchcore import metrics

CLIPPED_FRACTION = 0.001  # of a clip's samples at full scale; peak normalisation leaves far fewer
COLUMN_PREFIX = "column "  # of the name of a variable that is not measured from the audio
NOMINAL_VARIABLES = ("common audio", COLUMN_PREFIX + "speaker")  # their numbers have no order
# A score exceeds chance by both a number of standard errors and a margin.
MIN_STANDARD_ERRORS = 3.5
MIN_UAR_MARGIN = 0.05
MIN_CCC = 0.1


class Shortcut(NamedTuple):
    name: str
    target: str
    metric: str  # the one by which cells are compared
    score: float
    chance: float  # the expected score of the same predictions, shuffled over the clips
    exceeds_chance: bool


def score_shortcuts(
    clips: pd.DataFrame, analysis: AudioAnalysis, target: Target, exclusions: Exclusions
) -> list[Shortcut]:
    """Score each variable of `clips` and `analysis` for each column of `target`, in the folds of `exclusions`.

    Returns the scores in descending order of the margin over chance.
    """
    variables = list(_encode_variables(clips, analysis, target))
    compute_score = _score_ratings if target.kind == "regression" else _score_classes
    shortcuts = []
    for column in target.columns:
        y = target.encode_labels(clips[column])
        y_true = y[exclusions.test_rows]
        is_rated = ~np.isnan(y_true)
        if len(np.unique(y_true[is_rated])) < 2:
            continue
        predictor = Predictor(exclusions, y, len(target.classes))
        predict = predictor.predict_ratings if target.kind == "regression" else predictor.predict_probabilities
        for name, encodings in variables:
            results = [compute_score(y_true[is_rated], predict(values)[is_rated], target) for values in encodings]
            shortcuts.append(Shortcut(name, column, target.primary_metric, *max(results)))
    return sorted(shortcuts, key=lambda shortcut: shortcut.chance - shortcut.score)


def _encode_variables(
    clips: pd.DataFrame, analysis: AudioAnalysis, target: Target
) -> Iterator[tuple[str, list[np.ndarray]]]:
    """Yield the name and the encodings of each variable that is not constant."""
    measurements = {
        "length": clips["audio_seconds"].to_numpy(),
        "level": clips["audio_level"].to_numpy(),
        "leading silence": analysis.leading_silence,
        "trailing silence": analysis.trailing_silence,
    }
    for name, values in measurements.items():
        if np.ptp(values):
            yield name, [_compute_ranks(values)]
    columns = {
        "recording format": clips["audio_rate"].astype(str) + clips["audio_format"],
        "clipping": clips["audio_clipped"] > CLIPPED_FRACTION,
        "common audio": pd.Series(analysis.common_audio_groups),
    }
    names = [name for name in get_metadata_columns(clips) if not _is_target(clips, name, target)]
    columns |= {COLUMN_PREFIX + name: clips[name] for name in names}
    for name, column in columns.items():
        codes, categories = column.factorize(use_na_sentinel=False)
        if len(categories) < 2:
            continue
        # Numbers can be quantities, as ages are, or codes, as microphone numbers are.
        quantities = _parse_quantities(categories) if name not in NOMINAL_VARIABLES and len(categories) > 2 else None
        yield name, [codes] if quantities is None else [codes, _compute_ranks(quantities[codes])]


def _is_target(clips: pd.DataFrame, name: str, target: Target) -> bool:
    """A sheet's `label` is also in the table as `emotion`, and is the same column even after --classes merged some."""
    synonyms = [column for column in target.columns if all(has_role(each, "emotion", {}) for each in (name, column))]
    return name in target.columns or any(clips.groupby(name)[column].nunique().max() == 1 for column in synonyms)


def _parse_quantities(values: pd.Index) -> np.ndarray | None:
    """Return `values` as floats if most are numbers or ISO 8601 dates, with NaN for the rest. Otherwise return None."""
    numbers = pd.to_numeric(values.to_numpy(), errors="coerce").astype(float)
    if np.isfinite(numbers).mean() > 0.5:
        return numbers
    times = pd.to_datetime(values, format="ISO8601", errors="coerce", utc=True)
    return (times - times.min()).total_seconds().to_numpy() if times.notna().mean() > 0.5 else None


def _compute_ranks(values: np.ndarray) -> np.ndarray:
    """Return ranks in [0, 1], which no outlier dominates. NaN gets the median rank."""
    return np.nan_to_num(pd.Series(values).rank(pct=True).to_numpy(), nan=0.5)


def _score_classes(y_true: np.ndarray, probabilities: np.ndarray, target: Target) -> tuple[float, float, bool]:
    classes, class_count = y_true.astype(int), len(target.classes)
    confusion = np.column_stack([np.bincount(classes, column, class_count) for column in probabilities.T])
    class_sizes = confusion.sum(axis=1)
    shuffled = np.outer(class_sizes, confusion.sum(axis=0)) / len(y_true)
    scores = target.compute_scores(np.stack([confusion, shuffled]))
    uar, chance_uar = scores["unweighted_recall"]
    class_sizes = class_sizes[class_sizes > 0]
    standard_error = np.sqrt(chance_uar * abs(1 - chance_uar) * (1 / class_sizes).sum()) / len(class_sizes)
    score, chance = scores[target.primary_metric].tolist()
    return score, chance, bool(uar - chance_uar > max(MIN_UAR_MARGIN, MIN_STANDARD_ERRORS * standard_error))


def _score_ratings(y_true: np.ndarray, y_pred: np.ndarray, target: Target) -> tuple[float, float, bool]:
    moments = metrics.sum_moments(y_true, y_pred, np.zeros(len(y_true), int), 1)
    ccc = target.compute_scores(moments)[target.primary_metric].item()
    return ccc, 0.0, bool(ccc > max(MIN_CCC, MIN_STANDARD_ERRORS / np.sqrt(len(y_true))))
