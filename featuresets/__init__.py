"""Featuresets, which compute features from a clip's waveform. To add one, subclass `Featureset`."""

from benchcore.component import declare_parameter
from featuresets.base import Featureset
from featuresets.checks import check_featureset

__all__ = ["Featureset", "check_featureset", "declare_parameter"]
