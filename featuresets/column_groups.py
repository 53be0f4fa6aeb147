"""The group of each built-in feature, such as pitch or energy, recognised by the name that `bench extract` gives it."""

import re

# The first match counts. The patterns are narrow, so that a user's own column named f0 or energy stays on its own.
GROUP_PATTERNS = [
    (re.compile(pattern), template)
    for pattern, template in {
        r"F0final__Turn_|(Unv|V)oicedSegment(Length|sPerSec)|loudnessPeaksPerSec": "timing",
        r"F[123](amplitudeLogRelF0|bandwidth|frequency)_sma": "formants",
        r"F0(final|finEnv|semitoneFrom27\.5Hz)?_sma": "pitch",
        r"(loudness|RMSenergy|lengthL1norm)_sma|equivalentSoundLevel_dBp|^r?mfcc_energy_": "energy",
        r"mfcc\d*V?_sma": "mfcc",
        r"(logMelFreqBand|audSpec_Rfilt)_sma": "spectral bands",
        r"lspFreq_sma": "line spectral pairs",
        r"(jitter|shimmer)(Local|LocaldB|DDP)_sma": r"\1",
        r"(logHNR|HNRdBACF)_sma|^voice_hnr_": "harmonicity",
        r"(voiceProb|voicingFinalUnclipped)_sma|^voice_voic(ing|ed)_": "voicing",
        r"(pcm_fftMag_|pcm_zcr|alphaRatio|hammarbergIndex|slopeU?V|spectralFlux|logRelF0-H1).*_sma": "spectral shape",
        r"^(mfcc|lpcc|rmfcc)_c\d+_": r"\1",
        r"^voice_(jitter|shimmer)_": r"\1",
        r"^logmel_(band\d+)_": r"\1",
        r"^spectral_(mfcc|pitch|magnitude|rolloff)\d*_(mean|std|p\d+|(slow_)?delta_|loud_|start|middle|end)": r"\1",
        r"_layer(\d+)_(mean|std)\d+$": r"layer \1",
    }.items()
]


def find_column_group(name: str) -> str | None:
    """Return the group of the column `name`, which starts with its featureset's name, or None if it has no group."""
    for pattern, template in GROUP_PATTERNS:
        if match := pattern.search(name):
            return match.expand(template)
    return None
