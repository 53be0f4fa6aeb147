import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR
from support import make_blobs

from classifiers.estimators.dual_solution import DualSolution


def make_kernels(class_count, gamma):
    """Return the training kernel, the labels and the test kernel of overlapping classes."""
    x_train, y_train, _ = make_blobs((20,) * class_count, separation=0.2)
    x_test, _, _ = make_blobs((100,) * class_count, separation=0.2, seed=1)
    x_train, x_test = x_train.astype(float), x_test.astype(float)
    return rbf_kernel(x_train, gamma=gamma), y_train * 3, rbf_kernel(x_test, x_train, gamma=gamma)


@pytest.mark.parametrize("gamma", [0.1, 0.0, 1e3], ids=["tied votes", "constant kernel", "zero margins"])
@pytest.mark.parametrize("class_count", [2, 3, 6])
def test_classes_and_margins_match_libsvm(class_count, gamma):
    train_kernel, y_train, test_kernel = make_kernels(class_count, gamma)
    solver = SVC(kernel="precomputed", decision_function_shape="ovo").fit(train_kernel, y_train)
    solution, support_kernel = DualSolution.from_solver(solver), test_kernel.T[solver.support_]
    assert solution.predict_rows(support_kernel).tolist() == solver.predict(test_kernel).tolist()
    expected_margins = solver.decision_function(test_kernel)
    np.testing.assert_allclose(solution.compute_margins(support_kernel).squeeze(), expected_margins, atol=1e-12)


@pytest.mark.parametrize("epsilon", [0.1, 100], ids=["default", "no support vectors"])
def test_regression_matches_libsvm(epsilon):
    train_kernel, y_train, test_kernel = make_kernels(3, 0.1)
    solver = SVR(kernel="precomputed", epsilon=epsilon).fit(train_kernel, y_train)
    y_pred = DualSolution.from_solver(solver).predict_rows(test_kernel.T[solver.support_])
    np.testing.assert_allclose(y_pred, solver.predict(test_kernel), atol=1e-12)
