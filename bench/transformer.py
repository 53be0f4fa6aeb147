"""Featuresets as a step of a scikit-learn Pipeline."""

import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from bench.api import extract
from bench.arguments import StringList, StrPath
from bench.audio.decoding import create_decoded_audio
from bench.audio.mixing import scale_samples
from bench.audio.preprocessing import parse_preprocessing, preprocess_waveform
from bench.experiment.option_values import parse_option
from bench.feature_export import parse_stateless_branches
from bench.plugins import convert_objects
from benchcore.errors import InputError
from benchcore.frames import Waveform
from featuresets.base import Featureset
from featuresets.extraction import extract_features
from featuresets.fusion import FeatureBranch, get_column_names


class Features(TransformerMixin, BaseEstimator):
    """A scikit-learn transformer that extracts one feature vector from each clip.

    It is stateless, so `fit` is optional. A value that cannot be measured is NaN: follow it with an imputer.

    Parameters
    ----------
    features : str or Featureset, default="is10"
        As for --features, such as "mfcc+voice". The columns of several featuresets are concatenated. A featureset that
        must be fitted, such as "mfcc-embedding", raises InputError.
    rate : int, default=16000
        The sample rate in Hz of clips that are arrays. It is ignored for paths.
    preprocess : str or sequence of str, default=()
        As for --preprocess, such as "trim,loudness".
    plugin : path or sequence of paths, default=()
        Python files that define further featuresets, as for --plugin.
    jobs : int, default=0
        The maximum number of worker processes for clips that are paths; 0 is one per core. Arrays are extracted in the
        calling process, and are not cached.

    Examples
    --------
    >>> pipeline = make_pipeline(bench.Features("mfcc+voice"), SimpleImputer(), StandardScaler(), SVC())
    >>> pipeline.fit(["a.wav", "b.wav"], ["angry", "sad"])
    """

    preprocess: StringList = ()  # for an instance that was pickled without it

    def __init__(
        self,
        features: str | Featureset = "is10",
        *,
        rate: int = 16000,
        preprocess: StringList = (),
        plugin: StrPath | Sequence[StrPath] = (),
        jobs: int = 0,
    ):
        self.features = features
        self.rate = rate
        self.preprocess = preprocess
        self.plugin = plugin
        self.jobs = jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def fit(self, X: Any, y: object = None) -> Self:
        """Return this transformer unchanged. `X` and `y` are ignored."""
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Extract the features of each clip.

        Parameters
        ----------
        X : sequence of paths, DataFrame with one column of paths, or sequence of arrays
            The clips. An array has the shape (sample_count,) or (sample_count, channel_count), and holds integer PCM
            samples or floats with full scale at 1.

        Returns
        -------
        ndarray of shape (clip_count, feature_count)
            A row for each clip, in the order of `X`.

        Raises
        ------
        InputError
            If a clip is unusable, such as a missing file or silence, since a pipeline cannot drop a row.
        """
        clips = X.squeeze(axis=1).tolist() if isinstance(X, pd.DataFrame) and X.shape[1] == 1 else list(X)
        if all(isinstance(clip, str | os.PathLike) for clip in clips):
            return self._extract_files(clips)
        branches = self._parse_branches()
        return np.array([self._extract_array(branches, np.asarray(clip), index) for index, clip in enumerate(clips)])

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return the name of each column of `transform`, as an array of str objects. `input_features` is ignored."""
        from featuresets.checks import make_probe_signal

        names = []
        for branch in self._parse_branches():
            waveform = make_probe_signal(branch.featureset.rate)
            names += get_column_names(branch, len(_extract_vector(branch.featureset, waveform)), waveform)
        return np.array(names, dtype=object)

    def _parse_branches(self) -> list[FeatureBranch]:
        options, classes = convert_objects({"features": self.features, "plugin": self.plugin})
        return parse_stateless_branches(options["features"], options["plugin"], classes)

    def _extract_files(self, paths: Sequence[StrPath]) -> np.ndarray:
        files = pd.Series([os.path.abspath(path) for path in paths])  # noqa: PTH100
        manifest = pd.DataFrame({"file": files.unique(), "id": files.unique()})
        table = extract(
            manifest, features=self.features, preprocess=self.preprocess, plugin=self.plugin, jobs=self.jobs
        )
        if skipped := table.attrs["skipped"]:
            file, cause = next(iter(skipped.items()))
            raise InputError(f"{file}: {cause}.")
        return table.set_index("id").select_dtypes(np.float32).loc[files].to_numpy()

    def _extract_array(self, branches: Sequence[FeatureBranch], samples: np.ndarray, index: int) -> np.ndarray:
        if samples.ndim not in (1, 2) or samples.dtype.kind not in "fiu" or not samples.size:
            raise InputError(f"Clip {index} is neither a path nor an array of samples. Pass a list of either.")
        try:
            audio = create_decoded_audio(scale_samples(samples.reshape(len(samples), -1)), self.rate, "")
        except InputError as error:
            raise InputError(f"Clip {index}, of shape {samples.shape}: {error}.") from None
        steps, vectors = parse_preprocessing(parse_option("preprocess", self.preprocess)), []
        for branch in branches:
            rate = branch.featureset.rate
            vectors.append(
                _extract_vector(branch.featureset, preprocess_waveform(audio.resample_to(rate), rate, steps))
            )
        return np.hstack(vectors)


def _extract_vector(featureset: Featureset, waveform: Waveform) -> np.ndarray:
    return extract_features(featureset, [waveform], ["vector"])[0]["vector"]
