"""bench info"""

from typing import Any

from bench.arguments import build_experiment
from bench.description import describe_corpus


def print_description(**options: Any) -> int:
    """Print the result of `bench.info`. The exit status is 2 if no clip is usable."""
    experiment, _ = build_experiment("info", None, None, options)
    description = describe_corpus(experiment)
    print(description)
    return 0 if len(description.clips) else 2
