import io
from itertools import combinations, product

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DATA_DIRECTORY, SAMPLE_RATE, run_bench, write_audio, write_csv

import bench
from bench.audio import activity
from bench.audio.fingerprint import AuditFeatures, unpack_features
from bench.audit.search import find_near_copies
from bench.corpora.synthesis import EMOTIONS, synthesize_speech


def compute_fingerprint(waveform):
    resampled = soxr.resample(waveform.astype(np.float32), SAMPLE_RATE, activity.SAMPLE_RATE)
    return unpack_features(AuditFeatures().extract(resampled))[1]


def find_pairs(fingerprints):
    clips, anchors, _ = find_near_copies(fingerprints)
    return {pair for anchor in set(anchors) for pair in combinations(sorted(set(clips[anchors == anchor])), 2)}


def apply_codec(waveform, container, subtype):
    buffer = io.BytesIO()
    soundfile.write(buffer, waveform, SAMPLE_RATE, subtype, format=container)
    buffer.seek(0)
    return soundfile.read(buffer)[0]


TRANSFORMS = {
    "gain": lambda waveform, rng: waveform * rng.uniform(0.1, 1),
    "polarity": lambda waveform, rng: -waveform,
    "8 kHz": lambda waveform, rng: soxr.resample(soxr.resample(waveform, SAMPLE_RATE, 8000), 8000, SAMPLE_RATE),
    "trim": lambda waveform, rng: waveform[rng.integers(SAMPLE_RATE // 5) : -rng.integers(1, SAMPLE_RATE // 10)],
    "silence": lambda waveform, rng: np.pad(waveform, rng.integers(SAMPLE_RATE, size=2)),
    "mp3": lambda waveform, rng: apply_codec(waveform, "MP3", "MPEG_LAYER_III"),
    "opus": lambda waveform, rng: apply_codec(waveform, "OGG", "OPUS"),
}


@pytest.fixture(scope="module")
def synthetic_utterances():
    """Waveforms and their fingerprints. Every third utterance has the same voice, emotion and sentence."""
    waveforms = [synthesize_speech(*arguments) for arguments in product(range(2), EMOTIONS, range(6))]
    return waveforms, [compute_fingerprint(waveform) for waveform in waveforms]


@given(st.integers(0, 47), st.lists(st.sampled_from(list(TRANSFORMS)), max_size=4, unique=True), st.integers(0, 999))
def test_transformed_copy_matches_only_source(synthetic_utterances, index, transform_names, seed):
    waveforms, fingerprints = synthetic_utterances
    copy, rng = waveforms[index], np.random.default_rng(seed)
    for name in transform_names:
        copy = TRANSFORMS[name](copy, rng)
    assert find_pairs([*fingerprints, compute_fingerprint(copy)]) == {(index, len(fingerprints))}


@settings(max_examples=20)
@given(st.lists(st.integers(0, 47), min_size=2, max_size=4, unique=True))
def test_excerpts_match_only_source_recording(synthetic_utterances, indices):
    waveforms, fingerprints = synthetic_utterances
    recording = compute_fingerprint(np.concatenate([waveforms[index] for index in indices]))
    assert find_pairs([*fingerprints, recording]) == {(index, len(fingerprints)) for index in indices}


def test_all_copies_of_one_clip_match_each_other(synthetic_utterances):
    rng = np.random.default_rng(0)
    copies = [compute_fingerprint(TRANSFORMS["trim"](synthetic_utterances[0][0], rng)) for _ in range(40)]
    assert find_pairs([*copies, *synthetic_utterances[1][1:]]) == set(combinations(range(40), 2))


def test_common_beep_does_not_make_clips_copies(synthetic_utterances):
    beep = 0.2 * np.sin(2 * np.pi * 500 * np.arange(SAMPLE_RATE // 4) / SAMPLE_RATE)
    assert not find_pairs(
        [compute_fingerprint(np.concatenate([beep, waveform])) for waveform in synthetic_utterances[0]]
    )


PROMPTS = [np.concatenate([synthesize_speech(voice, "neutral", take) for take in range(2)]) for voice in range(7, 11)]
BACKGROUND = np.random.default_rng(0).normal(0, 1, 5 * SAMPLE_RATE)
COMMON_AUDIO = {
    "prompt": lambda waveform, index: np.concatenate([PROMPTS[0], waveform]),
    "four prompts": lambda waveform, index: np.concatenate([PROMPTS[index % 4], waveform]),
    "background": lambda waveform, index: waveform + waveform.std() / 2 * BACKGROUND[: len(waveform)],
}


@pytest.mark.parametrize("name", COMMON_AUDIO)
def test_only_real_copies_match_among_clips_with_common_audio(synthetic_utterances, name):
    waveforms = [COMMON_AUDIO[name](waveform, index) for index, waveform in enumerate(synthetic_utterances[0])]
    rng = np.random.default_rng(0)
    copies = [transform(waveform, rng) for transform, waveform in zip(TRANSFORMS.values(), waveforms, strict=False)]
    expected = {(index, len(waveforms) + index) for index in range(len(copies))}
    assert find_pairs([compute_fingerprint(waveform) for waveform in [*waveforms, *copies]]) == expected


def test_prompt_of_each_class_is_reported_as_shortcut(clip_table, tmp_path):
    for row, class_index in enumerate(clip_table["emotion"].factorize()[0]):
        waveform = np.concatenate([PROMPTS[class_index], soundfile.read(clip_table["file"][row])[0]])
        clip_table.loc[row, "file"] = str(write_audio(tmp_path / f"{row}.wav", waveform))
    record = run_bench(write_csv(clip_table, tmp_path), clf="ridge").record
    assert [fold.train for fold in record.folds] == [48] * 5
    assert "common audio alone reaches UAR 100.0" in record.audit[0]
    assert record.audit[1].startswith("Common audio, such as a prompt or a background, in 60 of the clips")


@pytest.mark.corpus
def test_real_repetitions_of_one_sentence_are_not_copies():
    assert not [finding for finding in bench.info(DATA_DIRECTORY / "emodb4", jobs=1).findings if " audio " in finding]


def test_search_accepts_clips_with_only_common_audio(synthetic_utterances):
    result = find_near_copies([synthetic_utterances[1][0]] * 25)
    assert result.common_audio_groups.tolist() == [0] * 25
