"""Writing a run, or a report of runs, to a directory."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import msgspec
import tomli_w

from bench.experiment.comparison import find_changed_options
from bench.experiment.options import list_input_paths, make_experiment
from bench.experiment.schema import Experiment
from bench.experiment.stored_options import build_stored_options
from bench.report.latex import render_latex
from bench.report.markdown import render_markdown
from bench.results_io.optional_tables import DERIVED_TABLES, STORED_TABLES
from bench.results_io.reading import read_record
from bench.results_io.replacement import StoredRun
from bench.results_io.transaction import FileContents, check_ownership, replace_run_files
from bench.scoring.record import FORMAT
from bench.scoring.scored_run import ScoredRun
from bench.storage.cache import CACHE_DIRECTORY_NAME
from bench.storage.inventory import DATAFRAME_NAME, EXPERIMENT_NAME, RECORD_NAME, TABLE_NAMES, list_run_files
from bench.storage.locking import check_writable, is_same_file, lock_output_directory
from bench.storage.table_files import format_csv
from benchcore.errors import InputError

DEFAULT_PARENT_DIRECTORY = Path("results")
# A report cannot rebuild these.
DATA_FILE_NAMES = (
    *TABLE_NAMES.values(),
    *(table.file_name for table in STORED_TABLES),
    EXPERIMENT_NAME,
    DATAFRAME_NAME,
)
RENDERED_FILE_NAMES = ("scores.csv", "comparisons.csv", "results.md", "results.tex")
PAGE_FILE_NAMES = ("report.html", "figures/intervals.pdf")  # the other figures' names depend on the results


@contextmanager
def reserve_results_directory(experiment: Experiment) -> Iterator[None]:
    """Lock `experiment.out`, and run those checks of `write_results` that do not depend on the results."""
    directory = Path(experiment.out).expanduser()
    with lock_output_directory(directory) if experiment.out else nullcontext():
        if experiment.out:
            _check_destination(experiment, StoredRun(directory), experiment.report, experiment.overwrite)
        else:
            check_writable(DEFAULT_PARENT_DIRECTORY)
        yield


def save_results(results: ScoredRun, out: str | Path, report: bool, overwrite: bool) -> Path:
    """Like `write_results`, for a caller that has not locked `out`."""
    with lock_output_directory(Path(out).expanduser()) if out else nullcontext():
        return write_results(results, out, report, overwrite)


def write_results(results: ScoredRun, out: str | Path, report: bool, overwrite: bool) -> Path:
    """Write `results` to the locked directory `out`, or to a new one if `out` is empty, and return it."""
    directory = Path(out).expanduser() if out else create_directory(results.record.corpus)
    stored_run = StoredRun(directory)
    stored_run.check_failures(results)
    _check_destination(results.experiment, stored_run, report, overwrite)
    if not overwrite:
        stored_run.check_reproduced(results)
    options = build_stored_options(_relocate_dataframe(results.experiment, directory), directory)
    files: dict[str, str | bytes] = {name: format_csv(getattr(results, table)) for table, name in TABLE_NAMES.items()}
    for table in STORED_TABLES:
        if table.is_requested(results.experiment):
            files[table.file_name] = format_csv(getattr(results, table.attribute))
    if _is_from_dataframe(results.experiment):
        files[DATAFRAME_NAME] = Path(results.experiment.corpus[0]).read_bytes()
    if not has_user_experiment_file(results.experiment, stored_run):
        files[EXPERIMENT_NAME] = tomli_w.dumps(options)
    files |= render_results(results, report or "report.html" in stored_run.owned_files)
    record = msgspec.to_builtins(results.record) | {"options": options}
    input_names = _find_input_files(results.experiment, directory, stored_run.owned_files)
    replace_run_files(directory, files, record, retained=input_names)
    return directory


def update_report(directory: Path, files: FileContents) -> Path:
    """Replace the rendered files of the run in the locked `directory`, and return it."""
    replace_run_files(directory, files, read_record(directory), retained=DATA_FILE_NAMES)
    return directory


def write_joined_report(out: str, files: FileContents, overwrite: bool) -> Path:
    """Write a report to the locked directory `out`, or to a new one if `out` is empty, and return it."""
    directory = Path(out).expanduser() if out else create_directory("report")
    run_files = list_run_files(directory)
    if run_files.keys() & {*TABLE_NAMES.values(), EXPERIMENT_NAME}:
        raise InputError(f"{directory} holds a run, which a report never replaces. Change --out.")
    if run_files and not overwrite:
        raise InputError(f"{directory} holds an earlier report. Change --out, or add --overwrite.")
    replace_run_files(directory, files, {"format": FORMAT})
    return directory


def render_stored_tables(results: ScoredRun) -> dict[str, str | bytes]:
    """Return the optional tables of `results` that have rows, for a report outside the directory of its run."""
    tables = {table.file_name: getattr(results, table.attribute) for table in STORED_TABLES}
    return {name: format_csv(rows) for name, rows in tables.items() if len(rows)}


def render_results(results: ScoredRun, report: bool) -> dict[str, str | bytes]:
    """Return the files that are derived from the predictions, by relative path. `report` adds the page and figures."""
    files: dict[str, str | bytes] = {
        "scores.csv": format_csv(results.scores.round(6)),
        "results.md": render_markdown(results),
    }
    if results.cells:
        files |= {"comparisons.csv": format_csv(results.comparisons.round(6)), "results.tex": render_latex(results)}
        for table in DERIVED_TABLES:
            if not (rows := getattr(results, table.attribute)).empty or not table.needs_rows:
                files[table.file_name] = format_csv(rows.round(6) if table.is_rounded else rows)
        if report:
            from bench.report.page.rendering import render_page_and_figures

            files |= render_page_and_figures(results)
    return files


def _check_destination(experiment: Experiment, stored_run: StoredRun, report: bool, overwrite: bool) -> None:
    directory = stored_run.directory
    names = [RECORD_NAME, *TABLE_NAMES.values(), *RENDERED_FILE_NAMES]
    if report or "report.html" in stored_run.owned_files:
        names += PAGE_FILE_NAMES
    names += [table.file_name for table in (*STORED_TABLES, *DERIVED_TABLES) if table.is_requested(experiment)]
    if _is_from_dataframe(experiment):
        names.append(DATAFRAME_NAME)
    if not has_user_experiment_file(experiment, stored_run):
        names.append(EXPERIMENT_NAME)
    if input_names := _find_input_files(experiment, directory, names):
        raise InputError(f"{directory / input_names[0]} is an input of this run, and is never replaced. Change --out.")
    check_ownership(directory, names, stored_run.owned_files)
    if not overwrite:
        stored_run.check_options(_relocate_dataframe(experiment, directory))


def _find_input_files(experiment: Experiment, directory: Path, names: Iterable[str]) -> list[str]:
    """Return those of `names` that are the manifest, a table or a plugin of `experiment`."""
    input_paths = list_input_paths(experiment)
    return [name for name in names if any(is_same_file(directory / name, path) for path in input_paths)]


def has_user_experiment_file(experiment: Experiment, stored_run: StoredRun) -> bool:
    """Return whether the user wrote or edited the directory's experiment file, and it matches `experiment`."""
    if EXPERIMENT_NAME not in stored_run.owned_files:
        with suppress(InputError):
            return not find_changed_options(make_experiment(stored_run.directory / EXPERIMENT_NAME), experiment)
    return False


def _is_from_dataframe(experiment: Experiment) -> bool:
    return CACHE_DIRECTORY_NAME in Path(experiment.corpus[0]).parts


def _relocate_dataframe(experiment: Experiment, directory: Path) -> Experiment:
    """A DataFrame is copied to the results, since it must outlive the cache for the run to be repeated."""
    if _is_from_dataframe(experiment):
        return replace(experiment, corpus=(str(directory / DATAFRAME_NAME),))
    return experiment


def format_directory_name(corpus_name: str) -> str:
    return re.sub(r"\W+", "-", corpus_name.lower())[:40].strip("-")


def create_directory(corpus_name: str) -> Path:
    """Create and return a new directory for results, named after the time and `corpus_name`."""
    check_writable(DEFAULT_PARENT_DIRECTORY)
    name = time.strftime("%Y%m%d-%H%M%S-") + format_directory_name(corpus_name)
    for attempt in count(1):
        directory = DEFAULT_PARENT_DIRECTORY / (name if attempt == 1 else f"{name}-{attempt}")
        with suppress(FileExistsError):
            directory.mkdir(parents=True)
            break
    return directory
