import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import f1_score
from support import make_blobs, make_noisy_frames, wrap_frames

from benchcore.context import Context, progress_callback
from classifiers.catalog import parse_classifier
from classifiers.fitting.tuning import select_validation_speakers
from featuresets.catalog import parse_features

torch = pytest.importorskip("torch", reason="PyTorch is not installed")

from classifiers.neural import training  # noqa: E402

NETWORK_SPECS = ["dense", "cnn:filters=8:pool=1/8", "gru:sizes=16", "attention:sizes=16"]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


def fit_network(spec, clips, y, groups, context=None):
    context = context or Context()
    if spec.startswith("mfcc"):
        model = parse_features(spec)[0].encoder.build_transformer(context)
    else:
        model = parse_classifier(spec).build_model(context)
    return model.fit(clips, np.reshape(y, (len(clips), -1)).astype(float), groups)


@pytest.mark.parametrize("spec", NETWORK_SPECS)
def test_network_learns_classes_and_ratings(spec):
    (x, y, groups), (x_test, y_true, _) = make_blobs(separation=1.5), make_blobs(separation=1.5, seed=1)
    spec += ":epochs=15:rate=0.005:batch=16"
    train_clips, test_clips = make_noisy_frames(x), make_noisy_frames(x_test)
    y_pred = fit_network(spec, train_clips, y, groups).predict(test_clips)[:, 0]
    assert np.mean(y_pred == y_true) > 0.85
    ratings = fit_network(spec, train_clips, y * 10 + 50, groups, Context("regression")).predict(test_clips)[:, 0]
    assert np.abs(ratings - (y_true * 10 + 50)).mean() < 5  # predicting the mean gives 6.7


def test_rare_positive_label_is_learned_with_default_settings():
    def make_dataset(seed):
        x, y, groups = make_blobs((384, 16), 6, separation=1.3, seed=seed)
        return make_noisy_frames(x), np.column_stack([y, x[:, 0] > np.median(x[:, 0])]), groups

    x_test, y_true, _ = make_dataset(1)
    y_pred = fit_network("gru", *make_dataset(0)).predict(x_test)
    assert f1_score(y_true[:, 0], y_pred[:, 0]) > 0.15  # always predicting positive gives 0.08


@pytest.mark.parametrize("spec", [*NETWORK_SPECS, "mfcc-embedding:sizes=8", "mfcc-autoencoder:sizes=8:readout=last"])
def test_output_is_independent_of_batch(spec):
    x, y, groups = make_blobs((10, 10))
    network, clip = fit_network(f"{spec}:epochs=1", make_noisy_frames(x), y, groups), make_noisy_frames(x)[0][:9]
    batch_outputs = network.transform(wrap_frames([np.ones((500, 12), "f4"), clip]))
    assert batch_outputs[1] == pytest.approx(network.transform(wrap_frames([clip]))[0], abs=1e-5)


@pytest.mark.parametrize(("crop", "expected_difference"), [("random", True), ("start", False)])
def test_crop_controls_use_of_long_clip_end(crop, expected_difference):
    x, y, groups = make_blobs((10, 10))
    network = fit_network(f"mfcc-embedding:sizes=8:epochs=1:frames=20:crop={crop}", make_noisy_frames(x), y, groups)
    long_clip = np.zeros((95, 12), "f4")
    vectors = network.transform(wrap_frames([long_clip, np.vstack([long_clip[:-4], np.ones((4, 12), "f4")])]))
    assert (np.abs(vectors[0] - vectors[1]).max() > 1e-5) == expected_difference


def test_validation_speakers_select_epoch_and_are_excluded_from_training():
    x, y, groups = make_blobs(separation=0.4)
    is_held_out = select_validation_speakers(groups, y, Context())
    clips = make_noisy_frames(x)
    spec = "gru:sizes=8:epochs=8:rate=0.02:frames=30"
    network = fit_network(spec, clips, y, groups)
    (fit_info,) = network.fit_info_
    y_pred = network.predict(clips[is_held_out])[:, 0]
    recall = np.mean([np.mean(y_pred[y[is_held_out] == code] == code) for code in range(3)])
    assert recall == pytest.approx(max(fit_info["curves"]["held_out_score"]), abs=1e-4)
    y_permuted = y.copy()
    y_permuted[is_held_out] = np.roll(y[is_held_out], 1)
    assert fit_network(spec, clips, y_permuted, groups).fit_info_[0]["curves"]["loss"] == fit_info["curves"]["loss"]


