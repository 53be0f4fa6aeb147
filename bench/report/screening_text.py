"""The sentences on --aggregate, --positive-class and --permutations."""

from collections.abc import Iterator

from bench.labels.targets import Regression
from bench.scoring.formatting import format_count
from bench.scoring.scored_run import ScoredRun


def describe_aggregation(results: ScoredRun) -> str:
    """Return the sentences on the groups of --aggregate, or "" without it."""
    if not (aggregate := results.experiment.aggregate):
        return ""
    clip_counts = results.group_by_id.value_counts()
    sizes = format_count(clip_counts.max(), "clip")
    if clip_counts.min() < clip_counts.max():
        sizes = f"{clip_counts.min():,} to {sizes}"
    outputs = "predicted ratings" if isinstance(results.target, Regression) else "probabilities"
    scope = "the scores" if results.experiment.model else "the scores and in training"
    return (
        f"The clips were grouped by {aggregate}, into {format_count(len(clip_counts), 'group')} of {sizes}. A group's "
        f"prediction was the mean of its clips' {outputs}, and each group counted once, in {scope}."
    )


def describe_screening(results: ScoredRun) -> Iterator[str]:
    """Yield the sentences of the methods paragraph on --positive-class and --permutations."""
    if results.positive_class:
        yield (
            f"Sensitivity, specificity and the area under the ROC curve (AUC) are for the class "
            f"{results.positive_class}, from all folds' predictions and probabilities pooled, with intervals from the "
            f"jackknife over {results.sampling_unit}s."
        )
    if not results.permutations.empty:
        yield (
            f"Each score was tested against {_format_permutations(results)}, for which every step that depends on the "
            "labels was fitted again (Ojala and Garriga, 2010)."
        )
        if len(results.cells) > 1:
            yield "Corrected p-values refer to the highest score in each permutation (Westfall and Young, 1993)."


def format_screening_legend(results: ScoredRun) -> str:
    counted = "groups" if results.experiment.aggregate else "clips"
    return f"The positive class is {results.positive_class}. Sensitivity and specificity are in percent of {counted}."


def format_permutation_legend(results: ScoredRun) -> str:
    legend = (
        f"From {_format_permutations(results)}. p is the probability of a score this high if the labels are "
        "independent of the features."
    )
    if len(results.cells) > 1:
        legend += " The corrected p is the probability that any cell reaches it."
    return legend


def _format_permutations(results: ScoredRun) -> str:
    counts = results.permutations.groupby(["features", "classifier"])["permutation"].max()
    prefix = "at least " if counts.nunique() > 1 else ""  # in joined runs
    return f"{prefix}{format_count(counts.min(), 'permutation')} of the labels {results.record.permuted_units}"
