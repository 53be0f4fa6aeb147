"""--auxiliary-corpus: its rows are rescaled, weighted and only trained on, and it shares nothing with the test side."""

from itertools import product

import joblib
import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.linear_model import Ridge as StockRidge
from sklearn.preprocessing import StandardScaler
from support import (
    get_predictions,
    make_blobs,
    make_noisy_frames,
    needs_torch,
    run_bench,
    synthesize_vowel,
    wrap_frames,
    write_audio,
    write_csv,
)

import bench
from bench.corpora.synthesis import EMOTIONS, synthesize_speech
from bench.evaluation.config import FitConfig, Labels
from bench.evaluation.pipeline import fit_pipeline
from bench.evaluation.plan import plan_experiment
from bench.experiment.options import make_experiment
from benchcore.context import Context
from benchcore.errors import InputError
from benchcore.frames import concatenate_rows
from classifiers.fitting.auxiliary import TrainingRows, align_corpora
from classifiers.fitting.tuning import AUXILIARY_GROUP, select_validation_speakers, split_inner_folds
from classifiers.frame_classifiers import Dense
from classifiers.vector_classifiers import Ridge, Svm

OTHER_NAMES = {"angry": "Anger", "happy": "joy", "neutral": "neutral", "sad": "sadness"}
OPTIONS = {"features": "mfcc:coefficients=2", "clf": "ridge", "protocol": "split"}


@pytest.fixture(scope="module")
def _other_clips(tmp_path_factory):
    directory, rows = tmp_path_factory.mktemp("other"), []
    for speaker, emotion in product(range(5, 8), EMOTIONS):
        path = write_audio(directory / f"{speaker}_{emotion}.wav", synthesize_speech(speaker, emotion, 0))
        effort = EMOTIONS[emotion].effort
        labels = {"emotion": OTHER_NAMES[emotion], "loud": str(int(effort > 0)), "arousal": str(50 + 20 * effort)}
        rows.append({"file": str(path), "speaker": f"other{speaker}"} | labels)
    return pd.DataFrame(rows)


@pytest.fixture
def other_clips(_other_clips):
    return _other_clips.copy()


@pytest.fixture
def other_manifest(other_clips, tmp_path):
    return write_csv(other_clips, tmp_path / "other")


def fit_corpora(classifier, main, auxiliary, weights, task="classification"):
    """Return the pipeline for two triples of features, labels and speakers."""
    main_labels, auxiliary_labels = (
        Labels(y[:, None].astype(float), speakers, speakers, np.empty((len(y), 0)))
        for _, y, speakers in (main, auxiliary)
    )
    labels, x = main_labels.append_corpora([auxiliary_labels]), concatenate_rows([main[0], auxiliary[0]])
    config = FitConfig(Context(task), False, weights)
    return fit_pipeline(classifier, config, [None], [x], labels, follows_supervised_encoder=False, calibrate=True)


def test_fit_equals_stock_ridge_on_separately_standardised_corpora():
    (x, _, speakers), (other_x, _, other_speakers) = make_blobs(), make_blobs((30, 30, 30), seed=1)
    y, other_y = x[:, 0] + x[:, 1] + 3.0, 20.0 * (other_x[:, 0] - other_x[:, 2])
    other = other_x * 7 + 100, other_y, other_speakers
    pipeline = fit_corpora(Ridge(alpha=(1.0,)), (x, y, speakers), other, (0.1,), "regression")
    scaled_x, scaled_y = (
        np.vstack([StandardScaler().fit_transform(block.reshape(len(block), -1)) for block in blocks])
        for blocks in ((x, other_x), (y, other_y))
    )
    stock = StockRidge(x.shape[1]).fit(scaled_x, scaled_y, sample_weight=np.repeat([1, 0.1], [120, 90]))
    expected = stock.predict(scaled_x[:120]).ravel() * y.std() + y.mean()
    np.testing.assert_allclose(pipeline.predict([x], speakers)[:, 0], expected, atol=1e-3)


@pytest.mark.parametrize("classifier", [Ridge(), Svm(C=(1.0, 10.0), gamma=(1.0,))], ids=["ridge", "svm"])
def test_weight_is_zero_only_if_the_auxiliary_labels_mislead(classifier):
    main = make_blobs((8, 8, 8), 60, speaker_count=4, separation=0.3)
    x, y, speakers = make_blobs((100, 100, 100), 60, separation=0.3, seed=1)
    pipelines = [fit_corpora(classifier, main, (x, labels, speakers), (0.0, 0.3)) for labels in (y, (y + 1) % 3)]
    assert [pipeline.classifier.fit_info_[0]["auxiliary_weight"] for pipeline in pipelines] == [0.3, 0]


