"""Whether a run may replace the results that a directory holds."""

from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from bench.experiment.comparison import (
    find_changed_options,
    find_dangling_options,
    find_edited_sources,
    have_folds_changed,
)
from bench.experiment.migrations import IMPLIED_NAMES
from bench.experiment.options import make_experiment
from bench.experiment.schema import Experiment, format_flag
from bench.results_io.reading import parse_experiment, read_record
from bench.scoring.compared_cells import format_cell_name
from bench.scoring.scored_run import ScoredRun
from bench.storage.inventory import EXPERIMENT_NAME, RECORD_NAME, find_owned_files
from bench.storage.table_files import read_csv
from benchcore.errors import InputError

CELL_COLUMNS = ["features", "classifier"]
# Their definitions change between releases, so they do not show whether the predictions did.
STATISTIC_COLUMNS = ["fold_mean", "fold_std", "low", "high"]
TOLERANCE = 1e-4  # of a rating or a score; library versions round differently


class FailedRerunError(InputError):
    """Saving would replace a score with a failure."""


class StoredRun:
    """The results that are stored in `directory`. Any of their files may be missing."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.owned_files = find_owned_files(directory)

    def check_options(self, experiment: Experiment) -> None:
        """Refuse an `experiment` whose options differ from the stored ones. This check precedes the run."""
        if not self.owned_files:
            return
        stored = self._read_experiment()
        if not stored:
            content = "other results"
        elif names := _find_conflicting_options(stored, experiment):
            content = f"the results of other options ({', '.join(map(format_flag, names))})"
        else:
            return
        if self._has_scores():
            raise self._build_conflict_error(content)

    def check_failures(self, results: ScoredRun) -> None:
        """Refuse `results` that lack a stored score because a cell failed."""
        if not results.failures or (stored_table := self._read_stored_table()) is None:
            return
        stored_cells = set(stored_table[CELL_COLUMNS].drop_duplicates().itertuples(index=False, name=None))
        failed_cells = stored_cells & results.failures.keys()
        if failed_cells or (stored_cells and not results.cells):
            names = ", ".join(map(format_cell_name, sorted(failed_cells or results.failures)))
            raise FailedRerunError(
                f"Not saved: {names} failed, so {self.directory} keeps its earlier results. "
                "Fix the failure, or change --out."
            )

    def check_reproduced(self, results: ScoredRun) -> None:
        """Refuse `results` unless they come from the stored inputs, and reproduce the stored predictions."""
        stored = self._read_experiment() if self.owned_files else None
        stored_table = self._read_stored_table()
        if not stored or (stored_table is not None and stored_table.empty):
            return
        has_predictions = stored_table is not None and "predicted" in stored_table
        # Format 1, which has no fold digest, decoded some audio to other samples.
        is_digest_decisive = stored.fold_digest or not has_predictions
        if is_digest_decisive and stored.digest != results.experiment.digest:
            raise self._build_conflict_error("the results of other clips or labels")
        if have_folds_changed(stored, results.experiment):
            raise self._build_conflict_error("the results of other folds")
        if names := find_edited_sources([stored, results.experiment]):
            raise self._build_conflict_error(f"the results of another version of {names[0]}")
        new_table = results.predictions if has_predictions else results.scores
        if stored_table is None or _is_reproduced(stored_table, new_table):
            return
        changed_names = [name for name in IMPLIED_NAMES if getattr(stored, name) != getattr(results.experiment, name)]
        flags = " ".join(f"{format_flag(name)} {getattr(stored, name)}" for name in changed_names)
        hint = f" (they were made with {flags})" if flags else ""
        raise self._build_conflict_error(f"results that this run does not reproduce{hint}")

    def _read_experiment(self) -> Experiment | None:
        try:
            if RECORD_NAME in self.owned_files:
                return parse_experiment(read_record(self.directory), self.directory)
            return make_experiment(self.directory / EXPERIMENT_NAME)
        except ValueError, KeyError, msgspec.MsgspecError:  # a report, a newer format, or a damaged record
            return None

    def _read_stored_table(self) -> pd.DataFrame | None:
        """Return the predictions as text, or else the scores, which are all that a published table has."""
        for name in ("predictions.csv", "scores.csv"):
            if name in self.owned_files and (self.directory / name).exists():
                return read_csv(self.directory / name).drop(columns=STATISTIC_COLUMNS, errors="ignore")
        return None

    def _has_scores(self) -> bool:
        stored_table = self._read_stored_table()
        return stored_table is None or not stored_table.empty

    def _build_conflict_error(self, content: str) -> InputError:
        return InputError(f"{self.directory} holds {content}. Change --out, or add --overwrite.")


def _find_conflicting_options(stored: Experiment, new: Experiment) -> list[str]:
    """Return the options that differ, except those for which only `check_reproduced` can decide."""
    # Earlier formats imply other values than the defaults. Stored paths are relative, so they dangle once the
    # results or their inputs have been moved.
    undecidable_names = {*IMPLIED_NAMES, *find_dangling_options(stored)}
    return [name for name in find_changed_options(stored, new) if name not in undecidable_names]


def _is_reproduced(stored: pd.DataFrame, new: pd.DataFrame) -> bool:
    """Return whether `new` has each row of `stored`, in any order. It may also have cells that failed before."""
    key_columns = [name for name in (*CELL_COLUMNS, "id", "target", "fold", "seed") if name in stored]
    if not set(stored) <= set(new):
        return False
    keyed_rows = new.astype(dict.fromkeys(key_columns, str)).drop_duplicates(key_columns)  # `stored` is text
    matched_rows = stored[key_columns].merge(keyed_rows, how="left", on=key_columns)
    for name in stored.columns.difference(key_columns):
        if pd.api.types.is_numeric_dtype(new[name]):
            expected = pd.to_numeric(stored[name], errors="coerce")
            is_equal = np.allclose(matched_rows[name], expected, rtol=TOLERANCE, atol=TOLERANCE, equal_nan=True)
        else:
            is_equal = (matched_rows[name] == stored[name]).all()
        if not is_equal:
            return False
    return True
