"""Selection among the values of a featureset's parameters, on held-out training speakers."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from benchcore.context import Context
from benchcore.frames import Frames, Inputs
from classifiers.fitting.weighting import RowWeights, fit_weighted
from classifiers.vector_classifiers import Ridge
from featuresets.learned.encoders import Encoder


class CandidateSelection:
    """Scores each candidate's vectors with ridge regression, and then transforms as the first of the best does.

    Args:
        labels: The name of each candidate, such as "order=8".
        encoders: The encoder of each candidate, or None.
        column_spans: The start and the stop of each candidate's input columns.
        context: The settings of the fit.
    """

    def __init__(
        self,
        labels: Sequence[str],
        encoders: Sequence[Encoder | None],
        column_spans: Sequence[tuple[int, int]],
        context: Context,
    ) -> None:
        self.labels = labels
        self.encoders = encoders
        self.column_spans = column_spans
        self.context = context

    def fit(
        self,
        x: Inputs,
        y: np.ndarray,
        groups: np.ndarray,
        row_weights: RowWeights = None,
        ratings: np.ndarray | None = None,
    ) -> Self:
        """`y` is (rows, targets), and `groups` has the speakers. `ratings` are for the encoders that take them."""
        # A cached run unpickles this class, and must not import scikit-learn.
        from classifiers.fitting.calibration import refit_on_inner_folds
        from classifiers.fitting.selection import describe_selection, score_held_out_fits
        from classifiers.fitting.tuning import mark_encoder_speakers

        transformers, scores = [], []
        for encoder, span in zip(self.encoders, self.column_spans, strict=True):
            vectors, transformer, scored_groups = _select_columns(x, span), None, groups
            if encoder:
                options = {"ratings": ratings} if encoder.get_rating_columns() else {}
                transformer = encoder.build_transformer(self.context)
                vectors = fit_weighted(transformer, vectors, y, groups, row_weights, **options).transform(vectors)
                if encoder.supervised:
                    scored_groups = mark_encoder_speakers(groups, y, self.context)
            model = Ridge().build_model(self.context)
            fits = refit_on_inner_folds(model, vectors, y, scored_groups, self.context, row_weights)
            scores.append(score_held_out_fits(fits, vectors, y, self.context.task, row_weights))
            transformers.append(transformer)
        is_tuned = not np.isnan(scores).any()
        self.index_ = int(np.argmax(scores)) if is_tuned else 0
        self.transformer_: Any = transformers[self.index_]
        self.fit_info_ = [{"tuned": is_tuned} | describe_selection(self.labels, scores, self.index_)]
        self.fit_info_ += self.transformer_.fit_info_ if self.transformer_ else []
        return self

    @property
    def columns_(self) -> np.ndarray:
        """The input columns that `transform` returns, if the input is vectors."""
        columns = np.arange(*self.column_spans[self.index_])
        return columns[self.transformer_.columns_] if self.transformer_ else columns

    def transform(self, x: Inputs) -> Inputs:
        """Return the selected candidate's vector for each row."""
        block = _select_columns(x, self.column_spans[self.index_])
        return self.transformer_.transform(block) if self.transformer_ else block


def _select_columns(x: Inputs, span: tuple[int, int]) -> Inputs:
    if isinstance(x, Frames):
        return Frames(partial(_load_columns, x, span), np.arange(len(x)))
    return np.ascontiguousarray(x[:, slice(*span)])


def _load_columns(clips: Frames, span: tuple[int, int], row: int) -> np.ndarray:
    return np.ascontiguousarray(clips[row][:, slice(*span)])
