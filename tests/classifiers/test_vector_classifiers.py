import joblib
import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score, r2_score, recall_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, label_binarize
from sklearn.svm import SVC, SVR
from sklearn.utils.class_weight import compute_sample_weight
from support import make_blobs, make_noisy_frames, run_bench

from benchcore.context import Context
from benchcore.memoization import job_memo
from classifiers.catalog import parse_classifier
from classifiers.estimators import svm_grid
from classifiers.estimators.mlp import MlpEstimator

CLASSIFIER_SPECS = ["svm", "ridge", "kernel-ridge", "mlp", "xgboost"]


def fit_classifier(classifier_spec, x, y, groups, task="classification", **settings):
    model = parse_classifier(classifier_spec).build_model(Context(task, row_count=len(x), **settings))
    return model.fit(x, np.reshape(y, (len(x), -1)).astype(float), groups)


def fit_grid_search(estimator, grid, x, y, groups):
    pipeline = make_pipeline(StandardScaler(), estimator)
    return GridSearchCV(pipeline, grid, cv=GroupKFold(3), scoring="balanced_accuracy").fit(x, y, groups=groups)


@pytest.mark.parametrize("seed", range(4))
def test_svm_settings_and_predictions_match_grid_search(seed):
    x_train, y_train, groups = make_blobs((70, 35, 20), separation=0.5, seed=seed)
    x_test, _, _ = make_blobs((70, 35, 20), separation=0.5, seed=seed + 9)
    grid = {"svc__C": [0.1, 1, 10, 100], "svc__gamma": [gamma / 12 for gamma in (0.25, 1, 4)]}
    reference = fit_grid_search(SVC(class_weight="balanced"), grid, x_train, y_train, groups)
    model = fit_classifier("svm", x_train, y_train, groups)
    assert (model.fit_info_[0]["C"], model.fit_info_[0]["gamma"] / 12) == tuple(reference.best_params_.values())
    assert model.predict(x_test)[:, 0].tolist() == reference.predict(x_test).tolist()


def test_neighbouring_svm_folds_reuse_inner_fits_with_equal_results(monkeypatch):
    x, y, groups = make_blobs((35, 35), speaker_count=7, separation=0.5)
    solve_counts, solve_svm = [], svm_grid.solve_svm

    def count_solve(*arguments):
        solve_counts[-1] += 1
        return solve_svm(*arguments)

    def fit_folds():
        solve_counts.append(0)
        masks = (groups != speaker for speaker in range(3))
        return joblib.hash([fit_classifier("svm", x[mask], y[mask], groups[mask], stratify=False) for mask in masks])

    monkeypatch.setattr(svm_grid, "solve_svm", count_solve)
    expected = fit_folds()
    with job_memo.set({}):
        assert fit_folds() == expected
    assert solve_counts[1] < 0.85 * solve_counts[0]


def test_approximate_svm_accuracy_is_near_exact_svm():
    x_train, y_train, groups = make_blobs((200, 100, 50), separation=0.6)
    x_test, y_test, _ = make_blobs((200, 100, 50), separation=0.6, seed=1)
    exact_accuracy, approximate_accuracy = (
        np.mean(fit_classifier(classifier_spec, x_train, y_train, groups).predict(x_test)[:, 0] == y_test)
        for classifier_spec in ("svm", "svm:exact=100")
    )
    assert approximate_accuracy == pytest.approx(exact_accuracy, abs=0.04)


def test_results_report_svm_approximation(corpus_manifest):
    assert "Nyström" in repr(run_bench(corpus_manifest, clf="svm:exact=40"))
    assert "Nyström" not in repr(run_bench(corpus_manifest, clf="svm:exact=48"))


@pytest.mark.parametrize("column_count", [12, 300], ids=["primal", "dual"])
def test_ridge_matches_grid_search(column_count):
    x_train, y_train, groups = make_blobs((70, 35, 20), column_count, separation=0.2)
    x_test, _, _ = make_blobs((70, 35, 20), column_count, separation=0.2, seed=1)
    grid = {"ridgeclassifier__alpha": [alpha * column_count for alpha in (10, 1, 0.1)]}
    reference = fit_grid_search(RidgeClassifier(class_weight="balanced"), grid, x_train, y_train, groups)
    model = fit_classifier("ridge:alpha=0.1/1/10", x_train, y_train, groups, steady_tuning=False)
    assert model.predict(x_test)[:, 0].tolist() == reference.predict(x_test).tolist()


