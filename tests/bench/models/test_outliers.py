import numpy as np
import pytest
from support import SAMPLE_RATE, make_blobs, make_noisy_frames

from bench.evaluation.config import Labels
from bench.models.outliers import fit_outlier_detector
from benchcore.context import Context


def fit_detector(features, y, speakers):
    labels = Labels(y[:, None].astype(float), speakers, speakers, np.empty((len(y), 0)))
    return fit_outlier_detector([features], labels, len(y), Context())


@pytest.mark.parametrize("convert_rows", [np.asarray, make_noisy_frames])
def test_new_speakers_pass_and_shifted_rows_are_flagged(convert_rows):
    x, y, speakers = make_blobs((300, 300, 300), column_count=40, speaker_count=18)
    is_training = speakers < 6
    detector = fit_detector(convert_rows(x[is_training]), y[is_training], speakers[is_training])
    assert detector.flag_outliers([convert_rows(x[~is_training])]).mean() < 0.05
    assert detector.flag_outliers([convert_rows(x[~is_training] + 3)]).all()


def test_threshold_is_set_on_held_out_speakers():
    """Each speaker is far from the others, so a threshold from the fitted rows would flag every new one."""
    rng, speakers = np.random.default_rng(0), np.arange(600) % 12
    x = (rng.normal(0, 3, (12, 100))[speakers] + rng.normal(size=(600, 100))).astype(np.float32)
    detector = fit_detector(x[speakers < 6], np.zeros(300), speakers[speakers < 6])
    distances = detector.compute_distances(x)[:, 0]
    assert distances[speakers >= 6].min() > 2 * distances[speakers < 6].max()
    assert detector.flag_outliers([x[speakers >= 6]]).mean() < 0.2


def test_row_far_along_the_main_direction_is_flagged():
    rng, speakers = np.random.default_rng(0), np.arange(600) % 6
    x = (rng.uniform(-3, 3, (600, 1)) + rng.normal(size=(600, 500))).astype(np.float32)
    detector, outlier = fit_detector(x, np.zeros(600), speakers), np.full((1, 500), 5, np.float32)
    assert detector.compute_distances(outlier)[0, 0] < detector.threshold
    assert detector.flag_outliers([outlier]).all()


def test_one_speaker_gives_no_detector():
    x, y, _ = make_blobs()
    assert fit_detector(x, y, np.zeros(len(y), int)) is None


def test_saved_model_flags_tone_and_noise_but_not_new_speaker(shared_model, clip_table):
    tone = np.sin(2 * np.pi * 440 * np.arange(SAMPLE_RATE) / SAMPLE_RATE)
    clips = [tone, np.random.default_rng(0).normal(0, 0.1, SAMPLE_RATE), *clip_table["file"][:12]]
    flags = shared_model.predict(clips, sample_rate=SAMPLE_RATE, keep_non_speech=True)["out_of_distribution"]
    assert flags.dtype == bool
    assert flags[:2].all()
    assert flags[2:].sum() <= 1
