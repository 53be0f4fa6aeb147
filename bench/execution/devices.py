"""The device and the precision of a command's networks."""

from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

from bench.experiment.schema import Experiment
from benchcore.component import Component
from benchcore.context import Context
from benchcore.errors import InputError, create_missing_extra_error
from benchcore.plugin_files import is_built_in
from classifiers.neural.hardware import choose_device
from featuresets.pretrained.models import Pretrained


def create_context(experiment: Experiment, components: Sequence[Component], has_networks: bool = False) -> Context:
    """Return the context of `experiment`. A device is chosen only if `components` need torch, or `has_networks`."""
    device, precision = "cpu", "float32"
    if has_networks or any(component.needs_torch for component in components):
        device, precision = choose_device(experiment.device, experiment.precision)
    elif experiment.device == "cuda":
        raise InputError("--device cuda applies to torch networks, and this grid has none. Omit --device.")
    if any(component.needs_torch and not is_built_in(type(component)) for component in components):
        import_module("torch")  # before any job, since only the threads of a loaded library can be limited
    if precision == "int8" and not any(isinstance(component, Pretrained) for component in components):
        precision = "float32"  # nothing else is quantised
    if precision == "int8" and not (find_spec("onnx") and find_spec("onnxruntime")):
        raise create_missing_extra_error("--precision int8", "onnxruntime", "deep")
    return Context(
        experiment.task,
        experiment.first_seed,
        device,
        precision,
        stratify=experiment.stratify == "auto",
        steady_tuning=experiment.tuning == "steady",
    )
