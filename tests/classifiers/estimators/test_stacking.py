import numpy as np
import pytest
from support import make_blobs, run_bench

from benchcore.context import Context
from classifiers.catalog import parse_classifier


def make_blobs_with_noise_block(seed):
    """Return 1,500 columns of noise followed by 6 informative ones, the classes and the speakers."""
    x, y, groups = make_blobs((60, 60, 60), 6, separation=1.2, seed=seed)
    noise = np.random.default_rng(seed).normal(size=(len(y), 1500)).astype("f4")
    return np.hstack([noise, x]), y, groups


def evaluate_classifier(classifier_spec, block_widths):
    """Return the test accuracy and the fit's information."""
    x_train, y_train, groups = make_blobs_with_noise_block(0)
    x_test, y_test, _ = make_blobs_with_noise_block(1)
    model = parse_classifier(classifier_spec).build_model(Context(block_widths=block_widths))
    model.fit(x_train, y_train[:, None].astype(float), groups)
    return np.mean(model.predict(x_test)[:, 0] == y_test), model.fit_info_[0]


@pytest.mark.parametrize("classifier_spec", ["svm", "ridge"])
def test_block_weights_keep_narrow_block_informative(classifier_spec):
    assert evaluate_classifier(classifier_spec, (1500, 6))[0] > 0.85
    assert evaluate_classifier(classifier_spec, (1506,))[0] < 0.7


def test_late_fusion_weights_blocks_by_held_out_score():
    accuracy, fit_info = evaluate_classifier("ridge-late", (1500, 6))
    assert accuracy > 0.85
    assert fit_info["weights"][1] > 2 * fit_info["weights"][0]


@pytest.mark.parametrize("options", [{}, {"target": "loud,smiling"}, {"target": "arousal", "task": "regression"}])
def test_fusion_supports_all_tasks(corpus_manifest, options):
    results = run_bench(corpus_manifest, features="mfcc+lpcc", clf="svm+ridge-late", protocol="split", **options)
    assert len(results.record.cells[0].chosen["test"][0]["weights"]) == 3
