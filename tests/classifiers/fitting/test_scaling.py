import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import make_blobs

from classifiers.constants import SCALING_LIMIT
from classifiers.fitting.scaling import Scaler

FLOAT32_ARRAYS = arrays("f4", (5, 3), elements=st.floats(width=32, allow_infinity=False))


def test_scaling_and_imputation_match_scikit_learn():
    x_train, x_test = make_blobs((300,))[0] + 1000, make_blobs(seed=1)[0] + 1000
    x_train[::5, 0] = x_test[::3, 0] = np.nan
    reference = make_pipeline(StandardScaler(), SimpleImputer()).fit(x_train.astype(float))
    expected = reference.transform(x_test.astype(float)).clip(-SCALING_LIMIT, SCALING_LIMIT)
    assert Scaler().fit(x_train).transform(x_test) == pytest.approx(expected, abs=1e-3)


@given(FLOAT32_ARRAYS, FLOAT32_ARRAYS)
def test_scaled_values_are_bounded(x_train, x_test):
    assert (np.abs(Scaler().fit(x_train).transform(x_test)) <= SCALING_LIMIT).all()
