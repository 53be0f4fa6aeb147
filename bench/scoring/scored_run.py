"""A run's predictions, and the scores that follow from them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import msgspec
import numpy as np
import pandas as pd

from bench.experiment.conflicts import MULTI_CORPUS_PROTOCOLS
from bench.experiment.schema import Experiment
from bench.labels.groups import find_positive_class, get_group_names
from bench.labels.targets import TARGETS, SingleLabel, Target
from bench.scoring.aggregation import aggregate_predictions, get_probability_columns, list_seed_column
from bench.scoring.analysis.breakdown import tabulate_breakdown
from bench.scoring.analysis.effect_sizes import EFFECT_SIZE_COLUMNS
from bench.scoring.analysis.gaps import tabulate_gaps
from bench.scoring.analysis.importance import IMPORTANCE_COLUMNS
from bench.scoring.analysis.misclassified import find_misclassified_clips
from bench.scoring.analysis.seeds import tabulate_seed_scores
from bench.scoring.compared_cells import CellName, ComparedCells
from bench.scoring.conditions import (
    CONDITION_KEY_COLUMNS,
    CONDITION_PREDICTION_COLUMNS,
    CONDITION_SCORE_COLUMNS,
    score_condition,
)
from bench.scoring.estimates import Estimates
from bench.scoring.matrix import MATRIX_COLUMNS, iterate_entries, select_transfers, tabulate_entries
from bench.scoring.permutation_tests import PERMUTATION_COLUMNS, summarize_permutations
from bench.scoring.record import FoldRecord, RaterRecord, RunRecord
from bench.scoring.screening import compute_screening_scores
from bench.scoring.settings import SWEEP_COLUMNS, tabulate_sweep, tabulate_tuned_settings
from bench.scoring.training_data import CURVE_COLUMNS, EFFECT_COLUMNS
from bench.splitting.protocol import Protocol


@dataclass(repr=False)
class ScoredRun(ComparedCells):
    """What a run stores, and the tables that are derived from it. The writers of reports and directories take this."""

    experiment: Experiment
    record: RunRecord
    clips: pd.DataFrame  # the corpus's row for each clip that was used
    predictions: pd.DataFrame
    maps: pd.DataFrame  # each featureset's first two principal components
    permutations: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=PERMUTATION_COLUMNS))
    condition_predictions: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=CONDITION_PREDICTION_COLUMNS)
    )
    importance: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=IMPORTANCE_COLUMNS))
    effect_sizes: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=EFFECT_SIZE_COLUMNS))
    learning_curve: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=CURVE_COLUMNS))
    auxiliary_effects: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=EFFECT_COLUMNS))

    @property
    def target(self) -> Target:
        return TARGETS[self.record.kind](self.record.targets, self.record.classes)

    @property
    def failures(self) -> dict[CellName, str]:
        return {(cell.features, cell.classifier): cell.failure for cell in self.record.cells if cell.failure}

    @property
    def failed_cells(self) -> list[CellName]:
        return list(self.failures)

    @property
    def cells(self) -> list[CellName]:
        """The cells that were scored."""
        return [(cell.features, cell.classifier) for cell in self.record.cells if not cell.failure]

    @property
    def training_overlaps(self) -> dict[CellName, list[str]]:
        """For each cell that has any, how its pretrained models may have seen the tested clips."""
        cells = [cell for cell in self.record.cells if cell.training_overlaps]
        return {(cell.features, cell.classifier): cell.training_overlaps for cell in cells}

    @cached_property
    def first_seed_predictions(self) -> pd.DataFrame:
        """The predictions in the folds that `record` describes."""
        rows = self.predictions
        return rows[rows["seed"] == self.experiment.first_seed] if "seed" in rows else rows

    @cached_property
    def tested_speaker_count(self) -> int:
        return self.first_seed_predictions["speaker"].nunique()

    @property
    def positive_class(self) -> str:
        """The class that `--positive-class` names, or ""."""
        return self.experiment.positive_class and find_positive_class(self.target, self.experiment.positive_class)

    @cached_property
    def group_by_id(self) -> pd.Series:
        """The group of `--aggregate` for each clip id."""
        return get_group_names(self.clips, self.experiment.aggregate).set_axis(self.clips["id"])

    @cached_property
    def sampling_unit(self) -> str:
        """What intervals and tests treat as independent: the speaker, unless a group has several."""
        if self.experiment.aggregate and self.clips.groupby(self.group_by_id.to_numpy())["speaker"].nunique().max() > 1:
            return "group"
        return self.record.unit

    @cached_property
    def group_predictions(self) -> pd.DataFrame:
        """With `--aggregate`, a row for each cell, tested group and target. Otherwise it has no rows."""
        columns = ["features", "classifier", "group", "clip_count", "truth", "predicted"]
        if not (self.experiment.aggregate and self.cells):
            return pd.DataFrame(columns=columns)
        table = aggregate_predictions(self.predictions, self.group_by_id, self.target)
        return table[
            [*columns, *get_probability_columns(self.target.classes), "target", "fold", *list_seed_column(table)]
        ]

    def select_scored_rows(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """Return the rows that a score counts: the clips of `predictions`, or with `--aggregate` their groups."""
        if not self.experiment.aggregate:
            return predictions
        rows = aggregate_predictions(predictions, self.group_by_id, self.target)
        return rows.assign(speaker=rows["group"]) if self.sampling_unit == "group" else rows

    @property
    def protocol_kind(self) -> str:
        return Protocol.from_text(self.experiment.protocol).kind

    def select_headline_rows(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """Return `select_scored_rows`, without the diagonal of a matrix."""
        rows = self.select_scored_rows(predictions)
        return select_transfers(rows, self.clips) if self.protocol_kind == "matrix" else rows

    @cached_property
    def estimates(self) -> Estimates:
        rows, folds = self.select_headline_rows(self.predictions), self.record.folds
        if self.protocol_kind == "matrix":
            # Every clip is in one training set, and those sets are disjoint, so each counts once on either side.
            folds = [FoldRecord("transfers", train=len(self.clips), test=len(self.clips))]
        return self._create_estimates(rows, folds, averages_folds=self.protocol_kind in MULTI_CORPUS_PROTOCOLS)

    @property
    def chance_level(self) -> float:
        """The overall score of guessing: that in the run's folds if it is markedly lower than the nominal one."""
        estimates = self.estimates
        return (estimates.chance if estimates.is_biased[-1] else estimates.nominal_chance)[-1]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Scores of all folds' predictions pooled, or the mean of the `directions` or of the `matrix` off its diagonal.

        The later columns refer to the primary metric. `low` and `high` are NaN where there is no interval.
        """
        if not self.cells:
            return pd.DataFrame(columns=["features", "classifier"])
        return self._tabulate_scores(self.estimates, has_permutations=not self.permutations.empty)

    @cached_property
    def rater_scores(self) -> pd.DataFrame:
        """Each rater's score against the consensus of the others, after a row with an empty `rater` for all of them."""
        rows = map(msgspec.structs.astuple, self.record.raters)
        return pd.DataFrame(rows, columns=RaterRecord.__struct_fields__).astype({"score": float})

    @cached_property
    def directions(self) -> pd.DataFrame:
        """Under `--protocol cross`, the `scores` on each `test_corpus`. Otherwise it has no rows."""
        if not self.cells or self.protocol_kind != "cross":
            return pd.DataFrame(columns=["features", "classifier", "test_corpus"])
        tables = []
        for fold in self.record.folds:
            by_cell = [rows[rows["fold"] == fold.name] for rows in self.estimates.predictions]
            table = self._tabulate_scores(
                replace(self.estimates, predictions=by_cell, folds=[fold], averages_folds=False)
            )
            table.insert(2, "test_corpus", fold.name)
            tables.append(table.drop(columns=["fold_mean", "fold_std"]))
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def matrix(self) -> pd.DataFrame:
        """Under `--protocol matrix`, each cell's overall primary score for each training and test corpus."""
        if not self.cells or self.protocol_kind != "matrix":
            return pd.DataFrame(columns=MATRIX_COLUMNS)
        entries = iterate_entries(self.predictions, self.clips, self.record.folds)
        estimates = [self._create_estimates(rows, folds, averages_folds=False) for rows, folds in entries]
        return tabulate_entries(self.cells, estimates)

    @cached_property
    def conditions(self) -> pd.DataFrame:
        """Each cell's overall primary score under each test condition, and its difference from the clean score."""
        indices, rows = self.condition_predictions.groupby(CONDITION_KEY_COLUMNS).indices, []
        for cell in self.record.cells:
            for condition in cell.conditions:
                key = cell.features, cell.classifier, condition.name
                predictions = self.select_scored_rows(self.condition_predictions.iloc[indices[key]])
                cell_index = self.cells.index((cell.features, cell.classifier))
                scores = score_condition(self.estimates, cell_index, sort_predictions(predictions))
                rows.append([*key, *scores, condition.in_training])
        return pd.DataFrame(rows, columns=[*CONDITION_KEY_COLUMNS, *CONDITION_SCORE_COLUMNS, "in_training"])

    @cached_property
    def breakdown(self) -> pd.DataFrame:
        return tabulate_breakdown(self, self.clips)

    @cached_property
    def gaps(self) -> pd.DataFrame:
        return tabulate_gaps(self, self.clips)

    @cached_property
    def misclassified_clips(self) -> pd.DataFrame:
        return find_misclassified_clips(self.predictions, self.target)

    @cached_property
    def seed_scores(self) -> pd.DataFrame:
        return tabulate_seed_scores(self)

    @cached_property
    def sweep(self) -> pd.DataFrame:
        """With `--sweep`, the overall primary score of each cell by the value of each swept parameter."""
        cells = [cell for cell in self.record.cells if not cell.failure]
        is_swept = any(cell.sweep for cell in cells)
        return tabulate_sweep(cells, self.estimates) if is_swept else pd.DataFrame(columns=SWEEP_COLUMNS)

    @cached_property
    def tuned_settings(self) -> pd.DataFrame:
        """Each fold's inner scores of a featureset's tuned parameters, and of the auxiliary corpora's weight."""
        return tabulate_tuned_settings([cell for cell in self.record.cells if not cell.failure])

    def _create_estimates(self, rows: pd.DataFrame, folds: list[FoldRecord], averages_folds: bool) -> Estimates:
        ordered = sort_predictions(rows)
        indices = ordered.groupby(["features", "classifier"], sort=False).indices
        by_cell = [ordered.iloc[indices[cell]] for cell in self.cells]
        refit_scores = [cell.refit_scores for cell in self.record.cells if not cell.failure]
        return Estimates(self.target, by_cell, folds, averages_folds, refit_scores)

    def _tabulate_scores(self, estimates: Estimates, has_permutations: bool = False) -> pd.DataFrame:
        """Return a row for each cell, or with several targets or ratings for each of its targets and their mean."""
        targets = [*self.target.columns, "overall"]
        rows = [(*cell, target) for cell in self.cells for target in targets]
        table = pd.DataFrame(rows, columns=["features", "classifier", "target"])
        by_fold = pd.DataFrame(np.hstack(list(estimates.fold_scores)))
        low, high = estimates.compute_intervals()
        columns = estimates.metrics | {"fold_mean": by_fold.mean(), "fold_std": by_fold.std(), "low": low, "high": high}
        columns["chance"] = np.broadcast_to(estimates.chance, low.shape)
        if "mae" in columns:
            columns["mae"] = columns.pop("mae")  # released columns keep their positions
        if self.positive_class:
            columns |= compute_screening_scores(estimates, self.positive_class)
        if has_permutations:
            columns |= summarize_permutations(self.permutations, self.cells, self.target.columns, estimates.scores)
        if estimates.seed_count > 1:
            columns["seed_std"] = estimates.seed_scores.std(axis=-1, ddof=1)
        table = table.assign(**{name: np.ravel(values) for name, values in columns.items()})
        if isinstance(self.target, SingleLabel):
            return table[:: len(targets)].drop(columns="target").reset_index(drop=True)
        return table


def sort_predictions(rows: pd.DataFrame) -> pd.DataFrame:
    """Sort predictions, so that the cells' rows correspond however runs were joined or saved again."""
    return rows.sort_values(["id", "target", *list_seed_column(rows), "fold"])
