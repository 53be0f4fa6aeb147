"""The public class for the results of one grid on several corpora."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pandas as pd

from bench.report.studies.files import render_study_markdown
from bench.report.studies.text import summarize_study
from bench.results import Results
from bench.results_io.optional_tables import DERIVED_TABLES, STORED_TABLES
from bench.results_io.studies import save_study
from bench.scoring.studies.scored_study import ScoredStudy
from bench.storage.inventory import TABLE_NAMES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RUN_TABLE_NAMES = (*TABLE_NAMES, *(table.attribute for table in (*STORED_TABLES, *DERIVED_TABLES)))


class Study(ScoredStudy):
    """The results of `per_corpus=True`, or of runs on several corpora. Printing it renders its tables.

    Every other table of `Results`, such as `predictions`, is an attribute too. It has the rows of all corpora, and
    the column `corpus`.

    Attributes:
        scores: The `scores` of every corpus, with the column `corpus`.
        mean_scores: Each cell's unweighted mean over the corpora, with its 95% interval and its mean rank.
        comparisons: As in `Results`, for those means. The test uses the speakers of all corpora.
        corpora: The `Results` of each corpus, by its name.
        failures: The cause for each (corpus,) and each (corpus, features, classifier) that could not be scored.
    """

    @classmethod
    def from_study(cls, study: ScoredStudy) -> Self:
        """Return the data of `study` as an instance of this class."""
        corpora = {name: Results.from_run(run) for name, run in study.corpora.items()}
        return cls(study.experiment, {**corpora}, study.failed_corpora)

    @property
    def conclusion(self) -> str:
        """The cell with the best mean over the corpora, and those that cannot be told from it."""
        return summarize_study(self).conclusion

    @cached_property
    def figures(self) -> Mapping[str, Figure]:
        """The matplotlib figures across corpora, by name. Each of `corpora` has its own."""
        from bench.report.page.figure_set import FigureSet
        from bench.report.page.study_page import build_study_sections

        return FigureSet(build_study_sections(self))

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in RUN_TABLE_NAMES:
            raise AttributeError(f"A Study has no attribute {name!r}. Its `corpora` holds the Results of each corpus.")
        return self.concatenate_tables(name)

    def __repr__(self) -> str:
        return render_study_markdown(self)

    def _repr_markdown_(self) -> str:
        return repr(self)

    def save(self, directory: str | Path = "", *, report: bool = False, overwrite: bool = False) -> Path:
        """Write a results directory for each corpus, and above them the tables across corpora.

        The arguments, the result and the errors are those of `Results.save`.
        """
        return save_study(self, directory, report, overwrite)
