"""The directory of a study: a results directory for each corpus, and above them the tables across corpora."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec
import tomli_w

from bench.experiment.schema import Experiment
from bench.experiment.stored_options import build_stored_options
from bench.report.studies.files import render_study_files
from bench.results_io import writing
from bench.results_io.reading import parse_experiment, read_record, read_results
from bench.results_io.replacement import FailedRerunError, StoredRun
from bench.results_io.transaction import replace_run_files
from bench.scoring.record import FORMAT
from bench.scoring.studies.scored_study import ScoredStudy
from bench.storage.inventory import EXPERIMENT_NAME, RECORD_NAME
from benchcore.errors import InputError


class StudyRecord(msgspec.Struct):
    """What the run.json of a study has besides its options and its files."""

    corpora: dict[str, str] = {}  # the name of each corpus's directory, by that of the corpus
    failed_corpora: dict[str, str] = {}


@contextmanager
def reserve_study_directory(experiment: Experiment, run_experiments: Mapping[str, Experiment]) -> Iterator[None]:
    """Like `reserve_results_directory`, for `experiment.out` and for the directory of each corpus, by name."""
    with ExitStack() as stack:
        stack.enter_context(writing.reserve_results_directory(experiment))
        if experiment.out:
            for name, directory_name in _name_directories(run_experiments).items():
                out = str(Path(experiment.out, directory_name))
                run_experiment = replace(
                    run_experiments[name], out=out, report=experiment.report, overwrite=experiment.overwrite
                )
                stack.enter_context(writing.reserve_results_directory(run_experiment))
        yield


def save_study(study: ScoredStudy, out: str | Path, report: bool, overwrite: bool) -> Path:
    """Like `write_study`, for a caller that has not reserved `out`."""
    experiment = replace(study.experiment, out=str(out), report=report, overwrite=overwrite)
    with reserve_study_directory(experiment, {name: run.experiment for name, run in study.corpora.items()}):
        return write_study(study, out, report, overwrite)


def write_study(study: ScoredStudy, out: str | Path, report: bool, overwrite: bool) -> Path:
    """Write `study` to the reserved directory `out`, or to a new one if `out` is empty, and return it."""
    directory = Path(out).expanduser() if out else writing.create_directory("study")
    stored_run, directory_names = StoredRun(directory), _name_directories(study.corpora)
    _check_failures(study, directory, directory_names)
    for name, run in study.corpora.items():
        writing.write_results(run, directory / directory_names[name], report, overwrite)
    options = build_stored_options(study.experiment, directory)
    files = render_study(study, report or "report.html" in stored_run.owned_files)
    if not writing.has_user_experiment_file(study.experiment, stored_run):
        files[EXPERIMENT_NAME] = tomli_w.dumps(options)
    record = msgspec.to_builtins(StudyRecord(directory_names, study.failed_corpora))
    replace_run_files(directory, files, {"format": FORMAT, **record, "options": options})
    return directory


def render_study(study: ScoredStudy, report: bool) -> dict[str, str | bytes]:
    """Return the files that are derived from the runs, by relative path. `report` adds the page and figures."""
    files = render_study_files(study)
    if report and study.runs:
        from bench.report.page.study_page import render_study_page

        files |= render_study_page(study)
    return files


def read_study(directory: Path) -> ScoredStudy | None:
    """Return the study in `directory`, or None if it holds anything else."""
    record = _read_study_record(directory)
    if not record.corpora:
        return None
    if any(Path(name).name != name or name == ".." for name in record.corpora.values()):
        raise InputError(f"{directory / RECORD_NAME} is damaged: it names a directory outside {directory}.")
    runs = {name: read_results(directory / directory_name) for name, directory_name in record.corpora.items()}
    return ScoredStudy(parse_experiment(read_record(directory), directory), runs, record.failed_corpora)


def _read_study_record(directory: Path) -> StudyRecord:
    try:
        return msgspec.json.decode((directory / RECORD_NAME).read_bytes(), type=StudyRecord)
    except OSError, msgspec.DecodeError:  # `read_results` names the cause
        return StudyRecord()


def _name_directories(corpus_names: Mapping[str, object]) -> dict[str, str]:
    """Return a distinct directory name for each of `corpus_names`."""
    directory_names: dict[str, str] = {}
    for number, corpus_name in enumerate(corpus_names, start=1):
        name = writing.format_directory_name(corpus_name) or "corpus"
        while name in ("figures", *directory_names.values()):
            name += f"-{number}"
        directory_names[corpus_name] = name
    return directory_names


def _check_failures(study: ScoredStudy, directory: Path, directory_names: Mapping[str, str]) -> None:
    """Refuse to replace a stored score with a failure, before any corpus is written."""
    for name, run in study.corpora.items():
        StoredRun(directory / directory_names[name]).check_failures(run)
    if study.failed_corpora and _read_study_record(directory).corpora.keys() - study.corpora.keys():
        raise FailedRerunError(
            f"Not saved: {', '.join(study.failed_corpora)} failed, so {directory} keeps its earlier results. "
            "Fix the failure, or change --out."
        )
