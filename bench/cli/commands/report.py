"""bench report"""

import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from bench.cli.terminal import format_saved_message, print_results
from bench.report.studies.text import summarize_study
from bench.report.summary import summarize_run
from bench.results_io.loading import load_directories
from bench.results_io.studies import render_study
from bench.results_io.writing import render_results, render_stored_tables, update_report, write_joined_report
from bench.scoring.studies.scored_study import ScoredStudy
from bench.storage.locking import is_same_file, lock_output_directory


def write_report(directories: list[str], baseline: str = "", out: str = "", overwrite: bool = False) -> int:
    """Render the runs in `directories` to `out`. A single run or study is by default rendered in place."""
    first_directory = Path(directories[0]).expanduser()
    is_single_run = len(set(directories)) == 1 and first_directory.is_dir()
    is_in_place = is_single_run and (not out or is_same_file(first_directory, out))
    if is_in_place:
        out = directories[0]
    # The runs are read under the lock, so that an in-place report cannot describe a run that was replaced meanwhile.
    with lock_output_directory(Path(out).expanduser()) if out else nullcontext():
        results = load_directories(directories, baseline)
        if isinstance(results, ScoredStudy):
            files, summarize = render_study(results, report=True), partial(summarize_study, results)
        else:
            files, summarize = render_results(results, report=True), partial(summarize_run, results)
            files |= {} if is_in_place else render_stored_tables(results)
        directory = update_report(first_directory, files) if is_in_place else write_joined_report(out, files, overwrite)
    print_results(str(files["results.md"]), summarize)
    print(format_saved_message(directory), file=sys.stderr)
    return 0
