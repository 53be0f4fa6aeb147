"""Converting the arguments of the Python API to an experiment."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypedDict

import pandas as pd

from bench.execution.processes import restart_workers
from bench.experiment.command_defaults import COMMAND_DEFAULTS
from bench.experiment.options import make_experiment
from bench.experiment.schema import COMMAND_OPTIONS, CORPUS_OPTIONS, OPTIONS, Experiment, format_flag
from bench.plugins import convert_objects
from bench.storage.cache import Cache, compute_hash
from benchcore.errors import InputError
from classifiers.base import Classifier
from featuresets.base import Featureset

type StrPath = str | os.PathLike[str]
type CorpusSource = StrPath | pd.DataFrame | Sequence[StrPath]
type StringList = str | Sequence[str]


class Options(TypedDict, total=False):
    """The keywords of the Python API, for type checkers and editors. `run` declares those that change its result."""

    features: str | Featureset | Sequence[str | Featureset]
    clf: str | Classifier | Sequence[str | Classifier]
    sweep: StringList
    pattern: str
    column: StringList
    header: StringList
    audio_root: StrPath
    reader: str
    speakers: StrPath
    raters: StringList
    min_agreement: float
    where: StringList
    keep: StringList
    similar_ids: Literal["same", "different"]
    shared_ids: Literal["same", "different"]
    target: StringList
    task: Literal["classification", "regression"]
    classes: StringList
    protocol: str
    auxiliary_corpus: StrPath | Sequence[StrPath]
    auxiliary_weight: str | float
    stratify: Literal["auto", "none"]
    tuning: Literal["steady", "best"]
    tuning_scope: Literal["auto", "fold", "block"]
    allow_speaker_overlap: bool
    normalize: Literal["train", "speaker"]
    preprocess: StringList
    augment: StringList
    test_conditions: StringList
    plugin: StrPath | Sequence[StrPath]
    table: StrPath | Sequence[StrPath]
    probabilities: bool
    aggregate: str
    positive_class: str | int
    permutations: int
    learning_curve: bool
    baseline: str
    compare: StringList
    seed: int | str | Sequence[int]
    importance: bool
    precision: Literal["auto", "float32", "int8"]
    device: Literal["auto", "cpu", "cuda"]
    out: StrPath
    report: bool
    overwrite: bool
    jobs: int
    cluster: str
    cache: StrPath
    cache_limit: str


def build_experiment(
    command: str, corpus: CorpusSource | None, file: StrPath | None, options: Any, audio: object = ()
) -> tuple[Experiment, list[type]]:
    """Validate the arguments of an API function.

    Args:
        command: The subcommand whose options are accepted.
        corpus: Paths or a DataFrame; None for the corpus of `options` or `file`.
        file: An experiment file, or None.
        options: The keywords. They may contain instances and classes of components.
        audio: The audio files that were given instead of a corpus, if any.

    Returns:
        The experiment, and the plugin classes that its names refer to.
    """
    if corpus is not None:
        options = {**options, "corpus": corpus}
    _check_options_apply(options, command, has_audio_files=bool(audio))
    given_names = list(options)
    if not file:  # an experiment file describes the same pipeline for every command
        options = COMMAND_DEFAULTS.get(command, {}) | options
    options, plugin_classes = convert_objects(options)
    if any(cls.__module__ != "__main__" for cls in plugin_classes):
        restart_workers()  # they would keep the version of the module that they first imported
    if isinstance(corpus, pd.DataFrame):
        options["corpus"] = _write_manifest(corpus, Cache(options.get("cache")))
        options.setdefault("audio_root", Path.cwd())
    if "test_conditions" not in COMMAND_OPTIONS[command]:
        options["test_conditions"] = ()  # the experiment file of a run may name some
    experiment = make_experiment(file, **options)
    if command == "run" and experiment.model:
        _check_options_apply(given_names, "evaluate", has_audio_files=False)
    if (command != "run" or experiment.model) and len(experiment.seeds) > 1:
        if "seed" in given_names or experiment.model:
            raise InputError("Only a run that fits its models can repeat over several seeds. Give --seed one value.")
        experiment = replace(experiment, seed=experiment.first_seed)  # the experiment file is that of a run
    return experiment, plugin_classes


def _check_options_apply(names: Iterable[str], command: str, has_audio_files: bool) -> None:
    for name in names:
        if has_audio_files and name in CORPUS_OPTIONS:
            raise InputError(f"{format_flag(name)} does not apply to audio files given without a corpus. Omit it.")
        if name in OPTIONS and name not in COMMAND_OPTIONS[command]:
            raise InputError(f"{format_flag(name)} does not apply to {command}. Omit it.")


def _write_manifest(table: pd.DataFrame, cache: Cache) -> Path:
    """Write `table` to `cache`, so that it is read like any manifest and an experiment file can name it."""
    has_named_index = any(table.index.names)
    content = table.reset_index(drop=not has_named_index).to_csv(index=False)
    path = cache.root / "tables" / compute_hash(content) / "table" / "manifest.csv"
    cache.write_file(path, content.encode())
    return path
