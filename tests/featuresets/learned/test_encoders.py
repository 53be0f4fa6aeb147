import numpy as np
import pytest
from support import TINY_EMBEDDING, make_blobs, make_noisy_frames, needs_torch, run_bench, wrap_frames

from bench.evaluation import fold_jobs
from benchcore.context import Context
from benchcore.errors import InputError
from featuresets.catalog import parse_features


def build_transformer(spec):
    return parse_features(spec)[0].encoder.build_transformer(Context())


def test_supervector_is_map_shift_of_background_mean():
    background = make_noisy_frames(np.zeros((40, 2)))
    transformer = build_transformer("mfcc-gmm:components=1:relevance=10").fit(background)
    clip = np.full((30, 2), 1.0, "f4")
    assert transformer.transform(wrap_frames([clip]))[0] == pytest.approx([30 / (30 + 10) * 1.0 / 0.5] * 2, rel=0.08)


@needs_torch
def test_paper_recipe_sets_parameters_and_layer_sizes():
    encoder = parse_features("mfcc-embedding:recipe=paper:epochs=1")[0].encoder
    expected = {"frames": 200, "stride": 1, "crop": "start", "readout": "padded", "mask": 0}
    assert {name: getattr(encoder, name) for name in expected} == expected
    x, y, groups = make_blobs((1, 1, 1, 1), column_count=13, speaker_count=1)
    transformer = encoder.build_transformer(Context()).fit(make_noisy_frames(x), y[:, None].astype(float), groups)
    shapes = [
        values.shape for name, values in transformer.weights_.items() if name.endswith(("weight", "weight_ih_l0"))
    ]
    assert shapes == [(4 * 512, 13), (4 * 256, 512), (256, 256), (4, 256)]
    vectors = transformer.transform(make_noisy_frames(x))
    assert (vectors.shape, vectors.min()) == ((4, 256), 0)


@needs_torch
def test_autoencoder_beats_mean_frame_on_held_out_speakers():
    (x, _, groups), (x_test, *_) = make_blobs(column_count=4), make_blobs(column_count=4, seed=1)
    transformer = build_transformer("mfcc-autoencoder:sizes=32:epochs=15:rate=0.01:stride=2").fit(
        make_noisy_frames(x), None, groups
    )
    assert max(transformer.fit_info_[0]["curves"]["held_out_score"]) > 0.6  # the relative reduction of the error
    assert transformer.transform(make_noisy_frames(x_test)).shape == (120, 32)


@needs_torch
def test_encoder_is_fitted_once_per_fold_for_all_cells(corpus_manifest, monkeypatch):
    fit_calls, original_fit = [], fold_jobs.fit_encoder
    monkeypatch.setattr(fold_jobs, "fit_encoder", lambda *arguments: fit_calls.append(1) or original_fit(*arguments))
    results = run_bench(corpus_manifest, features=f"{TINY_EMBEDDING},{TINY_EMBEDDING}+mfcc", clf="svm,ridge", cache="c")
    assert (len(fit_calls), len(results.scores)) == (5, 4)
    assert len(results.record.cells[0].encoders["mfcc-embedding"]["s0"][0]["curves"]["held_out_loss"]) == 2


@needs_torch
def test_interruption_discards_only_current_fold(corpus_manifest, monkeypatch):
    fit_calls, original_fit = [], fold_jobs.fit_encoder

    def interrupt_fourth_fit(*arguments):
        fit_calls.append(1)
        if len(fit_calls) == 4:
            raise KeyboardInterrupt
        return original_fit(*arguments)

    monkeypatch.setattr(fold_jobs, "fit_encoder", interrupt_fourth_fit)
    with pytest.raises(KeyboardInterrupt):
        run_bench(corpus_manifest, features=TINY_EMBEDDING, cache="c")
    assert not run_bench(corpus_manifest, features=TINY_EMBEDDING, cache="c").failures
    assert len(fit_calls) == 6


@needs_torch
def test_rating_loss_encodes_ratings_in_embedding():
    x, y, groups = make_blobs(column_count=6, separation=3)
    rating = np.random.default_rng(0).normal(size=(len(y), 1))
    clips = make_noisy_frames(np.hstack([x, rating]))

    def compute_residual_error(**fit_arguments):
        network = build_transformer("mfcc-embedding:sizes=8:size=6:epochs=25:rate=0.02:mask=0")
        vectors = network.fit(clips, y[:, None].astype(float), groups * 0, **fit_arguments).transform(clips)
        return np.mean((rating - vectors @ np.linalg.lstsq(vectors, rating)[0]) ** 2)

    assert compute_residual_error(ratings=rating) < 0.5 * compute_residual_error()


@needs_torch
def test_rating_loss_requires_rating_columns():
    with pytest.raises(InputError, match="needs a valence column"):
        run_bench("demo", features="mfcc-embedding:dimensions=true")
