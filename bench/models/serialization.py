"""A model as one zip file: card.json, pipeline.json, and the members that it refers to. Loading runs no stored code."""

import io
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from bench.evaluation.pipeline import FittedEncoder, Pipeline
from bench.models.compatibility import check_plugins, report_unchecked_plugins
from bench.models.encoding import PIPELINE_MEMBER, PluginObject, ValueDecoder, ValueEncoder
from bench.models.migrations import migrate_format_1
from bench.models.plugin_objects import (
    PLUGIN_MEMBER,
    dump_plugin_values,
    extract_steps,
    list_plugin_packages,
    load_plugin_values,
)
from bench.models.schema import StoredStep, export_step, find_tag
from bench.models.trained_model import FORMAT, BranchCard, ModelCard, TrainedModel
from bench.plugins import Catalogs, convert_objects, load_catalogs
from bench.storage.locking import check_output_file
from bench.storage.table_files import write_file
from benchcore.errors import InputError, create_missing_extra_error, format_error
from featuresets.base import Featureset
from featuresets.pretrained.models import Pretrained

CARD_MEMBER = "card.json"


def write_model(model: TrainedModel, path: Path, overwrite: bool) -> None:
    """Write `model` in the current format to `path`, which must not exist unless `overwrite` is set."""
    check_output_file(path, overwrite)
    pipeline, encoder = model.pipeline, ValueEncoder(_convert_object)
    document = {
        "encoders": encoder.encode_value([fitted.estimator if fitted else None for fitted in pipeline.encoders]),
        "encoder_input_types": [fitted.input_type if fitted else None for fitted in pipeline.encoders],
        "classifier": encoder.encode_value(pipeline.classifier),
        "inverse_temperatures": encoder.encode_value(pipeline.inverse_temperatures),
        "logit_offsets": encoder.encode_value(pipeline.logit_offsets),
        "outlier_detector": encoder.encode_value(model.outlier_detector),
        "training_audio": encoder.encode_value(model.training_audio),
    }
    card = msgspec.structs.replace(model.card, format=FORMAT)
    members = {CARD_MEMBER: _format_json(card), PIPELINE_MEMBER: _format_json(document)} | encoder.members
    if encoder.plugin_values:
        members[PLUGIN_MEMBER] = dump_plugin_values(encoder.plugin_values, model.plugin_packages)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    write_file(path, buffer.getvalue())


def read_model(path: str | os.PathLike[str], plugin: Any = (), *, allow_plugin_changes: bool = False) -> TrainedModel:
    """Return the model in the file `path`, of any format so far. The parameters are those of `load_model`."""
    options, classes = convert_objects({"plugin": plugin})
    catalogs = load_catalogs(options["plugin"], (), classes)
    try:
        card, members = _read_archive(path)
        check_plugins(card, catalogs, path, allow_plugin_changes)
        plugin_classes = [catalogs.classifiers[name] for name in card.plugins if name in catalogs.classifiers]
        plugin_packages = list_plugin_packages(plugin_classes)
        document = _decode_document(members, card, plugin_packages, path)
        pipeline = _build_pipeline(document, card)
    except InputError:
        raise
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror or error}. Name a file that `bench train` wrote."
        ) from None
    except Exception as error:  # from zipfile, zlib, JSON, NumPy, XGBoost or skops
        if isinstance(error, ImportError) and error.name == "torch":
            raise create_missing_extra_error(path, "torch", "deep") from None
        if Path(path).suffix.lower() == ".onnx":
            raise InputError(
                f"{path} is an exported graph, for onnxruntime. Name the model that it came from."
            ) from None
        raise InputError(
            f"{path} is damaged, or is not a model ({format_error(error)}). Copy or train it again."
        ) from None
    featuresets = [_restore_featureset(branch, catalogs, path) for branch in card.parts]
    if not allow_plugin_changes:
        report_unchecked_plugins(card, path)
    return TrainedModel(
        card,
        pipeline,
        featuresets,
        plugin_packages,
        allow_plugin_changes,
        path=str(Path(path).expanduser().absolute()),
        outlier_detector=document.get("outlier_detector"),
        training_audio=document.get("training_audio"),
    )


def _convert_object(value: Any) -> StoredStep | PluginObject:
    tag = find_tag(value)
    return export_step(value, tag) if tag else PluginObject(*extract_steps(value))


def _format_json(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1)


def _read_archive(path: str | os.PathLike[str]) -> tuple[ModelCard, dict[str, bytes]]:
    """Return the card, and the other members in the current format."""
    with zipfile.ZipFile(Path(path).expanduser()) as archive:
        card_fields = msgspec.json.decode(archive.read(CARD_MEMBER), type=dict)
        if card_fields["format"] > FORMAT:
            raise InputError(
                f"{path} was saved by a newer serbench, in format {card_fields['format']}. Upgrade to use it."
            )
        card = msgspec.convert(card_fields, ModelCard)
        members = {name: archive.read(name) for name in archive.namelist() if name != CARD_MEMBER}
    return card, migrate_format_1(members) if card.format == 1 else members


def _decode_document(
    members: dict[str, bytes], card: ModelCard, plugin_packages: Sequence[str], path: object
) -> dict[str, Any]:
    plugin_values = []
    if PLUGIN_MEMBER in members:
        plugin_values = load_plugin_values(members[PLUGIN_MEMBER], card, plugin_packages, path)
    document, decoder = msgspec.json.decode(members[PIPELINE_MEMBER]), ValueDecoder(members, plugin_values)
    return {key: decoder.decode_value(data) for key, data in document.items()}


def _build_pipeline(document: dict[str, Any], card: ModelCard) -> Pipeline:
    encoders = [
        FittedEncoder(estimator, input_type) if input_type else None
        for estimator, input_type in zip(document["encoders"], document["encoder_input_types"], strict=True)
    ]
    calibration = document["inverse_temperatures"], document.get("logit_offsets", [])
    return Pipeline(encoders, document["classifier"], card.normalize == "speaker", *calibration)


def _restore_featureset(branch: BranchCard, catalogs: Catalogs, path: object) -> Featureset:
    name = branch.name if branch.name in catalogs.featuresets else branch.name.rpartition("-")[0]
    if issubclass(catalogs.featuresets[name], Pretrained):
        branch.settings.setdefault("padding", "none")  # as formats 1 and 2 imply; later ones always name it
    featureset = catalogs.featuresets[name].from_text(name, branch.settings)
    if featureset.get_model_revisions() != branch.models:
        raise InputError(f"The checkpoint of {name} has changed since {path} was trained. Restore it, or train again.")
    return featureset
