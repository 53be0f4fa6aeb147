import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from support import SAMPLE_RATE, write_audio

import bench as api
from featuresets.acoustic.cepstral import Mfcc


class UnseekableFile(io.BytesIO):
    def seekable(self):
        return False


def get_probabilities(predictions):
    return predictions.filter(like="p_").to_numpy()


CONVERSIONS = {
    "float32": lambda samples: samples,
    "float64": lambda samples: samples.astype(float),
    "int16": lambda samples: (samples * 2**15).astype(np.int16),
    "int32": lambda samples: (samples * 2**31).astype(np.int32),
    "list of 16-bit integers": lambda samples: (samples * 2**15).astype(int).tolist(),
    "row": lambda samples: samples[None],
    "stereo": lambda samples: np.column_stack([samples, samples]),
}


@pytest.mark.parametrize("name", CONVERSIONS)
def test_array_gives_the_table_of_its_file(shared_model, speech_clip, name):
    path, samples = speech_clip
    array = CONVERSIONS[name](samples)
    original = np.array(array)
    expected = shared_model.predict(path).assign(file="array 0")
    pd.testing.assert_frame_equal(shared_model.predict(array, sample_rate=SAMPLE_RATE), expected, check_exact=True)
    np.testing.assert_array_equal(array, original)


def test_list_mixes_paths_open_files_and_sample_rates(shared_model, speech_clip):
    path, samples = speech_clip
    resampled, content, buffer = soxr.resample(samples, SAMPLE_RATE, 44100), Path(path).read_bytes(), io.BytesIO()
    soundfile.write(buffer, samples, SAMPLE_RATE, format="FLAC")  # leaves the position at the end
    with Path(path).open("rb") as file:
        clips = [path, file, buffer, UnseekableFile(content), content, resampled]
        predictions = shared_model.predict(clips, sample_rate=[None] * 5 + [44100])
        assert not file.closed
    assert predictions["file"].tolist() == [path, path, "file 2", "file 3", "file 4", "array 5"]
    expected = shared_model.predict([path, write_audio(Path("a.wav"), resampled, 44100, subtype="FLOAT")])
    np.testing.assert_allclose(get_probabilities(predictions), get_probabilities(expected)[[0] * 5 + [1]], atol=1e-5)


@pytest.mark.parametrize(
    ("audio", "sample_rate", "message"),
    [
        (np.ones((2, 16000)), 16000, r"ambiguous shape \(2, 16000\).*samples\.T"),
        (np.ones((100, 16000)), 16000, "ambiguous shape"),
        (np.ones((1, 1, 16000)), 16000, "ambiguous shape"),
        (np.ones(16000), None, "sample rate of array 0 is unknown"),
        (np.ones(16000), 16, "at least 1000"),
        ([np.ones(16000)], [16000, 8000], "2 values for 1 clips"),
        (np.ones(16000, complex), 16000, "type complex128"),
        ([None], 16000, "type NoneType"),
        ("a.wav", 16000, "applies to arrays"),
        (io.StringIO(), None, "not open for reading bytes"),
    ],
)
def test_invalid_input_is_refused(shared_model, audio, sample_rate, message):
    with pytest.raises(api.InputError, match=message):
        shared_model.predict(audio, sample_rate=sample_rate)


def test_unusable_clips_are_named_and_the_batch_continues(shared_model, speech_clip):
    samples = speech_clip[1]
    clips = [np.full(16000, np.nan), samples, samples[:0], io.BytesIO(b"text" * 99), "missing.wav", samples]
    predictions = shared_model.predict(clips, sample_rate=SAMPLE_RATE)
    assert predictions["file"].tolist() == ["array 1", "array 5"]
    causes = predictions.attrs["skipped"]
    assert list(causes) == ["array 0", "array 2", "file 3", "missing.wav"]
    assert ("not numbers" in causes["array 0"], causes["missing.wav"]) == (True, "no such file")
    with pytest.raises(api.InputError, match=r"No clip can be used\. array 0: too short"):
        shared_model.predict(samples[:100], sample_rate=SAMPLE_RATE)


@pytest.mark.parametrize("as_paths", [True, False])
def test_featureset_failure_skips_only_its_clips(shared_model, speech_clip, monkeypatch, as_paths):
    def fail_on_long_clip(self, waveform, extract=Mfcc.extract):
        if len(waveform) > 2 * SAMPLE_RATE:
            raise ValueError("too many frames")
        return extract(self, waveform)

    monkeypatch.setattr(Mfcc, "extract", fail_on_long_clip)
    clips = [np.tile(speech_clip[1], count) * gain for gain, count in [(0.9, 3), (0.8, 1), (0.7, 3), (0.6, 1)]]
    if as_paths:
        clips = [write_audio(Path(f"array {index}"), clip, format="WAV") for index, clip in enumerate(clips)]
    predictions = shared_model.predict(clips, sample_rate=None if as_paths else SAMPLE_RATE)
    assert predictions["file"].tolist() == ["array 1", "array 3"]
    assert predictions.attrs["skipped"] == dict.fromkeys(["array 0", "array 2"], "ValueError: too many frames")
