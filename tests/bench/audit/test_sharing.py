import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from support import SAMPLE_RATE, run_bench, write_audio, write_csv

from bench.audit.sharing import SharedAudio
from benchcore.errors import InputError

NO_ANCHORS = pd.DataFrame(columns=["audio_digest", "anchor"])


@given(
    st.lists(
        st.tuples(st.sampled_from("ab"), st.integers(0, 20), st.integers(1, 8), st.sampled_from(["", "0", "1"])),
        min_size=2,
        max_size=12,
    ),
    st.integers(1, 6),
)
def test_segments_share_audio_if_times_and_channels_intersect(segments, test_count):
    def are_intersecting(first, second):
        is_simultaneous = max(first[1], second[1]) < min(first[1] + first[2], second[1] + second[2])
        return first[0] == second[0] and is_simultaneous and {first[3], second[3]} != {"0", "1"}

    clips = pd.DataFrame(segments, columns=["path", "start", "audio_seconds", "channel_index"])
    clips = clips.assign(end=clips["start"] + clips["audio_seconds"]).astype({"start": str, "end": str})
    shared_audio = SharedAudio(clips.assign(audio_digest=clips.index.astype(str)), NO_ANCHORS)
    expected = [
        row
        for row in range(test_count, len(segments))
        if any(are_intersecting(segments[row], tested) for tested in segments[:test_count])
    ]
    assert shared_audio.find_rows_sharing_with(np.arange(test_count)).tolist() == expected
    assert all(are_intersecting(segments[first], segments[second]) for first, second in shared_audio.list_pairs())


def test_exact_copies_are_reported_and_dropped_from_training(clip_table, tmp_path):
    clip_table.loc[12, "file"] = str(shutil.copy(clip_table["file"][0], tmp_path / "across.wav"))
    clip_table.loc[30, "file"] = str(write_audio(tmp_path / "within.flac", soundfile.read(clip_table["file"][24])[0]))
    record = run_bench(write_csv(clip_table, tmp_path)).record
    assert [fold.train for fold in record.folds] == [47, 47, 48, 48, 48]
    assert [finding.partition(":")[0] for finding in record.audit if "audio" in finding.partition(":")[0]] == [
        "Identical audio under different speakers",
        "Identical audio within a speaker",
        "Identical audio with different labels",
    ]


def test_near_copies_under_other_speakers_are_dropped_from_training_and_counted(clip_table, tmp_path):
    copies = clip_table.assign(speaker=clip_table["speaker"] + "-copy")
    for row, file in enumerate(clip_table["file"]):
        waveform = soxr.resample(0.9 * soundfile.read(file)[0][160:], SAMPLE_RATE, 8000)
        copies.loc[row, "file"] = str(write_audio(tmp_path / f"{row}.flac", waveform, 8000))
    record = run_bench(write_csv(pd.concat([clip_table, copies]), tmp_path), clf="ridge").record
    assert [fold.train for fold in record.folds] == [96] * 10
    assert "is a near-copy of" in record.audit[0]
    assert any("in 10 of 10 folds: 120 in total, and at most 12 of 108" in note for note in record.notes)


def test_segments_overlapping_test_clips_are_dropped_from_training(clip_table, tmp_path):
    clip_table = clip_table.sort_values(["emotion", "speaker"], ignore_index=True)
    dialogue = np.concatenate([soundfile.read(file)[0][:SAMPLE_RATE] for file in clip_table["file"]])
    clip_table = clip_table.assign(
        file=str(write_audio(tmp_path / "dialogue.wav", dialogue)), start=clip_table.index * 1.0
    )
    clip_table["end"] = clip_table["start"] + 1
    clip_table.loc[2, "end"] += 0.1  # s0 is still speaking when s1 starts
    record = run_bench(write_csv(clip_table, tmp_path), clf="ridge").record
    assert [fold.train for fold in record.folds] == [47, 47, 48, 48, 48]
    assert " overlaps " in record.audit[0]


def test_fold_with_only_copies_in_training_is_refused(clip_table, tmp_path):
    clip_table = clip_table[clip_table["speaker"] == "s0"]
    copies = [shutil.copy(file, tmp_path / f"{row}.wav") for row, file in enumerate(clip_table["file"])]
    with pytest.raises(InputError, match=r"all 12 training clips.*share audio"):
        run_bench(write_csv(pd.concat([clip_table, clip_table.assign(speaker="s1", file=copies)]), tmp_path))
