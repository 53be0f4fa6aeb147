"""bench extract"""

import sys
from pathlib import Path
from typing import Any

from bench.arguments import build_experiment
from bench.feature_export import build_feature_table
from bench.scoring.formatting import format_count
from bench.storage.table_files import report_skipped, reserve_table_output, write_table


def export_features(out: str, overwrite: bool = False, **options: Any) -> int:
    """Write the table of `bench.extract` to the file `out`."""
    input_paths = [path for name in ("corpus", "audio", "plugin") for path in options.get(name, ())]
    with reserve_table_output(out, overwrite, input_paths):
        audio = options.pop("audio", ())
        experiment, plugin_classes = build_experiment("extract", None, None, options, audio)
        table = build_feature_table(experiment, plugin_classes, audio)
        write_table(table, Path(out))
    report_skipped(table)
    print(f"Saved {format_count(len(table), 'row')} in {out}", file=sys.stderr)
    return 0
