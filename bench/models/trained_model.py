"""A trained model as plain data: its card, its featuresets and its fitted pipeline."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct, field

from bench.corpora.corpus import SkippedClip
from bench.evaluation.pipeline import Pipeline
from bench.execution.fingerprints.stored import PluginCard
from bench.labels.targets import TargetKind
from bench.models.outliers import OutlierDetector
from bench.models.training_audio import TrainingAudio
from benchcore.context import FeatureType
from featuresets.base import Featureset

FORMAT = 3


class BranchCard(Struct):
    """One fused featureset of a model."""

    name: str
    settings: dict[str, str]  # of its featureset, defaults included, so that a later default changes nothing
    models: dict[str, str]  # the revision of each pretrained model


class ModelCard(Struct, kw_only=True):
    """A model's settings, labels and provenance. The field names are released, as `Model.card` and in card.json."""

    format: int = FORMAT
    features: str
    classifier: str
    parts: list[BranchCard]
    classifier_settings: dict[str, str]
    input_type: FeatureType = field(name="takes")  # of the classifier
    plugins: dict[str, str]  # the file or package that each name comes from
    plugin_digests: dict[str, PluginCard] = {}  # absent from format 1
    kind: TargetKind
    targets: tuple[str, ...]
    classes: tuple[str, ...]
    calibrated: bool
    normalize: Literal["train", "speaker"]
    preprocess: tuple[str, ...] = ()  # in the order in which the steps are applied
    augment: tuple[str, ...]
    aggregate: str = ""  # the column whose groups get one prediction each
    seed: int
    precision: str
    corpus: str
    synthetic: bool
    digest: str
    clips: int
    speakers: int
    auxiliary_corpora: tuple[str, ...] = ()  # sentences on each one's size and matched labels
    auxiliary_weight: float = 0.0  # of their clips
    skipped: list[SkippedClip]
    versions: dict[str, str]


@dataclass(repr=False)
class TrainedModel:
    """The result of `train_model` or `read_model`."""

    card: ModelCard
    pipeline: Pipeline
    featuresets: list[Featureset]  # for each branch
    plugin_packages: list[str]  # of its classifier plugins
    allow_plugin_changes: bool = False
    path: str = ""  # of the file that it was read from or last saved to
    # Both are absent from formats 1 and 2.
    outlier_detector: OutlierDetector | None = None  # None too if no speaker could be held out
    training_audio: TrainingAudio | None = None
