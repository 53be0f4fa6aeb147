"""Reading a results directory of any format."""

from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from bench.experiment.schema import Experiment
from bench.experiment.stored_options import parse_stored_options
from bench.results_io.migrations import migrate_format_1
from bench.results_io.optional_tables import STORED_TABLES, parse_predictions
from bench.scoring.record import FORMAT, RunRecord
from bench.scoring.scored_run import ScoredRun
from bench.storage.inventory import EXPERIMENT_NAME, RECORD_NAME, TABLE_NAMES, hash_content
from bench.storage.table_files import format_csv, read_csv
from benchcore.errors import InputError


def read_results(directory: Path) -> ScoredRun:
    """Return the results that a run saved in `directory`."""
    try:
        stored = read_record(directory)
        experiment = parse_experiment(stored, directory)
        record = msgspec.convert(stored, RunRecord)
        clips, predictions, maps = (read_csv(_require_file(directory, name)) for name in TABLE_NAMES.values())
        _check_table_hash(directory / TABLE_NAMES["predictions"], predictions, stored.get("files", {}))
        clips = clips.astype({"audio_seconds": float, "audio_rate": int, "audio_clipped": float})
        predictions = parse_predictions(predictions, record)
        results = ScoredRun(experiment, record, clips, predictions, maps.astype({"x": float, "y": float}))
        for table in STORED_TABLES:
            if table.is_requested(experiment):
                rows = read_csv(_require_file(directory, table.file_name))
                _check_table_hash(directory / table.file_name, rows, stored.get("files", {}))
                setattr(results, table.attribute, table.parse(rows, record))
        _check_consistency(results)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None
    except (ValueError, KeyError, msgspec.MsgspecError) as error:
        raise InputError(f"{directory} is damaged ({error}). {_format_remedy(directory)}") from None
    return results


def read_record(directory: Path) -> dict[str, Any]:
    """Return the content of run.json, migrated to the current format."""
    stored = msgspec.json.decode(_require_file(directory, RECORD_NAME).read_bytes(), type=dict)
    if stored["format"] == 1:
        stored = migrate_format_1(stored, directory)
    if stored["format"] != FORMAT:
        raise InputError(f"{directory} was written by a newer serbench. Upgrade to read it.")
    return stored


def parse_experiment(stored: dict[str, Any], directory: Path) -> Experiment:
    """Return the options that ran, from the `stored` record of `directory`."""
    if "options" not in stored:
        raise InputError(f"{directory} holds a report, not a run. Name the directories of the runs.")
    return Experiment(**parse_stored_options(stored["options"], directory / RECORD_NAME))


def _require_file(directory: Path, name: str) -> Path:
    path = directory / name
    if path.is_symlink() and not path.exists():
        raise InputError(f"{path} is a link to {path.readlink()}, which is missing. Fetch or restore it.")
    if not path.is_file():
        raise InputError(f"{directory} has no {name}. {_format_remedy(directory)}")
    return path


def _format_remedy(directory: Path) -> str:
    if (directory / EXPERIMENT_NAME).is_file():
        return f"`bench run {directory / EXPERIMENT_NAME}` repeats the run."
    return "Name a directory that `bench run` wrote."


def _check_table_hash(path: Path, table: pd.DataFrame, hashes: dict[str, str]) -> None:
    expected = hashes.get(path.name)
    if not expected or hash_content(path.read_bytes()) == expected:
        return
    # A spreadsheet may have saved the same values with other quoting.
    if hash_content(format_csv(table).encode()) != expected:
        raise ValueError(f"{path.name} was changed after the run")


def _check_consistency(results: ScoredRun) -> None:
    """A file that was truncated, or saved again by a spreadsheet, must not silently change the scores."""
    rows, clips = results.predictions, results.clips.set_index("id")
    tested_clips = results.first_seed_predictions.drop_duplicates(["features", "classifier", "fold", "id"])
    clip_counts = tested_clips.groupby(["features", "classifier"]).size().to_dict()
    expected_count = sum(fold.test for fold in results.record.folds)
    if clip_counts != dict.fromkeys(results.cells, expected_count):
        raise ValueError("predictions.csv lacks rows")
    encoded_labels = results.target.encode_labels(pd.concat([rows["predicted"], rows["truth"]]))
    if pd.isna(encoded_labels).any() or (rows["id"].map(clips["speaker"]) != rows["speaker"]).any():
        raise ValueError("predictions.csv does not agree with clips.csv and run.json")
