"""The table and the sentence on a run with several seeds."""

from bench.report.table_types import Table, TableEntry
from bench.scoring.compared_cells import ComparedCells
from bench.scoring.formatting import HEADINGS, format_score
from classifiers.steps import format_list


def format_seeds(results: ComparedCells) -> str:
    """Return a phrase such as "seed 0" or "seeds 0, 1 and 2"."""
    seeds = results.experiment.seeds
    return f"seed{'s' if len(seeds) > 1 else ''} {format_list(map(str, seeds))}"


def build_seed_table(results: ComparedCells) -> Table:
    metric, rows = results.target.primary_metric, []
    for cell, scores in zip(results.cells, results.estimates.seed_scores[:, -1], strict=True):
        texts = [format_score(metric, value) for value in (*scores, scores.mean(), scores.std(ddof=1))]
        rows.append([TableEntry(text) for text in (*cell, *texts)])
    headings = ["Features", "Classifier", *(f"Seed {seed}" for seed in results.experiment.seeds), "Mean", "SD"]
    legend = "The other tables give the mean. Their intervals and tests include the variance between seeds."
    return Table(f"Seeds: {HEADINGS[metric]}", headings, rows, text_column_count=2, legend=legend)


def describe_seeds(results: ComparedCells) -> str:
    """Return the sentence of the methods paragraph, or "" for one seed."""
    if (seed_count := len(results.experiment.seeds)) == 1:
        return ""
    return (
        f"Each score is the mean over {seed_count} seeds, and the variance of that mean was added to the variance of "
        "each interval and test, with Satterthwaite's degrees of freedom."
    )
