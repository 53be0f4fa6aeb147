from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.inspection import permutation_importance
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import run_bench

import bench
from bench.evaluation.config import Labels
from bench.evaluation.feature_groups.permuting import FeatureGroup, predict_permuted
from bench.evaluation.pipeline import FittedEncoder, Pipeline
from bench.labels.targets import Regression, SingleLabel
from bench.report.joining import join_by_corpus
from bench.report.page.analysis_sections import build_importance_section
from bench.results_io.writing import render_stored_tables, write_joined_report
from bench.scoring.analysis.effect_sizes import tabulate_effect_sizes
from benchcore.errors import InputError
from benchcore.frames import Frames
from featuresets.catalog import FEATURESETS
from featuresets.column_groups import find_column_group


@pytest.fixture(scope="module")
def results(run_study):
    return run_study("strong,weak+uneven", importance=True)


def compute_cohens_d(values, is_member):
    first, second = values[is_member], values[~is_member]
    return stats.ttest_ind(first, second).statistic * np.sqrt(1 / len(first) + 1 / len(second))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"target": "loud,slow", "normalize": "speaker"},
        {"target": "arousal", "task": "regression", "protocol": "kfold:4", "seed": "0,1"},
        {"aggregate": "recording", "protocol": "kfold:2"},
    ],
)
def test_planted_column_is_first_and_noise_covers_zero(run_study, options):
    table = run_study(importance=True, **options).importance.set_index("feature_group")
    assert table.index[0] == "planted"
    assert table["low"]["planted"] > 0.1
    assert table["low"]["noise"] <= 0 <= table["high"]["noise"]


def test_importance_matches_scikit_learn(results, study_directory):
    table = pd.read_csv(study_directory / "strong.csv").merge(pd.read_csv(study_directory / "manifest.csv"))
    x, y, drops = table[["planted", "noise", "faint"]].to_numpy(), table["emotion"].to_numpy(), []
    for seed, is_test in enumerate(table["speaker"].to_numpy() == np.arange(8)[:, None]):
        model = make_pipeline(StandardScaler(), RidgeClassifier(alpha=3)).fit(x[~is_test], y[~is_test])
        drops.append(permutation_importance(model, x[is_test], y[is_test], random_state=seed).importances_mean)
    importances = results.importance.query("features == 'strong'").set_index("feature_group")["importance"]
    assert importances[["planted", "noise", "faint"]].tolist() == pytest.approx(np.mean(drops, axis=0), abs=0.06)


def test_importance_changes_no_prediction(results, run_study):
    pd.testing.assert_frame_equal(results.predictions, run_study("strong,weak+uneven").predictions)


def test_each_part_of_a_fusion_is_a_group(results):
    table = results.importance.query("features == 'weak+uneven'").set_index("feature_group")
    assert {"weak", "uneven", "weak: planted", "uneven: noise"} < set(table.index)
    assert set(table.index[:2]) == {"uneven", "uneven: planted"}


def test_importance_survives_saving_and_joining(results, run_study):
    results.save("first")
    (joined,) = join_by_corpus([("second", run_study("weak")), ("first", bench.load_results("first"))])
    pd.testing.assert_frame_equal(joined.importance, results.importance)
    pd.testing.assert_frame_equal(joined.effect_sizes, results.effect_sizes)
    assert "## Importance of feature groups" in Path("first/results.md").read_text("utf-8")
    assert [item.name for item in build_importance_section(joined).items][-1] == "effect-sizes"


def test_report_elsewhere_has_the_stored_tables_and_can_be_replaced(results):
    directory = results.save("first")
    Path("both").mkdir()
    for overwrite in (False, True):
        write_joined_report("both", render_stored_tables(results), overwrite)
    assert Path("both/effect_sizes.csv").read_bytes() == (directory / "effect_sizes.csv").read_bytes()


def test_label_of_a_speaker_is_refused_with_one_speaker_in_a_fold(run_study):
    with pytest.raises(InputError, match="in 8 of 8 folds those all have one label"):
        run_study(target="sex", importance=True)