@pytest.mark.parametrize("spec", ["cnn:filters=2", "mfcc-autoencoder:sizes=4"])
def test_cpu_optimizer_gives_the_weights_of_pytorch(spec, monkeypatch):
    def create_stock_optimizer(parameters, learning_rate, weight_decay):
        return torch.optim.AdamW(parameters, learning_rate, weight_decay=weight_decay, fused=True)

    x, y, groups = make_blobs((10, 10))
    actual = fit_network(f"{spec}:epochs=3", make_noisy_frames(x), y, groups).weights_
    monkeypatch.setattr(training, "CpuAdamW", create_stock_optimizer)
    np.testing.assert_equal(actual, fit_network(f"{spec}:epochs=3", make_noisy_frames(x), y, groups).weights_)


def test_training_reports_progress():
    x, y, groups = make_blobs((10, 10))
    fractions = []
    token = progress_callback.set(fractions.append)
    fit_network("gru:sizes=4:epochs=4", make_noisy_frames(x), y, groups)
    progress_callback.reset(token)
    assert fractions == [0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize("spec", ["attention:sizes=8", "mfcc-embedding:sizes=8", "mfcc-autoencoder:sizes=8"])
def test_padded_batches_train_like_unpadded_batches(spec, monkeypatch):
    x, y, groups = make_blobs((25, 25))
    unpadded_model = fit_network(f"{spec}:epochs=3", make_noisy_frames(x), y, groups)
    original_call = training.EagerStep.__call__
    monkeypatch.setattr(
        training.EagerStep, "__call__", lambda self, batch: original_call(self, training.pad_batch(batch, 32, 60))
    )
    padded_model = fit_network(f"{spec}:epochs=3", make_noisy_frames(x), y, groups)
    assert padded_model.transform(make_noisy_frames(x)) == pytest.approx(
        unpadded_model.transform(make_noisy_frames(x)), abs=1e-4
    )


@needs_gpu
@pytest.mark.parametrize("precision", ["float32", "float16"])
@pytest.mark.parametrize("spec", [*NETWORK_SPECS, "mfcc-embedding:sizes=32/16", "mfcc-autoencoder:sizes=16"])
def test_concurrent_gpu_folds_match_cpu(spec, precision):
    from joblib import Parallel, delayed

    x, y, groups = make_blobs()

    def compute_validation_losses(device, precision):
        context = Context(device=device, precision=precision)
        network = fit_network(f"{spec}:epochs=4", make_noisy_frames(x), y, groups, context)
        return network.fit_info_[0]["curves"]["held_out_loss"]

    jobs = [delayed(compute_validation_losses)("cuda", precision) for _ in range(4)]
    gpu_losses = Parallel(4, backend="threading")(jobs)
    cpu_losses = compute_validation_losses("cpu", "float32")
    assert np.array(gpu_losses) == pytest.approx(np.array([cpu_losses] * 4), rel=0.05)


@needs_gpu
def test_graph_capture_blocks_other_gpu_folds(monkeypatch):
    from joblib import Parallel, delayed

    x, y, groups = make_blobs()
    step_count, steps_during_capture = [0], []
    original_step, original_capture = torch.amp.GradScaler.step, training.CudaGraphStep._capture_graph

    def count_step(*arguments):
        step_count[0] += 1
        return original_step(*arguments)

    def record_capture(*arguments):
        before = step_count[0]
        original_capture(*arguments)
        steps_during_capture.append(step_count[0] - before)

    monkeypatch.setattr(torch.amp.GradScaler, "step", count_step)
    monkeypatch.setattr(training.CudaGraphStep, "_capture_graph", record_capture)
    context = Context("classification", 0, "cuda", "float16")
    specs = [f"gru:sizes=16:epochs={epochs}" for epochs in (3, 20, 5, 9) * 3]
    Parallel(4, backend="threading")(
        delayed(fit_network)(spec, make_noisy_frames(x), y, groups, context) for spec in specs
    )
    assert steps_during_capture == [0] * len(specs)


def test_networks_import_no_audio_library():
    script = "import sys, classifiers.neural.supervised, classifiers.neural.autoencoding; print(*sys.modules)"
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    forbidden_modules = {"bench", "featuresets", "soundfile", "librosa", "parselmouth", "opensmile", "msgspec"}
    assert not forbidden_modules & set(process.stdout.split())
