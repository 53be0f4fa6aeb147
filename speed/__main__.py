"""Run all benchmark suites, or the named ones, and print their tables: python -m speed [SUITE...]"""

import sys
import tempfile
from pathlib import Path
from pkgutil import resolve_name

from tabulate import tabulate

SUITES = (
    "classical",
    "ertk",
    "boosting",
    "speakers",
    "large_corpus",
    "featuresets",
    "classifiers",
    "commands",
    "options",
    "serving",
    "lstm",
    "networks",
    "pretrained",
    "whisper",
    "scale",
    "formats",
    "conditions",
    "permutations",
    "importance",
    "study",
)
DEEP_SUITES = ("lstm", "networks", "pretrained", "whisper")

for name in sys.argv[1:] or SUITES:
    if name not in SUITES:
        raise SystemExit(f"Unknown suite {name!r}. Choose from: {', '.join(SUITES)}.")
    package = "speed.suites.deep" if name in DEEP_SUITES else "speed.suites"
    run_suite = resolve_name(f"{package}.{name}:run_suite")
    with tempfile.TemporaryDirectory() as work_directory:
        rows = list(run_suite(Path(work_directory)))
    print(f"## {name}\n\n{tabulate(rows, 'keys', 'pipe', floatfmt='.2f')}\n", flush=True)