def test_extracted_features_have_named_groups(corpus_manifest):
    results = run_bench(corpus_manifest, features="mfcc+metadata:columns=sex", clf="ridge:alpha=1", importance=True)
    assert set(results.importance["feature_group"]) == {"mfcc", "mfcc: energy", "mfcc: mfcc", "metadata:columns=sex"}
    features = bench.extract(corpus_manifest, features="mfcc", jobs=1)
    effects = results.effect_sizes.set_index(["feature", "class"])["effect_size"]
    expected = compute_cohens_d(features["mfcc_c2_p25"], features["emotion"] == "sad")
    assert effects["mfcc_c2_p25", "sad"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", ["is09", "is10", "compare", "egemaps", "voice"])
def test_every_built_in_column_has_a_group(name):
    groups = {find_column_group(f"{name}_{column}") for column in FEATURESETS[name]().columns(0)}
    assert None not in groups
    assert "voicing" in groups or "formants" in groups


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("is10_F0final_sma_de_amean", "pitch"),
        ("F1amplitudeLogRelF0_sma3nz_amean", "formants"),
        ("pcm_fftMag_mfcc_sma[3]_max", "mfcc"),
        ("rmfcc_c3_std", "rmfcc"),
        ("whisper-base_layer4_std17", "layer 4"),
        ("F0", None),
        ("energy", None),
    ],
)
def test_column_group_follows_the_name(name, expected):
    assert find_column_group(name) == expected


class Identity:
    """Stands in for a classifier, which returns its input, and for the selection of two columns."""

    columns_ = np.array([1, 3])

    def transform(self, x):
        return x[:, self.columns_]

    def predict(self, x):
        return np.array([np.atleast_2d(row)[-1] for row in x])


@pytest.mark.parametrize("kind", ["selected", "frames"])
def test_only_the_columns_of_the_group_are_permuted(kind):
    x, zeros = np.arange(24.0).reshape(6, 4), np.zeros(6, int)
    encoder, features, group = FittedEncoder(Identity(), "vector"), x, FeatureGroup("group", 0, np.array([2, 3]))
    if kind == "frames":
        encoder, group = None, group._replace(columns=np.array([1]))
        features = Frames(lambda row: np.tile(x[row, [1, 3]], (2 + row, 1)), np.arange(6))
    pipeline = Pipeline([encoder], Identity(), normalizes_speakers=False)
    outputs = predict_permuted(pipeline, [features], Labels(x, zeros, zeros, x), [group], 0)["group"]
    assert (outputs[..., 0] == x[:, 1]).all()
    assert (np.sort(outputs[..., 1]) == x[:, 3]).all()
    assert (outputs[..., 1] != x[:, 3]).any()


@pytest.mark.parametrize("target", [SingleLabel(("label",), ("no", "yes")), Regression(("label",))])
def test_effect_size_and_interval_match_scipy(target):
    rng, speakers = np.random.default_rng(0), np.repeat(np.arange(6), 10)
    is_rating = isinstance(target, Regression)
    y = rng.normal(size=60) if is_rating else np.arange(60) % 2.0
    x = np.column_stack([1e4 + y + rng.normal(size=60), np.full(60, 0.1)])
    x[7, 0] = np.nan

    def compute_effect(mask):
        mask = mask & ~np.isnan(x[:, 0])
        return (
            stats.pearsonr(x[mask, 0], y[mask]).statistic if is_rating else compute_cohens_d(x[mask, 0], y[mask] == 1)
        )

    effect = compute_effect(speakers >= 0)
    residuals = np.array([compute_effect(speakers != speaker) - effect for speaker in range(6)])
    margin = stats.t.ppf(0.975, 5) * np.sqrt(5 / 6 * (residuals**2).sum())
    table = tabulate_effect_sizes(x, pd.DataFrame({"feature": ["varied", "constant"]}), y[:, None], speakers, target)
    assert table.iloc[-2][["effect_size", "low"]].tolist() == pytest.approx([effect, effect - margin], abs=1e-4)
    assert np.isnan(table["effect_size"].iloc[-1])
