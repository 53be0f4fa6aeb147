import numpy as np
import pytest

from classifiers.fitting.calibration import fit_softmax_weights


def test_softmax_weights_recover_inverse_temperature():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 3, (2, 20_000, 4))
    y = (0.4 * logits[0] + rng.gumbel(size=logits[0].shape)).argmax(1)
    assert fit_softmax_weights(logits, y.astype(float)) == pytest.approx([0.4, 0], abs=0.02)
