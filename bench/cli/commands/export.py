"""bench export"""

import shlex
import sys
from collections.abc import Sequence

from bench.api import export_model
from bench.model import load_model
from bench.models.trained_model import ModelCard


def export_onnx_file(
    model: str, out: str, overwrite: bool = False, plugin: Sequence[str] = (), allow_plugin_changes: bool = False
) -> int:
    """Write the `model` file as the ONNX file `out`, and print what its input is."""
    loaded_model = load_model(model, plugin=plugin, allow_plugin_changes=allow_plugin_changes)
    input_name = export_model(loaded_model, out, overwrite=overwrite)
    if input_name == "waveform":
        print(f"Saved in {out}. Its input, waveform, is mono float32 at 16 kHz.", file=sys.stderr)
    else:
        command = _format_extract_command(loaded_model.card, plugin)
        print(f"Saved in {out}. Its input, features, has the feature columns of:\n  {command}", file=sys.stderr)
    return 0


def _format_extract_command(card: ModelCard, plugin_files: Sequence[str]) -> str:
    arguments = ["bench", "extract", "AUDIO", "--features", card.features]
    if card.preprocess:
        arguments += ["--preprocess", ",".join(card.preprocess)]
    for path in plugin_files:
        arguments += ["--plugin", path]
    return shlex.join([*arguments, "--out", "features.csv"])