@pytest.mark.parametrize(("column_count", "separation"), [(12, 0.3), (12, 2), (300, 0.1), (300, 1)])
def test_steady_ridge_maximizes_correlation_with_prior(column_count, separation):
    def score_codes(pipeline, x, y):
        codes = label_binarize(y, classes=[0, 1, 2], neg_label=-1)
        weights = np.repeat(compute_sample_weight("balanced", y), 3)
        outputs = pipeline.decision_function(x).reshape(-1, 1)
        r_squared = LinearRegression().fit(outputs, codes.ravel(), weights).score(outputs, codes.ravel(), weights)
        return -np.log(1 - np.sqrt(r_squared)) - 0.02 * np.log10(pipeline[-1].alpha / column_count) ** 2

    x, y, groups = make_blobs((70, 35, 20), column_count, separation=separation)
    grid = {"ridgeclassifier__alpha": [alpha * column_count for alpha in (10, 3, 1, 0.3, 0.1, 0.03, 0.01)]}
    pipeline = make_pipeline(StandardScaler(), RidgeClassifier(class_weight="balanced"))
    reference = GridSearchCV(pipeline, grid, cv=GroupKFold(3), scoring=score_codes).fit(x, y, groups=groups)
    alpha = fit_classifier("ridge", x, y, groups, stratify=False).fit_info_[0]["alpha"]
    assert alpha * column_count == reference.best_params_["ridgeclassifier__alpha"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("class_count", [2, 3])
def test_mlp_forward_pass_matches_scikit_learn(class_count):
    x, y, _ = make_blobs((30,) * class_count)
    model = MlpEstimator((8, 4), 0.1, 20, Context()).fit(x, y)
    x_scaled = model.scaler_.transform(x)
    reference = MLPClassifier((8, 4), alpha=0.1, max_iter=20, tol=1e-3, random_state=0).fit(x_scaled, y)
    np.testing.assert_allclose(model.predict_proba(x), reference.predict_proba(x_scaled), atol=1e-7)
    assert model.predict(x).tolist() == reference.predict(x_scaled).tolist()


@pytest.mark.parametrize(
    ("classifier_spec", "reference"), [("svm:C=1:gamma=1", SVR(gamma=1 / 12)), ("ridge:alpha=1", Ridge(12))]
)
def test_regression_matches_scikit_learn(classifier_spec, reference):
    x, _, groups = make_blobs()
    y = (x[:, 0] - x[:, 0].mean()) / x[:, 0].std()
    expected = make_pipeline(StandardScaler(), reference).fit(x, y).predict(x)
    y_pred = fit_classifier(classifier_spec, x, y, groups, "regression").predict(x)[:, 0]
    assert y_pred == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("classifier_spec", CLASSIFIER_SPECS)
def test_minority_class_recall_exceeds_chance(classifier_spec):
    x_train, y_train, groups = make_blobs((380, 20), 4, separation=1.3)
    x_test, y_test, _ = make_blobs((200, 200), 4, separation=1.3, seed=1)
    y_pred = fit_classifier(classifier_spec, x_train, y_train, groups).predict(x_test)[:, 0]
    assert recall_score(y_test, y_pred) > 0.55
    assert balanced_accuracy_score(y_test, y_pred) > 0.7


@pytest.mark.parametrize("classifier_spec", CLASSIFIER_SPECS)
def test_regression_fits_unstandardized_target(classifier_spec):
    x_train, _, groups = make_blobs((300,), 4)
    x_test, _, _ = make_blobs((100,), 4, seed=1)
    model = fit_classifier(classifier_spec, x_train, x_train[:, 0] * 50 + 900, groups, "regression")
    assert r2_score(x_test[:, 0] * 50 + 900, model.predict(x_test)) > 0.75


@pytest.mark.parametrize("classifier_spec", CLASSIFIER_SPECS)
def test_fit_tolerates_missing_values_constant_columns_and_sparse_codes(classifier_spec):
    x, y, groups = make_blobs(separation=2)
    x[::7, 0], x[:, 1], x[:, 2] = np.nan, np.nan, 5
    assert np.mean(fit_classifier(classifier_spec, x, y * 3, groups).predict(x)[:, 0] == y * 3) > 0.9


def test_single_training_class_is_always_predicted():
    x, _, groups = make_blobs()
    assert set(fit_classifier("svm", x, np.full(len(x), 2), groups).predict(x)[:, 0]) == {2}


def test_random_baseline_is_uniform_and_independent_across_labels():
    x, _, groups = make_blobs((2000,))
    y = x[:, :2] > np.quantile(x[:, :2], 0.95, axis=0)
    y_pred = fit_classifier("random", x, y, groups).predict(x)
    assert y_pred.mean(0) == pytest.approx([0.5, 0.5], abs=0.04)
    assert abs(np.corrcoef(y_pred.T)[0, 1]) < 0.1


@pytest.mark.parametrize("classifier_spec", ["vote:frames=1200", "vote:frames=1200:rule=median:by=mlp"])
def test_frame_vote_recovers_clip_class(classifier_spec):
    x_train, y_train, groups = make_blobs(separation=1.5)
    x_test, y_test, _ = make_blobs(separation=1.5, seed=1)
    model = fit_classifier(classifier_spec, make_noisy_frames(x_train), y_train, groups)
    assert np.mean(model.predict(make_noisy_frames(x_test))[:, 0] == y_test) > 0.85
