from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

import bench
from bench.experiment.options import make_experiment
from bench.report.joining import join_by_corpus
from bench.scoring.cell_pairs import parse_comparisons
from bench.scoring.jackknife import SpeakerSample
from bench.scoring.paired_tests import adjust_pair_p_values, compute_pair_p_values
from benchcore.errors import InputError

CELLS = list(product(["mfcc", "is10", "lpcc"], ["svm", "ridge"]))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["is10 vs mfcc"], [(2, 0), (3, 1)]),
        (["svm VS. ridge"], [(0, 1), (2, 3), (4, 5)]),
        (["is10 x svm vs mfcc × ridge"], [(2, 1)]),
        (["is10 x ridge vs mfcc"], [(3, 1)]),
        (["is10 x ridge vs svm"], [(3, 2)]),
        (["is10 vs mfcc", "mfcc x svm vs is10 x svm"], [(2, 0), (3, 1)]),
    ],
)
def test_names_resolve_to_pairs(texts, expected):
    assert parse_comparisons(texts, CELLS) == [(CELLS[first], CELLS[second]) for first, second in expected]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compare": "strong"}, "two names with 'vs'"),
        ({"compare": "strong vs strong"}, "with itself"),
        ({"compare": "strong vs wek"}, "Unknown --compare name 'wek'"),
        ({"compare": "strong vs weak", "baseline": "weak"}, "Omit one of them"),
    ],
)
def test_invalid_comparison_is_refused(run_study, options, message):
    with pytest.raises(InputError, match=message):
        run_study("strong,weak", **options)


def test_one_comparison_is_an_uncorrected_paired_t_test(run_study):
    results = run_study("strong,weak,uneven", compare="uneven vs weak")
    (row,) = results.comparisons.to_dict("records")
    rows = results.predictions
    accuracies = (rows["truth"] == rows["predicted"]).groupby([rows["speaker"], rows["features"]]).mean().unstack()
    differences = accuracies["uneven"] - accuracies["weak"]
    # Shrinking the mean by the root of Nadeau and Bengio's factor equals widening the standard error by it.
    shift = differences.mean() * (1 - (1 + 8 / 7) ** -0.5)
    assert (row["features"], row["reference_features"]) == ("uneven", "weak")
    assert row["difference"] == pytest.approx(differences.mean())
    assert row["p"] == pytest.approx(ttest_rel(accuracies["uneven"] - shift, accuracies["weak"]).pvalue)
    assert "we tested 1 planned comparison, uneven × ridge:alpha=1 against weak" in repr(results)


def test_family_wise_error_rate_is_nominal():
    rng, sample = np.random.default_rng(0), SpeakerSample(np.full(10, 0.1), 500, overlap_factor=1)
    pairs, rejections = [(0, 1), (2, 3), (4, 5), (0, 2), (1, 2)], []
    for speaker_scores in rng.normal(size=(600, 6, 10)):
        scores = speaker_scores.mean(axis=1)
        residuals = (speaker_scores - scores[:, None]) / 9
        p_values = compute_pair_p_values(scores, np.zeros(6), residuals, sample)[*np.transpose(pairs)]
        if p_values.min() < 0.05:
            adjusted = adjust_pair_p_values(p_values, pairs, sample.standardize_residuals(residuals), 10)
            rejections.append(adjusted.min() < 0.05)
    assert len(rejections) > 0.15 * 600
    assert 0.025 * 600 < sum(rejections) < 0.07 * 600


def test_comparisons_survive_saving_and_joining(run_study):
    results = run_study("strong,weak", compare="strong vs weak")
    results.save("first")
    assert pd.read_csv("first/comparisons.csv")["reference_features"].tolist() == ["weak"]
    other = replace(results, experiment=replace(results.experiment, normalize="speaker", compare=()))
    joined = join_by_corpus([("first", bench.load_results("first")), ("second", other)])[0].comparisons
    assert joined["reference_features"].tolist() == ["weak (normalize=train)"]
    assert joined["p"].tolist() == pytest.approx(results.comparisons["p"].tolist())
    assert len(bench.load_results("first", baseline="weak").comparisons) == 2
    assert make_experiment("first/experiment.toml", baseline="weak").compare == ()


def test_comparison_with_a_failed_cell_has_no_values(run_study):
    results = run_study("strong,weak", clf="ridge:alpha=1,vote", compare="strong vs weak")
    assert results.comparisons["p"].isna().tolist() == [False, True]
    assert "A comparison with a cell that failed" in repr(results)
