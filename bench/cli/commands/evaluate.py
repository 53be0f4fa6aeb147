"""bench evaluate"""

from collections.abc import Sequence
from typing import Any

from bench.arguments import build_experiment
from bench.cli.commands.run import save_and_print_results
from bench.model import load_model
from bench.models.evaluation.plan import adopt_model_options
from bench.models.evaluation.runner import run_evaluation


def evaluate_saved_model(
    model: str, plugin: Sequence[str] = (), allow_plugin_changes: bool = False, **options: Any
) -> int:
    """Score the `model` file, then save and print its results."""
    experiment, _ = build_experiment("evaluate", None, None, options | {"plugin": plugin})
    loaded_model = load_model(model, plugin=plugin, allow_plugin_changes=allow_plugin_changes)
    experiment = adopt_model_options(experiment, loaded_model)
    return save_and_print_results(experiment, lambda: run_evaluation(loaded_model, experiment))
