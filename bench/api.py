"""The Python API. Each function takes its command's options as keywords, with `_` for `-`."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

import pandas as pd

from bench.arguments import CorpusSource, Options, StrPath, build_experiment
from bench.audio.formats import SUFFIXES
from bench.evaluation.runner import run_experiment
from bench.evaluation.studies.planning import PlannedStudy, plan_study
from bench.evaluation.studies.runner import run_study
from bench.experiment.options import list_input_paths
from bench.experiment.schema import Experiment
from bench.preview.planning import preview_experiment
from bench.preview.preview import Preview
from bench.results import Results
from bench.results_io.loading import load_directories
from bench.results_io.replacement import FailedRerunError
from bench.results_io.studies import reserve_study_directory, write_study
from bench.results_io.writing import reserve_results_directory, write_results
from bench.scoring.scored_run import ScoredRun
from bench.storage.leases import hold_cache_leases
from bench.storage.locking import reserve_output_file
from bench.storage.table_files import write_file
from bench.study import Study
from benchcore.errors import InputError, create_missing_extra_error

if TYPE_CHECKING:
    from bench.description import Description
    from bench.model import Model


@overload
def run(
    corpus: CorpusSource | None = None,
    *,
    file: StrPath | None = None,
    dry_run: Literal[True],
    per_corpus: bool = False,
    **options: Unpack[Options],
) -> Preview: ...
@overload
def run(
    corpus: CorpusSource | None = None,
    *,
    file: StrPath | None = None,
    per_corpus: Literal[True],
    **options: Unpack[Options],
) -> Study: ...
@overload
def run(corpus: CorpusSource | None = None, *, file: StrPath | None = None, **options: Unpack[Options]) -> Results: ...
def run(
    corpus: CorpusSource | None = None, *, file: StrPath | None = None, **options: Any
) -> Results | Study | Preview:
    """Score each featureset with each classifier on held-out speakers.

    Args:
        corpus: A corpus directory, a manifest, a list of these, or a DataFrame with a manifest's columns. By default,
            that of `file`, or else the synthetic demo corpus.
        file: An experiment file. `corpus` and `options` override its options.
        **options: The options of `bench run`, with `_` for `-`, such as `features="mfcc,is10"`, `clf="svm"` and
            `protocol="kfold:5"`. `features` and `clf` also accept instances. Files are written only if `out` or
            `report` is set.

    Returns:
        The predictions and the scores. A cell that fails raises no exception, and is listed in `failures`.
        With `per_corpus=True` it is a `Study`, which lists a corpus that fails there too.
        With `dry_run=True` it is a `Preview`, and nothing is run.

    Raises:
        InputError: An option or the corpus is invalid, or `out` cannot be written or holds other results.

    Warns:
        UserWarning: A cell that has a score in `out` failed, so nothing was saved.
    """
    experiment, plugin_classes = build_experiment("run", corpus, file, options)
    if experiment.dry_run:
        return preview_experiment(experiment, plugin_classes)
    if experiment.per_corpus:
        return _run_and_save_study(plan_study(experiment, plugin_classes))
    return _save_requested_results(experiment, lambda: score_experiment(experiment, plugin_classes))


@hold_cache_leases()
def score_experiment(experiment: Experiment, plugin_classes: Sequence[type] = ()) -> ScoredRun:
    """Run `experiment`, or repeat the evaluation that wrote its file."""
    if not experiment.model:
        return run_experiment(experiment, plugin_classes)
    from bench.models.evaluation.plan import adopt_model_options
    from bench.models.evaluation.runner import run_evaluation
    from bench.models.serialization import read_model

    model = read_model(experiment.model, [*experiment.plugin, *plugin_classes])
    return run_evaluation(model, adopt_model_options(experiment, model))


def _save_requested_results(experiment: Experiment, compute_run: Callable[[], ScoredRun]) -> Results:
    if not (experiment.out or experiment.report):
        return Results.from_run(compute_run())
    with reserve_results_directory(experiment):
        results = Results.from_run(compute_run())
        with _warn_if_not_saved():
            write_results(results, experiment.out, experiment.report, experiment.overwrite)
    return results


def _run_and_save_study(planned: PlannedStudy) -> Study:
    experiment = planned.experiment
    if not (experiment.out or experiment.report):
        return Study.from_study(run_study(planned))
    with reserve_study_directory(experiment, planned.run_experiments):
        study = Study.from_study(run_study(planned))
        with _warn_if_not_saved():
            write_study(study, experiment.out, experiment.report, experiment.overwrite)
    return study


@contextmanager
def _warn_if_not_saved() -> Iterator[None]:
    try:
        yield
    except FailedRerunError as error:  # the caller needs `failures` to see the cause
        warnings.warn(str(error), stacklevel=5)


def info(corpus: CorpusSource | None = None, **options: Unpack[Options]) -> Description:
    """Describe a corpus, and audit it for leakage and confounds that could inflate a score.

    Args:
        corpus: A corpus directory, a manifest, a list of these, or a DataFrame with a manifest's columns. By default,
            the synthetic demo corpus.
        **options: The options of `bench info`, with `_` for `-`, such as `pattern`, `where` and `target`.

    Returns:
        A description with the DataFrames `clips` (the usable ones) and `skipped` (with the causes), and the audit's
        `findings`. Printing it gives the text of `bench info`.

    Raises:
        InputError: An option is invalid, or the corpus cannot be read.
    """
    from bench.description import describe_corpus

    experiment, _ = build_experiment("info", corpus, None, options)
    return describe_corpus(experiment)


def extract(
    corpus: CorpusSource | None = None, *, audio: StrPath | Sequence[StrPath] = (), **options: Unpack[Options]
) -> pd.DataFrame:
    """Extract a feature vector from each clip of a corpus, or from audio files.

    Args:
        corpus: A corpus directory, a manifest, a list of these, or a DataFrame with a manifest's columns. By default,
            the synthetic demo corpus.
        audio: Audio files, or directories that are searched recursively, instead of `corpus`.
        **options: The options of `bench extract` other than `out` and `overwrite`, with `_` for `-`. `features` is
            `is10` by default, and also accepts instances.

    Returns:
        A row for each usable clip: the columns that identify it, then a named column for each feature.
        `attrs["skipped"]` has the cause for each clip that is omitted.

    Raises:
        InputError: An option or the corpus is invalid, no clip is usable, or a featureset fails or requires fitting.
    """
    from bench.feature_export import build_feature_table

    experiment, plugin_classes = build_experiment("extract", corpus, None, options, audio)
    return build_feature_table(experiment, plugin_classes, audio)


def train(corpus: CorpusSource | None = None, *, file: StrPath | None = None, **options: Unpack[Options]) -> Model:
    """Fit one featureset and one classifier on all clips, with the pipeline that a fold of `run` fits.

    Args:
        corpus: A corpus directory, a manifest, a list of these, or a DataFrame with a manifest's columns. By default,
            that of `file`, or else the synthetic demo corpus.
        file: An experiment file. `corpus` and `options` override its options.
        **options: The options of `bench train`, with `_` for `-`. Without `file`, the defaults are
            `features="is10"`, `clf="svm"`, `preprocess="trim,loudness"` and `augment="standard"`; "none" turns off
            either of the last two. `features` and `clf` also accept an instance. It is saved only if `out` is set.

    Returns:
        The fitted model, with `predict`, `save` and `card`.

    Raises:
        InputError: An option or the corpus is invalid, several featuresets or classifiers are named, fitting fails, or
            `out` is an input, is an audio file, or exists without `overwrite`.
    """
    from bench.model import Model
    from bench.models.training import train_model

    experiment, plugin_classes = build_experiment("train", corpus, file, options)
    if not experiment.out:
        return Model.from_trained(train_model(experiment, plugin_classes))
    output_path = Path(experiment.out).expanduser()
    if output_path.suffix.lower() in SUFFIXES and output_path.is_file():
        raise InputError(f"--out {experiment.out} is an audio file, which a model never replaces. Change --out.")
    input_paths = [*list_input_paths(experiment), str(file or "")]
    with reserve_output_file(experiment.out, experiment.overwrite, input_paths):
        model = Model.from_trained(train_model(experiment, plugin_classes))
        model.save(experiment.out, overwrite=experiment.overwrite)
    return model


def evaluate_model(model: Model | StrPath, corpus: CorpusSource, **options: Unpack[Options]) -> Results:
    """Score a trained model on labelled audio that it was not trained on.

    Args:
        model: A model, or the path of one.
        corpus: A corpus directory, a manifest, a list of these, or a DataFrame with a manifest's columns.
        **options: The options of `bench evaluate`, with `_` for `-`, such as `test_conditions`, `classes` and
            `target`. Files are written only if `out` or `report` is set.

    Returns:
        The predictions and the scores, as `run` gives them. `record.notes` says how the classes were matched, and
        names any speaker ids that the training corpus has too.

    Raises:
        InputError: An option or the corpus is invalid, fewer than two classes match the model's, or the model was
            trained on one of the clips.
    """
    from bench.model import Model, load_model
    from bench.models.evaluation.plan import adopt_model_options
    from bench.models.evaluation.runner import run_evaluation

    experiment, plugin_classes = build_experiment("evaluate", corpus, None, options)
    loaded_model = model if isinstance(model, Model) else load_model(model, [*experiment.plugin, *plugin_classes])
    experiment = adopt_model_options(experiment, loaded_model)
    return _save_requested_results(experiment, lambda: run_evaluation(loaded_model, experiment))


def export_model(model: Model | StrPath, out: StrPath, *, overwrite: bool = False) -> str:
    """Write a model as one ONNX file, which onnxruntime runs without serbench. It needs the `deep` extra.

    The output is `probabilities` or `ratings`, and the metadata `classes` names its columns in a JSON list.

    Args:
        model: A model, or the path of one. Its classifier is `svm`, `ridge`, `kernel-ridge`, `mlp` or `xgboost`.
        out: The file to write, whose name ends in .onnx.
        overwrite: Allow replacing an existing file.

    Returns:
        The name of the graph's input: "waveform" for Whisper, with the shape (sample_count,) at 16 kHz, or else
        "features", with the shape (clip_count, feature_count) and the columns of `extract`.

    Raises:
        InputError: A part of the model has no graph, the graph's outputs differ from the model's by more than 0.001,
            or `out` cannot be written or exists without `overwrite`.
    """
    from bench.model import Model, load_model

    if Path(out).suffix.lower() != ".onnx":
        raise InputError(f"--out {out}: the name must end in .onnx.")
    if missing_names := [name for name in ("onnx", "onnxruntime") if not find_spec(name)]:
        raise create_missing_extra_error("bench export", " and ".join(missing_names), "deep")
    from bench.models.export.exporter import build_onnx_file
    from bench.models.export.support import starts_at_waveform

    loaded_model = model if isinstance(model, Model) else load_model(model)
    with reserve_output_file(Path(out), overwrite, [loaded_model.path] if loaded_model.path else []):
        write_file(Path(out), build_onnx_file(loaded_model))
    return "waveform" if starts_at_waveform(loaded_model) else "features"


def load_results(*directories: StrPath, baseline: str = "") -> Results | Study:
    """Load a saved run or study, or join several.

    Args:
        *directories: Directories that `run` or `save` wrote.
        baseline: The cell that the others are compared with, such as "is10" or "is10 x svm". By default, the first
            stored baseline, or else the best cell.

    Returns:
        The results, with the cells of all `directories` in one paired table. For several corpora, a `Study`.

    Raises:
        InputError: A directory is missing or damaged, two runs on one corpus differ in their clips, labels or folds,
            or `baseline` does not match exactly one cell.
    """
    results = load_directories(directories, baseline)
    return Results.from_run(results) if isinstance(results, ScoredRun) else Study.from_study(results)
