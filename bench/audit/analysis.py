"""The audit's measurements of the audio, which are extracted together with the features and cached."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.audio.fingerprint import AuditFeatures, unpack_features
from bench.audit.search import find_near_copies
from bench.audit.sharing import SharedAudio
from bench.corpora.corpus import get_clips
from bench.execution.progress import show_stage
from bench.extraction.extracted_features import ExtractedSource
from bench.extraction.store import FeatureStore, create_feature_spec
from bench.storage.cache import compute_hash


class AudioAnalysis(NamedTuple):
    """Arrays have a value for each row of the analysed table."""

    leading_silence: np.ndarray  # seconds
    trailing_silence: np.ndarray
    is_noise: np.ndarray
    common_audio_groups: np.ndarray  # equal for clips that common audio connects, and -1 without any
    shared_audio: SharedAudio


def create_audit_source() -> ExtractedSource:
    """Return the source to extract with a run's other sources, so that `analyze_audio` decodes nothing."""
    featureset = AuditFeatures()
    return ExtractedSource(featureset, [create_feature_spec(featureset, "vector")])


def analyze_audio(clips: pd.DataFrame, store: FeatureStore) -> AudioAnalysis:
    """Analyse the usable `clips`, whose features are in `store`. The result does not depend on their order."""
    (spec,) = create_audit_source().specs
    digests, first_rows, digest_indices = np.unique(
        clips["audio_digest"].to_numpy(str), return_index=True, return_inverse=True
    )
    key = compute_hash("audio analysis", spec.key, digests)
    result = store.cache.load_entry(key)
    if result is None:
        distinct_clips = zip(get_clips(clips.iloc[first_rows]), digests.tolist(), strict=True)
        vectors = (store.load_features(spec, clip, digest) for clip, digest in distinct_clips)
        with show_stage("Searching for shared audio"):
            activities, fingerprints = zip(*map(unpack_features, vectors), strict=True)
            result = np.array(activities), *find_near_copies(fingerprints)
        store.cache.store_entry(key, result)
    activity, clip_indices, anchor_ids, common_audio_groups = result
    leading_silence, trailing_silence, is_noise = activity[digest_indices].T
    shared_anchors = pd.DataFrame({"audio_digest": digests[clip_indices], "anchor": anchor_ids})
    shared_audio = SharedAudio(clips, shared_anchors)
    return AudioAnalysis(
        leading_silence, trailing_silence, is_noise > 0, common_audio_groups[digest_indices], shared_audio
    )
