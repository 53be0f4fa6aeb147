"""bench predict"""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd
from tabulate import tabulate

from bench.model import DEFAULT_TIMELINE_FILE, load_model
from bench.models.inputs.segmentation import NO_SPEECH_MESSAGE
from bench.storage.table_files import report_skipped, reserve_table_output, serialize_table, write_table
from benchcore.errors import InputError


def predict_labels(
    model: str,
    out: str = "",
    overwrite: bool = False,
    format: str = "",
    plugin: Sequence[str] = (),
    allow_plugin_changes: bool = False,
    report: bool = False,
    **options: Any,
) -> int:
    """Write the predictions of the `model` file to `out`, or else print them in `format`."""
    if out and format:
        raise InputError("--format does not apply with --out, whose suffix sets the format. Omit --format.")
    timeline_path = Path(out).with_suffix(".html") if Path(out).name else Path(DEFAULT_TIMELINE_FILE)
    input_paths = [model, *plugin]
    if "corpus" in options:
        input_paths.append(options["corpus"])
    with reserve_table_output(out, overwrite, input_paths) if out else nullcontext():
        loaded_model = load_model(model, plugin=plugin, allow_plugin_changes=allow_plugin_changes)
        table = loaded_model.predict(report=report and timeline_path, overwrite=overwrite, **options)
        if out:
            write_table(table.round(6), Path(out))
    report_skipped(table)
    if NO_SPEECH_MESSAGE in table.attrs["skipped"].values() and not options.get("vad"):
        print("To score audio without speech too, add --keep-non-speech.", file=sys.stderr)
    if report:
        print(f"The timeline is in {timeline_path}", file=sys.stderr)
    if loaded_model.card.synthetic:
        print("This model was trained on synthetic speech.", file=sys.stderr)
    if format in ("csv", "json"):
        print(serialize_table(table.round(6), f".{format}").decode(), end="")
    elif not out:
        print(_format_text_table(table))
    return 0


def _format_text_table(table: pd.DataFrame) -> str:
    alignment = ["right" if pd.api.types.is_float_dtype(dtype) else "left" for dtype in table.dtypes]
    rows = [[f"{value:.3f}" if isinstance(value, float) else value for value in row] for row in table.to_numpy(object)]
    return tabulate(rows, list(table), disable_numparse=True, colalign=alignment if rows else None)
