"""The public class for the results of a run."""

from collections.abc import Mapping
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from bench.report.markdown import render_markdown
from bench.report.summary import conclude_run
from bench.results_io.writing import save_results
from bench.scoring.scored_run import ScoredRun

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results(ScoredRun):
    """A run's predictions and scores. Printing it, or displaying it in a notebook, renders its tables.

    Attributes:
        scores: A row for each cell, with its metrics as fractions and the 95% interval of the primary metric.
        comparisons: Each cell's difference from the baseline or the best cell, with its interval and p-value.
            With `compare`, a row for each planned pair instead, whose second cell is in `reference_features` and
            `reference_classifier`.
        directions: Under `protocol="cross"`, the scores on each test corpus.
        matrix: Under `protocol="matrix"`, each cell's score for each `train_corpus` and `test_corpus`.
        predictions: A row for each cell, tested clip and target. `probabilities` adds `p_CLASS` for each class.
        group_predictions: With `aggregate`, a row for each cell, tested group and target. `scores` then counts these.
        permutations: With `permutations`, the primary metric of each cell and target on each permutation.
        conditions: With `test_conditions`, each cell's score under each one, its difference from the clean score with
            an interval, and the fraction of unchanged predictions.
        condition_predictions: With `test_conditions`, the rows of `predictions` under each one.
        seed_scores: With several seeds, each cell's score under each. `scores` has their mean and `seed_std`, and the
            tables of predictions have a `seed` column.
        importance: With `importance`, the drop in each cell's score when a group of its features is permuted.
        effect_sizes: With `importance`, Cohen's d of each feature for each class, or Pearson's r for each rating.
        breakdown: Each cell's score by class or target, by speaker, and by each column of up to 12 values.
        gaps: For each cell and such column, the largest gap between two of its values, with an interval.
        misclassified_clips: The clips that more than half of the cells get wrong.
        rater_scores: With several raters for a clip, the score of each against the consensus of the others.
        sweep: With `sweep`, each cell's score and interval by the value of each swept parameter.
        tuned_settings: For a featureset such as "rmfcc:order=8/12" and for the weight of `auxiliary_corpus`, each
            fold's inner score of each setting, and whether it selected that one.
        auxiliary_effects: With `auxiliary_corpus`, each cell's score with and without it, and their paired difference.
        learning_curve: With `learning_curve`, each cell's score and interval by the number of training speakers.
        clips: The corpus's row for each clip that was used.
        failures: The cause for each (features, classifier) that could not be scored.
    """

    @classmethod
    def from_run(cls, run: ScoredRun) -> Self:
        """Return the data of `run` as an instance of this class."""
        return cls(*(getattr(run, field.name) for field in fields(run)))

    @property
    def conclusion(self) -> str:
        """The best cell and its score, the cells that cannot be told from it, and the chance level."""
        return conclude_run(self)

    @cached_property
    def figures(self) -> Mapping[str, Figure]:
        """The report's matplotlib figures by name, as in `results.figures["intervals"].savefig("intervals.pdf")`."""
        from bench.report.page.figure_set import FigureSet
        from bench.report.page.sections import build_sections

        return FigureSet(build_sections(self) if self.cells else [])

    def __repr__(self) -> str:
        return render_markdown(self)

    def _repr_markdown_(self) -> str:
        return repr(self)

    def save(self, directory: str | Path = "", *, report: bool = False, overwrite: bool = False) -> Path:
        """Write a results directory.

        Args:
            directory: The output directory; by default a new one under results/.
            report: Also write report.html and its figures.
            overwrite: Allow replacing the results of another experiment.

        Returns:
            The path of the directory.

        Raises:
            InputError: The directory cannot be written, or holds files or results that must not be replaced.
        """
        return save_results(self, directory, report, overwrite)
