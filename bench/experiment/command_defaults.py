"""The defaults in which other commands differ from `bench run`, and the run that scores what `bench train` fits."""

import shlex
from typing import Any

from bench.experiment.schema import COMMAND_OPTIONS, OPTIONS, PATH_OPTIONS, STORED_OPTIONS, Experiment, format_flag

# A model meets other microphones and rooms. `bench run` has no such defaults, so that published tables repeat.
ROBUSTNESS_DEFAULTS = {"preprocess": "trim,loudness", "augment": "standard"}
COMMAND_DEFAULTS = {"extract": {"features": "is10"}, "train": {"features": "is10", **ROBUSTNESS_DEFAULTS}}
EXPLICIT_OPTIONS = ("features", "clf")  # named even where they equal the default of `bench run`


def format_run_command(experiment: Experiment, *, has_offsets: bool) -> str:
    """Return the command whose folds fit the pipeline that `bench train` fits for `experiment`.

    `has_offsets` is that of the fitted pipeline, whose predictions then depend on its calibration.
    """
    arguments = ["bench", "run"]
    for name in COMMAND_OPTIONS["train"]:
        value = getattr(experiment, name)
        if name in EXPLICIT_OPTIONS or (name in (*STORED_OPTIONS, "cache") and value != OPTIONS[name].default):
            arguments += _format_option(name, value)
    if experiment.protocol != OPTIONS["protocol"].default:  # from an experiment file
        arguments += ["--protocol", experiment.protocol]
    elif experiment.allow_speaker_overlap:  # each clip without a speaker would be a fold
        arguments += ["--protocol", "kfold:5"]
    if has_offsets and not experiment.aggregate:
        arguments.append("--probabilities")
    return shlex.join(arguments)


def _format_option(name: str, value: Any) -> list[str]:
    flag = format_flag(name)
    if value is True:
        return [flag]
    if not isinstance(value, tuple):
        return [flag, str(value)]
    if name in PATH_OPTIONS:  # a file name may contain a comma
        return [argument for path in value for argument in (flag, path)]
    return [flag, ",".join(value)]
