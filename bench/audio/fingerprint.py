"""A fingerprint that identifies a recording, not its words or its speaker.

Anchors lie at the maxima of the envelope, so they move with the audio when it is shifted or trimmed. An anchor's code
holds the ripple of the spectrum over several syllables, which depends on the exact timing of the glottal pulses. A
second take therefore has other codes, while gain, polarity, filters and codecs change few of their bits.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench.audio.activity import HOP_LENGTH, SAMPLE_RATE, compute_envelope, is_noise, measure_silence
from benchcore.frames import Waveform
from featuresets.base import Featureset

WINDOW_LENGTH = 1536
FIRST_BIN = 76  # 200 Hz; the last is at 870 Hz
CODE_BITS = 256
MIN_ANCHOR_POWER = 1e-3  # of the envelope's maximum
MIN_ANCHOR_CURVATURE = 1e-3  # relative; the ripple of a steady tone has less
MIN_BIT_TRANSITIONS = 60  # in a code
CLIP_SPAN = 2**24  # the hops that each clip occupies on the time axis of `Anchors`

_WINDOW = np.hanning(WINDOW_LENGTH).astype(np.float32)


class Fingerprint(NamedTuple):
    times: np.ndarray  # (anchor_count,), ascending, in hops of the envelope
    powers: np.ndarray  # (anchor_count,)
    codes: np.ndarray  # (anchor_count, CODE_BITS / 16), uint16


class Anchors(NamedTuple):
    """The anchors of many clips, in order."""

    clips: np.ndarray
    times: np.ndarray  # on one axis for all clips
    powers: np.ndarray
    codes: np.ndarray  # (anchor_count, CODE_BITS / 64), uint64


class AuditFeatures(Featureset):
    """A clip's leading and trailing silence, whether it is noise, and its fingerprint, as one vector of any length."""

    rate = SAMPLE_RATE

    def extract(self, waveform: Waveform) -> np.ndarray:
        envelope = compute_envelope(waveform)
        activity = [*measure_silence(envelope), is_noise(waveform, envelope)]
        return np.concatenate([activity, np.column_stack(compute_fingerprint(waveform, envelope)).ravel()])


def unpack_features(vector: np.ndarray) -> tuple[np.ndarray, Fingerprint]:
    """Split a `vector` of `AuditFeatures` into (leading silence, trailing silence, is noise) and the fingerprint."""
    anchors = vector[3:].reshape(-1, 2 + CODE_BITS // 16)
    return vector[:3].copy(), Fingerprint(anchors[:, 0].astype(int), anchors[:, 1], anchors[:, 2:].astype(np.uint16))


def concatenate_fingerprints(fingerprints: Sequence[Fingerprint]) -> Anchors:
    """Return the anchors of all `fingerprints`, whose indices identify the clips."""
    times, powers, codes = map(np.concatenate, zip(*fingerprints, strict=True))
    clips = np.repeat(np.arange(len(fingerprints)), [len(fingerprint.times) for fingerprint in fingerprints])
    return Anchors(clips, clips * CLIP_SPAN + times, powers, codes.view(np.uint64))


def compute_fingerprint(waveform: Waveform, envelope: np.ndarray) -> Fingerprint:
    """Return the fingerprint of `waveform`, which is at `SAMPLE_RATE` and has `envelope`."""
    inner = envelope[1:-1]
    is_anchor = (inner > envelope[:-2]) & (inner >= envelope[2:]) & (inner > MIN_ANCHOR_POWER * envelope.max())
    is_anchor &= -np.diff(envelope, 2) > MIN_ANCHOR_CURVATURE * inner
    times = is_anchor.nonzero()[0] + 1
    padding = np.zeros(WINDOW_LENGTH // 2, np.float32)
    padded = np.concatenate([padding, waveform, padding])
    frames = sliding_window_view(padded, WINDOW_LENGTH)[times * HOP_LENGTH] * _WINDOW
    spectra = np.abs(np.fft.rfft(frames)[:, FIRST_BIN : FIRST_BIN + CODE_BITS + 2])
    bits = spectra[:, 1:-1] > spectra[:, :-2]
    # A smooth spectrum, as of a click or a pure tone, gives the same code in unrelated clips.
    is_distinctive = (bits[:, 1:] != bits[:, :-1]).sum(axis=1) > MIN_BIT_TRANSITIONS
    times = times[is_distinctive]
    return Fingerprint(times, envelope[times], np.packbits(bits[is_distinctive], axis=1).view(np.uint16))
