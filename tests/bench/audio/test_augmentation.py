import numpy as np
import parselmouth
import pytest
from support import SAMPLE_RATE, get_predictions, run_bench, synthesize_vowel

from bench.audio.augmentation import parse_augmentation
from bench.evaluation import fold_jobs


def test_speed_scales_length_and_pitch_by_factor():
    for augmentation, factor in zip(parse_augmentation("speed"), (0.9, 1.1), strict=True):
        waveform = augmentation.transform_waveform(synthesize_vowel(120), SAMPLE_RATE, None)
        pitch = np.median(parselmouth.Sound(waveform, SAMPLE_RATE).to_pitch().selected_array["frequency"])
        assert (len(waveform), pitch) == pytest.approx((1.5 * SAMPLE_RATE / factor, 120 * factor), rel=0.01)


def test_noise_has_requested_snr():
    (noise,), waveform = parse_augmentation("noise:low=20:high=20"), synthesize_vowel()
    noise_samples = noise.transform_waveform(waveform, SAMPLE_RATE, np.random.default_rng(0)) - waveform
    assert 20 * np.log10(waveform.std() / noise_samples.std()) == pytest.approx(20, abs=0.2)


def test_copies_keep_speaker_and_label_and_are_not_tested(corpus_manifest, monkeypatch):
    training_sets, fit_pipeline = [], fold_jobs.fit_pipeline

    def record_training_set(classifier, config, encoders, features, labels, **options):
        training_sets.append((features[0], labels))
        return fit_pipeline(classifier, config, encoders, features, labels, **options)

    monkeypatch.setattr(fold_jobs, "fit_pipeline", record_training_set)
    plain, augmented = (
        run_bench(corpus_manifest, protocol="split", cache="c", augment=augment) for augment in ((), "speed,noise")
    )
    (x, labels), (x_augmented, augmented_labels) = training_sets
    assert get_predictions(augmented).keys() == get_predictions(plain).keys()
    assert x_augmented[:48].tolist() == x.tolist()
    assert len(np.unique(x_augmented, axis=0)) == len(x_augmented) == 4 * 48
    assert augmented_labels.speakers.tolist() == labels.speakers.tolist() * 4
    assert augmented_labels.y.tolist() == labels.y.tolist() * 4
