"""The test across corpora, against closed forms."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bench.labels.targets import SingleLabel
from bench.scoring.estimates import Estimates
from bench.scoring.record import FoldRecord
from bench.scoring.studies.estimates import StudyEstimates

TARGET = SingleLabel(("y",), ("a", "b"))
CLIP_COUNT = 40  # of each speaker


def draw_corpus(recalls, speaker_count, seed):
    """Return leave-one-speaker-out estimates with a cell for each of `recalls`, and its accuracy by speaker."""
    rng, speakers = np.random.default_rng(seed), np.repeat(np.arange(speaker_count), CLIP_COUNT)
    y_true = np.arange(len(speakers)) % 2
    is_correct = rng.random((len(recalls), len(speakers))) < np.array(recalls)[:, None]
    rows = pd.DataFrame({"speaker": speakers, "fold": speakers, "target": "y", "truth": TARGET.decode_labels(y_true)})
    predictions = [rows.assign(predicted=TARGET.decode_labels(y_true ^ ~flags)) for flags in is_correct]
    folds = [FoldRecord("", len(rows) - CLIP_COUNT, CLIP_COUNT)] * speaker_count
    return Estimates(TARGET, predictions, folds, False), is_correct.reshape(len(recalls), speaker_count, -1).mean(-1)


def test_two_corpora_that_are_too_small_alone_give_the_stratified_t_test():
    (first, first_scores), (second, second_scores) = draw_corpus([0.9, 0.8], 5, 0), draw_corpus([0.75, 0.7], 5, 1)
    study = StudyEstimates([first, second], [np.arange(5), np.arange(5, 10)])
    assert (first.samples[-1].supports_test, study.samples[-1].supports_test) == (False, True)
    differences = np.array([scores[0] - scores[1] for scores in (first_scores, second_scores)])
    variance = (1 + 5 / 4) * differences.var(axis=1, ddof=1).sum() / 5 / 2**2
    # The residuals of a corpus sum to zero, so the jackknife over all speakers has this factor to spare.
    variance *= (9 / 10) / (4 / 5)
    expected = 2 * stats.t.sf(differences.mean() / np.sqrt(variance), 9)
    assert study.compute_p_values(0, is_planned=True)[1] == pytest.approx(expected)


def test_copy_of_a_corpus_adds_no_evidence():
    corpus, _ = draw_corpus([0.8, 0.72], 8, 0)
    study = StudyEstimates([corpus, corpus], [np.arange(8)] * 2)
    assert study.compute_p_values(0, is_planned=True) == pytest.approx(corpus.compute_p_values(0, is_planned=True))
    assert study.compute_difference_intervals(0)[0] == pytest.approx(corpus.compute_difference_intervals(0)[0])
    assert study.samples[-1].label_count == pytest.approx(corpus.samples[-1].label_count)


def test_corpus_without_an_interval_leaves_the_mean_without_one():
    study = StudyEstimates([draw_corpus([0.8], 2, 0)[0], draw_corpus([0.8], 9, 1)[0]], [np.arange(2), np.arange(2, 11)])
    assert np.isnan(study.compute_intervals()).all()


@given(st.integers(3, 9), st.integers(3, 9), st.integers(0, 99))
def test_mean_is_unweighted_and_independent_of_corpus_order(first_count, second_count, seed):
    (first, first_scores), (second, second_scores) = (
        draw_corpus([0.8], first_count, seed),
        draw_corpus([0.6], second_count, seed + 1),
    )
    people = np.split(np.arange(first_count + second_count), [first_count])
    study, reversed_study = StudyEstimates([first, second], people), StudyEstimates([second, first], people[::-1])
    assert study.scores.item() == pytest.approx((first_scores.mean() + second_scores.mean()) / 2)
    np.testing.assert_allclose(study.compute_intervals(), reversed_study.compute_intervals())
