"""The methods paragraph states exactly the steps that were executed."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import make_blobs, make_noisy_frames, run_bench, write_csv

import bench as api
from bench.report.methods import describe_methods
from bench.report.protocol_text import describe_protocol
from bench.report.stored_steps import describe_steps
from benchcore.context import Context
from classifiers import Classifier
from classifiers.catalog import parse_classifier
from classifiers.fitting.scaling import Scaler
from classifiers.steps import CLASS_WEIGHTING, Usage, collect_steps
from classifiers.vector_classifiers import Svm
from featuresets import Featureset
from featuresets.catalog import parse_features

XGBOOST = "xgboost:trees=2"
CLASSIFIER_SPECS = ["svm", "ridge", XGBOOST, "mlp:epochs=1", "random", "ridge-late", "xgboost-late:trees=2"]
CLASSIFIER_SPECS += ["vote:frames=60", "vote:by=mlp:frames=60"]


def find_statements(text, phrase):
    return [sentence for sentence in text.split(". ") if phrase in sentence]


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("spec", CLASSIFIER_SPECS)
def test_scaling_is_stated_only_if_scaler_was_fitted(spec, task, monkeypatch):
    fitted_scalers, fit_chunks = [], Scaler.fit_chunks

    def record_fit(scaler, *arguments):
        fitted_scalers.append(scaler)
        return fit_chunks(scaler, *arguments)

    monkeypatch.setattr(Scaler, "fit_chunks", record_fit)
    classifier = parse_classifier(spec)
    x, y, groups = make_blobs((6, 6), column_count=2, speaker_count=2)
    inputs = make_noisy_frames(x) if classifier.input_type == "frames" else x
    classifier.build_model(Context(task, block_widths=(2,))).fit(inputs, y[:, None].astype(float), groups)
    steps = collect_steps(classifier, Classifier, Usage(spec, task))
    assert any(step.topic == "scaling" for step in steps) == bool(fitted_scalers)
    is_weighted = any(step.text == CLASS_WEIGHTING.text for step in steps)
    assert is_weighted == (task == "classification" and spec != "random")


def test_steps_are_attributed_to_components(corpus_manifest):
    results = run_bench(
        corpus_manifest, features="mfcc+voice", clf=f"ridge-late:alpha=1/10,{XGBOOST}", protocol="kfold:2"
    )
    text = describe_methods(results)
    (scaling,) = find_statements(text, "standardised")
    assert scaling.startswith("For ridge-late:alpha=1/10, the input")
    (pooling,) = find_statements(text, "15 statistics")
    assert pooling.startswith("For mfcc, ")
    assert "alpha from {1, 10}" in text
    assert "2 speaker folds, stratified" in text
    assert dict(describe_protocol(results))["Normalisation"].endswith(f"for ridge-late:alpha=1/10; none for {XGBOOST}.")


def test_regression_with_fixed_settings_claims_no_tuning_weighting_or_stratification(corpus_manifest):
    options = {"target": "arousal", "task": "regression", "protocol": "kfold:2", "stratify": "none"}
    text = describe_methods(run_bench(corpus_manifest, clf="svm:C=1:gamma=2", **options))
    assert "Support vector regression with an RBF kernel, C = 1 and gamma = 2" in text
    assert not any(word in text for word in ("chosen", "classes", "stratified"))


def test_cross_corpus_scores_are_described_as_mean(clip_table, tmp_path):
    corpora = [write_csv(clip_table[:24], tmp_path / "north"), write_csv(clip_table[24:], tmp_path / "south")]
    results = run_bench(corpora, clf="random", protocol="cross")
    assert dict(describe_protocol(results))["Scores"].startswith("the mean over the directions")


def test_augmentation_description_includes_parameters(corpus_manifest):
    text = describe_methods(run_bench(corpus_manifest, clf="random", protocol="split", augment="noise:low=5:high=6"))
    assert "a copy with white noise at a signal-to-noise ratio drawn from 5 to 6 dB" in text


@pytest.mark.parametrize(
    ("layers", "feature_type", "expected"),
    [
        ("upper", "vector", ["Layers 2 to 4 of", "mean and standard deviation"]),
        ("1/3", "frames", ["Layers 1 and 3 of", "averaged frame by frame"]),
    ],
)
def test_pretrained_encoder_description_includes_checkpoint_layers_and_pooling(layers, feature_type, expected):
    pytest.importorskip("huggingface_hub", reason="the deep extra is not installed")
    Path("model").mkdir()
    Path("model/config.json").write_text(json.dumps({"model_type": "whisper", "encoder_layers": 4, "d_model": 16}))
    Path("model/model.safetensors").touch()
    (branch,) = parse_features(f"whisper-small:model=model:layers={layers}")
    text = " ".join(
        step.text for step in collect_steps(branch.featureset, Featureset, Usage("", feature_type=feature_type))
    )
    assert all(phrase in text for phrase in [*expected, "4 layers of 16"])
    assert not any(phrase in text for phrase in ("15 statistics", "768"))


class Peaks(Featureset):
    """The largest samples."""

    count: int = 15

    def extract(self, waveform):
        return np.sort(waveform)[-self.count :]


class Energies(Featureset):
    def extract(self, waveform):
        return waveform[:1600].reshape(10, -1).std(axis=1, keepdims=True)


class Neighbours(Classifier):
    """Nearest neighbours."""

    grid = {"n_neighbors": [1, 3]}

    def estimator(self, context):
        from sklearn.neighbors import KNeighborsClassifier

        return KNeighborsClassifier()


class Tree(Svm):
    """A decision tree."""

    def estimator(self, context):
        from sklearn.tree import DecisionTreeClassifier

        return DecisionTreeClassifier(random_state=0)


def test_plugin_description_matches_executed_steps(corpus_manifest):
    results = api.run(corpus_manifest, features=[Peaks, Energies], clf=[Neighbours, Tree], protocol="split", jobs=1)
    text = describe_methods(results)
    assert "The largest samples (count=15)" in text
    assert "Nearest neighbours, with n_neighbors from {1, 3}" in text
    (pooling,) = find_statements(text, "15 statistics")
    assert pooling.startswith("For energies, ")
    assert "RBF" not in text
    assert not any("neighbours" in statement for statement in find_statements(text, "weighted"))


def test_reconstructed_steps_omit_inapplicable_claims(corpus_manifest):
    results = run_bench(corpus_manifest, clf=XGBOOST, protocol="split")
    (cell,) = results.record.cells
    cell.steps, cell.features = [], "whisper-tiny"
    results.record.glossary = {"whisper-tiny": "Whisper's encoder", "xgboost": "Gradient-boosted trees"}
    results.record.steps = ["Any frames were pooled by 15 statistics, without the silent ones."]
    text = " ".join(describe_steps(results))
    assert all(definition in text for definition in results.record.glossary.values())
    assert not any(phrase in text for phrase in ("15 statistics", "standardised"))