@needs_torch
def test_network_selects_its_weight_on_the_main_validation_speakers():
    (x, y, speakers), (other_x, *other_labels) = make_blobs((10, 10), 3, 5), make_blobs((4, 4), 3, 2, seed=1)
    corpora = (make_noisy_frames(x), y, speakers), (make_noisy_frames(other_x), *other_labels)
    (fit_info,) = fit_corpora(Dense(epochs=1, head=(2,)), *corpora, (0.1, 0.3)).classifier.fit_info_
    assert fit_info["clips"] == 16 + 8  # one of the five main speakers is held out
    assert fit_info["inner_scores"][fit_info["selected"]] == max(fit_info["inner_scores"].values())


def test_auxiliary_rows_are_never_validated_on():
    groups, y = np.repeat([0, 1, 2, 3, AUXILIARY_GROUP], 6), np.tile([0.0, 1.0], 15)
    splits = split_inner_folds(groups, y, Context())
    assert sorted(np.concatenate([validation for _, validation in splits])) == list(range(24))
    assert all(sorted([*train, *validation]) == list(range(30)) for train, validation in splits)
    expected = [*select_validation_speakers(groups[:24], y[:24], Context()), *[False] * 6]
    assert select_validation_speakers(groups, y, Context()).tolist() == expected


def test_frames_get_the_statistics_of_the_shared_classes():
    rng, y = np.random.default_rng(0), np.array([[0.0], [1], [2], [0], [1]])
    clips = [
        rng.normal(mean, deviation, (50, 2)).astype("f4")
        for mean, deviation in [(0, 1), (2, 1), (90, 1), (7, 5), (9, 5)]
    ]
    aligned = align_corpora(
        TrainingRows(wrap_frames(clips), y, np.zeros(5), None), np.array([0, 0, 0, 1, 1]), Context()
    )
    frames, expected = np.vstack([aligned.x[3], aligned.x[4]]), np.vstack(clips[:2])
    np.testing.assert_allclose([frames.mean(0), frames.std(0)], [expected.mean(0), expected.std(0)], rtol=1e-4)
    np.testing.assert_array_equal(aligned.x[2], clips[2])


@pytest.mark.parametrize(
    "labels", [{"probabilities": True}, {"target": "arousal", "task": "regression"}], ids=["classes", "ratings"]
)
def test_fit_is_invariant_to_test_labels_and_audio(clip_table, other_clips, tmp_path, fitted_steps, labels):
    other_manifest = write_csv(other_clips, tmp_path / "other")

    def run_split(table, name):
        fitted_steps.clear()
        options = OPTIONS | labels | {"auxiliary_weight": "0.1/0.3"}
        results = run_bench(write_csv(table, tmp_path / name), auxiliary_corpus=other_manifest, **options)
        return get_predictions(results), joblib.hash(fitted_steps[0])

    table, rows = clip_table[:36], clip_table.index[clip_table["speaker"] == "s0"]
    predictions, fitted = run_split(table, "original")
    assert fitted_steps[0].classifier.fit_info_[0]["auxiliary_weight"] > 0
    table.loc[rows, "arousal"] = np.resize(["0.5", "5.5"], len(rows))
    relabelled = table.copy()
    relabelled.loc[rows, "emotion"] = np.resize(["joy", "sad"], len(rows))  # only the auxiliary corpus has joy too
    assert run_split(relabelled, "relabelled")[0] == predictions
    table.loc[rows, "file"] = [
        str(write_audio(tmp_path / f"{row}.wav", synthesize_vowel(90 + 9 * row, seconds=0.3))) for row in rows
    ]
    assert run_split(table, "replaced")[1] == fitted


