"""The metadata of a run. run.json stores it, with the options and the list of the run's files."""

from typing import Any

from msgspec import Struct

from bench.corpora.corpus import SkippedClip
from bench.labels.targets import TargetKind
from classifiers.steps import Step

FORMAT = 2


class FoldRecord(Struct, omit_defaults=True):
    name: str
    train: int  # clip counts
    test: int
    train_groups: int = 0  # group counts, with --aggregate
    test_groups: int = 0


class ConditionRecord(Struct):
    name: str
    description: str  # continues "copies of the test clips"
    settings: list[tuple[str, str]]  # every parameter of its transforms, as ("noise:snr", "10")
    in_training: bool  # --augment applied the same kind of transform


class CellRecord(Struct):
    features: str
    classifier: str
    failure: str
    parameters: dict[str, Any]  # the classifier's, defaults included
    chosen: dict[str, list[dict[str, Any]]]  # by fold, then by target
    encoders: dict[str, dict[str, list[dict[str, Any]]]]  # the selected settings, by branch and then by fold
    seconds: float  # of fitting, summed over folds, when it was first done
    steps: list[Step] = []  # as its components describe them; format 1 has none
    conditions: list[ConditionRecord] = []  # of --test-conditions
    training_overlaps: list[str] = []  # how its pretrained models may have seen the tested clips
    refit_scores: dict[str, list[list[float | None]]] = {}  # see bench/scoring/refits.py
    sweep: dict[str, str] = {}  # the value of each parameter of --sweep that it has


class RaterRecord(Struct):
    target: str
    rater: str  # empty for the ratings of all raters
    rating_count: int
    score: float | None  # the primary metric against the other raters' consensus; None if it is undefined


class RunRecord(Struct, kw_only=True):
    format: int = FORMAT
    corpus: str
    synthetic: bool
    digest: str
    kind: TargetKind
    targets: tuple[str, ...]
    classes: tuple[str, ...]
    class_set: str  # the corpus's name for these classes
    unlabelled: int  # clips with no label, or none among --classes
    skipped: list[SkippedClip]
    notes: list[str]
    glossary: dict[str, str] = {}  # with `steps`, what format 1 stored instead of CellRecord.steps
    steps: list[str] = []
    audit: list[str]
    speaker_dependent: bool
    unit: str  # what a value of the speaker column identifies
    folds: list[FoldRecord]
    cells: list[CellRecord]
    raters: list[RaterRecord] = []
    permuted_units: str = ""  # a phrase such as "among the speakers", with --permutations
    versions: dict[str, str]
    models: dict[str, str] = {}  # the revision of each pretrained model
    device: str
    precision: str
    seconds: dict[str, float]
    varied: list[str] = []  # options that differ between the runs that `bench report` joined
