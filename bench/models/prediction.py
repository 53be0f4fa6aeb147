"""A trained model's predictions for new audio."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bench.audio.decoding import SILENT_MESSAGE
from bench.corpora.audio_files import list_audio_files
from bench.corpora.loader import load_corpus
from bench.evaluation.folds import MIN_SPEAKER_CLIPS
from bench.execution.devices import create_context
from bench.execution.fingerprints.tracking import track_plugins
from bench.experiment.schema import Experiment
from bench.extraction.extracted_features import create_extracted_source
from bench.extraction.runner import ExtractionRunner, create_no_clip_error
from bench.extraction.waveforms import create_recipe
from bench.labels.targets import TARGETS, Regression, SingleLabel
from bench.models.aggregation import aggregate_clip_rows, find_groups, select_aggregation
from bench.models.compatibility import check_plugin_files, explain_version_mismatch
from bench.models.inputs.clips import BranchInput, ExtractedClips
from bench.models.inputs.files import extract_files
from bench.models.inputs.memory import extract_recordings
from bench.models.inputs.recordings import SampleRates, check_sample_rate_applies, is_path, open_recordings
from bench.models.inputs.segmentation import NO_SPEECH_MESSAGE, Segmentation, find_pauses
from bench.models.trained_model import ModelCard, TrainedModel
from bench.storage.leases import hold_cache_leases
from benchcore.context import Context
from benchcore.errors import InputError


@hold_cache_leases()
def predict_clips(
    model: TrainedModel,
    experiment: Experiment,
    audio: Sequence[Any] | None,
    sample_rate: SampleRates,
    segmentation: Segmentation,
    one_speaker: bool,
) -> pd.DataFrame:
    """Return a row for each clip or segment of `audio`, or if that is None of the corpus of `experiment`.

    `sample_rate` and `one_speaker` are as in `Model.predict`.
    """
    has_groups = audio is None or one_speaker
    aggregate = select_aggregation(model.card, experiment.aggregate, has_groups, segmentation.splits_recordings)
    if one_speaker and model.card.normalize != "speaker" and not aggregate:
        raise InputError("--one-speaker applies to a model trained with --normalize speaker or --aggregate. Remove it.")
    check_sample_rate_applies(audio or (), sample_rate)
    check_plugin_files(model)
    clips = _extract_clips(model, experiment, audio, sample_rate, segmentation)
    if segmentation.window is not None and not segmentation.keep_non_speech and clips.features:
        clips = clips.skip_rows(find_pauses(clips.columns))
    key_columns = ["id", "file"] if audio is None else ["file"]
    columns = {name: clips.columns[name] for name in key_columns}
    if "start" in clips.columns:
        for name in ("start", "end"):
            columns[name] = pd.to_numeric(clips.columns[name], errors="coerce").astype(float)
    columns |= _predict_columns(model, clips, one_speaker)
    columns["out_of_distribution"] = np.zeros(clips.row_count, bool)
    if model.outlier_detector and clips.features:
        columns["out_of_distribution"] = model.outlier_detector.flag_outliers(clips.features)
    table = pd.DataFrame(columns, copy=False)
    if aggregate:
        table = aggregate_clip_rows(table, find_groups(clips.columns, aggregate, one_speaker), model.card)
    table.attrs["skipped"] = {entry.file: entry.cause for entry in clips.skipped}
    return table


def list_branch_inputs(model: TrainedModel) -> list[BranchInput]:
    """Return what is extracted for each branch of `model`."""
    return [
        BranchInput(featureset, encoder.input_type if encoder else model.card.input_type)
        for featureset, encoder in zip(model.featuresets, model.pipeline.encoders, strict=True)
    ]


def list_value_columns(card: ModelCard) -> list[str]:
    """Return the names of the columns with probabilities, or with ratings."""
    if card.kind == "regression":
        return list(card.targets)
    return [f"p_{name}" for name in (card.classes if card.kind == "single-label" else card.targets)]


def _extract_clips(
    model: TrainedModel,
    experiment: Experiment,
    audio: Sequence[Any] | None,
    sample_rate: SampleRates,
    segmentation: Segmentation,
) -> ExtractedClips:
    """Raises InputError if no clip is usable. The absence of speech is a result, and no error."""
    branches, preprocessing = list_branch_inputs(model), model.card.preprocess
    context = select_device(model, experiment)
    if audio is None or all(map(is_path, audio)):
        runner = ExtractionRunner(experiment)
        track_plugins(model.featuresets, runner.store.cache)
        table = load_corpus(experiment, runner.store.cache).table if audio is None else list_audio_files(audio)
        sources = [create_extracted_source(*branch, context, preprocessing=preprocessing) for branch in branches]
        clips = extract_files(table, sources, segmentation, runner)
    else:
        with ExitStack() as cleanup:
            recordings = open_recordings(audio, sample_rate, cleanup)
            recipe = create_recipe(None, 0, preprocessing)
            clips = extract_recordings(recordings, branches, recipe, context, segmentation)
        table = None
    if not clips.features and not any(entry.cause in (NO_SPEECH_MESSAGE, SILENT_MESSAGE) for entry in clips.skipped):
        raise create_no_clip_error(clips.skipped[0], table)
    return clips


def _predict_columns(model: TrainedModel, clips: ExtractedClips, one_speaker: bool) -> dict[str, np.ndarray]:
    """Return a column for each target, followed by its probabilities unless it is a rating."""
    target = TARGETS[model.card.kind](model.card.targets, model.card.classes)
    y_pred, probabilities = np.empty((0, len(target.columns))), np.empty((0, len(target.columns), len(target.classes)))
    if clips.features:
        groups = get_normalization_groups(model, clips.columns["speaker"], one_speaker)
        with explain_version_mismatch(model.card, model.plugin_packages):
            if isinstance(target, Regression):
                y_pred = model.pipeline.predict(clips.features, groups)
            else:
                y_pred, probabilities = model.pipeline.predict_with_probabilities(
                    clips.features, groups, len(target.classes)
                )
    if isinstance(target, Regression):
        return dict(zip(target.columns, y_pred.T, strict=True))
    columns = {}
    for index, name in enumerate(target.columns):
        columns[name] = target.decode_labels(y_pred[:, index])
        if isinstance(target, SingleLabel):
            columns |= {f"p_{label}": probabilities[:, index, code] for code, label in enumerate(target.classes)}
        else:
            columns[f"p_{name}"] = probabilities[:, index, 1]
    return columns


def select_device(model: TrainedModel, experiment: Experiment) -> Context:
    """Move the networks to the device of `experiment`, which may differ from that in training. Return its context."""
    networks = model.pipeline.list_networks()
    precision: Any = model.card.precision if model.card.precision in ("float32", "int8") else "auto"
    context = create_context(replace(experiment, precision=precision), model.featuresets, bool(networks))
    for network in networks:
        network.set_device(context.device, "float32" if precision == "int8" else context.precision)
    return context


def get_normalization_groups(model: TrainedModel, speakers: np.ndarray, one_speaker: bool) -> np.ndarray:
    """Return the group of each clip of `speakers`. Raises InputError if `model` cannot normalise by them."""
    groups = np.zeros(len(speakers), int)
    if model.card.normalize != "speaker":
        return groups
    requirement = f"A model trained with --normalize speaker needs at least {MIN_SPEAKER_CLIPS} clips of each speaker"
    if not one_speaker:
        if (speakers == "").any():
            raise InputError(
                f"{requirement}, and their speaker IDs. Add --one-speaker, or name a --corpus with speakers."
            )
        groups = pd.factorize(speakers)[0]
    if (min_count := np.bincount(groups).min()) < MIN_SPEAKER_CLIPS:
        raise InputError(f"{requirement}, and one has {min_count}. Add more, or cut a long recording with --window.")
    return groups
