"""The stored steps of a run's cells, merged into sentences."""

from collections.abc import Iterator
from typing import get_args

from bench.report.legacy_steps import reconstruct_steps
from bench.scoring.record import CellRecord
from bench.scoring.scored_run import ScoredRun
from classifiers.steps import Step, Topic, format_list

TOPIC_ORDER = get_args(Topic.__value__)
DEFINITION_TOPICS = ("featureset", "classifier")


def describe_steps(results: ScoredRun) -> Iterator[str]:
    """Yield one sentence for each distinct step, with the names of the components to which it applies."""
    steps_by_cell = list(_iterate_cell_steps(results))
    occurrences = [(step, cell) for cell, steps in steps_by_cell for step in steps]
    occurrences.sort(key=lambda occurrence: TOPIC_ORDER.index(occurrence[0].topic))
    names_by_step: dict[Step, list[str]] = {}
    for step, cell in occurrences:
        names = names_by_step.setdefault(Step(step.topic, step.text), [])
        if (name := step.name or cell.features) not in names:
            names.append(name)
    for step, names in names_by_step.items():
        if step.topic in DEFINITION_TOPICS:
            yield f"{format_list(names)}: {step.text}."
        elif all(step in steps for _, steps in steps_by_cell):  # stored without a name, in every cell
            yield f"{step.text[0].upper()}{step.text[1:]}."
        else:
            yield f"For {format_list(names)}, {step.text}."


def get_step_names(results: ScoredRun, topic: Topic) -> list[str]:
    """Return the names of the components that have a step of `topic`."""
    names = [step.name for _, steps in _iterate_cell_steps(results) for step in steps if step.topic == topic]
    return list(dict.fromkeys(names))


def get_cell_steps(results: ScoredRun, cell: CellRecord) -> list[Step]:
    """Return the steps of `cell`, reconstructed if its record has none. A failed cell has no steps."""
    if cell.failure:
        return []
    return cell.steps or list(reconstruct_steps(results, cell))


def _iterate_cell_steps(results: ScoredRun) -> Iterator[tuple[CellRecord, list[Step]]]:
    for cell in results.record.cells:
        if not cell.failure:
            yield cell, get_cell_steps(results, cell)
