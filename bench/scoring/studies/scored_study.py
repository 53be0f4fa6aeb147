"""The runs of one grid on several corpora, and the comparison of its cells across them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bench.experiment.schema import Experiment
from bench.labels.targets import Target
from bench.scoring.cell_pairs import CellName
from bench.scoring.compared_cells import ComparedCells
from bench.scoring.scored_run import ScoredRun
from bench.scoring.studies.estimates import StudyEstimates
from bench.scoring.studies.people import identify_people
from benchcore.errors import InputError


@dataclass(repr=False)
class ScoredStudy(ComparedCells):
    experiment: Experiment
    corpora: dict[str, ScoredRun]  # by the name of the corpus
    failed_corpora: dict[str, str] = field(default_factory=dict)  # the cause for each corpus that has no run

    def __post_init__(self) -> None:
        if len(target_kinds := sorted({run.record.kind for run in self.corpora.values()})) > 1:
            raise InputError(
                f"The runs have different kinds of target ({', '.join(target_kinds)}), so their scores are not "
                "comparable. Report them separately."
            )

    @property
    def scored_corpus_names(self) -> list[str]:
        """The corpora on which any cell was scored."""
        return [name for name, run in self.corpora.items() if run.cells]

    @property
    def runs(self) -> list[ScoredRun]:
        return [self.corpora[name] for name in self.scored_corpus_names]

    @property
    def target(self) -> Target:
        """That of the first corpus. The others have the same metrics, and may have other classes."""
        return self.runs[0].target

    @cached_property
    def listed_cells(self) -> list[CellName]:
        """The cells of any run, failed ones too."""
        return list(dict.fromkeys(cell for run in self.corpora.values() for cell in (*run.cells, *run.failed_cells)))

    @cached_property
    def cells(self) -> list[CellName]:
        """The cells that all `runs` scored. Only these have a mean."""
        return [cell for cell in self.listed_cells if self.runs and all(cell in run.cells for run in self.runs)]

    @property
    def failed_cells(self) -> list[CellName]:
        return [cell for cell in self.listed_cells if cell not in self.cells]

    @property
    def failures(self) -> dict[tuple[str, ...], str]:
        """The cause of each failure, by (corpus,) or by (corpus, features, classifier)."""
        failures: dict[tuple[str, ...], str] = {(name,): cause for name, cause in self.failed_corpora.items()}
        for name, run in self.corpora.items():
            failures |= {(name, *cell): cause for cell, cause in run.failures.items()}
        return failures

    @cached_property
    def estimates(self) -> StudyEstimates:
        corpora = []
        for run in self.runs:
            estimates, indices = run.estimates, [run.cells.index(cell) for cell in self.cells]
            predictions = [estimates.predictions[index] for index in indices]
            refit_scores = [estimates.refit_scores[index] for index in indices]
            corpora.append(replace(estimates, predictions=predictions, refit_scores=refit_scores))
        return StudyEstimates(corpora, identify_people(self.runs, self.experiment.shared_ids))

    @property
    def chance_level(self) -> float:
        return float(np.mean([run.chance_level for run in self.runs]))

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self.concatenate_tables("scores")

    @cached_property
    def mean_scores(self) -> pd.DataFrame:
        """The mean of each of `cells` over the corpora, with its interval, and its mean rank."""
        table = pd.DataFrame(self.cells, columns=["features", "classifier"])
        if not self.cells:
            return table.reindex(columns=[*table, "score", "low", "high", "chance", "mean_rank"])
        estimates = self.estimates
        low, high = estimates.compute_intervals()
        by_corpus = pd.DataFrame(np.column_stack([corpus.scores[:, -1] for corpus in estimates.corpora]))
        return table.assign(
            score=estimates.scores[:, -1],
            low=low[:, -1],
            high=high[:, -1],
            chance=self.chance_level,
            mean_rank=by_corpus.rank(ascending=False).mean(axis=1),
        )

    def concatenate_tables(self, attribute: str) -> pd.DataFrame:
        """Return the rows of the table `attribute` of every run, with the name of its corpus as `corpus`."""
        tables = [getattr(run, attribute).assign(corpus=name) for name, run in self.corpora.items()]
        return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
