"""The sentences that describe a run's intervals, its tests and its chance level."""

from collections.abc import Iterator

import numpy as np

from bench.report.analysis.comparisons import describe_planned_comparisons
from bench.report.analysis.seeds import describe_seeds
from bench.scoring.compared_cells import ComparedCells, format_cell_name
from bench.scoring.formatting import HEADINGS, format_count, format_score
from bench.scoring.jackknife import MIN_INTERVAL_SPEAKERS, MIN_TEST_SPEAKERS
from bench.scoring.scored_run import ScoredRun

PRIMARY_METRIC_NAMES = {
    "single-label": "unweighted average recall (UAR)",
    "multi-label": "mean F1 over the labels",
    "regression": "concordance correlation coefficient (CCC)",
}
OVERALL_INDEX = -1  # the overall score follows those of the targets


def describe_statistics(results: ScoredRun) -> Iterator[str]:
    """Yield the sentences of the methods paragraph."""
    unit, estimates = results.sampling_unit, results.estimates
    aggregation = "averaged over the directions" if estimates.averages_folds else "of all folds' predictions pooled"
    if results.experiment.model:
        aggregation = "of all its predictions"
    yield f"We report the {PRIMARY_METRIC_NAMES[results.record.kind]} {aggregation}."
    sample = estimates.samples[OVERALL_INDEX]
    if sample.supports_interval and results.experiment.model:
        yield f"Its 95% interval is from the jackknife over {unit}s and Student's t, and holds for this fitted model."
    elif sample.supports_interval:
        yield (
            f"Its 95% interval is from the jackknife over {unit}s and Student's t, with the variance multiplied by "
            f"{sample.overlap_factor:.2f} to allow for the training sets (Nadeau and Bengio, 2003)."
        )
    if sample.supports_interval and estimates.refit_deviations is not None:
        yield (
            f"The variance from the training {unit}s was added to it, by a jackknife that refitted each model without "
            f"each of {estimates.refit_deviations.shape[-1]} groups of them. The intervals of any further "
            "analysis hold for the fitted models."
        )
    elif sample.supports_interval and estimates.averages_folds:
        yield f"It omits the variance from the training {unit}s, which a new run measures, so it may be too narrow."
    yield from describe_tests(results)
    if chance := describe_chance(results):
        yield chance


def describe_tests(results: ComparedCells) -> Iterator[str]:
    """Yield the sentences on the seeds and the paired tests, which follow that on the variance."""
    if seeds := describe_seeds(results):
        yield seeds
    if not results.can_compare:
        return
    family = "all pairs of systems"
    if results.baseline:
        family = f"all comparisons with {format_cell_name(results.baseline)}"
    yield (
        f"Systems were compared by paired t-tests with that variance, corrected for {family} by a step-down "
        "rotation test (Langsrud, 2005)."
    )
    if planned := describe_planned_comparisons(results):
        yield planned


def describe_chance(results: ScoredRun) -> str:
    """Return sentences on the chance level if holding out speakers lowers it, or else ""."""
    estimates, metric = results.estimates, results.target.primary_metric
    if not estimates.is_biased.any():
        return ""
    index = _find_first_flagged(estimates.is_biased)
    subject = HEADINGS[metric] if index == OVERALL_INDEX else f"{HEADINGS[metric]} for {results.target.columns[index]}"
    return (
        f"Chance {subject} is {format_score(metric, estimates.chance[index])} in these folds, not "
        f"{format_score(metric, estimates.nominal_chance[index])}, because a held-out {results.sampling_unit}'s "
        "labels are rarer in training. Scores are too low by up to twice that difference, for which the intervals and "
        "tests allow."
    )


def explain_missing_intervals(results: ScoredRun) -> str:
    """Return why the overall score, or else the first target that lacks an interval, has none. Otherwise ""."""
    estimates, unit = results.estimates, results.sampling_unit
    is_missing = np.isnan(estimates.compute_intervals()[0]).all(axis=0)
    if not is_missing.any():
        return ""
    index = _find_first_flagged(is_missing)
    sample = estimates.samples[index]
    if sample.speaker_count < MIN_INTERVAL_SPEAKERS:
        cause = f"it needs {MIN_INTERVAL_SPEAKERS} tested {unit}s, and there are {sample.speaker_count}"
    elif not sample.supports_interval:
        cause = f"one {unit} makes up {sample.weights.max():.0%} of the score"
    else:
        cause = f"the score is undefined without one of the {unit}s"
    subject = "No interval" if index == OVERALL_INDEX else f"No interval for {results.target.columns[index]}"
    return f"{subject}: {cause}."


def explain_missing_tests(results: ScoredRun) -> str:
    """Return why the cells cannot be compared."""
    speaker_count = results.estimates.samples[OVERALL_INDEX].speaker_count
    if speaker_count >= MIN_TEST_SPEAKERS:
        return "Without an interval, no cell can be told from another."
    tested_speakers = format_count(speaker_count, f"tested {results.sampling_unit}")
    return (
        f"With {tested_speakers}, no cell can be told from another: a paired test needs at least {MIN_TEST_SPEAKERS}."
    )


def _find_first_flagged(flags: np.ndarray) -> int:
    """Return OVERALL_INDEX if the overall score is set in `flags`, or else the index of the first target that is."""
    return OVERALL_INDEX if flags[OVERALL_INDEX] else int(flags.argmax())
