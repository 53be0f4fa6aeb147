"""Selection of the clips that have a label and a speaker, according to --target, --task and --classes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from bench.corpora.corpus import SkippedClip, find_column
from bench.corpora.loaded import LoadedCorpus, format_keep_option
from bench.corpora.missing_values import is_missing
from bench.corpora.ratings import MAX_CLASS_CODE_COUNT
from bench.corpora.speaker_ids import UNKNOWN_SPEAKER_PREFIX
from bench.corpora.vocabulary import compute_value_key, unify_spellings
from bench.experiment.schema import Experiment
from bench.labels.class_labels import check_ambiguous_classes, parse_classes, select_classes
from bench.labels.numeric_labels import check_rater_values, check_rating_scale, parse_binary_labels, parse_ratings
from bench.labels.targets import MultiLabel, Regression, SingleLabel, Target
from benchcore.context import Task
from benchcore.errors import InputError

MAX_CLASS_COUNT = 100


@dataclass
class LabelledClips:
    """The rows of a corpus that have a label in one of the target `columns`, with those columns parsed."""

    table: pd.DataFrame
    columns: tuple[str, ...]
    task: Task
    unlabelled_count: int  # the number of rows that have no requested label
    class_set: str = ""  # the corpus's name for these classes
    skipped: list[SkippedClip] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    speakers_known: bool = True
    # `build_target` and `require_speakers` raise these, so that `bench info` can describe a corpus that a run refuses.
    label_errors: list[str] = field(default_factory=list)
    speaker_errors: list[str] = field(default_factory=list)

    def add_ratings(self, corpus: LoadedCorpus, column: str) -> None:
        """Parse `column` of the table as ratings."""
        ratings = parse_ratings(corpus, self.table[column])
        self.label_errors += check_rater_values(corpus, column) or check_rating_scale(corpus, column, ratings)
        self.table = self.table.assign(**{column: ratings})

    def build_target(self, table: pd.DataFrame) -> Target:
        """Return the target of `table`, a subset of these rows. Raises InputError if its labels are unusable."""
        if self.label_errors:
            raise InputError(self.label_errors[0])
        for column in self.columns:
            values = sorted(set(table[column].unique()) - {""})
            if len(values) < 2:
                description = f"only the value {values[0]!r}" if values else "no value"
                raise InputError(
                    f"The usable clips have {description} in {column!r}, and two are needed. Check --target and "
                    "--classes, and name a class that looks like a missing value with --keep."
                )
        if self.task == "regression":
            return Regression(self.columns)
        if len(self.columns) > 1:
            return MultiLabel(self.columns, ("0", "1"))
        numbers = pd.to_numeric(pd.Series(values), errors="coerce")
        are_ratings = len(values) > MAX_CLASS_CODE_COUNT and numbers.notna().all() and (numbers % 1).any()
        if len(values) > MAX_CLASS_COUNT or are_ratings:
            raise InputError(
                f"{self.columns[0]!r} has {len(values)} different values, which do not look like classes. "
                "For ratings, add --task regression; otherwise select some with --classes."
            )
        return SingleLabel(self.columns, tuple(values))


def label_corpus(corpus: LoadedCorpus, experiment: Experiment) -> LabelledClips:
    """Return the clips of `corpus` that have a label for the target and the task of `experiment`."""
    names = experiment.target or corpus.targets
    columns = tuple(dict.fromkeys(find_column(corpus.table, name, "--target") for name in names))
    labelled = LabelledClips(corpus.table, columns, experiment.task, 0, speakers_known=not corpus.may_have_clip_ids)
    labelled.speaker_errors += corpus.speaker_errors
    labelled.notes += corpus.speaker_errors  # only `bench info` shows them, since the other commands raise them
    if experiment.task == "classification" and len(columns) == 1:
        _add_classes(labelled, corpus, experiment)
    elif experiment.classes:
        raise InputError("--classes applies to one column of classes, not to several targets or to regression.")
    elif experiment.task == "regression":
        for column in columns:
            labelled.add_ratings(corpus, column)
    else:
        labels = {column: parse_binary_labels(corpus, corpus.table[column]) for column in columns}
        labelled.table = corpus.table.assign(**labels)
    has_label = (labelled.table[list(columns)] != "").any(axis=1)
    labelled.table = labelled.table[has_label]
    labelled.unlabelled_count = int((~has_label).sum())
    protocol_name, _, group_name = map(str.strip, experiment.protocol.partition(":"))
    if protocol_name == "group" and group_name:
        _parse_groups(labelled, corpus, find_column(corpus.table, group_name, "--protocol"))
    return labelled


def require_speakers(labelled: LabelledClips, corpus_name: str, allow_overlap: bool) -> None:
    """Skip the clips of `labelled` that have no speaker, since they could be the test speaker's.

    With `allow_overlap`, each gets a unique speaker id instead. Raises InputError for any of `speaker_errors`, or if
    no clip has a speaker.
    """
    if labelled.speaker_errors:
        raise InputError(labelled.speaker_errors[0])
    table = labelled.table
    is_unknown = table["speaker"] == ""
    if allow_overlap and is_unknown.any():
        labelled.table = table.assign(speaker=table["speaker"].mask(is_unknown, UNKNOWN_SPEAKER_PREFIX + table["id"]))
        labelled.speakers_known = False
        labelled.notes.append(f"{is_unknown.sum():,} clips have no known speaker, so a voice can be on both sides.")
    elif len(table) and is_unknown.all():
        raise InputError(
            f"{corpus_name} names no speakers, so none can be held out. Add a speaker column, name yours with "
            "--column speaker=NAME, or put {speaker} in a --pattern. For a table marked as speaker-dependent, "
            "add --allow-speaker-overlap --protocol kfold:5."
        )
    else:
        labelled.skipped += [SkippedClip(clip_id, "its speaker is not known") for clip_id in table["id"][is_unknown]]
        labelled.table = table[~is_unknown]


def _add_classes(labelled: LabelledClips, corpus: LoadedCorpus, experiment: Experiment) -> None:
    (column,) = labelled.columns
    class_sets = {}
    if labelled.columns == corpus.targets:
        class_sets = {name: text.split(",") for name, text in corpus.class_sets.items()}
    classes = list(experiment.classes) or next(iter(class_sets.values()), [])
    for name, members in class_sets.items():
        if _compute_class_keys(members) == _compute_class_keys(classes):
            labelled.class_set = name
    labels = parse_classes(corpus, column, classes, labelled.notes)
    if classes:
        # A partial copy may lack one of the corpus's default classes, which is not the user's error.
        labels = select_classes(labels, classes, require_all=bool(experiment.classes))
    if len(experiment.corpus) > 1:
        labels = _keep_shared_classes(labels, corpus.table["corpus"], labelled.notes)
    if not classes:
        labelled.label_errors += check_ambiguous_classes(corpus, column, labels)
    labelled.table = corpus.table.assign(**{column: labels})


def _parse_groups(labelled: LabelledClips, corpus: LoadedCorpus, column: str) -> None:
    """Give each group of --protocol group:COLUMN one spelling. A missing value is not a group."""
    if column == "speaker" or column in labelled.columns:
        return
    groups, kept_values = labelled.table[column], corpus.kept_values[column]
    has_no_group = is_missing(groups) & ~groups.isin(["", *kept_values]) & (labelled.table["speaker"] != "")
    if has_no_group.any():
        value = groups[has_no_group].iloc[0]
        labelled.label_errors.append(
            f"{corpus.name}: the {column} of {corpus.format_rows(labelled.table[groups == value])} is {value!r}, "
            f"which is a missing value, and --protocol needs a {column} for every clip. Fill it in, "
            f"or add {format_keep_option(column, value)} if it is a group."
        )
    labelled.table = labelled.table.assign(**{column: unify_spellings(groups, compute_value_key, kept_values)})


def _compute_class_keys(classes: Sequence[str]) -> set[frozenset[str]]:
    return {frozenset(map(compute_value_key, name.split("+"))) for name in classes}


def _keep_shared_classes(labels: pd.Series, corpus_names: pd.Series, notes: list[str]) -> pd.Series:
    """Empty the `labels` that do not occur in every corpus. `corpus_names` has the corpus of each row."""
    class_sets = [set(corpus_labels) - {""} for _, corpus_labels in labels.groupby(corpus_names)]
    shared = set.intersection(*class_sets)
    if len(shared) < 2:
        listing = "; ".join(", ".join(sorted(classes)) or "none" for classes in class_sets)
        raise InputError(f"The corpora share fewer than two classes ({listing}). Merge some with --classes a+b,c+d.")
    note = f"The shared classes are used: {', '.join(sorted(shared))}."
    is_dropped = ~labels.isin(["", *shared])
    descriptions = []
    for label, names in corpus_names[is_dropped].groupby(labels[is_dropped]):
        counts = ", ".join(f"{count:,} in {name}" for name, count in names.value_counts(sort=False).items())
        descriptions.append(f"{label} ({counts})")
    if descriptions:
        note += f" Left out: {', '.join(descriptions)}."
    notes.append(note)
    return labels.where(labels.isin(shared), "")
