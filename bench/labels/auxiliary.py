"""The corpora of --auxiliary-corpus, with their labels matched to the tested corpus's. No audio is read."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from bench.corpora.combining import pair_ambiguous_ids
from bench.corpora.corpus import get_metadata_columns
from bench.corpora.loaded import LoadedCorpus
from bench.corpora.loader import load_corpus
from bench.corpora.speaker_ids import format_examples
from bench.experiment.schema import Experiment
from bench.labels.class_labels import parse_classes
from bench.labels.class_matching import find_matching_classes, omit_foreign_classes
from bench.labels.groups import check_group_values
from bench.labels.numeric_labels import check_rating_scale, parse_binary_labels, parse_ratings
from bench.labels.targets import Regression, SingleLabel, Target
from bench.storage.cache import Cache
from benchcore.errors import InputError

DEFAULT_WEIGHTS = (0.0, 0.03, 0.1, 0.3)


class AuxiliaryCorpus(NamedTuple):
    source: str  # the value of the option
    corpus: LoadedCorpus
    table: pd.DataFrame  # the clips to train on; their labels are in the tested corpus's columns and spelling
    notes: list[str]


def parse_auxiliary_weights(experiment: Experiment) -> tuple[float, ...]:
    """Return the weights to try in ascending order, or none without --auxiliary-corpus. Raises InputError."""
    text = experiment.auxiliary_weight
    if not experiment.auxiliary_corpus:
        if text:
            raise InputError("--auxiliary-weight applies to --auxiliary-corpus. Add that, or omit the weight.")
        return ()
    try:
        weights = sorted(set(map(float, text.split("/")) if text else DEFAULT_WEIGHTS))
    except ValueError:
        weights = [math.nan]
    if not all(0 <= weight <= 1 for weight in weights) or not any(weights):
        raise InputError(f"--auxiliary-weight {text}: write weights from 0 to 1, not only 0, as in 0.1 or 0/0.1/0.3.")
    return tuple(weights)


def load_auxiliary_corpora(experiment: Experiment, cache: Cache) -> dict[str, LoadedCorpus]:
    """Return each auxiliary corpus by its source. The options that read and select the tested corpus do not apply."""
    corpora = {}
    for source in experiment.auxiliary_corpus:
        with name_auxiliary_errors(source):
            options = Experiment(corpus=(source,), target=experiment.target, task=experiment.task)
            corpora[source] = load_corpus(options, cache)
    return corpora


def omit_auxiliary_classes(experiment: Experiment, tested: LoadedCorpus, corpora: Sequence[LoadedCorpus]) -> Experiment:
    """Return `experiment` without those names of --classes that only the auxiliary `corpora` have."""
    if not (corpora and experiment.classes):
        return experiment
    name = (experiment.target or tested.targets)[0]
    own_labels, *foreign_labels = (
        set(corpus.table.get(_find_column(corpus, name), ())) for corpus in (tested, *corpora)
    )
    return replace(
        experiment, classes=omit_foreign_classes(experiment.classes, own_labels, set().union(*foreign_labels))
    )


def match_auxiliary_corpus(
    source: str, corpus: LoadedCorpus, tested: LoadedCorpus, target: Target, experiment: Experiment
) -> AuxiliaryCorpus:
    """Return the clips of `corpus` that have a label of `target`. Raises InputError if it shares speakers."""
    with name_auxiliary_errors(source):
        _check_speakers(corpus, tested, experiment.shared_ids)
        columns = {name: _find_column(corpus, name) for name in target.columns}
        if not any(columns.values()):
            raise InputError(
                f"{corpus.name} has no column {' or '.join(columns)}. Name its labels as in {tested.name}."
            )
        notes: list[str] = []
        if isinstance(target, SingleLabel):
            labels = {
                name: _match_classes(corpus, columns[name], target, experiment.classes, notes) for name in columns
            }
        else:
            labels = {name: _parse_numbers(corpus, column, target) for name, column in columns.items()}
            notes.append(f"Targets matched by name: {', '.join(name for name in columns if columns[name])}.")
            if absent_names := [name for name in columns if not columns[name]]:
                notes.append(f"It has no {', '.join(absent_names)}.")
        table = corpus.table.assign(**labels)
        table = table[(table[list(columns)] != "").any(axis=1)]
        if unlabelled_count := len(corpus.table) - len(table):
            notes.append(f"Clips with no matched label: {unlabelled_count:,}.")
        if experiment.shared_ids != "different" and (unknown_count := (table["speaker"] == "").sum()):
            notes.append(f"Left out, since their unknown speaker could be a tested one: {unknown_count:,} clips.")
            table = table[table["speaker"] != ""]
        if table.empty:
            raise InputError(
                f"no clip has a label and a speaker. {' '.join(notes)} --shared-ids different keeps those."
            )
        if experiment.aggregate:
            check_group_values(table, experiment.aggregate, corpus.kept_values)
    return AuxiliaryCorpus(source, corpus, table, notes)


@contextmanager
def name_auxiliary_errors(source: str) -> Iterator[None]:
    """Start each InputError with the option, since a message on a corpus otherwise seems to be on the tested one."""
    try:
        yield
    except InputError as error:
        cause = str(error).removeprefix(f"--corpus {source}: ")
        raise InputError(f"--auxiliary-corpus {source}: {cause}") from None


def _check_speakers(corpus: LoadedCorpus, tested: LoadedCorpus, shared_ids: str) -> None:
    for member in tested.members or [tested]:
        if shared_files := set(corpus.table["path"]) & set(member.table["path"]):
            raise InputError(
                f"it shares {len(shared_files):,} audio files with {member.name}, such as {min(shared_files)}. "
                "Name a corpus of other recordings and other speakers."
            )
        is_same_population = (corpus.speaker_namespace or corpus.name) == (member.speaker_namespace or member.name)
        speaker_ids = list(pair_ambiguous_ids(corpus, member, is_certain=is_same_population or shared_ids == "same"))
        if speaker_ids and shared_ids != "different":
            raise InputError(
                f"it shares {len(speaker_ids):,} speaker id(s) with {member.name}: {format_examples(speaker_ids)}. "
                "A tested speaker must not be trained on. Remove them from it, or add --shared-ids different if the "
                "ids match by chance."
            )


def _find_column(corpus: LoadedCorpus, name: str) -> str:
    """Return the column of `corpus` that is `name` in any case, or ""."""
    matches = [column for column in get_metadata_columns(corpus.table) if column.casefold() == name.casefold()]
    return name if name in matches else next(iter(matches), "")


def _match_classes(
    corpus: LoadedCorpus, column: str, target: Target, requested_classes: Sequence[str], notes: list[str]
) -> pd.Series:
    """Return the class of `target` for each clip, or "", and list in `notes` what was matched and what was not."""
    labels = parse_classes(corpus, column, [*requested_classes, *target.classes], [])
    classes, matched, dropped = {"": ""}, list[str](), list[str]()
    for label, clip_count in labels[labels != ""].value_counts().sort_index().items():
        matches = find_matching_classes(str(label), requested_classes, target.classes)
        classes[str(label)] = name = matches[0] if len(matches) == 1 else ""
        renaming = f" as {name}" if name and name != label else ""
        (matched if name else dropped).append(f"{label}{renaming} ({clip_count:,})")
    if len(set(classes.values()) - {""}) < 2:
        raise InputError(
            f"fewer than two of its classes ({', '.join(filter(None, classes))}) match the tested ones "
            f"({', '.join(target.classes)}). Pair them with --classes, as in --classes happy+joy,sad+sorrow."
        )
    notes.append(f"Classes matched by name: {', '.join(matched)}.")
    if dropped:
        notes.append(f"Left out: {', '.join(dropped)}.")
    if absent_names := [name for name in target.classes if name not in classes.values()]:
        notes.append(f"It has no {', '.join(absent_names)}.")
    return labels.map(classes)


def _parse_numbers(corpus: LoadedCorpus, column: str, target: Target) -> pd.Series:
    """Return the ratings or the binary labels in `column`; all are unrated if it is ""."""
    if not column:
        return pd.Series("", corpus.table.index)
    if not isinstance(target, Regression):
        return parse_binary_labels(corpus, corpus.table[column])
    ratings = parse_ratings(corpus, corpus.table[column])
    if errors := check_rating_scale(corpus, column, ratings):
        raise InputError(errors[0])
    return ratings
