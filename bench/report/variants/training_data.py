"""The tables of the learning curve and of the effect of auxiliary corpora."""

from collections.abc import Iterator

from bench.report.table_types import Table, TableEntry
from bench.scoring.formatting import HEADINGS, format_count, format_difference, format_interval, format_score
from bench.scoring.scored_run import ScoredRun
from classifiers.steps import format_list


def build_learning_curve_table(results: ScoredRun) -> Table:
    metric, unit, rows = results.target.primary_metric, results.record.unit, []
    for row in results.learning_curve.to_dict("records"):
        texts = [row["features"], row["classifier"], f"{row['speaker_count']:,}", format_score(metric, row["score"])]
        texts.append(format_interval(metric, row["low"], row["high"]))
        texts.append(format_difference(metric, row["difference"]))
        texts.append(format_interval(metric, row["difference_low"], row["difference_high"]))
        rows.append([TableEntry(text) for text in texts])
    headings = ["Features", "Classifier", f"Training {unit}s", HEADINGS[metric], "95% CI", "Difference", "95% CI"]
    legend = f"Every row has the same test clips. The difference is from a cell's last row, which uses all {unit}s."
    return Table("Learning curve", headings, rows, 2, legend)


def build_auxiliary_table(results: ScoredRun) -> Table:
    metric, rows = results.target.primary_metric, []
    for row in results.auxiliary_effects.to_dict("records"):
        texts = [row["features"], row["classifier"]]
        texts += [format_score(metric, row["score_without"]), format_score(metric, row["score"])]
        texts.append(format_difference(metric, row["difference"]))
        texts.append(format_interval(metric, row["difference_low"], row["difference_high"]))
        rows.append([TableEntry(text) for text in texts])
    headings = ["Features", "Classifier", f"{HEADINGS[metric]} without", f"{HEADINGS[metric]} with", "Difference"]
    legend = "The same folds, without and with the auxiliary clips. The intervals are paired, and are not corrected."
    return Table("Auxiliary corpora", [*headings, "95% CI"], rows, 2, legend)


def describe_learning_curve(results: ScoredRun) -> Iterator[str]:
    """Yield the sentences of the methods paragraph."""
    subsets = results.learning_curve[results.learning_curve["draw_count"] > 0]
    if subsets.empty:
        return
    counts = format_list(f"{count:,}" for count in sorted(set(subsets["speaker_count"])))
    draws = format_count(subsets["draw_count"].max(), "draw")
    yield (
        f"For the learning curve, each fold was fitted and tuned again on nested random subsets of {counts} of its "
        f"training {results.record.unit}s ({draws} per fold), and scored on the same test clips."
    )
