"""Baselines: each job as direct calls of its usual library, on every core. Each runs in a separate interpreter."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import soundfile
from joblib import Parallel, delayed, dump, load

SMILE_SETS = {"is09": "IS09", "is10": "IS10", "compare": "ComParE_2016", "egemaps": "eGeMAPSv02"}
JITTER_MEASURES = ("local", "local, absolute", "rap", "ppq5", "ddp")
SHIMMER_MEASURES = ("local", "local_dB", "apq3", "apq5", "apq11", "dda")
CHUNK_SIZE = 20  # files in one job


def extract_features(name: str, manifest: str, output_path: str) -> None:
    """Write the featureset `name` of the clips in `manifest` to the Parquet file `output_path`."""
    vectors = _extract_in_parallel(name, _list_files(manifest))
    pd.DataFrame(vectors).rename(columns=str).to_parquet(output_path)


def cross_validate(classifier: str, manifest: str, features: str, task: str, targets: str) -> None:
    """Fit `classifier` for each of `targets` in four speaker folds. `features` is a Parquet file or a featureset."""
    from sklearn.model_selection import GroupKFold

    table = pd.read_csv(manifest)
    if features.endswith(".parquet"):
        x = pd.read_parquet(features).to_numpy()
    else:
        x = np.array([_extract_frames(features, *soundfile.read(file)) for file in _list_files(manifest)], dtype=object)
    columns = [table[name] for name in targets.split(",")]
    y_by_target = [column.to_numpy() if task == "regression" else column.factorize()[0] for column in columns]
    speakers = table["speaker"].to_numpy()
    folds = list(GroupKFold(4).split(x, groups=speakers))
    Parallel(-1)(
        delayed(_predict_fold)(classifier, task, x[train], y[train], speakers[train], x[test])
        for y in y_by_target
        for train, test in folds
    )


def train_model(manifest: str, output_path: str) -> None:
    """Fit a tuned and calibrated SVM on IS10 of the clips in `manifest`, and save it to `output_path`."""
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.model_selection import GroupKFold

    extract_features("is10", manifest, f"{output_path}.parquet")
    table, x = pd.read_csv(manifest), pd.read_parquet(f"{output_path}.parquet").to_numpy()
    search = _build_estimator("svm", "classification", x.shape[1]).set_params(n_jobs=-1)
    search.fit(x, table["emotion"], groups=table["speaker"])
    folds = list(GroupKFold(3).split(x, groups=table["speaker"]))
    dump(CalibratedClassifierCV(search.best_estimator_, cv=folds, ensemble=False).fit(x, table["emotion"]), output_path)


def predict_files(model_path: str, audio_path: str) -> None:
    """Print the probabilities that the model at `model_path` gives the WAV file or directory `audio_path`."""
    files = sorted(Path(audio_path).glob("*.wav")) or [Path(audio_path)]
    print(load(model_path).predict_proba(_extract_in_parallel("is10", files)))


def describe_corpus(manifest: str) -> None:
    """Print statistics of the hash, length and peak of the clips in `manifest`."""
    waveforms = (soundfile.read(file)[0] for file in _list_files(manifest))
    rows = [(hash(waveform.tobytes()), len(waveform), np.abs(waveform).max()) for waveform in waveforms]
    print(pd.DataFrame(rows).describe())


def _list_files(manifest: str) -> list[Path]:
    return [Path(manifest).parent / file for file in pd.read_csv(manifest)["file"]]


def _extract_in_parallel(name: str, files: list[Path]) -> np.ndarray:
    chunks = [files[start : start + CHUNK_SIZE] for start in range(0, len(files), CHUNK_SIZE)]
    job_count = -1 if len(chunks) > 1 else 1
    return np.vstack(Parallel(job_count)(delayed(_extract_vectors)(name, chunk) for chunk in chunks))


def _extract_vectors(name: str, files: list[Path]) -> np.ndarray:
    signals = (soundfile.read(file, dtype="float32") for file in files)
    if name in SMILE_SETS:
        import opensmile

        smile = opensmile.Smile(opensmile.FeatureSet[SMILE_SETS[name]], opensmile.FeatureLevel.Functionals)
        return np.vstack([smile.process_signal(*signal) for signal in signals])
    if name == "voice":
        return np.array([_measure_voice(*signal) for signal in signals])
    return np.array([_pool_frames(_extract_frames(name, *signal)) for signal in signals])


def _pool_frames(frames: np.ndarray) -> np.ndarray:
    percentiles = np.percentile(frames, [1, 25, 50, 75, 99], axis=0)
    return np.hstack([frames.mean(axis=0), frames.std(axis=0), *percentiles, np.diff(frames, axis=0).std(axis=0)])


def _extract_frames(name: str, waveform: np.ndarray, sample_rate: int) -> np.ndarray:
    if name in ("logmel", "spectral"):
        import librosa

        if name == "logmel":
            power = librosa.feature.melspectrogram(y=waveform, sr=sample_rate, n_fft=400, hop_length=160, n_mels=40)
            return librosa.power_to_db(power).T
        resampled = {"y": librosa.resample(waveform, orig_sr=sample_rate, target_sr=11025), "sr": 11025}
        cepstra, rolloff = librosa.feature.mfcc(**resampled), librosa.feature.spectral_rolloff(**resampled)
        return np.vstack([cepstra, *librosa.piptrack(**resampled), rolloff]).T
    from parselmouth import Sound, praat

    sound = Sound(waveform, sample_rate)
    if name != "mfcc":
        model = praat.call(sound, "To LPC (autocorrelation)", 16, 0.0125, 0.01, 50)
        if name == "lpcc":
            return praat.call(praat.call(model, "To LFCC", 13), "To Matrix").values.T
        sound.pre_emphasize(normalize=False)
        sound = praat.call([sound, model], "Filter (inverse)")
    return sound.to_mfcc(12, 0.0125, 0.01).to_array().T


def _measure_voice(waveform: np.ndarray, sample_rate: int) -> list[float]:
    from parselmouth import Sound, praat

    sound, period_limits = Sound(waveform, sample_rate), (0, 0, 0.001, 0.02, 1.3)
    pulses = praat.call([sound, sound.to_pitch(0.01, 60, 800)], "To PointProcess (cc)")
    jitters = [praat.call(pulses, f"Get jitter ({name})", *period_limits) for name in JITTER_MEASURES]
    shimmers = [praat.call([sound, pulses], f"Get shimmer ({name})", *period_limits, 1.6) for name in SHIMMER_MEASURES]
    return [*jitters, *shimmers, praat.call(sound.to_harmonicity(), "Get mean", 0, 0)]


def _predict_fold(
    classifier: str, task: str, x: np.ndarray, y: np.ndarray, speakers: np.ndarray, x_test: np.ndarray
) -> Any:
    if classifier == "vote":
        model = _build_estimator("xgboost", task, 0).fit(np.vstack(list(x)), np.repeat(y, [len(clip) for clip in x]))
        return [np.median(model.predict(clip)) for clip in x_test]
    if classifier == "gmm":
        from sklearn.mixture import GaussianMixture

        mixture = GaussianMixture(16, covariance_type="diag", random_state=0).fit(np.vstack(list(x)))
        x, x_test = _compute_supervectors(mixture, x), _compute_supervectors(mixture, x_test)
        classifier = "svm"
    model = _build_estimator(classifier, task, x.shape[1])
    fit_options = {"groups": speakers} if classifier in ("svm", "ridge") else {}
    return model.fit(x, y, **fit_options).predict(x_test)


def _compute_supervectors(mixture: Any, clips: np.ndarray) -> np.ndarray:
    return np.array([(mixture.predict_proba(frames).T @ frames).ravel() for frames in clips])


def _build_estimator(name: str, task: str, column_count: int) -> Any:
    from sklearn import dummy, linear_model, model_selection, neural_network, pipeline, preprocessing, svm

    is_classification = task == "classification"
    if name == "xgboost":
        import xgboost

        return xgboost.XGBClassifier() if is_classification else xgboost.XGBRegressor()
    mlp_class = neural_network.MLPClassifier if is_classification else neural_network.MLPRegressor
    model, grid = {
        "random": (dummy.DummyClassifier(strategy="uniform") if is_classification else dummy.DummyRegressor(), {}),
        "mlp": (mlp_class(hidden_layer_sizes=[256]), {}),
        "ridge": (
            linear_model.RidgeClassifier(class_weight="balanced") if is_classification else linear_model.Ridge(),
            {"model__alpha": np.array([0.01, 0.03, 0.1, 0.3, 1, 3, 10]) * column_count},
        ),
        "svm": (
            svm.SVC(class_weight="balanced") if is_classification else svm.SVR(),
            {"model__C": [0.1, 1, 10, 100], "model__gamma": np.array([0.25, 1, 4]) / column_count},
        ),
    }[name]
    steps = pipeline.Pipeline([("scale", preprocessing.StandardScaler()), ("model", model)])
    return model_selection.GridSearchCV(steps, grid, cv=model_selection.GroupKFold(3)) if grid else steps
