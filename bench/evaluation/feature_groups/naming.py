"""The names of a branch's columns, and the groups of columns that --importance permutes together."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from bench.evaluation.feature_groups.permuting import FeatureGroup
from bench.extraction.candidate_features import CandidateFeatures
from bench.extraction.extended_features import get_main_features
from bench.extraction.features import Features
from bench.extraction.precomputed.feature_tables import TableFeatures
from bench.extraction.precomputed.metadata import MetadataFeatures
from benchcore.frames import Frames
from classifiers.steps import split_spec
from featuresets.column_groups import find_column_group
from featuresets.fusion import FeatureBranch
from featuresets.pooling import STATISTICS, name_pooled_columns
from featuresets.tuning.parameters import label_candidates


class ColumnNames(NamedTuple):
    features: list[str]  # as `bench extract` names them; a column of frames is named as its mean
    groups: list[str]


def get_stored_names(features: Features) -> list[str] | None:
    """Return the names that come with the data, and so are not implied by `features.key`."""
    features = get_main_features(features)
    return features.names if isinstance(features, TableFeatures | MetadataFeatures) else None


def name_columns(branch: FeatureBranch, features: Features) -> ColumnNames:
    """Return the name and the group of each column. A column of no known group is a group, with all its statistics."""
    features = get_main_features(features)
    if isinstance(features, CandidateFeatures):
        return _name_candidate_columns(branch, features)
    if isinstance(features, MetadataFeatures):
        return ColumnNames(features.names, [name.partition("=")[0] for name in features.names])
    if names := get_stored_names(features):
        return ColumnNames(names, [find_column_group(name) or name for name in names])
    width, is_frames = features.values[0].shape[-1], isinstance(features.values, Frames)
    is_pooled = not is_frames and features.output_type == "frames" and branch.featureset.get_selected_columns() is None
    column_count = width // len(STATISTICS) if is_pooled else width
    columns = default_groups = list(branch.featureset.columns(column_count))
    if len(columns) != column_count:  # a pretrained model names the columns of its vector, not those of its frames
        columns, default_groups = [str(index) for index in range(column_count)], [branch.name] * column_count
    if is_pooled:
        columns, default_groups = name_pooled_columns(columns), default_groups * len(STATISTICS)
    names = [f"{branch.name}_{column}_mean" if is_frames else f"{branch.name}_{column}" for column in columns]
    groups = [find_column_group(name) or default for name, default in zip(names, default_groups, strict=True)]
    return ColumnNames(names, groups)


def list_feature_groups(
    spec: str, branches: Sequence[FeatureBranch], features: Sequence[Features]
) -> list[FeatureGroup]:
    """Return the groups of the featureset `spec`. Each part of a fusion is one, and prefixes its own groups."""
    groups, is_fused = [], len(branches) > 1
    for index, (part_name, branch) in enumerate(zip(split_spec(spec), branches, strict=True)):
        is_learnt = branch.encoder and branch.encoder.input_type == "frames"  # its columns have no meaning of their own
        names = [] if is_learnt else name_columns(branch, features[index]).groups
        columns_by_name = pd.Series(names).groupby(names, sort=False).indices
        if is_fused or not columns_by_name:
            groups.append(FeatureGroup(part_name, index))
        if not is_fused or len(columns_by_name) > 1:
            prefix = f"{part_name}: " if is_fused else ""
            groups += [FeatureGroup(f"{prefix}{name}", index, columns) for name, columns in columns_by_name.items()]
    return groups


def _name_candidate_columns(branch: FeatureBranch, features: CandidateFeatures) -> ColumnNames:
    """The candidates share their groups, so a group's importance is that of its columns in each fold's selection."""
    names, labels, sources = ColumnNames([], []), label_candidates(branch), features.source.sources
    for key, source in features.source.distinct_sources.items():
        index = [other.key for other in sources].index(key)
        feature_names, group_names = name_columns(branch.candidates[index], source.open_features(features.clips))
        suffix = f" ({labels[index]})" if len(features.source.distinct_sources) > 1 else ""
        names.features.extend(name + suffix for name in feature_names)
        names.groups.extend(group_names)
    return names
