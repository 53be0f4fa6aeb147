"""Which models have an ONNX graph."""

from bench.models.export.estimators import ESTIMATOR_TYPES, list_averaged_models
from bench.models.trained_model import TrainedModel
from benchcore.errors import InputError
from classifiers.fitting.per_target import PerTarget
from featuresets.base import Featureset
from featuresets.pretrained.models import Pretrained

MAX_FILE_BYTES = 2**31  # of a protocol buffer
# For each layer: 12 square matrices of float32, and float16 keys and values for 1,500 positions.
BYTES_PER_SQUARED_WIDTH, BYTES_PER_WIDTH = 12 * 4, 2 * 1500 * 2
ONE_FILE_MARGIN = 1.05  # for the convolutions, the positions and the classifier


def starts_at_waveform(model: TrainedModel) -> bool:
    """Return whether the graph of `model` includes its featuresets."""
    return any(isinstance(featureset, Pretrained) for featureset in model.featuresets)


def check_exportable(model: TrainedModel) -> None:
    """Raise InputError with the name of a part of `model` that has no graph."""
    card, classifier = model.card, list_averaged_models(model.pipeline.classifier)[0]
    estimators = classifier.estimators_ if type(classifier) is PerTarget else [classifier]
    if not all(estimator is None or type(estimator) in ESTIMATOR_TYPES for estimator in estimators):
        raise InputError(
            f"{card.classifier} cannot be exported. Train with --clf svm, ridge, kernel-ridge, mlp or xgboost."
        )
    if card.normalize == "speaker":
        raise InputError(
            "--normalize speaker cannot be exported: it needs several clips of a speaker. Train with --normalize train."
        )
    for part, featureset, encoder in zip(card.parts, model.featuresets, model.pipeline.encoders, strict=True):
        if encoder and encoder.input_type == "frames":
            raise InputError(f"{part.name} cannot be exported: it has a learnt encoder. Train without that suffix.")
        if isinstance(featureset, Pretrained) and not _is_whisper(featureset):
            raise InputError(f"{part.name} cannot be exported: of the pretrained encoders, only Whisper can.")
        if starts_at_waveform(model) and not _is_whisper(featureset):
            raise InputError(
                f"{card.features} cannot be exported: Whisper's graph starts at the waveform, and {part.name} cannot "
                "be computed in it. Train with one of them."
            )
    if (byte_count := sum(map(_estimate_bytes, model.featuresets))) * ONE_FILE_MARGIN > MAX_FILE_BYTES:
        raise InputError(
            f"{card.features} cannot be exported: it has {byte_count / 1e9:.1f} GB of weights, and one ONNX file holds "
            "2 GB. Train with whisper-medium, or with fewer layers, as in :layers=9-22."
        )


def _is_whisper(featureset: Featureset) -> bool:
    return isinstance(featureset, Pretrained) and featureset.checkpoint.architecture == "whisper"


def _estimate_bytes(featureset: Featureset) -> int:
    if not isinstance(featureset, Pretrained):
        return 0
    width = featureset.checkpoint.width
    layer_count = int(featureset.get_selected_columns().max()) // (2 * width) + 1
    return layer_count * (BYTES_PER_SQUARED_WIDTH * width**2 + BYTES_PER_WIDTH * width)
