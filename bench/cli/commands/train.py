"""bench train"""

import shlex
import sys
from typing import Any

from bench.api import train
from bench.arguments import build_experiment
from bench.experiment.command_defaults import ROBUSTNESS_DEFAULTS, format_run_command


def train_and_save_model(out: str, file: str | None = None, **options: Any) -> int:
    """Save the model of `bench.train` to the file `out`, and print the commands that score it and use it."""
    experiment, _ = build_experiment("train", None, file, options)
    defaults = {name: value for name, value in ROBUSTNESS_DEFAULTS.items() if not file and name not in options}
    if defaults:
        used = " ".join(f"--{name} {value}" for name, value in defaults.items())
        opposite = " ".join(f"--{name} none" for name in defaults)
        print(f"Using {used}, for audio from other microphones and rooms. To turn off: {opposite}", file=sys.stderr)
    model = train(file=file, out=out, **options)
    print(model)
    run_command = format_run_command(experiment, has_offsets=model.pipeline.has_offsets)
    print(f"To score this pipeline on held-out speakers:\n  {run_command}")
    predict_arguments = ["bench", "predict", out, "AUDIO"]
    for path in sorted({origin for origin in model.card.plugins.values() if origin.endswith(".py")}):
        predict_arguments += ["--plugin", path]
    print(f"Saved in {out}. To use it:\n  {shlex.join(predict_arguments)}", file=sys.stderr)
    return 0
