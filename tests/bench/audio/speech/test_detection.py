import numpy as np
import pytest
from support import SAMPLE_RATE

from bench.audio.speech.detection import MAX_SEGMENT_SECONDS, contains_speech, find_speech_segments
from bench.audio.speech.silero import iterate_speech_probabilities
from bench.corpora.synthesis import synthesize_speech

SECONDS = np.arange(2 * SAMPLE_RATE) / SAMPLE_RATE
WHITE_NOISE = np.random.default_rng(0).normal(size=len(SECONDS))
NON_SPEECH = {
    "white": WHITE_NOISE,
    "brown": np.cumsum(WHITE_NOISE),
    "bursts": WHITE_NOISE * (np.sin(2 * np.pi * 3 * SECONDS) > 0),
    "tone": np.sin(2 * np.pi * 220 * SECONDS),
    "hum": sum(np.sin(2 * np.pi * 50 * harmonic * SECONDS) / harmonic for harmonic in range(1, 20)),
    "sweep": np.sin(2 * np.pi * (200 + 300 * SECONDS) * SECONDS),
}


def find_segments(waveform, start=0):
    read_lengths = []

    def read_waveform(first, last):
        read_lengths.append(last - first)
        return waveform[round(first * SAMPLE_RATE) : round(last * SAMPLE_RATE)].astype(np.float32)

    return find_speech_segments(read_waveform, start, len(waveform) / SAMPLE_RATE), max(read_lengths)


@pytest.mark.parametrize("batch_size", [7, 256])
def test_probabilities_match_reference_implementation(batch_size):
    """The expected values are those of silero-vad 6.3's ONNX file in onnxruntime, for every fifth frame."""
    expected = [0.0442, 0.9875, 0.2335, 0.948, 0.9766, 0.9921, 0.5347, 0.3111, 0.8993]
    batches = iterate_speech_probabilities(synthesize_speech(0, "angry", 0), batch_size)
    np.testing.assert_allclose(np.concatenate(list(batches))[::5], expected, atol=2e-4)


@pytest.mark.parametrize("name", NON_SPEECH)
@pytest.mark.parametrize("level", [1e-3, 0.03, 0.9])
def test_non_speech_is_rejected_at_any_level(name, level):
    waveform = (NON_SPEECH[name] * level / NON_SPEECH[name].std()).clip(-1, 1).astype(np.float32)
    assert not contains_speech(waveform)
    assert find_segments(waveform)[0] == []


@pytest.mark.parametrize("gain", [1e-3, 1, 4])
@pytest.mark.parametrize("pause_seconds", [0, 3])
def test_speech_is_detected_at_any_level_and_position(gain, pause_seconds):
    assert contains_speech(np.pad(synthesize_speech(1, "sad", 0) * gain, (pause_seconds * SAMPLE_RATE, 0)))


def test_segments_match_utterances_across_block_boundaries():
    waveform, expected = np.random.default_rng(0).normal(0, 0.003, 70 * SAMPLE_RATE), []
    for index, start in enumerate([2, 5, 30.2, 66]):  # the first block ends at 31.72 s
        speech = synthesize_speech(index, "sad", index)
        waveform[round(start * SAMPLE_RATE) :][: len(speech)] += speech
        expected.append((start + 0.1, start + len(speech) / SAMPLE_RATE))
    segments, max_read_seconds = find_segments(waveform, start=1)
    np.testing.assert_allclose(segments, expected, atol=0.3)
    assert max_read_seconds < 32


def test_continuous_speech_is_split_into_adjacent_segments():
    waveform = np.concatenate([synthesize_speech(0, "angry", index) for index in range(10)] * 3)
    starts, ends = np.transpose(find_segments(waveform)[0])
    assert len(starts) > 1
    assert (ends - starts).max() <= MAX_SEGMENT_SECONDS
    assert starts[1:].tolist() == ends[:-1].tolist()
