"""The table and the sentence on the planned comparisons of --compare."""

from bench.report.table_types import Table, TableEntry
from bench.scoring.compared_cells import ComparedCells, format_cell_name
from bench.scoring.formatting import HEADINGS, format_count, format_difference, format_interval, format_p_value
from classifiers.steps import format_list


def build_planned_table(results: ComparedCells) -> Table:
    metric, rows = results.target.primary_metric, []
    for pair, row in zip(results.planned_pairs, results.comparisons.to_dict("records"), strict=True):
        texts = [*map(format_cell_name, pair), format_difference(metric, row["difference"])]
        texts += [format_interval(metric, row["difference_low"], row["difference_high"]), format_p_value(row["p"])]
        rows.append([TableEntry(text) for text in texts])
    sentences = []
    if (tested_count := results.comparisons["p"].count()) > 1:
        sentences.append(f"p is corrected for these {tested_count} comparisons alone. The intervals are not corrected.")
    if results.comparisons["difference"].hasnans:
        sentences.append("A comparison with a cell that failed has no values.")
    headings = ["Cell", "Compared with", f"{HEADINGS[metric]} difference", "95% CI", "p"]
    return Table("Planned comparisons", headings, rows, text_column_count=2, legend=" ".join(sentences))


def describe_planned_comparisons(results: ComparedCells) -> str:
    """Return the sentence of the methods paragraph, or "" if no planned comparison was tested."""
    if not results.planned_pairs:
        return ""
    p_values = results.comparisons["p"]
    pairs = [pair for pair, is_tested in zip(results.planned_pairs, p_values.notna(), strict=True) if is_tested]
    if not pairs:
        return ""
    listing = format_list(" against ".join(map(format_cell_name, pair)) for pair in pairs)
    correction = "the p-values are corrected for these alone" if len(pairs) > 1 else "its p-value is not corrected"
    return f"Separately, we tested {format_count(len(pairs), 'planned comparison')}, {listing}; {correction}."
