"""Stage 1 of a run: validate the options, and load and label the corpus. No audio is read, so it fails early."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench.audio.augmentation import parse_augmentation
from bench.audio.preprocessing import parse_preprocessing
from bench.audio.transforms.base import Chain, Transform
from bench.audio.transforms.conditions import parse_conditions
from bench.corpora.loaded import LoadedCorpus
from bench.corpora.loader import load_corpus
from bench.evaluation.cells import Cell, add_sources, parse_cells
from bench.evaluation.conditions.planning import check_directories
from bench.evaluation.config import FitConfig
from bench.execution.devices import create_context
from bench.execution.fingerprints.tracking import track_plugins
from bench.experiment.options import get_table_name
from bench.experiment.schema import Experiment
from bench.extraction.precomputed.metadata import MetadataSource
from bench.extraction.runner import ExtractionRunner
from bench.labels.auxiliary import (
    AuxiliaryCorpus,
    load_auxiliary_corpora,
    match_auxiliary_corpus,
    omit_auxiliary_classes,
    parse_auxiliary_weights,
)
from bench.labels.groups import check_group_labels, check_group_values, find_positive_class
from bench.labels.labelling import LabelledClips, label_corpus, require_speakers
from bench.labels.targets import Target
from bench.plugins import load_catalogs
from benchcore.component import Component
from benchcore.errors import InputError
from featuresets.metadata import Metadata


@dataclass(frozen=True)
class ExperimentPlan:
    experiment: Experiment
    cells: Sequence[Cell]
    components: Sequence[Component]  # of all cells
    augmentations: Sequence[Transform]  # one for each copy of a training clip
    preprocessing: tuple[str, ...]
    conditions: Mapping[str, Chain]  # of --test-conditions, by name
    config: FitConfig
    corpus: LoadedCorpus
    labelled: LabelledClips
    rating_columns: tuple[str, ...]  # that encoders learn besides the target
    runner: ExtractionRunner  # has the cache and the workers, which all stages share
    auxiliary_corpora: Sequence[AuxiliaryCorpus] = ()


def plan_experiment(experiment: Experiment, plugin_classes: Iterable[type] = ()) -> ExperimentPlan:
    """Return the plan of `experiment`, whose names may refer to `plugin_classes`. Raises InputError."""
    cells = parse_cells(experiment, load_catalogs(experiment.plugin, experiment.table, plugin_classes))
    _check_tables_are_used(experiment, cells)
    augmentations = [augmentation for text in experiment.augment for augmentation in parse_augmentation(text)]
    preprocessing = parse_preprocessing(experiment.preprocess)
    conditions = parse_conditions(experiment.test_conditions)
    if conditions and experiment.table:
        raise InputError("--test-conditions needs audio, and the features of a --table are fixed. Run them separately.")
    auxiliary_weights = parse_auxiliary_weights(experiment)
    components = [component for cell in cells for component in cell.list_components()]
    context = create_context(experiment, components)
    runner = ExtractionRunner(experiment, components)
    track_plugins(components, runner.store.cache)
    # With one tested corpus, --shared-ids can refer only to the auxiliary ones.
    omits_shared_ids = experiment.auxiliary_corpus and len(experiment.corpus) == 1
    corpus = load_corpus(replace(experiment, shared_ids="") if omits_shared_ids else experiment, runner.store.cache)
    other_corpora = load_auxiliary_corpora(experiment, runner.store.cache)
    check_directories([*augmentations, *conditions.values()], corpus.table)
    labelled = label_corpus(corpus, omit_auxiliary_classes(experiment, corpus, [*other_corpora.values()]))
    require_speakers(labelled, corpus.name, experiment.allow_speaker_overlap)
    rating_columns = _add_encoder_ratings(cells, corpus, labelled)
    target = labelled.build_target(labelled.table)  # raises InputError for invalid labels
    check_screening_options(experiment, corpus, labelled, target)
    for component in components:
        if isinstance(component, Metadata):
            if experiment.normalize == "speaker":
                raise InputError("--normalize speaker would set a speaker's metadata to zero. Use --normalize train.")
            if other_corpora:
                raise InputError("metadata has each corpus's own columns and values. Omit it, or --auxiliary-corpus.")
            MetadataSource(component.columns).check_columns(corpus, labelled.table, target)
    return ExperimentPlan(
        experiment=experiment,
        cells=[
            # Creating a source downloads its model.
            cell
            if experiment.dry_run and cell.list_missing_models()
            else add_sources(cell, context, augmentations, preprocessing)
            for cell in cells
        ],
        components=components,
        augmentations=augmentations,
        preprocessing=preprocessing,
        conditions=conditions,
        config=FitConfig(context, experiment.normalize == "speaker", auxiliary_weights),
        corpus=corpus,
        labelled=labelled,
        rating_columns=rating_columns,
        runner=runner,
        auxiliary_corpora=[match_auxiliary_corpus(*item, corpus, target, experiment) for item in other_corpora.items()],
    )


def check_screening_options(
    experiment: Experiment, corpus: LoadedCorpus, labelled: LabelledClips, target: Target
) -> None:
    """Raise InputError unless --probabilities, --positive-class and --aggregate suit the `labelled` clips."""
    if experiment.task == "regression" and (experiment.probabilities or experiment.positive_class):
        flag = "--positive-class" if experiment.positive_class else "--probabilities"
        raise InputError(f"{flag} applies to classes, and --task regression predicts ratings. Omit one of them.")
    if experiment.positive_class:
        find_positive_class(target, experiment.positive_class)
    if experiment.aggregate:
        check_group_values(labelled.table, experiment.aggregate, corpus.kept_values)
        check_group_labels(labelled.table, experiment.aggregate, target.columns)


def _check_tables_are_used(experiment: Experiment, cells: Sequence[Cell]) -> None:
    branch_names = {branch.name for cell in cells for branch in cell.branches}
    for path in experiment.table:
        if get_table_name(path) not in branch_names:
            raise InputError(f"--table {Path(path)} is not used. Name it in --features by its stem, or omit it.")


def _add_encoder_ratings(cells: Sequence[Cell], corpus: LoadedCorpus, labelled: LabelledClips) -> tuple[str, ...]:
    """Parse the columns that encoders learn besides the target into `labelled`, and return their names."""
    branch_names: dict[str, str] = {}  # by column
    for cell in cells:
        for branch in cell.branches:
            if branch.encoder:
                branch_names |= dict.fromkeys(branch.encoder.get_rating_columns(), branch.name)
    for column, name in branch_names.items():
        if column not in labelled.table:
            raise InputError(f"{name}:dimensions=true needs a {column} column, which the corpus lacks.")
        if column not in labelled.columns:
            labelled.add_ratings(corpus, column)
    return tuple(branch_names)
