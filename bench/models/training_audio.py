"""What a model keeps of its training clips, so that an evaluation can recognise them. It holds no audio."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from bench.audio.fingerprint import Fingerprint, unpack_features
from bench.audit.analysis import create_audit_source
from bench.audit.search import find_near_copies
from bench.corpora.corpus import get_clips
from bench.extraction.store import FeatureStore


@dataclass
class TrainingAudio:
    """The speaker ids, and for each clip the digest of its samples and the anchors of its `Fingerprint`."""

    speaker_ids: list[str]
    digests: np.ndarray  # ASCII
    anchor_counts: np.ndarray  # for each clip; the next three have the anchors of all clips in turn
    anchor_times: np.ndarray
    anchor_powers: np.ndarray
    anchor_codes: np.ndarray

    @classmethod
    def from_clips(cls, clips: pd.DataFrame, store: FeatureStore) -> Self:
        """Describe the usable `clips`, for which `store` has the features of `create_audit_source`."""
        fingerprints = _load_fingerprints(clips, store)
        anchor_counts = np.array([len(fingerprint.times) for fingerprint in fingerprints])
        anchors = map(np.concatenate, zip(*fingerprints, strict=True))
        return cls(sorted(set(clips["speaker"])), clips["audio_digest"].to_numpy("S"), anchor_counts, *anchors)

    def find_copies(self, clips: pd.DataFrame, store: FeatureStore) -> np.ndarray:
        """Return whether each of `clips` is a training clip, or a resampled, re-encoded or trimmed copy of one."""
        is_copy = np.isin(clips["audio_digest"].to_numpy("S"), self.digests)
        boundaries = np.cumsum(self.anchor_counts)[:-1]
        arrays = (np.split(values, boundaries) for values in (self.anchor_times, self.anchor_powers, self.anchor_codes))
        other_rows = np.flatnonzero(~is_copy)
        fingerprints = [*map(Fingerprint, *arrays, strict=True), *_load_fingerprints(clips.iloc[other_rows], store)]
        matches = find_near_copies(fingerprints)
        is_training = matches.clips < len(self.digests)
        is_shared = ~is_training & np.isin(matches.anchor_ids, matches.anchor_ids[is_training])
        is_copy[other_rows[matches.clips[is_shared] - len(self.digests)]] = True
        return is_copy


def _load_fingerprints(clips: pd.DataFrame, store: FeatureStore) -> list[Fingerprint]:
    (spec,) = create_audit_source().specs
    locations = zip(get_clips(clips), clips["audio_digest"], strict=True)
    return [unpack_features(store.load_features(spec, *location))[1] for location in locations]
