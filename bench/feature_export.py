"""Features as a table with named columns."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from bench.audio.decoding import read_waveform
from bench.audio.preprocessing import parse_preprocessing
from bench.corpora.audio_files import AudioPaths, list_audio_files
from bench.corpora.corpus import get_clips
from bench.corpora.loader import load_corpus
from bench.corpora.manifests.channels import STREAM_COLUMNS
from bench.corpora.manifests.columns import ROLES
from bench.execution.devices import create_context
from bench.execution.fingerprints.tracking import track_job, track_plugins
from bench.experiment.schema import Experiment
from bench.extraction.extracted_features import create_extracted_source
from bench.extraction.features import ClipSet
from bench.extraction.runner import ExtractionRunner
from bench.plugins import load_catalogs
from bench.storage.leases import hold_cache_leases
from benchcore.errors import InputError
from featuresets.catalog import parse_features
from featuresets.fusion import FeatureBranch, get_column_names
from featuresets.metadata import NOT_FROM_AUDIO, Metadata


@hold_cache_leases()
def build_feature_table(experiment: Experiment, classes: Iterable[type], audio: AudioPaths) -> pd.DataFrame:
    """Return a row for each usable clip: the columns that identify and label it, then `experiment.features`.

    The clips are the files in `audio`, or else those of `experiment.corpus`. `classes` are plugin classes that were
    passed as objects. `attrs["skipped"]` of the result has the cause for each clip that is omitted.
    """
    branches = parse_stateless_branches(experiment.features, experiment.plugin, classes)
    preprocessing = parse_preprocessing(experiment.preprocess)
    runner = ExtractionRunner(experiment)
    track_plugins([branch.featureset for branch in branches], runner.store.cache)
    context = create_context(experiment, [branch.featureset for branch in branches])
    corpus = None if audio else load_corpus(experiment, runner.store.cache)
    listed_clips = corpus.table if corpus else list_audio_files(audio)
    sources = [
        create_extracted_source(branch.featureset, "vector", context, preprocessing=preprocessing)
        for branch in branches
    ]
    clips, skipped = runner.extract_all(listed_clips, sources)
    blocks = [np.asarray(source.open_features(ClipSet(runner.store, clips)).values) for source in sources]
    feature_names = []
    for branch, block in zip(branches, blocks, strict=True):
        featureset = branch.featureset
        example = None if featureset.output_type else read_waveform(get_clips(clips)[0], featureset.rate)
        list_names = partial(get_column_names, branch, block.shape[1], example)
        feature_names += track_job(featureset, list_names)()  # it may call `extract`
    if corpus:
        # Other labels are omitted: read back as a --table, they would be indistinguishable from features.
        metadata_names = [name for name in ("id", *ROLES, *STREAM_COLUMNS) if name in corpus.table]
        skipped = [*corpus.skipped, *skipped]
    else:
        metadata_names = ["file"]
    features = pd.DataFrame(np.hstack(blocks), clips.index, feature_names)
    table = pd.concat([clips[metadata_names], features], axis=1).reset_index(drop=True)
    table.attrs["skipped"] = {entry.file: entry.cause for entry in skipped}
    return table


def parse_stateless_branches(
    features: Sequence[str], plugins: Sequence[str], classes: Iterable[type]
) -> list[FeatureBranch]:
    """Return the branches of all --features values, given the --plugin files `plugins` and plugin `classes`.

    Raises InputError if a branch has an encoder, which must be fitted, or if a name is repeated.
    """
    registry = load_catalogs(plugins, (), classes).featuresets
    branches = [branch for text in features for branch in parse_features(text, registry)]
    if any(isinstance(branch.featureset, Metadata) for branch in branches):
        raise InputError(NOT_FROM_AUDIO)
    if fitted_names := [branch.name for branch in branches if branch.encoder]:
        raise InputError(
            f"{fitted_names[0]} is fitted to training speakers, so one table of it would leak into any test on these "
            "clips. Use `bench run` or `bench train`."
        )
    names = [branch.name for branch in branches]
    if len(set(names)) < len(names):
        raise InputError(
            f"--features: {max(names, key=names.count)} is named twice, so its column names would be duplicates. "
            "Extract each separately."
        )
    return branches