def test_run_lists_the_matched_labels_and_the_effect(corpus_manifest, other_manifest):
    options = OPTIONS | {"protocol": "loso", "jobs": 1}
    results = bench.run(corpus_manifest, auxiliary_corpus=other_manifest, auxiliary_weight=1, out="with", **options)
    plain = bench.run(corpus_manifest, out="without", **options)
    assert results.record.notes[0] == (
        "Auxiliary training data: 9 clips by 3 speakers of other. Classes matched by name: anger as angry (3), "
        "neutral (3), sadness as sad (3). Left out: joy (3). It has no happy. Clips with no matched label: 3."
    )
    assert "the classifier was also trained on 9 clips by 3 speakers of other" in repr(results).lower()
    assert get_predictions(results).keys() == get_predictions(plain).keys()
    assert get_predictions(results) != get_predictions(plain)
    pd.testing.assert_frame_equal(bench.load_results("with").auxiliary_effects, results.auxiliary_effects)
    joined = bench.load_results("without", "with", baseline=OPTIONS["features"])
    assert joined.cells[1][0] == f"{OPTIONS['features']} (auxiliary_corpus=other auxiliary_weight=1)"
    columns = ["score", "difference", "difference_low", "difference_high"]
    assert joined.auxiliary_effects.loc[0, columns].tolist() == pytest.approx(
        joined.comparisons.loc[1, columns].tolist()
    )


def test_classes_option_pairs_labels(corpus_manifest, other_manifest):
    plan = plan_experiment(
        make_experiment(corpus=corpus_manifest, auxiliary_corpus=other_manifest, classes="happy+joy,sad")
    )
    assert plan.auxiliary_corpora[0].table["emotion"].value_counts().to_dict() == {"happy": 3, "sad": 3}


def test_absent_target_is_unrated_and_permutations_run(corpus_manifest, other_manifest):
    options = OPTIONS | {"target": "loud,smiling", "permutations": 2, "auxiliary_weight": 0.3}
    results = run_bench(corpus_manifest, auxiliary_corpus=other_manifest, **options)
    assert "Targets matched by name: loud. It has no smiling." in results.record.notes[0]
    assert len(results.permutations) == 4


def test_shared_speakers_and_audio_are_refused(corpus_manifest, clip_table, other_clips, tmp_path):
    def run_with(table, **options):
        return run_bench(corpus_manifest, auxiliary_corpus=write_csv(table, tmp_path / "other"), **OPTIONS | options)

    renamed = other_clips.replace({"speaker": {"other5": "s0"}})
    with pytest.raises(InputError, match=r"--auxiliary-corpus .*shares 1 speaker id\(s\) with corpus: s0"):
        run_with(renamed)
    assert not run_with(renamed, shared_ids="different").failures
    with pytest.raises(InputError, match="shares 60 audio files"):
        run_with(clip_table, shared_ids="different")
    waveform, rate = soundfile.read(clip_table["file"][0])
    other_clips.loc[0, "file"] = str(write_audio(tmp_path / "copy.flac", waveform[800:] / 2, rate))
    with pytest.raises(InputError, match=r"1 of its clips share audio with corpus: .*copy\.flac"):
        run_with(other_clips)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"auxiliary_weight": "2"}, "weights from 0 to 1"),
        ({"auxiliary_weight": "0"}, "not only 0"),
        ({"auxiliary_weight": "low"}, "weights from 0 to 1"),
        ({"auxiliary_weight": "0.1", "auxiliary_corpus": ()}, "applies to --auxiliary-corpus"),
        ({"auxiliary_corpus": "absent"}, "--auxiliary-corpus absent: no such file"),
        ({"target": "valence", "task": "regression"}, "other has no column valence"),
        ({"classes": "happy,sad"}, "fewer than two of its classes"),
        ({"features": "metadata:columns=sex"}, "each corpus's own columns"),
    ],
)
def test_invalid_options_are_refused_in_the_plan(corpus_manifest, other_manifest, options, message):
    with pytest.raises(InputError, match=message):
        plan_experiment(make_experiment(corpus=corpus_manifest, **{"auxiliary_corpus": other_manifest} | options))


def test_model_counts_the_auxiliary_clips_as_training_audio(corpus_manifest, other_manifest):
    options = {"features": OPTIONS["features"], "clf": "ridge", "preprocess": "none", "augment": "none", "jobs": 1}
    bench.train(corpus_manifest, auxiliary_corpus=other_manifest, auxiliary_weight=0.3, out="a.model", **options)
    model = bench.load_model("a.model")
    assert "An auxiliary clip has the weight 0.3." in repr(model)
    with pytest.raises(InputError, match="The model was trained on 9 of these 9 clips"):
        bench.evaluate_model(model, other_manifest, jobs=1)
