"""Matching the labels of a corpus to the targets and classes of a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from bench.corpora.corpus import get_metadata_columns
from bench.corpora.loaded import LoadedCorpus
from bench.experiment.schema import Experiment
from bench.labels.class_matching import find_matching_classes, omit_foreign_classes
from bench.labels.labelling import LabelledClips, label_corpus
from bench.labels.targets import SingleLabel, Target
from bench.models.trained_model import ModelCard
from bench.scoring.formatting import format_count
from benchcore.errors import InputError
from classifiers.steps import format_list


@dataclass
class MatchedClips(LabelledClips):
    """Labelled clips whose classes are those of a model, which may have some that no clip has."""

    classes: tuple[str, ...] = ()
    target_indices: list[int] = field(default_factory=list)  # of each of `columns`, among the model's targets

    def build_target(self, table: pd.DataFrame) -> Target:
        target = super().build_target(table)
        return replace(target, classes=self.classes) if isinstance(target, SingleLabel) else target


def match_labels(corpus: LoadedCorpus, experiment: Experiment, card: ModelCard) -> MatchedClips:
    """Return the clips of `corpus` that have a label that the model of `card` can predict. Raises InputError."""
    columns = {name.casefold(): name for name in get_metadata_columns(corpus.table)}
    if missing_names := [name for name in card.targets if not experiment.target and name.casefold() not in columns]:
        raise InputError(
            f"The model predicts {format_list(card.targets)}, and {corpus.name} has no column {missing_names[0]!r}. "
            f"Name its labels with --target, from: {', '.join(columns.values())}."
        )
    names = experiment.target or card.targets
    target_indices = _find_target_indices(names, card.targets)
    labels = corpus.table.get(columns.get(names[0].casefold()), ())
    corpus_classes = omit_foreign_classes(experiment.classes, set(labels), card.classes)
    labelled = label_corpus(corpus, replace(experiment, target=names, classes=corpus_classes))
    matched = MatchedClips(**vars(labelled), classes=card.classes, target_indices=target_indices)
    for column, index in zip(matched.columns, target_indices, strict=True):
        if column.casefold() != card.targets[index].casefold():
            matched.notes.append(f"The model's {card.targets[index]} is scored against the column {column}.")
    if card.kind != "regression" and len(names) == 1:
        _match_classes(matched, experiment.classes, corpus.name)
    return matched


def _find_target_indices(names: Sequence[str], model_targets: Sequence[str]) -> list[int]:
    """Match by name, or else by position."""
    indices = {name.casefold(): index for index, name in enumerate(model_targets)}
    if all(name.casefold() in indices for name in names):
        return [indices[name.casefold()] for name in names]
    if len(names) != len(model_targets):
        raise InputError(
            f"--target {','.join(names)} does not match the model's targets, {','.join(model_targets)}. "
            "Name some of those, or one column for each in that order."
        )
    return list(range(len(names)))


def _match_classes(matched: MatchedClips, requested_classes: Sequence[str], corpus_name: str) -> None:
    """Replace each label by the model's class, drop the clips without one, and note how the classes were matched."""
    (column,) = matched.columns
    clip_counts = matched.table[column].value_counts().sort_index()
    model_classes = {label: _find_model_class(label, requested_classes, matched.classes) for label in clip_counts.index}
    pairs = [label if label == name else f"{label} as {name}" for label, name in model_classes.items() if name]
    if len(set(model_classes.values()) - {""}) < 2:
        raise InputError(
            f"Fewer than two classes of {corpus_name} ({', '.join(model_classes)}) match the model's "
            f"({', '.join(matched.classes)}). Pair them with --classes, as in --classes happy+joy,sad+sorrow."
        )
    note = f"The classes were matched to the model's by name: {', '.join(pairs)}."
    if others := [label for label, name in model_classes.items() if not name]:
        listing = format_list(f"{label} ({format_count(clip_counts[label], 'clip')})" for label in others)
        note += f" The model lacks {listing}, which were left out."
    if absent_names := [name for name in matched.classes if name not in model_classes.values()]:
        note += f" No clip is {' or '.join(absent_names)}, so that prediction counts as an error."
    matched.notes.append(note)
    table = matched.table.assign(**{column: matched.table[column].map(model_classes)})
    matched.table = table[table[column] != ""]
    matched.unlabelled_count += len(table) - len(matched.table)


def _find_model_class(label: str, requested_classes: Sequence[str], model_classes: Sequence[str]) -> str:
    """Return the class that has a name in common with `label` or with its entry of --classes, or ""."""
    matches = find_matching_classes(label, requested_classes, model_classes)
    if len(matches) > 1:
        raise InputError(f"The class {label} matches the model's {format_list(matches)}. Separate them in --classes.")
    return matches[0] if matches else ""
