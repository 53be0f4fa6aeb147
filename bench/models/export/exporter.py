"""Assembling a model's graph, and checking it against the model."""

import json
from collections.abc import Sequence
from importlib.metadata import version
from typing import cast

import numpy as np
import onnx
import onnxruntime

from bench.audio.decoding import create_decoded_audio
from bench.corpora.synthesis import EMOTIONS, SAMPLE_RATE, synthesize_speech
from bench.extraction.waveforms import create_recipe
from bench.models.export.estimators import add_classifier
from bench.models.export.graph import Graph, Tensor
from bench.models.export.preprocessing import add_preprocessing
from bench.models.export.support import check_exportable, starts_at_waveform
from bench.models.inputs.memory import extract_branches
from bench.models.prediction import list_branch_inputs
from bench.models.trained_model import TrainedModel
from benchcore.context import Context
from benchcore.errors import InputError
from benchcore.frames import Inputs, Waveform
from benchcore.metrics import divide_safely
from classifiers.estimators.boosting import BoostingEstimator
from featuresets.fusion import FeatureBranch, get_column_names
from featuresets.pretrained.layers import LayerExtractor
from featuresets.pretrained.models import Pretrained

TOLERANCE = 1e-3  # on a probability, or on a rating in standard deviations of the training ratings
TIE_MARGIN = 2e-5  # standard deviations; whisper-base's columns differ by less in 999 of 1,000 cases
PROBE_SECONDS = (0.5, 3, 31)  # the last has two of Whisper's windows


def build_onnx_file(model: TrainedModel) -> bytes:
    """Return the content of an ONNX file of `model`. Raises InputError if it has none, or the two disagree."""
    check_exportable(model)
    card, has_waveform_input = model.card, starts_at_waveform(model)
    waveforms = _synthesize_probes(PROBE_SECONDS if has_waveform_input else PROBE_SECONDS[:2] * 4)
    blocks = _extract_blocks(model, waveforms)
    output_name = "ratings" if card.kind == "regression" else "probabilities"
    column_names = card.classes if card.kind == "single-label" else card.targets
    metadata = {"classes": column_names, "targets": card.targets, "preprocess": card.preprocess}
    graph = Graph()
    if has_waveform_input:
        outputs = add_classifier(_add_whisper_features(Tensor(graph, "waveform"), model), model.pipeline, card)
        proto = graph.build_model(
            {"waveform": ["sample_count"]}, {output_name: (outputs.apply("Squeeze", [0]), [len(column_names)])}
        )
        feeds = [{"waveform": waveform} for waveform in waveforms]
    else:
        metadata["feature_names"] = _list_feature_names(model, blocks, waveforms[0])
        outputs = add_classifier(Tensor(graph, "features"), model.pipeline, card)
        proto = graph.build_model(
            {"features": ["clip_count", len(metadata["feature_names"])]},
            {output_name: (outputs, ["clip_count", len(column_names)])},
        )
        feeds = [{"features": np.hstack(blocks)}]
    del graph, outputs  # they hold a second copy of the weights
    proto.producer_version = version("serbench")
    proto.doc_string = f"{card.features} × {card.classifier}, trained on {card.corpus}"
    onnx.helper.set_model_props(proto, {key: json.dumps(value) for key, value in metadata.items()})
    content = proto.SerializeToString()
    del proto
    _check_outputs(model, _run_graph(content, feeds), blocks)
    return content


def _add_whisper_features(waveform: Tensor, model: TrainedModel) -> Tensor:
    from bench.models.export.whisper import add_layer_statistics

    waveform, blocks = add_preprocessing(waveform, model.card.preprocess), []
    featuresets = cast(list[Pretrained], model.featuresets)
    for featureset, encoder in zip(featuresets, model.pipeline.encoders, strict=True):
        columns = featureset.get_selected_columns()
        if encoder:  # layers=tuned
            columns = encoder.estimator.transform(np.atleast_2d(columns))[0]
        extractor = cast(LayerExtractor, featureset.get_extractor("vector", Context()))
        blocks.append(add_layer_statistics(waveform, extractor.settings, columns))
    features = waveform.graph.concatenate(blocks, axis=1)
    has_trees = any(isinstance(estimator, BoostingEstimator) for estimator in model.pipeline.classifier.estimators_)
    return features + _compute_tie_margins(model, featuresets) if has_trees else features


def _compute_tie_margins(model: TrainedModel, featuresets: Sequence[Pretrained]) -> Inputs | float:
    """Return a margin for each column that exceeds the graph's rounding error.

    A tree's thresholds are training values, so without it a training clip would go left or right at random.
    """
    if not model.outlier_detector:
        return 0.0
    inverse_scales = model.outlier_detector.scaler.inverse_scale_
    margins = divide_safely(np.full(len(inverse_scales), TIE_MARGIN), inverse_scales, 0)
    boundaries = np.cumsum([len(featureset.get_selected_columns()) for featureset in featuresets])[:-1]
    return model.pipeline.transform(np.split(margins[None], boundaries, axis=1), np.zeros(1))


def _synthesize_probes(durations: Sequence[float]) -> list[Waveform]:
    """Return speech of these `durations` in seconds, with a pause at its start."""
    waveforms = []
    for index, seconds in enumerate(durations):
        speech = synthesize_speech(index, list(EMOTIONS)[index % len(EMOTIONS)], index)
        waveforms.append(np.resize(speech, round(seconds * SAMPLE_RATE)))
    return waveforms


def _extract_blocks(model: TrainedModel, waveforms: Sequence[Waveform]) -> list[np.ndarray]:
    """Return for each branch the vectors of `waveforms`, computed in float32 on the CPU."""
    branches, recipe = list_branch_inputs(model), create_recipe(None, 0, model.card.preprocess)
    clips = [create_decoded_audio(waveform[:, None], SAMPLE_RATE, "") for waveform in waveforms]
    rows = [extract_branches(clip, branches, recipe, Context()) for clip in clips]
    return [np.stack(block) for block in zip(*rows, strict=True)]


def _list_feature_names(model: TrainedModel, blocks: Sequence[np.ndarray], waveform: Waveform) -> tuple[str, ...]:
    """Return the names that `bench extract` gives the columns."""
    names = []
    for part, featureset, block in zip(model.card.parts, model.featuresets, blocks, strict=True):
        names += get_column_names(FeatureBranch(part.name, featureset), block.shape[1], waveform)
    return tuple(names)


def _run_graph(content: bytes, feeds: Sequence[dict[str, np.ndarray]]) -> np.ndarray:
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    return np.vstack([session.run(None, feed)[0] for feed in feeds])


def _check_outputs(model: TrainedModel, outputs: np.ndarray, blocks: Sequence[np.ndarray]) -> None:
    card, groups = model.card, np.zeros(len(outputs), int)
    if card.kind == "regression":
        scales = np.array([coder.scale_ for coder in model.pipeline.classifier.coders_])
        errors = (outputs - model.pipeline.predict(blocks, groups)) / scales
    else:
        _, probabilities = model.pipeline.predict_with_probabilities(blocks, groups, len(card.classes))
        errors = outputs - (probabilities[:, 0] if card.kind == "single-label" else probabilities[:, :, 1])
    if not (max_error := np.abs(errors).max()) <= TOLERANCE:
        raise InputError(
            f"The ONNX graph differs from the model by {max_error:.2g}, and the limit is {TOLERANCE}, so no file was "
            "written. Train with another --clf, such as ridge."
        )
