"""The plan of an evaluation: that of a run whose one cell is the model. No audio is read."""

from dataclasses import replace

from bench.audio.augmentation import parse_augmentation
from bench.audio.transforms.base import Transform
from bench.audio.transforms.conditions import parse_conditions
from bench.corpora.loader import load_corpus
from bench.evaluation.cells import Cell
from bench.evaluation.conditions.planning import check_directories
from bench.evaluation.config import FitConfig
from bench.evaluation.plan import ExperimentPlan, check_screening_options
from bench.execution.fingerprints.tracking import track_plugins
from bench.experiment.schema import Experiment
from bench.extraction.extracted_features import create_extracted_source
from bench.extraction.runner import ExtractionRunner
from bench.labels.labelling import require_speakers
from bench.models.aggregation import NO_AGGREGATION
from bench.models.compatibility import check_plugin_files
from bench.models.evaluation.matching import match_labels
from bench.models.prediction import list_branch_inputs, select_device
from bench.models.trained_model import TrainedModel
from benchcore.errors import InputError
from benchcore.spec import parse_spec
from classifiers.base import Classifier
from featuresets.fusion import FeatureBranch

UNSAVED_MODEL_PATH = "unsaved.model"


def adopt_model_options(experiment: Experiment, model: TrainedModel) -> Experiment:
    """Return `experiment` with the options that `model` fixes, so that the results name them."""
    card, is_regression = model.card, model.card.kind == "regression"
    # The file of an earlier evaluation has a digest, and states its aggregation in full.
    aggregate = experiment.aggregate or ("" if experiment.digest else card.aggregate)
    return replace(
        experiment,
        model=model.path or UNSAVED_MODEL_PATH,
        features=(card.features,),
        clf=(card.classifier,),
        task="regression" if is_regression else "classification",
        normalize=card.normalize,
        preprocess=card.preprocess,
        augment=card.augment,
        aggregate="" if aggregate == NO_AGGREGATION else aggregate,
        probabilities=not is_regression,
    )


def plan_evaluation(model: TrainedModel, experiment: Experiment) -> ExperimentPlan:
    """Return the plan for `experiment`, which `adopt_model_options` returned. Raises InputError."""
    card, conditions = model.card, parse_conditions(experiment.test_conditions)
    context, runner = select_device(model, experiment), ExtractionRunner(experiment)
    check_plugin_files(model)
    track_plugins(model.featuresets, runner.store.cache)
    # With one corpus, --shared-ids refers to the training speakers alone.
    corpus_options = experiment if len(experiment.corpus) > 1 else replace(experiment, shared_ids="")
    corpus = load_corpus(corpus_options, runner.store.cache)
    check_directories(conditions.values(), corpus.table)
    matched = match_labels(corpus, experiment, card)
    if (matched.table["speaker"] == "").all() and not experiment.allow_speaker_overlap:
        raise InputError(
            f"{corpus.name} names no speakers, over whom the intervals are computed. Name the column with --column "
            "speaker=NAME, or add --allow-speaker-overlap to count each clip as a speaker."
        )
    require_speakers(matched, corpus.name, experiment.allow_speaker_overlap)
    check_screening_options(experiment, corpus, matched, matched.build_target(matched.table))
    sources = [
        create_extracted_source(*branch, context, preprocessing=card.preprocess) for branch in list_branch_inputs(model)
    ]
    branches = map(FeatureBranch, [part.name for part in card.parts], model.featuresets, strict=True)
    # The classifier's recipe is not needed, since nothing is fitted.
    cell = Cell(card.features, card.classifier, tuple(branches), Classifier(), tuple(sources))
    return ExperimentPlan(
        experiment=experiment,
        cells=[cell],
        components=model.featuresets,
        augmentations=[copy for text in card.augment for copy in _parse_past_augmentation(text)],
        preprocessing=card.preprocess,
        conditions=conditions,
        config=FitConfig(context, model.pipeline.normalizes_speakers),
        corpus=corpus,
        labelled=matched,
        rating_columns=(),
        runner=runner,
    )


def _parse_past_augmentation(text: str) -> list[Transform]:
    """Parse an entry of --augment without its directories, which may no longer exist."""
    terms = [
        ":".join([name, *(f"{key}={value}" for key, value in settings.items() if key != "directory")])
        for name, settings in parse_spec(text)
    ]
    return parse_augmentation("+".join(terms))
