"""The names of cells, and the comparison of their scores, on one corpus or across several."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from bench.experiment.schema import Experiment
from bench.labels.targets import Target
from bench.scoring.cell_pairs import CellName, CellPair, find_named_cells, format_cell_option, parse_comparisons
from bench.scoring.estimates import Estimates
from bench.scoring.jackknife import ALPHA
from benchcore.errors import InputError

SCORE_COLUMNS = ["features", "classifier", "score"]
REFERENCE_COLUMNS = ["reference_features", "reference_classifier", "reference_score"]


class ComparedCells(ABC):
    """Cells that were scored on the same speakers."""

    experiment: Experiment

    @property
    @abstractmethod
    def target(self) -> Target: ...

    @property
    @abstractmethod
    def cells(self) -> list[CellName]:
        """The cells that were scored, in the order of `estimates`."""

    @property
    @abstractmethod
    def failed_cells(self) -> list[CellName]: ...

    @property
    @abstractmethod
    def estimates(self) -> Estimates: ...

    @property
    def can_compare(self) -> bool:
        if len(self.cells) < 2 or not self.estimates.samples[-1].supports_test:
            return False
        return not np.isnan(self.estimates.model_deviations[:, -1]).any()  # a refit failed

    @cached_property
    def best(self) -> CellName:
        scores = np.nan_to_num(self.estimates.scores[:, -1], nan=-np.inf)
        return self.cells[int(np.argmax(scores))]

    @property
    def baseline(self) -> CellName | None:
        """The cell that `--baseline` names, unless it failed."""
        cell = find_baseline(self.experiment.baseline, [*self.cells, *self.failed_cells])
        return cell if cell in self.cells else None

    @cached_property
    def reference(self) -> CellName:
        """The cell that the others are compared with."""
        return self.baseline or self.best

    @cached_property
    def planned_pairs(self) -> list[CellPair]:
        """The pairs that `--compare` names, those with a failed cell too."""
        return parse_comparisons(self.experiment.compare, [*self.cells, *self.failed_cells])

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """`cell_comparisons`, or with `--compare` a row for each of `planned_pairs`, with `p` corrected for those."""
        if not self.planned_pairs:
            return self.cell_comparisons
        by_cell = self.cell_comparisons.set_index(["features", "classifier"])
        cells, references = (by_cell.reindex(names).reset_index() for names in zip(*self.planned_pairs, strict=True))
        table = cells[SCORE_COLUMNS].reindex(
            columns=[*SCORE_COLUMNS, "difference", "difference_low", "difference_high", "p"]
        )
        table["difference"] = cells["score"] - references["score"]
        table["tied_with_best"] = cells["tied_with_best"].eq(True)
        table[REFERENCE_COLUMNS] = references[SCORE_COLUMNS]
        scored_pairs = {
            index: (self.cells.index(cell), self.cells.index(reference))
            for index, (cell, reference) in enumerate(self.planned_pairs)
            if cell in self.cells and reference in self.cells
        }
        for index, (cell_index, reference_index) in scored_pairs.items():
            low, high = self.estimates.compute_difference_intervals(reference_index)
            table.loc[index, ["difference_low", "difference_high"]] = low[cell_index], high[cell_index]
        if scored_pairs and self.can_compare:
            table.loc[list(scored_pairs), "p"] = self.estimates.compute_planned_p_values(list(scored_pairs.values()))
        return table

    @cached_property
    def cell_comparisons(self) -> pd.DataFrame:
        """Each cell's overall primary score, and its difference from the reference's.

        `p` is corrected for the whole grid. `tied_with_best` is false only where the best cell is shown to be better.
        """
        estimates, reference = self.estimates, self.cells.index(self.reference)
        p_values = p_values_against_best = np.full(len(self.cells), np.nan)
        if self.can_compare:
            p_values = p_values_against_best = estimates.compute_p_values(self.cells.index(self.best), is_planned=False)
            if self.baseline:
                p_values = estimates.compute_p_values(reference, is_planned=True)
        scores = estimates.scores[:, -1]
        low, high = estimates.compute_difference_intervals(reference)
        table = pd.DataFrame(self.cells, columns=["features", "classifier"]).assign(
            score=scores,
            difference=scores - scores[reference],
            difference_low=low,
            difference_high=high,
            p=p_values,
            tied_with_best=~(p_values_against_best < ALPHA),
        )
        table.loc[reference, ["difference_low", "difference_high", "p"]] = np.nan
        return table


def format_cell_name(cell: CellName) -> str:
    return " × ".join(cell)


def find_baseline(text: str, cells: Sequence[CellName]) -> CellName | None:
    """Return the cell that `text` names: in full, or by a featureset or a classifier that only one of `cells` has."""
    if not text:
        return None
    matches = find_named_cells(text, cells, "--baseline")
    if len(matches) > 1:
        example = format_cell_option(matches[0])
        raise InputError(f"--baseline {text} matches {len(matches)} cells. Name one, as in --baseline '{example}'.")
    return matches[0]
