"""The raters' scores beside the best cell's, and the sentences on labels that several raters gave."""

from bench.labels.targets import Regression
from bench.report.table_types import Table, TableEntry
from bench.scoring.analysis.raters import ALL_RATERS
from bench.scoring.compared_cells import format_cell_name
from bench.scoring.formatting import HEADINGS, format_score
from bench.scoring.scored_run import ScoredRun


def build_rater_table(results: ScoredRun) -> Table:
    """Return a row for each target that has raters."""
    metric, scores = results.target.primary_metric, results.scores
    best_scores = scores[(scores["features"] == results.best[0]) & (scores["classifier"] == results.best[1])]
    rows = []
    for target, raters in results.rater_scores.groupby("target", sort=False):
        (overall,) = raters[raters["rater"] == ALL_RATERS].to_dict("records")
        best_score = best_scores[metric].iloc[results.target.columns.index(str(target))]
        texts = [str(target), f"{len(raters) - 1:,}", f"{overall['rating_count']:,}"]
        texts += [format_score(metric, overall["score"]), format_score(metric, best_score)]
        rows.append([TableEntry(text) for text in texts])
    heading = HEADINGS[metric]
    headings = [
        "Target",
        "Raters",
        "Ratings",
        f"{heading} of a rater",
        f"{heading} of {format_cell_name(results.best)}",
    ]
    legend = (
        f"Each rating is scored against the {_name_consensus(results)} of the clip's other raters, on all rated clips "
        "of the tested speakers. A cell is scored against that of all raters, which is less noisy."
    )
    return Table("A rater against the others", headings, rows, text_column_count=1, legend=legend)


def describe_raters(results: ScoredRun) -> str:
    """Return the sentences of the methods paragraph, or "" if the labels have no raters."""
    if results.rater_scores.empty:
        return ""
    consensus, min_agreement = _name_consensus(results), results.experiment.min_agreement
    text = f"Each clip's label was the {consensus} of its raters"
    if not isinstance(results.target, Regression):
        threshold = f", or with an agreement below {min_agreement:.0%}," if min_agreement else ""
        text += f"; clips with a tie{threshold} were unlabelled"
    return f"{text}. Each rating was also scored against the {consensus} of the clip's other raters."


def _name_consensus(results: ScoredRun) -> str:
    return "mean rating" if isinstance(results.target, Regression) else "most frequent label"
