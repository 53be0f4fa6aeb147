"""The cells of a run: each featureset with each classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bench.audio.transforms.base import Transform
from bench.evaluation.sweep import expand_sweeps
from bench.experiment.schema import Experiment
from bench.extraction.candidate_features import CandidateSource
from bench.extraction.extracted_features import create_extracted_source
from bench.extraction.features import FeatureSource
from bench.extraction.precomputed.feature_tables import FeatureTable, TableSource
from bench.extraction.precomputed.metadata import MetadataSource
from bench.plugins import Catalogs
from benchcore.component import Component
from benchcore.context import Context, FeatureType
from benchcore.errors import InputError
from classifiers.base import Classifier
from classifiers.catalog import parse_classifier
from classifiers.vector_classifiers import FusedClassifier
from featuresets.catalog import parse_features
from featuresets.fusion import FeatureBranch
from featuresets.metadata import Metadata
from featuresets.pretrained.hub import is_available_offline
from featuresets.pretrained.models import Pretrained


@dataclass(frozen=True)
class Cell:
    """The specification of one pipeline."""

    features: str  # as the user wrote them
    clf: str
    branches: tuple[FeatureBranch, ...]
    classifier: Classifier
    sources: tuple[FeatureSource, ...] = ()  # one for each branch; none if `find_conflict` finds one
    sweep: Mapping[str, str] = field(default_factory=dict)  # the value of each parameter of --sweep that it has

    @property
    def member_classifiers(self) -> Sequence[Classifier]:
        """The classifier, or those that it fuses."""
        return self.classifier.members if isinstance(self.classifier, FusedClassifier) else [self.classifier]

    @property
    def follows_supervised_encoder(self) -> bool:
        return any(branch.encoder and branch.encoder.supervised for branch in self.branches)

    def list_components(self) -> list[Component]:
        branches = [member for branch in self.branches for member in (branch, *branch.candidates)]
        encoders = [branch.encoder for branch in branches if branch.encoder]
        return [*(branch.featureset for branch in branches), *encoders, *self.member_classifiers]

    def list_missing_models(self) -> list[str]:
        """Return the pretrained models that must be downloaded."""
        models = [component for component in self.list_components() if isinstance(component, Pretrained)]
        return [model.model for model in models if not is_available_offline(model.model, model.revision)]

    def get_input_type(self, branch: FeatureBranch) -> FeatureType:
        """Return the input type of the step that follows the featureset of `branch`."""
        return (branch.encoder or self.classifier).input_type

    def find_conflict(self) -> str:
        """Return why the classifier cannot take these features, or ""."""
        if self.classifier.input_type != "frames":
            return ""
        for branch in self.branches:
            if branch.candidates and not branch.candidates[0].encoder and branch.featureset.output_type != "vector":
                return (
                    f"{self.clf} takes frames, and {branch.name} is tuned on vectors. Name one value, or use --sweep."
                )
            if branch.encoder or branch.featureset.output_type == "vector":
                return f"{self.clf} takes frames, and {branch.name} is one vector per clip. Use svm, or mfcc."
        return ""


def parse_cells(experiment: Experiment, catalogs: Catalogs) -> list[Cell]:
    """Return the cells without sources. Raises InputError for an unknown name or parameter, or if all conflict."""
    feature_specs, classifier_specs = expand_sweeps(experiment, catalogs)
    featuresets = {text: parse_features(text, catalogs.featuresets) for text in feature_specs}
    classifiers = {text: parse_classifier(text, catalogs.classifiers) for text in classifier_specs}
    cells = [
        Cell(features, clf, branches, classifier, sweep=feature_specs[features] | classifier_specs[clf])
        for features, branches in featuresets.items()
        for clf, classifier in classifiers.items()
    ]
    if all(cell.find_conflict() for cell in cells):
        raise InputError(cells[0].find_conflict())
    return cells


def add_sources(
    cell: Cell, context: Context, augmentations: Sequence[Transform], preprocessing: tuple[str, ...]
) -> Cell:
    """Return `cell` with the source of each branch, or with none if its classifier and features conflict."""
    if cell.find_conflict():
        return replace(cell, sources=())
    sources: list[FeatureSource] = []
    for branch in cell.branches:
        if isinstance(branch.featureset, Metadata):
            sources.append(MetadataSource(branch.featureset.columns, len(augmentations)))
        elif not isinstance(branch.featureset, FeatureTable):
            input_type = cell.get_input_type(branch)
            extracted = [
                create_extracted_source(candidate.featureset, input_type, context, augmentations, preprocessing)
                for candidate in branch.candidates or [branch]
            ]
            sources.append(CandidateSource(extracted) if branch.candidates else extracted[0])
        elif augmentations or preprocessing:
            flag = "--augment" if augmentations else "--preprocess"
            raise InputError(f"{flag} needs audio, and the features of a --table are fixed. Run them separately.")
        else:
            sources.append(TableSource(branch.featureset.path))
    return replace(cell, sources=tuple(sources))
